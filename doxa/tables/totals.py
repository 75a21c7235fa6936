"""Rows of sums or means below a spreadsheet's data, which would pass for a person or an item."""

import numpy as np

from doxa.tables.columns import name_key
from doxa.tables.distinct import tidy_texts
from doxa.tables.grid import Grid
from doxa.tables.numbers import CellError, Marks, read_numbers

_LABELS = {"total", "totals", "grand total", "sum", "mean", "means", "average", "avg"}
_TAIL_ROWS = 10
_COLUMNS_CHECKED = 20


def without_totals(grid: Grid) -> Grid:
    """A name is not enough, as `mean` may be an item: the row's numbers have to bear it out."""
    start = max(len(grid.rows) - _TAIL_ROWS, 2)
    if len(grid.header) < 2 or start >= len(grid.rows):
        return grid
    names = enumerate(tidy_texts(grid.column(0)[start:]), start)
    named = {at: name for at, name in names if name_key(name).removesuffix(":") in _LABELS}
    data = np.ones(len(grid.rows), bool)
    for at, name in named.items():
        data[at] = False
        if _sums_up(grid, at, data[:at]):
            grid = grid.noting(f"Row {grid.rows[at]}, {name!r}, sums up others and was left out.")
        else:
            data[at] = True
    return grid.keep(data)


def _sums_up(grid: Grid, at: int, data: np.ndarray) -> bool:
    agrees = []
    for place in range(1, min(len(grid.header), _COLUMNS_CHECKED)):
        try:
            numbers = read_numbers(grid.column(place)[: at + 1], Marks(None, grid.point))
        except CellError:
            continue
        above = numbers[:at][data & ~np.isnan(numbers[:at])]
        if len(above) > 1 and above.any() and not np.isnan(numbers[at]):
            # A mean is often rounded.
            agrees.append(np.isclose([above.sum(), above.mean()], numbers[at], rtol=0.02).any())
    return bool(agrees) and all(agrees)
