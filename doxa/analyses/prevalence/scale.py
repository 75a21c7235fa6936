"""Ratings, predictions and the threshold on the scale from 0 to 100."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.errors import InputError
from doxa.prose import in_prose
from doxa.tables.checks import refuse_rows
from doxa.tables.scales import to_percent

_SHORT_SCALE, _MOST_CODES = 10, 3


def rounded(values: Any) -> np.ndarray:
    """Rounding error from rescaling must not carry a rating across a threshold."""
    return np.round(values, 9)


def read_threshold(params: Mapping[str, Any]) -> float:
    given, (low, high) = params["threshold"], params["rating_range"] or (0, 100)
    # The default is the midpoint of any scale, and what cannot be a rating is a percentage.
    if given == 50 or max(high, 50) < given < 100:
        return given
    percent = float(rounded((given - low) * 100 / (high - low)))
    if not 50 <= percent < 100:
        fault = "right answers would count as misinformed" if percent < 50 else "no rating is above"
        raise InputError(
            f"The parameter 'threshold' cannot be {given:g}: on the scale from {low:g} to "
            f"{high:g}, {fault}. Give a rating from the midpoint, {(low + high) / 2:g}, to under "
            f"{high:g}" + ("." if params["rating_range"] else ", or your scale as 'rating_range'."),
            parameter="threshold",
        )
    return percent


def read_rating(frame: pd.DataFrame, params: Mapping[str, Any]) -> np.ndarray:
    if params["rating_range"] is None and not params.get("as_read"):
        _refuse_stray_codes(frame)
    return to_percent("ratings", frame, "rating", params["rating_range"], "rating_range")


def read_prediction(
    frame: pd.DataFrame, params: Mapping[str, Any], warnings: list[str]
) -> np.ndarray | None:
    if "prediction" not in frame or frame["prediction"].isna().all():
        return None
    scale, ends, given = params["prediction_range"], params["rating_range"], frame["prediction"]
    if scale is None and params["prediction_kind"] == "mean_rating":
        scale = ends
    elif scale is None and ends and ends[0] <= given.min() and given.max() <= ends[1] <= 10:
        scale = ends
        warnings.append(
            f"The predictions lie from {ends[0]:g} to {ends[1]:g} like the ratings, so those ends "
            "were read as nobody and everybody. If they are not, give 'prediction_range' or "
            "'prediction_kind'."
        )
    return to_percent("ratings", frame, "prediction", scale, "prediction_range")


def _refuse_stray_codes(frame: pd.DataFrame) -> None:
    """One 99 would make a scale of 1 to 5 pass for one of 0 to 100."""
    values = frame["rating"].to_numpy()
    high = values > _SHORT_SCALE
    if np.count_nonzero(high) >= np.count_nonzero((values > 0) & ~high):
        return
    if len(codes := np.unique(values[high])) <= _MOST_CODES:
        why = (
            f"looks like a code for no answer, since every rating but "
            f"{in_prose([f'{code:g}' for code in codes])} is {_SHORT_SCALE} or less. Name such "
            "codes in 'missing_values' and give the scale's ends as 'rating_range', or give 0,100 "
            "if that is the scale."
        )
        refuse_rows("ratings", frame, "rating", high, why)
