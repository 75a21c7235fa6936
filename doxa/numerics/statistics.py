"""SciPy's tests, and measures of accuracy. Each is NaN, with no warning, where it is undefined."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from doxa.numerics.contrasts import two_sided_p


@dataclass(frozen=True)
class TTest:
    """An estimate with its test against 0 and its 95% interval."""

    estimate: float
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan
    low: float = math.nan
    high: float = math.nan


def standardised(values: NDArray) -> NDArray:
    """Centred and of unit length along the first axis; NaN where constant."""
    centred = values - values[0]
    centred -= centred.mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred /= np.abs(centred).max(axis=0)
        return centred / np.linalg.norm(centred, axis=0)


def correlation(a: NDArray, b: NDArray) -> NDArray:
    """Pearson's r along the first axis. SciPy's warns of constant columns, which are common."""
    return (standardised(a) * standardised(b)).sum(axis=0).clip(-1, 1)


def rank_correlation(a: NDArray, b: NDArray) -> float:
    return float(correlation(stats.rankdata(a), stats.rankdata(b)))


def correlation_p(r: NDArray | float, n: NDArray | int) -> NDArray:
    """The two-sided p of a correlation."""
    return stats.beta.cdf(1 - np.square(r), (n - 2) / 2, 0.5)


def correlation_interval(r: NDArray | float, n: NDArray | int) -> tuple[NDArray, NDArray]:
    """Fisher's 95% interval."""
    half = stats.norm.ppf(0.975) / np.sqrt(np.where(n > 3, n - 3, np.nan))
    with np.errstate(divide="ignore"):
        centre = np.arctanh(r)
    return np.tanh(centre - half), np.tanh(centre + half)


def accuracy(observed: NDArray, predicted: NDArray) -> NDArray:
    """r, 1 − SSE/SST and the RMSE: (..., 3), for arrays that broadcast to (items, ...)."""
    with np.errstate(all="ignore"):
        rmse = np.sqrt(((observed - predicted) ** 2).mean(axis=0))
        r, r2 = correlation(observed, predicted), explained(observed, predicted)
    return np.stack([r, r2, rmse], -1)


def explained(observed: NDArray, predicted: NDArray) -> NDArray:
    """1 − SSE/SST along the first axis."""
    with np.errstate(all="ignore"):
        return 1 - ((observed - predicted) ** 2).mean(axis=0) / observed.var(axis=0)


def varies(values: NDArray) -> NDArray:
    """Whether the values that are not NaN differ by more than rounding, along the first axis."""
    highest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    lowest = np.fmin.reduce(values, axis=0, initial=np.inf)
    return highest - lowest > 1e-13 * np.abs(highest)


def mean_test(values: NDArray) -> TTest:
    """The one-sample test, which on differences is the paired one."""
    if not varies(values := np.asarray(values, float)):
        return TTest(values.mean() if len(values) else math.nan, df=max(len(values) - 1, 0))
    return _with_interval(values.mean(), stats.ttest_1samp(values, 0))


def mean_tests(values: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """t, df and p, each (tests,), of the one-sample test on the finite `values`: (n, tests)."""
    values = np.where(np.isfinite(values), values, np.nan)
    t, counts = np.full(values.shape[1], np.nan), np.isfinite(values).sum(axis=0)
    if (tested := varies(values)).any():
        # In a unit in which no square overflows.
        scaled = values[:, tested] / np.nanmax(np.abs(values[:, tested]), axis=0)
        se = np.nanstd(scaled, axis=0, ddof=1) / np.sqrt(counts[tested])
        t[tested] = np.nanmean(scaled, axis=0) / se
    return t, counts - 1, two_sided_p(t, counts - 1)


def difference_test(a: NDArray, b: NDArray) -> TTest:
    """Welch's test of two independent means."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    if min(len(a), len(b)) < 2:
        return TTest(a.mean() - b.mean() if len(a) and len(b) else math.nan, df=0)
    if not (varies(a) and varies(b)):  # Against a constant, it is the one-sample test.
        return mean_test(a - b[0] if varies(a) else a[0] - b)
    return _with_interval(a.mean() - b.mean(), stats.ttest_ind(a, b, equal_var=False))


def slope_test(x: NDArray, y: NDArray) -> TTest:
    """The least-squares slope of y on distinct values x."""
    if len(x) < 3:
        return TTest(math.nan, df=0)
    line, df = stats.linregress(x, y), len(x) - 2
    if not line.stderr > 0:
        return TTest(line.slope, df=df)
    low, high = stats.t.interval(0.95, df, line.slope, line.stderr)
    return TTest(line.slope, line.slope / line.stderr, df, line.pvalue, low, high)


def gini(values: NDArray) -> float:
    """The Gini coefficient of the values less their minimum."""
    ordered, n = np.sort(values) - values.min(), len(values)
    total = n * ordered.sum()
    return (2 * np.arange(n) - n + 1) @ ordered / total if total > 0 else math.nan


def _with_interval(estimate: float, test: Any) -> TTest:
    return TTest(estimate, test.statistic, test.df, test.pvalue, *test.confidence_interval())
