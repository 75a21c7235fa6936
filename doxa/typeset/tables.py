"""A table as a journal sets it, in blocks that fit the page."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from doxa.typeset.cells import MISSING, cells, heading

_LINE_CHARACTERS = 108
_WRAPPED_CHARACTERS = 30
_TRANSPOSED_ROWS = 4


@dataclass(frozen=True)
class Column:
    """One that `follows`, as an interval does its estimate, stays beside the one before it."""

    heading: str
    cells: list[str]
    numeric: bool
    follows: bool = False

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


def set_table(
    table: pd.DataFrame, rows: Sequence[int], is_all: bool = True
) -> tuple[list[list[Column]], str]:
    """Some rows in blocks that fit the page, and a note of the columns that add nothing to them.

    Each block is led by the columns that name the rows. Columns that are empty, or only say
    "all", are left out. `is_all` says that `table` is the whole, and not only its beginning.
    """
    empty = [name for name in table if _is_empty(table[name], len(rows))]
    table = table.drop(columns=empty) if len(empty) < table.shape[1] else table
    copies = _copies(table, rows)
    notes = [f"{heading(name)} equals {heading(first)}" for name, first in copies.items()]
    columns = _columns(table.iloc[list(rows)].drop(columns=list(copies)))
    blocks = [list(columns.values())]
    if _width(blocks[0]) > _LINE_CHARACTERS:
        transposed = _transposed(blocks[0])
        if len(table) <= _TRANSPOSED_ROWS and _width(transposed) <= _LINE_CHARACTERS:
            blocks = [transposed]
        else:
            same = _constant(table, columns)
            notes += [f"{columns[name].heading}: {columns[name].cells[0]}" for name in same]
            blocks = _blocks([column for name, column in columns.items() if name not in same])
    scope = "every row" if is_all else "these rows"
    return blocks, f"In {scope}, {'; '.join(notes)}." if notes else ""


def _columns(table: pd.DataFrame) -> dict[str, Column]:
    """By name. An interval's two ends are one column, which has the name of the lower."""
    ends = dict(_intervals(table))
    columns = {}
    for name, values in table.items():
        if name in ends:
            both = cells(name, [*values.tolist(), *table[ends[name]].tolist()])
            pairs = zip(both[: len(table)], both[len(table) :], strict=True)
            texts = [
                MISSING if low == high == MISSING else f"[{low}, {high}]" for low, high in pairs
            ]
            title = heading(name.removesuffix("low") + "interval")
            columns[name] = Column(title, texts, numeric=True, follows=True)
        elif name not in ends.values():
            is_error = name == "se" or name.endswith("_se")
            numeric = values.dtype.kind in "iuf"
            columns[name] = Column(heading(name), cells(name, values.tolist()), numeric, is_error)
    order = list(columns)
    for low in ends:
        # It goes beside its estimate, or beside that one's standard error.
        estimate = low.removesuffix("_low")
        if estimate != low and estimate in columns:
            order.remove(low)
            after = order.index(estimate) + 1
            order.insert(after + (after < len(order) and columns[order[after]].follows), low)
    return {name: columns[name] for name in order}


def _intervals(table: pd.DataFrame) -> list[tuple[str, str]]:
    numbers = [name for name in table if table[name].dtype.kind in "iuf"]
    lows = [name for name in numbers if name.endswith("_low")]
    if "low" in numbers and table["low"].dtype.kind == "f":  # Else it counts a low condition.
        lows.append("low")
    return [(low, high) for low in lows if (high := low[:-3] + "high") in numbers]


def _copies(table: pd.DataFrame, rows: Sequence[int]) -> dict[str, str]:
    """Each varying column that repeats an earlier one, with that one's name."""
    shown, copies = table.iloc[list(rows)], {}
    ends = {name for pair in _intervals(table) for name in pair}
    earlier: dict[tuple[str, ...], str] = {}
    for name, values in shown.items():
        if name not in ends and values.dtype.kind != "b" and values.nunique() > 2:
            first = earlier.setdefault(tuple(map(str, values)), name)
            if first != name and table[name].equals(table[first]):
                copies[name] = first
    return copies


def _constant(table: pd.DataFrame, columns: dict[str, Column]) -> list[str]:
    names = list(columns)
    followed = {a for a, b in itertools.pairwise(names) if columns[b].follows}
    same = [
        name
        for name, column in columns.items()
        if not (column.follows or name in followed)
        and len(set(column.cells)) == 1
        and table[name].nunique(dropna=False) == 1
    ]
    return same if len(same) < len(columns) else []


def _is_empty(values: pd.Series, first: int) -> bool:
    # The first rows settle it for most columns of a long table.
    parts = values.head(first), values
    return all((part.isna() | part.isin(["", "all"])).all() for part in parts)


def _width(columns: list[Column]) -> int:
    return sum(column.width for column in columns)


def _blocks(columns: list[Column]) -> list[list[Column]]:
    """Each block has the key columns, then whole runs: an estimate with those that follow it."""
    keys = columns[: _key_count(columns)]
    rest, room = columns[len(keys) :], max(_LINE_CHARACTERS - _width(keys), 30)
    runs: list[list[Column]] = []
    for column in rest:
        if column.follows and runs:
            runs[-1].append(column)
        else:
            runs.append([column])
    found: list[list[list[Column]]] = [[]]
    for run in runs:
        if found[-1] and sum(map(_width, [*found[-1], run])) > room:
            found.append([])
        found[-1].append(run)
    # A last column alone would look like an afterthought.
    if len(found) > 1 and len(found[-1]) == len(found[-1][0]) == 1 and len(found[-2]) > 2:
        found[-1].insert(0, found[-2].pop())
    return [[*keys, *itertools.chain(*block)] for block in found]


def _transposed(columns: list[Column]) -> list[Column]:
    """Rows as columns, under the first column's values."""
    first, *rest = columns
    return [Column(first.heading, [column.heading for column in rest], numeric=False)] + [
        Column(name, [column.cells[row] for column in rest], numeric=True)
        for row, name in enumerate(first.cells)
    ]


def _key_count(columns: list[Column]) -> int:
    """The leading columns that tell the rows apart: up to three, or more while they are names."""
    for count in range(1, len(columns)):
        following = columns[count]
        rows = list(zip(*(column.cells for column in columns[:count]), strict=True))
        if following.follows:
            return max(count - 1, 1)
        if len(set(rows)) == len(rows):
            # A rank alone does not say what was ranked.
            return count + (columns[count - 1].numeric and not following.numeric)
        if count >= (3 if following.numeric else 6):
            return count
    return 1
