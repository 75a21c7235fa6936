"""The linear algebra of two random intercepts, on cells in place of rows.

Z maps rows to levels, W holds the rows' weights (`weights` sums them by cell), and G is diagonal
with each level's variance. Everything rests on I + Z'WZG. Its block for the major factor is
diagonal, d, and eliminating it leaves a block S for the minor factor alone. Intercepts are written
Gs, with s called scores, so that nothing is divided by a variance and zero is an ordinary value.

S is diagonal in a nested design, and is then stored as one column: its entry (i, j) is at
`[i, j * cells.crossed]` in both designs. In a crossed design, two cells of one major level couple
their minor levels. Where few cells are empty, matrix products sum over those pairs.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from doxa.certainty.mixed.groups import Cells

# Sums may be reordered, which lets them use vector instructions.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class System(NamedTuple):
    """I + Z'WZG, factorised. `root` is the Cholesky factor of S, which is `block`."""

    weights: np.ndarray
    variances: np.ndarray
    d: np.ndarray
    block: np.ndarray
    root: np.ndarray


@kernel
def sum_by_level(cells: Cells, values: np.ndarray) -> np.ndarray:
    """Z' applied to values that are already summed by cell."""
    sums = np.zeros(cells.majors + cells.minors)
    for c in range(len(values)):
        sums[cells.major[c]] += values[c]
        sums[cells.majors + cells.minor[c]] += values[c]
    return sums


@kernel
def cell_intercepts(cells: Cells, variances: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """ZGs: the sum of each cell's two intercepts."""
    intercepts = np.zeros(len(cells.major))
    for c in range(len(intercepts)):
        major, minor = scores[cells.major[c]], scores[cells.majors + cells.minor[c]]
        intercepts[c] = variances[0] * major + variances[1] * minor
    return intercepts


@kernel
def dot_by_factor(cells: Cells, left: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    major = minor = 0.0
    for level in range(cells.majors):
        major += left[level] * right[level]
    for level in range(cells.majors, len(left)):
        minor += left[level] * right[level]
    return major, minor


@kernel
def factorise(cells: Cells, weights: np.ndarray, variances: np.ndarray) -> System:
    starts, minor, crossed = cells.starts, cells.minor, cells.crossed
    d, block = np.zeros(cells.majors), np.zeros((cells.minors, cells.minors if crossed else 1))
    shared = np.zeros((cells.majors * cells.dense, cells.minors))
    for a in range(cells.majors):
        total = 0.0
        for c in range(starts[a], starts[a + 1]):
            total += weights[c]
        d[a] = 1 + variances[0] * total
        shrink = variances[0] / d[a]
        spread = math.sqrt(variances[1] * shrink) if cells.dense else 0.0
        for c in range(starts[a], starts[a + 1]):
            row, scaled = minor[c], variances[1] * weights[c]
            block[row, row * crossed] += scaled * (1 - shrink * weights[c])
            if cells.dense:
                shared[a, row] = spread * weights[c]
                continue
            for earlier in range(starts[a], c):
                block[row, minor[earlier]] -= scaled * shrink * weights[earlier]
    pairs = shared.T @ shared if cells.dense else shared
    for b in range(cells.minors):
        block[b, b * crossed] += 1
        for earlier in range(b * crossed):
            if cells.dense:
                block[b, earlier] = -pairs[b, earlier]
            block[earlier, b] = block[b, earlier]
    root = np.linalg.cholesky(block) if crossed else np.sqrt(block)
    return System(weights, variances, d, block, root)


@kernel
def solve(cells: Cells, system: System, sums: np.ndarray) -> np.ndarray:
    """The s for which (I + Z'WZG)s = `sums`. It is written over them."""
    weights, variances, d, _, root = system
    starts, minor, crossed = cells.starts, cells.minor, cells.crossed
    lower = sums[cells.majors :]
    for a in range(cells.majors):
        intercept = variances[0] * sums[a] / d[a]
        for c in range(starts[a], starts[a + 1]):
            lower[minor[c]] -= weights[c] * intercept
    for b in range(cells.minors):
        value = lower[b]
        for j in range(b * crossed):
            value -= root[b, j] * lower[j]
        lower[b] = value / root[b, b * crossed]
    for b in range(cells.minors - 1, -1, -1):
        value = lower[b] = lower[b] / root[b, b * crossed]
        for j in range(b * crossed):
            lower[j] -= root[b, j] * value
    for a in range(cells.majors):
        value = 0.0
        for c in range(starts[a], starts[a + 1]):
            value += weights[c] * lower[minor[c]]
        sums[a] = (sums[a] - variances[1] * value) / d[a]
    return sums


@kernel
def log_determinant(cells: Cells, system: System) -> tuple[float, np.ndarray, np.ndarray]:
    """ln|I + Z'WZG|, and its derivatives by the two variances and by each cell's weight."""
    weights, variances, d, block, root = system
    starts, minor, crossed = cells.starts, cells.minor, cells.crossed
    inverse = _invert(root) if crossed else block
    couplings = _couplings(cells, weights, inverse) if crossed else weights
    value, by_variance, by_weight = 0.0, np.zeros(2), np.zeros(len(weights))
    for b in range(cells.minors):
        value += 2 * math.log(root[b, b * crossed])
    for a in range(cells.majors):
        value += math.log(d[a])
        total, coupled, shrink = 0.0, 0.0, 1 / d[a]
        for c in range(starts[a], starts[a + 1]):
            if crossed:
                own, coupling = inverse[minor[c], minor[c]], couplings[c]
            else:
                own = 1 / block[minor[c], 0]
                coupling = own * weights[c]
            coupling *= shrink
            total += weights[c]
            coupled += weights[c] * coupling
            by_variance[1] += weights[c] * (own - variances[0] * coupling)
            by_weight[c] = variances[1] * (own - 2 * variances[0] * coupling)
        by_variance[0] += (total - variances[1] * coupled) * shrink
        for c in range(starts[a], starts[a + 1]):
            by_weight[c] += variances[0] * (1 + variances[0] * variances[1] * coupled) * shrink
    return value, by_variance, by_weight


@kernel
def _invert(root: np.ndarray) -> np.ndarray:
    """S⁻¹ from its Cholesky factor, which Numba's `inv` would not use."""
    lower = np.zeros(root.shape)
    for i in range(len(root)):
        row = lower[i]
        row[i] = 1 / root[i, i]
        for j in range(i):
            earlier, factor = lower[j], root[i, j] * row[i]
            for k in range(j + 1):
                row[k] -= factor * earlier[k]
    return lower.T @ lower


@kernel
def _couplings(cells: Cells, weights: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """S⁻¹ times the weights of each major level's cells, read at those cells."""
    starts, major, minor, couplings = cells.starts, cells.major, cells.minor, np.zeros(len(weights))
    if cells.dense:
        grid = np.zeros((cells.majors, cells.minors))
        for c in range(len(weights)):
            grid[major[c], minor[c]] = weights[c]
        grid = grid @ inverse
        for c in range(len(weights)):
            couplings[c] = grid[major[c], minor[c]]
        return couplings
    for c in range(len(weights)):
        row, total = inverse[minor[c]], 0.0
        for other in range(starts[major[c]], starts[major[c] + 1]):
            total += row[minor[other]] * weights[other]
        couplings[c] = total
    return couplings
