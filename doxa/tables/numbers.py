"""Numbers as people write them. One that could be read two ways is never guessed at."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doxa.tables.cells import Cells, Labelled, concatenated, text_of
from doxa.tables.columns import NO_ANSWER
from doxa.tables.faults import Problem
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


class Numbers(NamedTuple):
    """`values` are NaN where a cell is empty or has a problem. `labels` are the cells with one."""

    values: np.ndarray
    problems: Sequence[Problem] = ()
    labels: Cells | None = None


Reader = Callable[[Cells], Numbers]


def read_numbers(cells: Cells, marks: Marks) -> Numbers:
    if cells.is_numeric and not np.isinf(plain := cells.array.astype(float, copy=False)).any():
        return Numbers(plain)
    codes, values = cells.by_value
    counts = np.bincount(codes, minlength=len(values))
    if cells.is_text and (read := _read_plain(values, counts, marks)) is not None:
        return Numbers(read[codes])
    labelled = with_numbered_labels(cells.unique)
    parsed = list(map(_parse, labelled))
    readings, units = [own for own, _ in parsed], np.array([unit for _, unit in parsed])
    numbers, problems = _with_one_mark(readings, counts, marks)
    unread = np.array([own is None for own in readings], bool) | np.isinf(numbers)
    numbers, mixed = _in_one_unit(numbers, units, marks)
    problems = [Problem(unread, NOT_A_NUMBER), *problems, *mixed]
    pairs = zip(labelled, units, strict=True)
    labels = [cell if isinstance(cell, Labelled) and not unit else None for cell, unit in pairs]
    return Numbers(
        np.where(unread, np.nan, numbers)[codes],
        [Problem(own.rows[codes], own.why, own.remedies) for own in problems if own.rows.any()],
        Cells(np.array(labels, object), codes) if any(labels) else None,
    )


def number_matrix(columns: Sequence[Cells], point: bool) -> np.ndarray:
    """(columns, rows), with NaN for what is not a number."""
    return read_numbers(concatenated(columns), Marks(None, point)).values.reshape(len(columns), -1)


def marks_shown(cells: Iterable[object]) -> set[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    parsed = (_parse(cell)[0] for cell in cells if isinstance(cell, str))
    return {next(iter(readings)) for readings in parsed if readings and len(readings) == 1}


def _read_plain(values: Any, counts: np.ndarray, marks: Marks) -> np.ndarray | None:
    """All the distinct texts at once, where they have only digits and one clear decimal mark."""
    texts = pc.utf8_trim_whitespace(pa.array(values))
    shown = {marks.stated} if marks.stated else marks_shown(texts[:30].to_pylist())
    if ("," in shown or not (shown or marks.point)) and _any_has(texts, r"\."):
        return None
    texts = pc.replace_substring(texts, ",", ".") if shown == {","} else texts
    texts = pc.if_else(pc.is_in(texts, pa.array(_NO_NUMBER)), None, texts)
    with contextlib.suppress(ValueError):
        numbers = np.array(texts.cast(pa.float64()))
        # Among whole numbers, 1.200 may be 1200.
        is_whole = 2 * counts[numbers == numbers.round()].sum() > counts[~np.isnan(numbers)].sum()
        if not np.isinf(numbers).any() and not (is_whole and _any_has(texts, r"\....$")):
            return numbers
    return None


def _any_has(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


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
) -> tuple[np.ndarray, list[Problem]]:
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
    why = f"is {point:g} with a decimal point, and {comma:g} with a decimal comma."
    names = {".": "point", ",": "comma"}
    remedies = {f"The decimal mark is a {names[own]}": {"decimal": own} for own in [mark, *names]}
    return np.where(unsure, np.nan, numbers), [Problem(unsure, why, remedies)]


def _in_one_unit(
    numbers: np.ndarray, units: np.ndarray, marks: Marks
) -> tuple[np.ndarray, list[Problem]]:
    """A sign is ignored only where that cannot change what the numbers say."""
    typed, stored = units == "%", units == _STORED_FRACTION
    signs = list(dict.fromkeys(units[(units != "") & ~stored].tolist()))
    if len(signs) > 1:
        why = f"has the sign {signs[-1]}, and other cells do not. Write them all in one unit."
        return numbers, [Problem(units == signs[-1], why)]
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
    return numbers, [Problem(typed | stored, "is a percentage, among other numbers.", remedies)]
