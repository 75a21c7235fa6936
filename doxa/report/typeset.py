"""Numbers, names and tables as a journal sets them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

MISSING = "—"
_P_VALUE = re.compile(r"p|.+_p|(.+_)?p_(value|holm|adjusted|bonferroni|fdr)")
_WORDS = {
    **{word: word.upper() for word in ("aic", "bic", "ci", "ess", "id", "map", "mse", "rmse")},
    **{word: word.upper() for word in ("mae", "sd", "se")},
    **{"alpha": "α", "beta": "β", "delta": "Δ", "rho": "ρ", "r2": "R²", "rhat": "R-hat"},
    **{"ichao1": "iChao1", "sha256": "SHA-256", "holm": "(Holm)", "df": "df"},
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LINE_CHARACTERS = 108
_CELL_CHARACTERS = 400
_MOST_FACTS = 60
_MOST_MEMBERS = 12


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool

    @property
    def width(self) -> int:
        """In characters, with the gap. Headings and long text wrap."""
        longest = max(map(len, self.cells), default=0)
        return 3 + max([min(longest, 26), *map(len, self.heading.split())])


def heading(name: str) -> str:
    """A column's or a fact's name in words: `delta_aic` is Δ AIC, and `p` stays p."""
    first, *rest = name.split("_")
    first = _WORDS.get(first, first[:1].upper() + first[1:] if len(first) > 1 else first)
    return " ".join([first, *(_WORDS.get(word, word) for word in rest)])


def cells(name: str, values: Sequence[Any]) -> list[str]:
    """One column's values, its numbers sharing their decimal places."""
    sizes = [abs(value) for value in values if isinstance(value, float) and math.isfinite(value)]
    places = _places(sizes)
    return [_cell(name, value, places) for value in values]


def blocks(table: pd.DataFrame) -> list[list[Column]]:
    """A table in blocks that each fit the page, every block led by the columns that name rows."""
    columns = [
        Column(heading(str(name)), cells(str(name), values.tolist()), values.dtype.kind in "iuf")
        for name, values in table.items()
    ]
    if sum(column.width for column in columns) <= _LINE_CHARACTERS:
        return [columns]
    if len(table) <= 4:
        return [_turned(columns)]
    keys = columns[: _key_count(columns)]
    found = [list(keys)]
    for column in columns[len(keys) :]:
        if sum(held.width for held in found[-1]) + column.width > _LINE_CHARACTERS:
            found.append(list(keys))
        found[-1].append(column)
    return found


def facts(summary: Mapping[str, Any]) -> tuple[list[tuple[str, str]], int]:
    """Nested values as labelled lines, and how many more there are than a page should hold."""
    lines = list(_flattened("", "", summary))
    return lines[:_MOST_FACTS], max(0, len(lines) - _MOST_FACTS)


def _flattened(label: str, name: str, value: Any) -> Iterator[tuple[str, str]]:
    members = value if isinstance(value, list) else [value]
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _flattened(
                f"{label} › {heading(key)}" if label else heading(key), key, member
            )
    elif any(isinstance(member, Mapping | list) for member in members):
        for number, member in enumerate(members, 1):
            yield from _flattened(f"{label} {number}", name, member)
    else:
        more = len(members) - _MOST_MEMBERS
        text = "; ".join(cells(name, members[:_MOST_MEMBERS])) or "none"
        yield label, f"{text}; and {more:,} more" if more > 0 else text


def _turned(columns: list[Column]) -> list[Column]:
    """Rows as columns, under the first column's values."""
    first, *rest = columns
    return [Column(first.heading, [column.heading for column in rest], numeric=False)] + [
        Column(name, [column.cells[row] for column in rest], numeric=True)
        for row, name in enumerate(first.cells)
    ]


def _key_count(columns: list[Column]) -> int:
    """The leading columns that tell the rows apart, three at most."""
    for count in (1, 2):
        rows = list(zip(*(column.cells for column in columns[:count]), strict=True))
        if len(set(rows)) == len(rows):
            # A rank alone does not say what was ranked.
            return count + (columns[count - 1].numeric and not columns[count].numeric)
    return 3


def _places(sizes: list[float]) -> int:
    if all(size.is_integer() for size in sizes):
        return 0
    magnitude = math.floor(math.log10(max(sizes)))
    return min(1 - magnitude, 6) if magnitude < -2 else max(1, min(3, 3 - magnitude))


def _cell(name: str, value: Any, places: int) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        text = str(value)
        return text if len(text) <= _CELL_CHARACTERS else text[:_CELL_CHARACTERS] + "…"
    if name == "seed":
        return str(value)
    if _P_VALUE.fullmatch(name) and 0 <= value <= 1:
        return "< .001" if value < 0.001 else "> .999" if value > 0.999 else f"{value:.3f}"[1:]
    return _number(value, places).replace("-", "−")


def _number(value: float, places: int) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    # A value that the column's places would show as zero keeps its first digits.
    if value and not 0.5 * 10**-places < abs(value) < 1e12:
        if 1e-4 <= abs(value) < 1:
            return f"{value:.1g}"
        digits, power = f"{value:.1e}".split("e")
        return f"{digits} × 10{str(int(power)).translate(_SUPERSCRIPTS)}"
    return f"{value:z,.{places}f}"
