"""The power function γ + θ·z^δ at its global least-squares optimum.

For a fixed δ it is a straight line in x = (z^δ − 1)/δ, which explains Sxy²/Sxx of the sum of
squares. That is computed on a grid of δ, for all folds at once by taking each item out of the sums.
It is analytic in δ, so a local polynomial through the grid finds each of its peaks.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.estimation.models.unfit import UnfitError

BOUND = 5.0
LOWEST_WITH_ZERO = 0.01

_STEP = 0.04
_POINTS = 10
_MIDDLE = (_POINTS - 1) / 2
_TO_COEFFICIENTS = np.linalg.inv(np.vander(np.arange(_POINTS) - _MIDDLE, increasing=True)).T
_DERIVATIVE = np.diag(np.arange(1.0, _POINTS), -1)
# An item that leaves less than this share of Sxx cannot be subtracted accurately.
_LEAST_SHARE = 1e-5
_CELLS_AT_ONCE = 50_000
_TOO_FEW = "a fit would rest on fewer than 3 different values"


@dataclass(frozen=True)
class Power:
    """level + slope · ((z/anchor)^δ − 1)/δ, which is well conditioned. Each is (series,)."""

    level: NDArray
    slope: NDArray
    anchor: NDArray
    delta: NDArray

    def __call__(self, z: NDArray) -> NDArray:
        return self.level + self.slope * _box_cox(z, self.anchor, self.delta)

    def of(self, series: int) -> "Power":
        return Power(*(values[series : series + 1] for values in vars(self).values()))

    def parameters(self) -> dict[str, float]:
        """The first series' parameters, by the paper's names."""
        ratio, delta = self.slope[0] / self.delta[0], self.delta[0]
        with np.errstate(over="ignore"):
            theta = ratio * self.anchor[0] ** -delta
        return {"gamma": self.level[0] - ratio, "theta": theta, "delta": delta}


@dataclass(frozen=True)
class _Grid:
    """δ = unit · sinh(first + step · k): far from 0, only the extreme z matter."""

    lowest: float
    unit: float
    first: float
    step: float
    size: int

    def at(self, positions: NDArray) -> NDArray:
        delta = self.unit * np.sinh(self.first + self.step * positions)
        delta[positions <= 0], delta[positions >= self.size - 1] = self.lowest, BOUND
        return np.where(delta == 0, 1e-12, delta)


@dataclass(frozen=True)
class _Peaks:
    """Each row's highest point: its `position` on the grid, and the grid points around it."""

    position: NDArray
    stencil: NDArray

    def interpolate(self, values: NDArray) -> NDArray:
        """`values` are those at `stencil`."""
        return _evaluate(values @ _TO_COEFFICIENTS, self.position - self.stencil[:, 0] - _MIDDLE)


def lowest_exponent(z: NDArray) -> float:
    if z.min() < 0:
        raise UnfitError("some true values are negative")
    return LOWEST_WITH_ZERO if z.min() == 0 else -BOUND


def at_bound(delta: float) -> bool:
    return delta in (-BOUND, LOWEST_WITH_ZERO, BOUND)


def fit_power(z: NDArray, y: NDArray, lowest: float | None = None) -> Power:
    """`z` is (n,), `y` is (n, series), and δ lies between `lowest` and 5."""
    grid = _grid(z, lowest_exponent(z) if lowest is None else lowest)
    x, centred = _centred_basis(z, grid), y - y.mean(axis=0)
    delta = grid.at(_highest((centred.T @ x) ** 2 / np.einsum("ij,ij->j", x, x)).position)
    anchor = _anchor(z, delta)
    x = _box_cox(z, anchor, delta)
    mean = x.mean(axis=0)
    slope = ((x - mean) * centred).sum(axis=0) / ((x - mean) ** 2).sum(axis=0)
    return Power(y.mean(axis=0) - slope * mean, slope, anchor, delta)


def left_out_power(z: NDArray, y: NDArray) -> NDArray:
    """Each item's prediction from the others' own optimum, as (n, series)."""
    n, grid = len(z), _grid(z, lowest_exponent(z))
    if len(counts := np.unique_counts(z).counts) == 3 and counts.min() == 1:
        raise UnfitError(_TOO_FEW)
    x = _centred_basis(z, grid)
    sxx = np.einsum("ij,ij->j", x, x)
    distance = x * (n / (n - 1))  # From the mean of the other items.
    fold_sxx = sxx - distance * x
    refitted = [i for i in (z.argmin(), z.argmax()) if (fold_sxx[i] < _LEAST_SHARE * sxx).any()]
    fold_sxx[refitted] = 1
    predictions, count = np.empty_like(y), max(_CELLS_AT_ONCE // x.size, 1)
    for first in range(0, y.shape[1], count):
        series = slice(first, first + count)
        centred = (y[:, series] - (mean := y[:, series].mean(axis=0))).T
        fold_sxy = (centred @ x)[:, None] - distance * centred[:, :, None]
        slope = fold_sxy / fold_sxx
        peaks = _highest(np.multiply(slope, fold_sxy, out=fold_sxy).reshape(-1, grid.size))
        rows = np.arange(centred.size)[:, None]
        slopes = slope.reshape(-1, grid.size)[rows, peaks.stencil]
        rise = peaks.interpolate(slopes * distance[rows % n, peaks.stencil])
        predictions[:, series] = mean + (rise.reshape(-1, n) - centred / (n - 1)).T
    for i in refitted:
        others = np.arange(n) != i
        predictions[i] = fit_power(z[others], y[others], grid.lowest)(z[[i]])[0]
    return predictions


def _grid(z: NDArray, lowest: float) -> _Grid:
    if len(np.unique(z)) < 3:
        raise UnfitError(_TOO_FEW)
    if (span := math.log(z.max()) - math.log(z[z > 0].min())) < 1e-13:
        raise UnfitError("the values differ too little to have an exponent")
    unit = min(2 / span, 2 * lowest if lowest > 0 else 2)
    first, last = math.asinh(lowest / unit), math.asinh(BOUND / unit)
    size = math.ceil((last - first) / _STEP) + 1
    return _Grid(lowest, unit, first, (last - first) / (size - 1), size)


def _anchor(z: NDArray, delta: NDArray) -> NDArray:
    """The z with the largest power, so that none overflows."""
    return np.where(delta > 0, z.max(), z.min())


def _box_cox(z: NDArray, anchor: NDArray, delta: NDArray) -> NDArray:
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        x = np.log(z)[:, None] - np.log(anchor)
        x *= delta
        np.expm1(x, out=x)
    x /= delta
    return x


def _centred_basis(z: NDArray, grid: _Grid) -> NDArray:
    delta = grid.at(np.arange(grid.size))
    x = _box_cox(z, _anchor(z, delta), delta)
    x -= x.mean(axis=0)
    return x


def _highest(values: NDArray) -> _Peaks:
    """Climb every local peak of each row, since the grid alone can misorder two close ones."""
    count, size = values.shape
    rising = np.empty((count, size + 1), dtype=bool)
    rising[:, 0], rising[:, -1] = True, False
    np.greater(values[:, 1:], values[:, :-1], out=rising[:, 1:-1])
    rows, peak = np.divmod(np.flatnonzero(rising[:, :-1] > rising[:, 1:]), size)
    stencil = (peak - _POINTS // 2).clip(0, size - _POINTS)[:, None] + np.arange(_POINTS)
    centre, top = stencil[:, 0] + _MIDDLE, values[rows, peak]
    curve = (values[rows[:, None], stencil] - top[:, None]) @ _TO_COEFFICIENTS
    slope = curve @ _DERIVATIVE
    bend = slope @ _DERIVATIVE
    low, high = np.maximum(peak - 1, 0) - centre, np.minimum(peak + 1, size - 1) - centre
    offset = peak - centre
    for _ in range(4):
        powers = np.vander(offset, _POINTS, increasing=True)
        rise, fall = np.vecdot(slope, powers), -np.vecdot(bend, powers)
        offset += rise / np.maximum(fall, np.abs(rise) + 1e-300)
        offset = np.minimum(np.maximum(offset, low), high)
    order = np.lexsort((-(top + _evaluate(curve, offset)), rows))
    best = order[np.searchsorted(rows, np.arange(count))]
    return _Peaks((centre + offset)[best], stencil[best])


def _evaluate(coefficients: NDArray, at: NDArray) -> NDArray:
    return np.vecdot(coefficients, np.vander(at, _POINTS, increasing=True))
