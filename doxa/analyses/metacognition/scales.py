"""What a study's confidence means: a rating, or the chance of being right."""

import numpy as np
from numpy.typing import NDArray

from doxa.errors import InputError

# The confidence that means certainty.
CERTAIN = {"probability": 1.0, "percent": 100.0}
_STRAYS = 0.02  # The share of ratings that may lie on the other answer's half of a scale.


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
                "ends as `confidence_range`.",
                parameter="scale",
            )
        return scale, f"{misfit}, so it was taken as a {scale}."
    if scale == "rating" and fitting:
        return scale, (
            f"{span}, and was taken as a rating. If it is the chance of being right, give "
            f"`scale={fitting}` for overconfidence and the Brier score."
        )
    return scale, ""


def folded(confidence: NDArray, response: NDArray) -> NDArray | None:
    """Confidence in the answer given, if the scale runs from sure of one answer to the other.

    `response`: (trials,) true or false. The lower half is reflected onto the upper.
    """
    if response.all() or not response.any():
        return None
    lower, upper = sorted((confidence[response], confidence[~response]), key=np.mean)
    top = np.quantile(lower, 1 - _STRAYS, method="lower")
    bottom = np.quantile(upper, _STRAYS, method="higher")
    # The middle of the range would not do, since an end of the scale may go unused.
    centre = next((usual for usual in (0, 0.5, 50) if top <= usual <= bottom), (top + bottom) / 2)
    for side in (centre - lower, upper - centre):
        if np.count_nonzero(side < 0) >= _STRAYS * np.count_nonzero(side):
            return None
    return (centre + np.abs(confidence - centre)).round(9)
