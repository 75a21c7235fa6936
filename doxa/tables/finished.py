"""A table that has been read, as an analysis gets it."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doxa.tables.cells import Cells, arrow_array
from doxa.tables.columns import Column
from doxa.tables.grid import Grid

_MANY_COLUMNS = 100  # pandas is slow with more, unless it copies them into one block.


def finished(grid: Grid) -> pd.DataFrame:
    arrays = {column.name: _array(column, grid[column.name]) for column in grid.columns}
    return grid.origin.attached(pd.DataFrame(arrays, grid.rows, copy=len(arrays) > _MANY_COLUMNS))


def _array(column: Column, cells: Cells) -> Any:
    if column.kind == "boolean":
        return pd.arrays.BooleanArray(cells.array == 1, cells.is_null())
    if _is_names(column, cells):
        return cells.categorical()
    # What is read-only is still the user's own array.
    return np.require(cells.array, requirements="W") if cells.is_numeric else cells.array


def _is_names(column: Column, cells: Cells) -> bool:
    return column.kind in ("text", "choice") or (column.kind != "id" and not cells.is_numeric)


def digest(grid: Grid) -> str:
    """The SHA-256 of a table's content, whatever it was read from."""
    sha = hashlib.sha256(repr((grid.header, grid.height)).encode())
    for column in grid.columns:
        if _is_names(column, cells := grid[column.name]):
            sha.update(cells.by_text.codes.data)
            sha.update("\0".join(cells.texts).encode())
        elif column.kind == "id":
            ids = arrow_array(cells.array).cast(pa.large_binary())
            rows = pa.LargeListArray.from_arrays([0, len(ids)], ids)
            sha.update(pc.binary_join(rows, pa.scalar(b"\0", ids.type))[0].as_buffer())
        else:
            sha.update(np.ascontiguousarray(cells.array).data)
    return sha.hexdigest()
