"""Rows that repeat an id. They are one if they agree, so the ratings' file can list statements."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doxa.prose import counted
from doxa.tables.cells import Cells
from doxa.tables.columns import Column
from doxa.tables.grid import Grid


def without_repeats(grid: Grid, column: Column) -> Grid:
    name, ids = column.name, grid[column.name]
    if _ascend(ids) or (count := len(ids.by_value.values)) == grid.height:
        return grid
    codes = ids.by_value.codes
    firsts = np.unique(codes, return_index=True)[1]
    repeated = firsts[codes] != np.arange(grid.height)
    if column.role == "person" and 2 * count >= grid.height:  # Two people may have one id.
        why = "is in an earlier row too. Remove the repeated row, or give it another id."
        return grid.with_bad_cells(name, repeated, why)
    for other, cells in grid.cells.items():
        values, rows = cells.by_text.codes, firsts.copy()
        filled = np.flatnonzero(values >= 0)[::-1]
        rows[codes[filled]] = filled
        why = (
            f"is in an earlier row too, with another {grid.names.get(other, other)!r}. "
            "Correct one, remove one, or give it another id."
        )
        grid = grid.with_bad_cells(name, (values >= 0) & (values != values[rows][codes]), why)
        grid = grid.with_cells({other: cells[rows[codes]]})
    note = f"Its {grid.height:,} rows were read as {counted(count, 'row')}"
    grid = grid.keep(~repeated)
    return grid if grid.faults else grid.noting(f"{note}, since those of one {name} agree.")


def _ascend(ids: Cells) -> bool:
    """Whether they run as p9, p10, p11 do, which is ten times quicker to see than any repeat."""
    texts = pa.array(ids.values)
    longer, later = np.diff(pc.binary_length(texts)), np.array(pc.greater(texts[1:], texts[:-1]))
    return bool(((longer > 0) | ((longer == 0) & later)).all())
