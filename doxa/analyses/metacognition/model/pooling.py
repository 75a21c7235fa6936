"""The random-effects mean of several studies' estimates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.numerics.contrasts import t_interval


@dataclass(frozen=True)
class Pooled:
    """`tau` is the SD of studies' true values, and `i2` their share of the variance.

    The prediction interval is for a new study's true value.
    """

    estimate: float
    se: float
    low: float
    high: float
    tau: float
    i2: float
    prediction_low: float
    prediction_high: float


def pool(estimates: NDArray, se: NDArray, people: NDArray) -> tuple[Pooled, NDArray]:
    """Also the studies' weights. The arguments are (studies,), with at least two.

    τ² is Paule and Mandel's (1982): it makes the weighted sum of squares, Q, equal its degrees of
    freedom, or is 0. So Hartung and Knapp's (2001) factor Q/df is at most 1. It is held at 1, which
    keeps their t interval from being narrower than the studies' own errors allow.

    A study of few `people` may have a small error by chance, and so too much weight. Meier's (1953)
    factor widens the interval for that, as far as the weights depend on the studies' own errors.
    """
    df, tau2 = len(estimates) - 1, 0.0
    for _ in range(200):  # Q is convex and falls with τ², so Newton's steps never overshoot.
        weights = 1 / (se**2 + tau2)
        mean = weights @ estimates / weights.sum()
        squares = (estimates - mean) ** 2
        if (excess := weights @ squares - df) < 1e-9:
            break
        tau2 += excess / (weights**2 @ squares)
    shares, precision = weights / weights.sum(), se**-2.0
    meier = 1 + 4 * (shares * (1 - shares) * (se**2 * weights) ** 2 / (people - 1)).sum()
    error = np.sqrt(meier / weights.sum())
    typical_variance = df / (precision.sum() - precision @ precision / precision.sum())
    low, high = t_interval(mean, error, df)
    prediction = t_interval(mean, np.sqrt(error**2 + tau2), df - 1 or np.nan)
    i2 = tau2 / (tau2 + typical_variance)
    return Pooled(mean, error, low, high, tau2**0.5, i2, *prediction), shares
