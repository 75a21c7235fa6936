"""The highest point of each of many smooth functions that are known on an even grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_POINTS = 10
_MIDDLE = (_POINTS - 1) / 2
_STENCIL = np.arange(_POINTS)[:, None]
_TO_COEFFICIENTS = np.linalg.inv(np.vander(np.arange(_POINTS) - _MIDDLE, increasing=True))
_DERIVATIVE = np.diag(np.arange(1.0, _POINTS), 1)
# From a polynomial's coefficients to those of its first derivative and of minus its second.
_TO_DERIVATIVES = np.stack([_DERIVATIVE, -_DERIVATIVE @ _DERIVATIVE], axis=1)[:-1]


@dataclass(frozen=True)
class Peaks:
    """Each function's `position` on the grid, and as (10, functions) the grid points around it."""

    position: NDArray
    stencil: NDArray

    def interpolate(self, values: NDArray) -> NDArray:
        """Other smooth functions at these positions, from their values at `stencil`."""
        return _evaluate(_TO_COEFFICIENTS @ values, self.position - self.stencil[0] - _MIDDLE)


def highest(values: NDArray) -> Peaks:
    """`values` is (functions, grid).

    Every local peak is climbed, by Newton's method on the polynomial through the points around it,
    since the grid alone can misorder two close ones.
    """
    count, size = values.shape
    flat = values.ravel()
    falling = np.empty(values.size + 1, dtype=bool)
    np.less_equal(flat[1:], flat[:-1], out=falling[1:-1])
    falling[::size] = True
    is_peak = falling[1:] > falling[:-1]
    is_peak[::size] = falling[1::size]
    cells = is_peak.nonzero()[0]
    rows, peak = np.divmod(cells, size)
    first, top = np.minimum(np.maximum(peak - _POINTS // 2, 0), size - _POINTS), flat[cells]
    curve = _TO_COEFFICIENTS @ (flat[cells - peak + first + _STENCIL] - top)
    derivatives, centre = _TO_DERIVATIVES @ curve, first + _MIDDLE
    low, high = np.maximum(peak - 1, 0) - centre, np.minimum(peak + 1, size - 1) - centre
    offset = peak - centre
    for _ in range(4):
        gradient, curvature = _evaluate(derivatives, offset)
        step = gradient / np.maximum(curvature, np.abs(gradient) + 1e-300)
        offset, previous = np.minimum(np.maximum(offset + step, low), high), offset
        if np.abs(offset - previous).max() < 1e-4:
            break
    heights, starts = top + _evaluate(curve, offset), rows.searchsorted(np.arange(count))
    winners = (heights == np.maximum.reduceat(heights, starts)[rows]).nonzero()[0]
    best = winners[winners.searchsorted(starts)]
    return Peaks((centre + offset)[best], first[best] + _STENCIL)


def _evaluate(coefficients: NDArray, at: NDArray) -> NDArray:
    value = coefficients[-1].copy()
    for coefficient in coefficients[-2::-1]:
        value *= at
        value += coefficient
    return value
