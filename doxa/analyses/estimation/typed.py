"""Result tables whose columns have the same types however few their rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd


def typed_table(rows: Iterable[tuple[Any, ...]], types: Mapping[str, type]) -> pd.DataFrame:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    pairs = zip(types.items(), columns, strict=True)
    return pd.DataFrame({name: pd.Series(values, dtype=kind) for (name, kind), values in pairs})
