"""Finding the row of a file that holds its column names."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from doxa.prose import counted
from doxa.tables.columns import header_key
from doxa.tables.grid import Grid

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
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None


def matches(row: Iterable[str], hints: Hints) -> frozenset[str]:
    # Most cells are numbers, and a key is too slow to make for each.
    hopeless = _DIGITS - {name[:1] for name in hints.names}
    return hints.names.intersection(header_key(cell) for cell in row if cell[:1] not in hopeless)


def find_header(rows: Iterable[Sequence[str]], hints: Hints) -> int:
    """Which of a file's first rows is the header, below any titles.

    It is the one with most of the names that we expect, or else the first of the table's width.
    """
    extents, filled = [], []
    found: list[int] = []
    for row in rows:
        names = frozenset() if len(hints.names) in found else matches(row, hints)
        if len(names) > 1 and names >= hints.required:
            return len(found)
        places = [place for place, cell in enumerate(row, 1) if cell.strip()]
        extents.append(max(places, default=0))
        filled.append(len(places))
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


def below_header(grid: Grid, head: Sequence[Sequence[str]], place: int) -> Grid:
    """A file's cells, of which `head` has the first rows, from the row after its header."""
    header = [cell.strip() for cell in head[place]]
    header += [""] * (len(grid.header) - len(header))
    grid = replace(grid, header=header).skip(place + 1)
    width = sum(map(bool, header))
    if full := sum(sum(bool(cell.strip()) for cell in row) >= width for row in head[:place]):
        return grid.noting(
            f"The header is in row {place + 1}, so {counted(full, 'row')} above it went unread."
        )
    return grid
