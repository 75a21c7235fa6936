"""Correlations, accuracy and t tests. Each is NaN where it is not defined."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special


@dataclass(frozen=True)
class TTest:
    """An estimate with its test against 0 and its 95% interval."""

    estimate: float
    t: float
    df: float
    p: float
    low: float
    high: float


def correlation(a: NDArray, b: NDArray) -> NDArray:
    """Pearson's r along the first axis."""
    return np.minimum(np.maximum((standardised(a) * standardised(b)).sum(axis=0), -1), 1)


def standardised(values: NDArray) -> NDArray:
    """Centred and of unit length along the first axis; NaN where constant."""
    centred = values - values[0]
    centred -= centred.sum(axis=0) / len(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred /= np.abs(centred).max(axis=0)
        return centred / np.sqrt((centred * centred).sum(axis=0))


def rank_correlation(a: NDArray, b: NDArray) -> float:
    return float(correlation(ranks(a), ranks(b)))


def correlation_p(r: NDArray | float, n: NDArray | int) -> NDArray:
    """The two-sided p of a correlation."""
    return special.betainc(np.where(n > 2, (n - 2) / 2, np.nan), 0.5, 1 - np.square(r))


def correlation_interval(r: NDArray | float, n: NDArray | int) -> tuple[NDArray, NDArray]:
    """Fisher's 95% interval."""
    with np.errstate(divide="ignore"):
        centre, half = np.arctanh(r), special.ndtri(0.975) / np.sqrt(np.where(n > 3, n - 3, np.nan))
    return np.tanh(centre - half), np.tanh(centre + half)


def accuracy(observed: NDArray, predicted: NDArray) -> NDArray:
    """r, 1 − SSE/SST and the RMSE along the first axis, stacked along the last."""
    with np.errstate(all="ignore"):
        rmse = np.sqrt(((observed - predicted) ** 2).sum(axis=0) / len(observed))
        return np.stack(
            [correlation(observed, predicted), explained(observed, predicted), rmse], -1
        )


def explained(observed: NDArray, predicted: NDArray) -> NDArray:
    """1 − SSE/SST along the first axis."""
    centred = observed - observed.sum(axis=0) / len(observed)
    with np.errstate(all="ignore"):
        return 1 - ((observed - predicted) ** 2).sum(axis=0) / (centred * centred).sum(axis=0)


def t_test(estimate: float, se: float, df: float) -> TTest:
    if not (df > 0 and 0 < se < math.inf):
        return TTest(estimate, math.nan, max(df, 0), math.nan, math.nan, math.nan)
    t, half = estimate / se, se * special.stdtrit(df, 0.975)
    return TTest(estimate, t, df, 2 * special.stdtr(df, -abs(t)), estimate - half, estimate + half)


def mean_test(values: NDArray) -> TTest:
    """The one-sample test, which on differences is the paired one."""
    n, size = len(values), np.abs(values).max(initial=0)
    se = size * (values / size).std(ddof=1) / math.sqrt(n) if n > 1 and size > 0 else math.nan
    return t_test(values.mean() if n else math.nan, se, n - 1)


def mean_tests(values: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """t, df and p of the one-sample test on each column's finite values."""
    given = np.isfinite(values)
    n, values = given.sum(axis=0), np.where(given, values, 0)
    with np.errstate(all="ignore"):
        values /= np.abs(values).max(axis=0, initial=0)
        mean = values.sum(axis=0) / n
        t = mean / np.sqrt((((values - mean) * given) ** 2).sum(axis=0) / (n * (n - 1)))
    t[np.isinf(t)] = np.nan
    return t, n - 1, 2 * special.stdtr(n - 1, -np.abs(t))


def difference_test(a: NDArray, b: NDArray) -> TTest:
    """Welch's test of two independent means."""
    if min(len(a), len(b)) < 2:
        return t_test(a.mean() - b.mean() if len(a) and len(b) else math.nan, math.nan, 0)
    va, vb = a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)
    df = (va + vb) ** 2 / (va**2 / (len(a) - 1) + vb**2 / (len(b) - 1)) if va + vb else 0
    return t_test(a.mean() - b.mean(), math.sqrt(va + vb), df)


def slope_test(x: NDArray, y: NDArray) -> TTest:
    """The least-squares slope of y on distinct values x."""
    if len(x) < 3:
        return t_test(math.nan, math.nan, 0)
    x, y = x - x.mean(), y - y.mean()
    slope, df = x @ y / (x @ x), len(x) - 2
    return t_test(slope, math.sqrt(((y - slope * x) ** 2).sum() / df / (x @ x)), df)


def gini(values: NDArray) -> float:
    """The Gini coefficient of the values less their minimum."""
    ordered, n = np.sort(values) - values.min(), len(values)
    total = n * ordered.sum()
    return (2 * np.arange(n) - n + 1) @ ordered / total if total > 0 else math.nan


def ranks(values: NDArray) -> NDArray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[inverse]
