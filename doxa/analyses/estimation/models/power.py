"""The power function γ + θ·z^δ at its global least-squares optimum. Shapes are those of `folds`.

For a fixed δ it is a straight line in x = z^δ, which explains Sxy²/Sxx of the sum of squares. That
is computed on a grid of δ, for all folds at once by taking each item out of the sums. It is
analytic in δ, so a local polynomial through the grid finds each of its peaks.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.folds import ESTIMATES_AT_ONCE, as_columns, refit
from doxa.analyses.estimation.models.peaks import highest
from doxa.analyses.estimation.models.unfit import UnfitError

BOUND = 5.0
LOWEST_WITH_ZERO = 0.01
NEGATIVE = "some true values are negative"

_STEP = 0.04
# An item that leaves less than this share of Sxx cannot be subtracted accurately.
_LEAST_SHARE = 1e-5
_TOO_FEW = "a fit would rest on fewer than 3 different values"


@dataclass(frozen=True)
class Power:
    """level + slope · ((z/anchor)^δ − 1)/δ, which is well conditioned. Each is (series,)."""

    level: NDArray
    slope: NDArray
    anchor: NDArray
    delta: NDArray

    def __call__(self, z: NDArray) -> NDArray:
        return self.level + self.slope * _box_cox(as_columns(z), self.anchor, self.delta)

    def of(self, series: int) -> "Power":
        return Power(*(values[series : series + 1] for values in vars(self).values()))

    def parameters(self) -> dict[str, float]:
        """A lone series' parameters, by the paper's names."""
        ratio, delta = self.slope[0] / self.delta[0], self.delta[0]
        with np.errstate(over="ignore"):
            theta = ratio * self.anchor[0] ** -delta
        return {"gamma": self.level[0] - ratio, "theta": theta, "delta": delta}


def at_bound(delta: float) -> bool:
    return delta in (-BOUND, LOWEST_WITH_ZERO, BOUND)


class PowerRegression:
    """δ lies between `lowest` and 5, and is positive where a z is 0."""

    def __init__(self, z: NDArray, lowest: float = -BOUND) -> None:
        self._z = as_columns(z)
        self._grid = _Grid(self._z, lowest)

    def fit(self, y: NDArray) -> Power:
        grid, centred = self._grid, y - (level := y.sum(axis=0) / len(y))
        delta = grid.at(highest(np.vecmat(centred.T, grid.x) ** 2 / grid.sxx).position)
        anchor = grid.anchor(delta)
        x = _box_cox(self._z, anchor, delta)
        x -= (mean := x.sum(axis=0) / len(x))
        slope = np.vecdot(x.T, centred.T) / np.vecdot(x.T, x.T)
        return Power(level - slope * mean, slope, anchor, delta)

    def left_out(self, y: NDArray) -> NDArray:
        """Each item's prediction from the others' own optimum."""
        z, grid = self._z, self._grid
        if grid.barely_enough():
            raise UnfitError(_TOO_FEW)
        # Each fold's Sxx, times (n − 1)/n.
        sxx = np.square(grid.x)
        np.subtract(grid.sxx[:, None] * (1 - 1 / len(z)), sxx, out=sxx)
        ends, columns = np.array([z.argmin(axis=0), z.argmax(axis=0)]), np.arange(z.shape[1])
        weak = (sxx[columns, ends] < _LEAST_SHARE * grid.sxx).any(axis=2)
        items, columns = ends[weak], weak.nonzero()[1]
        sxx[columns, items] = 1
        count = max(ESTIMATES_AT_ONCE // len(y), z.shape[1])
        parts = (y[:, first : first + count] for first in range(0, y.shape[1], count))
        predictions = np.concatenate([self._updated(part, sxx) for part in parts], axis=1)
        for item, column in zip(items, columns, strict=True):
            fit = functools.partial(_fit_anew, grid.lowest[column])
            refit(fit, z, y, (item, column), predictions)
        return predictions

    def _updated(self, y: NDArray, sxx: NDArray) -> NDArray:
        n, x, size = len(y), self._grid.x, self._grid.size
        centred = (y - (mean := y.sum(axis=0) / n)).T
        sxy, pull = np.vecmat(centred, x), centred * (n / (n - 1))
        # All in one array, since fresh memory costs more than the arithmetic.
        explained = x * pull[:, :, None]
        np.square(np.subtract(sxy[:, None], explained, out=explained), out=explained)
        peaks = highest(np.divide(explained, sxx, out=explained).reshape(-1, size))
        rows = np.arange(y.size)
        cells = rows % (n * len(x)) * size + peaks.stencil
        near = x.ravel()[cells]
        fold_sxy = sxy.ravel()[rows // n * size + peaks.stencil] - near * pull.ravel()
        rise = peaks.interpolate(fold_sxy / sxx.ravel()[cells] * near).reshape(-1, n)
        return mean + (rise - centred / (n - 1)).T


def _fit_anew(lowest: float, z: NDArray, y: NDArray) -> Power:
    return PowerRegression(z, lowest).fit(y)


class _Grid:
    """For each column of z, δ = unit · sinh(first + step · k): far from 0, only extreme z matter.

    `x` is z^δ, centred and in any unit, as (columns, n, grid), and `sxx` is (columns, grid).
    """

    def __init__(self, z: NDArray, lowest: float) -> None:
        ordered = np.sort(z, axis=0)
        self._least, self._most = ordered[0], ordered[-1]
        if self._least.min() < 0:
            raise UnfitError(NEGATIVE)
        self._gaps = ordered[1:] > ordered[:-1]
        if self._gaps.sum(axis=0).min() < 2:
            raise UnfitError(_TOO_FEW)
        span = np.log(self._most) - np.log(np.where(z > 0, z, np.inf).min(axis=0))
        if span.min() < 1e-13:
            raise UnfitError("the values differ too little to have an exponent")
        self.lowest = np.where(self._least > 0, lowest, LOWEST_WITH_ZERO)
        self._unit = np.minimum(2 / span, np.where(self.lowest > 0, 2 * self.lowest, 2))
        self._first = np.arcsinh(self.lowest / self._unit)
        length = np.arcsinh(BOUND / self._unit) - self._first
        self.size = math.ceil(length.max() / _STEP) + 1
        self._step = length / (self.size - 1)
        self.x = self._centred_powers(z, span)
        self.sxx = np.einsum("cig,cig->cg", self.x, self.x)

    def barely_enough(self) -> bool:
        """Whether some column has 3 different values, and would lose one with an item."""
        gaps = self._gaps[:, self._gaps.sum(axis=0) == 2]
        return gaps.size > 0 and bool(gaps[[0, -1]].any() or (gaps[1:] & gaps[:-1]).any())

    def at(self, positions: NDArray) -> NDArray:
        delta = self._unit * np.sinh(self._first + self._step * positions)
        delta = np.where(positions <= 0, self.lowest, np.where(delta == 0, 1e-12, delta))
        return np.where(positions >= self.size - 1, BOUND, delta)

    def anchor(self, delta: NDArray) -> NDArray:
        """The z with the largest power, so that none overflows."""
        return np.where(delta > 0, self._most, self._least)

    def _centred_powers(self, z: NDArray, span: NDArray) -> NDArray:
        delta = self.at(np.arange(self.size)[:, None])
        with np.errstate(divide="ignore"):
            logs, anchors = np.log(z.T), np.log(self.anchor(delta).T)
        x = np.subtract(logs[:, :, None], anchors[:, None], order="C")
        x *= delta.T[:, None]
        # expm1 takes twice as long as exp, and is needed only where every power is near 1.
        near = (np.abs(delta) * span < 0.05).T
        small = np.expm1(x.mT[near])
        np.exp(x, out=x)
        x.mT[near] = small
        x -= np.full(len(z), 1 / len(z))[None] @ x
        return x


def _box_cox(z: NDArray, anchor: NDArray, delta: NDArray) -> NDArray:
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        return np.expm1((np.log(z) - np.log(anchor)) * delta) / delta
