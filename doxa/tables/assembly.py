"""pandas objects from parts that are known to be sound.

The public constructors check everything again, which doubles the time to read a table of any size.
This is the only module that uses pandas' private ones, and a test compares the two.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas._libs.internals import BlockPlacement
from pandas.core.internals.blocks import new_block_2d
from pandas.core.internals.managers import BlockManager

from doxa.tables.arrays import whole

_NO_STRINGS = pd.array([], dtype=pd.StringDtype("pyarrow", np.nan))


def strings(texts: pa.Array) -> pd.arrays.ArrowStringArray:
    return _NO_STRINGS._from_pyarrow_array(texts)


def categorical(codes: np.ndarray, texts: pa.Array) -> pd.Categorical:
    """`texts` are distinct and not null."""
    dtype = object.__new__(pd.CategoricalDtype)
    dtype._categories, dtype._ordered = pd.Index._simple_new(strings(texts)), False
    cells = pd.Categorical._simple_new(codes, dtype)
    # Codes that are Arrow's memory cannot be changed, and may be those of the user's own frame.
    return cells if cells._codes.flags.writeable else cells.copy()


def texts_of(cells: pd.Categorical | pd.Index | pd.arrays.ArrowStringArray) -> pa.Array:
    """The texts in a column of ids or an index, or a column's categories."""
    if isinstance(cells, pd.Categorical):
        cells = cells._dtype._categories
    return whole((cells._data if isinstance(cells, pd.Index) else cells)._pa_array)


def column_values(frame: pd.DataFrame, place: int) -> Any:
    """A column's array, without the cost of a Series around it."""
    return frame._get_column_array(place)


def assemble(
    names: tuple[str, ...], columns: Sequence[Any], rows: np.ndarray | None = None
) -> pd.DataFrame:
    """Each column is an array of numbers or booleans, or an extension array."""
    alike: dict[np.dtype, list[int]] = {}
    blocks = []
    for place, cells in enumerate(columns):
        if isinstance(cells, np.ndarray):
            alike.setdefault(cells.dtype, []).append(place)
        else:
            blocks.append(new_block_2d(cells, BlockPlacement(place)))
    for at in alike.values():
        places = BlockPlacement(np.array(at))
        blocks.append(new_block_2d(np.array([columns[i] for i in at]), places))
    index = (
        pd.RangeIndex._simple_new(range(len(columns[0])))
        if rows is None
        else pd.Index._simple_new(rows)
    )
    axes = [_labels(names).view(), index]
    return pd.DataFrame._from_mgr(BlockManager(blocks, axes, verify_integrity=False), axes)


@functools.lru_cache(maxsize=32)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
