"""Result tables with plain column types, even when they are empty or all null."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

# Resolving the name of a dtype costs more than filling a small column.
_TEXT = pd.StringDtype(na_value=np.nan)


def from_rows(rows: Iterable[tuple[Any, ...]], types: Mapping[str, type]) -> pd.DataFrame:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return pd.DataFrame(
        {
            name: pd.array(values, dtype=_TEXT) if kind is str else np.array(values, dtype=kind)
            for (name, kind), values in zip(types.items(), columns, strict=True)
        },
        copy=False,
    )


def from_blocks(blocks: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Blocks of rows with the same columns: lists of text, arrays of numbers, or one value."""
    parts: dict[str, list[Any]] = {}
    for block in blocks:
        size = next(len(v) for v in block.values() if isinstance(v, list | np.ndarray))
        for name, values in block.items():
            if values is None or isinstance(values, str):
                values = [values] * size
            parts.setdefault(name, []).append(
                values if isinstance(values, list) else np.broadcast_to(values, size)
            )
    return pd.DataFrame(
        {
            name: pd.array([text for part in column for text in part], dtype=_TEXT)
            if isinstance(column[0], list)
            else np.concatenate(column)
            for name, column in parts.items()
        },
        copy=False,
    )
