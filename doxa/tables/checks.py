"""Refusing a table's cells by name."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.errors import InputError
from doxa.result import plain


def refuse_rows(table: str, frame: pd.DataFrame, column: str, bad: ArrayLike, why: str) -> None:
    """Raise for the first row where `bad` holds. `why` follows the value, and gives the remedy."""
    rows = np.flatnonzero(bad)
    if rows.size == 0:
        return
    row, cell = plain(frame.index[rows[0]]), frame[column].iloc[rows[0]]
    value = None if pd.isna(cell) else plain(cell)
    shown = "an empty cell" if value is None else f"{value!r:.200}"
    others = f" {rows.size:,} rows have this fault." if rows.size > 1 else ""
    raise InputError(
        f"Table {table!r}, column {column!r}, row {row}: {shown} {why}{others}",
        table=table,
        column=column,
        row=row,
        value=value,
    )
