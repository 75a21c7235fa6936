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
from pandas.api.internals import create_dataframe_from_blocks

_NO_STRINGS = pd.array([], dtype=pd.StringDtype("pyarrow", np.nan))


def strings(texts: pa.Array) -> pd.arrays.ArrowStringArray:
    return _NO_STRINGS._from_pyarrow_array(texts)


def categorical(codes: np.ndarray, texts: pa.Array) -> pd.Categorical:
    """`texts` are distinct and not null."""
    dtype = pd.CategoricalDtype._from_fastpath(pd.Index._simple_new(strings(texts)), ordered=False)
    cells = pd.Categorical._simple_new(codes, dtype)
    # Codes that are Arrow's memory cannot be changed, and may be those of the user's own frame.
    return cells if cells._codes.flags.writeable else cells.copy()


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
            blocks.append((cells, np.array([place])))
    blocks += [(np.array([columns[i] for i in at]), np.array(at)) for at in alike.values()]
    index = pd.RangeIndex(len(columns[0])) if rows is None else pd.Index._simple_new(rows)
    return create_dataframe_from_blocks(blocks, index, _labels(names).view())


@functools.lru_cache(maxsize=32)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
