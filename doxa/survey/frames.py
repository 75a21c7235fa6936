"""Columns out of frames and into them. At a lab's size, pandas' checks cost more than raking."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from doxa.tables.assembly import assemble, column_values, strings


def columns_of(frame: pd.DataFrame) -> dict[str, Any]:
    return {name: column_values(frame, place) for place, name in enumerate(_texts(frame.columns))}


def labels_of(cells: pd.Categorical) -> list[str]:
    return _texts(cells.categories)


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Each column is an array, or a list of texts."""
    arrays = [
        strings(pa.array(cells, pa.large_string())) if isinstance(cells, list) else cells
        for cells in columns.values()
    ]
    return assemble(tuple(columns), arrays)


def _texts(index: pd.Index) -> list[str]:
    return index.array.__arrow_array__().to_pylist()
