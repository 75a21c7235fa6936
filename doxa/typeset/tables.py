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
    **{
        "alpha": "α",
        "beta": "β",
        "gamma": "γ",
        "delta": "δ",
        "theta": "θ",
        "rho": "ρ",
        "r2": "R²",
        "rhat": "R-hat",
    },
    **{"ichao1": "iChao1", "sha256": "SHA-256", "holm": "(Holm)", "df": "df"},
    **{"gini": "Gini", "q1": "Q1", "q3": "Q3", "log10": "log₁₀"},
    **{f"beta{power}": f"β{mark}" for power, mark in enumerate("₀₁₂₃")},
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LINE_CHARACTERS = 108
_WRAPPED_CHARACTERS = 30
_CELL_CHARACTERS = 400
_TURNED_ROWS = 4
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
        words = [len(word) + 1 for word in self.heading.split()]
        return 2 + min(max([longest, *words]), _WRAPPED_CHARACTERS)

    @property
    def style(self) -> str:
        wraps = any(len(cell) > _WRAPPED_CHARACTERS for cell in self.cells)
        return "long" if wraps else "number" if self.numeric else "name"


def heading(name: str) -> str:
    """A column's or a fact's name in words: `delta_aic` is ΔAIC, and `p` stays p."""
    first, *rest = name.replace("delta_aic", "ΔAIC").split("_")
    first = _WORDS.get(first, first[:1].upper() + first[1:] if len(first) > 1 else first)
    return " ".join([first, *(_WORDS.get(word, word) for word in rest)])


def cells(name: str, values: Sequence[Any]) -> list[str]:
    """One column's values, its numbers sharing their decimal places."""
    sizes = [abs(value) for value in values if isinstance(value, float) and math.isfinite(value)]
    places = _places(sizes)
    return [_cell(name, value, places) for value in values]


def set_table(
    table: pd.DataFrame, rows: int, is_all: bool = True
) -> tuple[list[list[Column]], str]:
    """A table's first rows in blocks that fit the page, and a note of columns that never vary.

    Each block is led by the columns that name the rows. Empty columns are left out.
    """
    empty = [name for name in table if _is_empty(table[name], rows)]
    table = table.drop(columns=empty) if len(empty) < table.shape[1] else table
    columns = [
        Column(heading(str(name)), cells(str(name), values.tolist()), values.dtype.kind in "iuf")
        for name, values in table.head(rows).items()
    ]
    if _width(columns) <= _LINE_CHARACTERS:
        return [columns], ""
    if len(table) <= _TURNED_ROWS and _width(turned := _turned(columns)) <= _LINE_CHARACTERS:
        return [turned], ""
    same = [
        column
        for column, (_, values) in zip(columns, table.items(), strict=True)
        if len(set(column.cells)) == 1 and values.nunique(dropna=False) == 1
    ]
    same = same if len(same) < len(columns) else []
    note = "; ".join(f"{column.heading}: {column.cells[0]}" for column in same)
    varying = [column for column in columns if column not in same]
    return _blocks(varying), note and f"In {'every row' if is_all else 'these rows'}, {note}."


def facts(summary: Mapping[str, Any]) -> tuple[dict[str, list[tuple[str, str]]], int]:
    """Nested values as groups of labelled lines, and how many more there are than a page holds."""
    groups: dict[str, list[tuple[str, str]]] = {"": []}
    for path, name, text in _flattened((), "", summary):
        # Deeper keys may be users' own names for domains or concepts.
        group = " › ".join([*map(heading, path[:1]), *path[1:]])
        groups.setdefault(group, []).append((heading(name), text))
    shown, room = {}, _MOST_FACTS
    for group, lines in groups.items():
        if lines and room > 0:
            shown[group] = lines[:_MOST_FACTS]
            room -= len(lines)
    return shown, sum(map(len, groups.values())) - sum(map(len, shown.values()))


def _flattened(
    path: tuple[str, ...], name: str, value: Any
) -> Iterator[tuple[tuple[str, ...], str, str]]:
    members = value if isinstance(value, list) else [value]
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _flattened((*path, name) if name else path, key, member)
    elif any(isinstance(member, Mapping | list) for member in members):
        for number, member in enumerate(members, 1):
            yield from _flattened(path, f"{name} {number}", member)
    elif value is not None:
        more = len(members) - _MOST_MEMBERS
        text = ", ".join(cells(name, members[:_MOST_MEMBERS])) or "none"
        yield path, name, f"{text} and {more:,} more" if more > 0 else text


def _is_empty(values: pd.Series, first: int) -> bool:
    # The first rows settle it for most columns of a long table.
    return all((part.isna() | part.isin([""])).all() for part in (values.head(first), values))


def _width(columns: list[Column]) -> int:
    return sum(column.width for column in columns)


def _blocks(columns: list[Column]) -> list[list[Column]]:
    keys = columns[: _key_count(columns)]
    rest, room = columns[len(keys) :], max(_LINE_CHARACTERS - _width(keys), 30)
    found: list[list[Column]] = [[]]
    for column in rest:
        if found[-1] and _width([*found[-1], column]) > room:
            found.append([])
        found[-1].append(column)
    # A last column alone would look like an afterthought.
    if len(found) > 1 and len(found[-1]) == 1 and len(found[-2]) > 2:
        found[-1].insert(0, found[-2].pop())
    return [keys + block for block in found]


def _turned(columns: list[Column]) -> list[Column]:
    """Rows as columns, under the first column's values."""
    first, *rest = columns
    return [Column(first.heading, [column.heading for column in rest], numeric=False)] + [
        Column(name, [column.cells[row] for column in rest], numeric=True)
        for row, name in enumerate(first.cells)
    ]


def _key_count(columns: list[Column]) -> int:
    """The leading columns that tell the rows apart, three at most."""
    for count in range(1, min(3, len(columns))):
        rows = list(zip(*(column.cells for column in columns[:count]), strict=True))
        if len(set(rows)) == len(rows):
            # A rank alone does not say what was ranked.
            return count + (columns[count - 1].numeric and not columns[count].numeric)
    return 3


def _places(sizes: list[float]) -> int:
    if all(size.is_integer() for size in sizes):
        return 0
    magnitude = math.floor(math.log10(max(sizes)))
    if magnitude < -2:
        return min(1 - magnitude, 6)
    # A column of unlike quantities, such as a model's parameters, must not blur its small ones.
    is_mixed = sum(0 < size < 1 for size in sizes) >= len(sizes) / 4
    return 3 if is_mixed else max(1, min(3, 3 - magnitude))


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
