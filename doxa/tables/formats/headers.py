"""Finding the row of a file that holds its column names."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from doxa.prose import counted
from doxa.tables.cells import Cells
from doxa.tables.choices import Choices
from doxa.tables.columns import header_key
from doxa.tables.grid import Grid, grid_of
from doxa.tables.tools import tool_of

HEAD_ROWS = 50
_DIGITS = frozenset("0123456789")


@dataclass(frozen=True)
class Hints:
    """What helps to find a table in a file.

    `names` are the keys of the columns that it may have, and `required` of those that it must.
    """

    table: str = ""
    names: frozenset[str] = frozenset()
    required: frozenset[str] = frozenset()
    choices: Choices = field(default_factory=Choices)


def matches(row: Iterable[str], hints: Hints) -> frozenset[str]:
    # Most cells are numbers, and a key is too slow to make for each.
    hopeless = _DIGITS - {name[:1] for name in hints.names}
    return hints.names.intersection(header_key(cell) for cell in row if cell[:1] not in hopeless)


def find_header(rows: Iterable[Sequence[str]], hints: Hints) -> int:
    """Which of a file's first rows is the header, below any titles.

    It is the one with most of the names that we expect, or else the first of the table's width.
    """
    extents: list[int] = []
    filled = []
    found: list[int] = []
    for row in rows:
        names = frozenset() if len(hints.names) in found else matches(row, hints)
        if len(names) > 1 and names >= hints.required:
            return len(found)
        numbers = [number for number, cell in enumerate(row, 1) if cell.strip()]
        # SurveyMonkey names only the first of a question's columns.
        extents.append(
            len(row) if not extents and tool_of(row).wording else max(numbers, default=0)
        )
        filled.append(len(numbers))
        found.append(len(names) if len(names) > 1 else len(names & hints.required))
    if not any(extents):
        return 0
    usual = statistics.median_high(extent for extent in extents if extent)
    widest = next(i for i, extent in enumerate(extents) if extent >= usual)
    best = found.index(max(found))
    # One name alone may be a word in a title, or among the data.
    fits = 2 * filled[best] >= usual and (
        usual == 1 or max(filled[:best], default=0) < filled[best]
    )
    return best if found[best] > 1 or (found[best] and fits) else widest


def below_header(columns: Sequence[Cells], head: Sequence[Sequence[str]], index: int) -> Grid:
    """`columns` start in the row after the header, which is at `index` in `head`."""
    header = [cell.strip() for cell in head[index]]
    header += [""] * (len(columns) - len(header))
    # A trailing separator makes a column with no name and no cells.
    while header and not header[-1] and columns[len(header) - 1].is_empty().all():
        header.pop()
    grid, width = grid_of(header, columns[: len(header)], index + 2), sum(map(bool, header))
    if full := sum(sum(bool(cell.strip()) for cell in row) >= width for row in head[:index]):
        return grid.noting(
            f"The header is in row {index + 1}, so {counted(full, 'row')} above it went unread."
        )
    return grid
