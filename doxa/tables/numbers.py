"""Numbers as people write them. One that could be read two ways is never guessed at."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.tables.cells import Labelled, distinct, from_codes, spread, text_of
from doxa.tables.columns import NO_ANSWER
from doxa.tables.grid import BadCells
from doxa.tables.labels import with_numbered_labels

_NO_NUMBER = {*NO_ANSWER, *map(str.casefold, NO_ANSWER), ".", "-", "--", "n.a."}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<gap>[{other} '])\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_SIGNS = str.maketrans("−–’", "--'")
_UNIT = re.compile(r"([+-]?)([$€£¥]) ?(.*)|(.*?) ?([%$€£¥])")
_STORED_FRACTION = "% in a workbook"
NOT_A_NUMBER = "is not a number. Correct it, or name it in missing_values if it means no answer."


@dataclass(frozen=True)
class Marks:
    """What is known of how numbers are written.

    `stated` is the user's decimal mark, `point` says that a point is usual in this kind of file,
    and `elsewhere` gives the marks that the table's other numbers show.
    """

    stated: str | None = None
    point: bool = True
    elsewhere: Callable[[], set[str]] = set
    percentages: str | None = None


@dataclass(frozen=True)
class Numbers:
    """`values` are NaN where a cell is empty or has a problem. `labels` are the cells with one."""

    values: np.ndarray
    problems: Sequence[BadCells] = ()
    labels: pd.Series | None = None


def read_numbers(cells: pd.Series, marks: Marks) -> Numbers:
    if cells.dtype.kind in "if" and not np.isinf(plain := cells.to_numpy(float)).any():
        return Numbers(plain)
    codes, values = distinct(cells)
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    if (read := _read_plain(values, counts, marks)) is not None:
        return Numbers(spread(read, codes, np.nan))
    labelled = with_numbered_labels(values.tolist())
    parsed = list(map(_parse, labelled))
    numbers, problems = _with_one_mark([readings for readings, _ in parsed], counts, marks)
    unread = np.array([readings is None for readings, _ in parsed], bool) | np.isinf(numbers)
    numbers, mixed = _in_one_unit(numbers, np.array([unit for _, unit in parsed]), marks)
    problems = [BadCells(unread, NOT_A_NUMBER), *problems, *mixed]
    labels = [
        c if isinstance(c, Labelled) and not p[1] else None
        for c, p in zip(labelled, parsed, strict=True)
    ]
    return Numbers(
        spread(np.where(unread, np.nan, numbers), codes, np.nan),
        [
            BadCells(spread(p.rows, codes, False), p.why, p.remedies)
            for p in problems
            if p.rows.any()
        ],
        from_codes(codes, labels, cells.index) if any(labels) else None,
    )


def number_matrix(frame: pd.DataFrame, point: bool) -> np.ndarray:
    """(columns, rows), with NaN for what is not a number."""
    cells = pd.concat([column for _, column in frame.items()], ignore_index=True)
    return read_numbers(cells, Marks(None, point)).values.reshape(frame.shape[::-1])


def marks_shown(cells: Iterable[object]) -> set[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    parsed = (_parse(cell)[0] for cell in cells if isinstance(cell, str))
    return {next(iter(readings)) for readings in parsed if readings and len(readings) == 1}


def _read_plain(values: pd.Index, counts: np.ndarray, marks: Marks) -> np.ndarray | None:
    """All the distinct values at once, where they have only digits and one clear decimal mark."""
    if values.dtype != "str":
        return None
    shown = {marks.stated} if marks.stated else marks_shown(values[:30].tolist())
    is_comma = shown == {","}
    texts = values.str.strip()
    if ("," in shown or not (shown or marks.point)) and texts.str.contains(".", regex=False).any():
        return None
    texts = texts.str.replace(",", ".") if is_comma else texts
    with contextlib.suppress(ValueError):
        numbers = np.array(pa.array(texts.where(~texts.isin(_NO_NUMBER))).cast(pa.float64()))
        # Among whole numbers, 1.200 may be 1200.
        is_whole = 2 * counts[numbers == numbers.round()].sum() > counts[~np.isnan(numbers)].sum()
        if not np.isinf(numbers).any() and not (is_whole and texts.str.contains(r"\....$").any()):
            return numbers
    return None


def _parse(cell: object) -> tuple[dict[str, float] | None, str]:
    """The number for each decimal mark under which the cell is one, or None; and its unit."""
    if isinstance(cell, Labelled):
        number = _parse(cell.code)[0]
        is_shown = isinstance(cell.code, int | float) and cell.label == f"{cell.code * 100:.10g}%"
        return number, _STORED_FRACTION if is_shown else ""
    if isinstance(cell, int | float):
        return dict.fromkeys(".,", float(cell)), ""
    text, unit = text_of(cell)[:400], ""
    if text.casefold() in _NO_NUMBER:
        return {}, ""
    if not text.isascii():
        # NFKC would turn 10² into 102.
        plain = (
            c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text
        )
        text = "".join(plain).translate(_SIGNS)
    if found := _UNIT.fullmatch(text):
        text, unit = (found[1] + found[3], found[2]) if found[2] else (found[4], found[5])
    readings = {}
    for mark, spelling in _SPELLINGS.items():
        if found := spelling.fullmatch(text):
            digits = text.replace(found["gap"], "") if found["gap"] else text
            readings[mark] = float(digits.replace(",", "."))
    return (readings, unit) if readings else (None, "")


def _with_one_mark(
    readings: Sequence[dict[str, float] | None], counts: np.ndarray, marks: Marks
) -> tuple[np.ndarray, list[BadCells]]:
    """Each distinct value's number, under the decimal mark that the user or the others show."""
    both = np.array([[(r or {}).get(m, math.nan) for m in ".,"] for r in readings]).reshape(-1, 2).T
    by_mark = dict(zip(".,", np.where(np.isnan(both), both[::-1], both), strict=True))
    unsure = (by_mark["."] != by_mark[","]) & ~np.isnan(by_mark["."])
    if marks.stated or not unsure.any():
        return by_mark[marks.stated or "."], []
    shown = {next(iter(r)) for r in readings if r and len(r) == 1} or marks.elsewhere()
    if marks.point and (both[0] < both[1]).any():
        shown = {*shown, "."}
    mark, other = ",." if shown == {","} else ".,"
    numbers, sure = by_mark[mark], ~unsure & (np.abs(by_mark[mark]) > 0)
    if len(shown) == 1:
        if counts[sure & (numbers % 1 == 0)].sum() <= counts[~np.isnan(numbers)].sum() / 2:
            return numbers, []
        # Among whole numbers, one stray decimal does not turn 1,200 into 1.2.
        typical = np.median(np.repeat(np.abs(numbers[sure]), counts[sure]))
        distance = {m: np.abs(np.log(np.abs(own[unsure]) / typical)) for m, own in by_mark.items()}
        if not (
            (distance[other] < distance[mark]) & (numbers[unsure] < by_mark[other][unsure])
        ).any():
            return numbers, []
        mark = other
    point, comma = both[:, unsure.argmax()]
    why = f"is {point:g} if the decimal mark is a point, and {comma:g} if it is a comma."
    order = [mark, *set(".,") - {mark}]
    remedies = {f"The decimal mark is {own!r}": {"decimal": own} for own in order}
    problem = BadCells(unsure, f"{why} Set decimal to '.' or ','.", remedies)
    return np.where(unsure, np.nan, numbers), [problem]


def _in_one_unit(
    numbers: np.ndarray, units: np.ndarray, marks: Marks
) -> tuple[np.ndarray, list[BadCells]]:
    """A sign is ignored only where that cannot change what the numbers say."""
    typed, stored = units == "%", units == _STORED_FRACTION
    signs = list(dict.fromkeys(units[(units != "") & ~stored].tolist()))
    if len(signs) > 1:
        why = f"has the sign {signs[-1]}, and other cells do not. Write them all in one unit."
        return numbers, [BadCells(units == signs[-1], why)]
    if marks.percentages == "points":
        return np.where(stored, (numbers * 100).round(10), numbers), []
    if marks.percentages == "fractions":
        return np.where(typed, numbers / 100, numbers), []
    given = np.abs(numbers) > 0
    if not (typed | stored)[given].any() or len(set(units[given])) == 1:
        return numbers, []
    remedies = {"45% is 45": {"percentages": "points"}, "45% is 0.45": {"percentages": "fractions"}}
    if (np.abs(numbers[units == ""]) <= 1).all():
        remedies = dict(reversed(remedies.items()))
    why = (
        "is a percentage, among other numbers. Set percentages to points if 45% is 45, or to "
        "fractions if it is 0.45."
    )
    return numbers, [BadCells(typed | stored, why, remedies)]
