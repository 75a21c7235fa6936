"""Ratings on any scale as ratings from 0 to 100."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from doxa.errors import InputError
from doxa.tables.checks import refuse_rows


def to_percent(
    table: str, frame: pd.DataFrame, column: str, scale: Sequence[float] | None, parameter: str
) -> np.ndarray:
    """`scale` is the ends that the user gave as `parameter`, if any. Empty cells stay NaN."""
    values, (low, high) = frame[column].to_numpy(), scale or (0, 100)
    why = f"is outside {low:g} to {high:g}. Correct it, or give the scale's ends as {parameter!r}."
    refuse_rows(table, frame, column, (values < low) | (values > high), why)
    if scale is None and (highest := np.fmax.reduce(values)) <= 10:
        raise InputError(
            f"Table {table!r}, column {column!r}: the highest value is {highest:g}, so the scale "
            f"may not be 0 to 100. Give its ends as {parameter!r}, such as 1,7 or 0,1, or 0,100 "
            "if that is right.",
            table=table,
            column=column,
            parameter=parameter,
        )
    return (values - low) * 100 / (high - low)
