"""What a study's confidence means: a rating, or the chance of being right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doxa.errors import InputError

# The confidence that means certainty.
CERTAIN = {"probability": 1.0, "percent": 100.0}


def settle(asked: str, confidence: NDArray, *, strict: bool) -> tuple[str, str]:
    """The scale, and a note if it may not be what the user expects.

    A scale that was `asked` of many studies need not fit each, unless it is `strict`.
    """
    low, high = confidence.min(), confidence.max()
    # Ratings from 1 to 4 lie within 0 to 100 too, as 0 and 1 do within 0 to 1.
    fitting = next((n for n, top in CERTAIN.items() if low >= 0 and top / 2 < high <= top), None)
    if fitting and not (strict and asked == fitting) and not (confidence % CERTAIN[fitting]).any():
        fitting = None
    if asked in ("rating", fitting):
        return asked, ""
    # A slider from 0 to 100 often runs from guessing to sure, so only half scales are chances.
    scale = fitting if fitting and CERTAIN[fitting] / 2 <= low < high else "rating"
    span = f"Confidence runs from {low:g} to {high:g}"
    if asked != "auto":
        misfit = f"{span}, which does not fit `scale={asked}`"
        if strict:
            raise InputError(
                f"{misfit}. Change `scale` or, if some values mean no answer, give the scale's "
                "ends as `confidence_range`."
            )
        return scale, f"{misfit}, so it was taken as a {scale}."
    if scale == "rating" and fitting:
        return scale, (
            f"{span}, and was taken as a rating. If it is the chance of being right, give "
            f"`scale={fitting}` for overconfidence and the Brier score."
        )
    return scale, ""


def folded(confidence: NDArray, response: NDArray, ends: Sequence[float] | None) -> NDArray | None:
    """Confidence in the answer given, if the scale runs from sure of one answer to the other.

    `response`: (trials,) true or false. The lower half is reflected onto the upper.
    """
    low, high = ends or (confidence.min(), confidence.max())
    offset = confidence - (low + high) / 2
    upper, chosen = offset[offset != 0] > 0, response[offset != 0]
    if chosen.all() or not chosen.any():
        return None
    shares = upper[chosen].mean(), upper[~chosen].mean()
    if min(shares) > 0.02 or max(shares) < 0.98:
        return None
    return ((low + high) / 2 + np.abs(offset)).round(9)
