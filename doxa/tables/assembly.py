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


def assemble(names: tuple[str, ...], columns: Sequence[Any], rows: np.ndarray) -> pd.DataFrame:
    """Each column is an array of floats, or an extension array."""
    floats = [place for place, cells in enumerate(columns) if isinstance(cells, np.ndarray)]
    blocks = [(c, np.array([i])) for i, c in enumerate(columns) if not isinstance(c, np.ndarray)]
    if floats:
        blocks.append((np.array([columns[place] for place in floats]), np.array(floats)))
    return create_dataframe_from_blocks(blocks, pd.Index._simple_new(rows), _labels(names).view())


@functools.lru_cache(maxsize=32)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
