"""Columns out of frames and into them. At a lab's size, pandas' checks cost more than the science.

The frames that are made here have plain column types, even when they are empty or all null.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.tables.assembly import assemble, column_values, strings, texts_of


def columns_of(frame: pd.DataFrame) -> dict[str, Any]:
    names = texts_of(frame.columns).to_pylist()
    return {name: column_values(frame, place) for place, name in enumerate(names)}


def labels_of(cells: pd.Categorical) -> list[str]:
    return texts_of(cells).to_pylist()


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Each column is an array, or a list of texts and None."""
    arrays = [
        strings(pa.array(cells, pa.large_string())) if isinstance(cells, list) else cells
        for cells in columns.values()
    ]
    return assemble(tuple(columns), arrays)


def from_rows(rows: Iterable[tuple[Any, ...]], types: Mapping[str, type]) -> pd.DataFrame:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return frame_of(
        {
            name: list(values) if kind is str else np.array(values, dtype=kind)
            for (name, kind), values in zip(types.items(), columns, strict=True)
        }
    )


def from_blocks(blocks: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Blocks of rows with the same columns: lists of text, arrays of numbers, or one value."""
    parts: dict[str, list[Any]] = {}
    for block in blocks:
        size = next(len(v) for v in block.values() if isinstance(v, list | np.ndarray))
        for name, values in block.items():
            if values is None or isinstance(values, str):
                values = [values] * size
            elif not isinstance(values, list | np.ndarray):
                values = np.array(values).repeat(size)
            parts.setdefault(name, []).append(values)
    return frame_of({name: _joined(column) for name, column in parts.items()})


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], list):
        return [text for part in parts for text in part]
    return np.concatenate(parts)
