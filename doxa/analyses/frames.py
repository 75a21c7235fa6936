"""Columns out of frames and into them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd


def columns_of(frame: pd.DataFrame) -> dict[str, Any]:
    return {name: column.values for name, column in frame.items()}


def labels_of(cells: pd.Categorical) -> list[str]:
    return getattr(cells, "categories", cells).tolist()


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Each column is an array, or a list of texts and None."""
    return pd.DataFrame(
        {name: pd.array(c, "str") if isinstance(c, list) else c for name, c in columns.items()}
    )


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
