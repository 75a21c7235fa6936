"""The linear algebra of two random intercepts, on cells in place of rows.

Z maps rows to levels, W holds the rows' weights (`weights` sums them by cell), and G is diagonal
with each level's variance. Everything rests on I + Z'WZG. Its block for the major factor is
diagonal, d, and eliminating it leaves a block S for the minor factor alone. Intercepts are written
Gs, with s called scores, so that nothing is divided by a variance and zero is an ordinary value.

S is diagonal in a nested design. In a crossed design, two cells of one major level couple their
minor levels. Where few cells are empty, matrix products sum over those pairs.
"""

import numpy as np
from scipy.linalg import lapack

from doxa.analyses.certainty.mixed.groups import Cells
from doxa.numerics.kernel import kernel


class System:
    """I + Z'WZG, factorised."""

    def __init__(self, cells: Cells, weights: np.ndarray, variances: np.ndarray) -> None:
        self.cells, self.weights, self.variances = cells, weights, variances
        self._d, self._diagonal = np.empty(cells.majors), np.empty(cells.minors)
        self._grid = np.zeros((cells.majors * cells.dense, cells.minors))
        self._layout = cells.starts, cells.minor, weights, variances, self._d
        _eliminate(*self._layout, self._diagonal, self._grid)
        if cells.crossed:
            block = self._pairs()
            block.flat[:: cells.minors + 1] = self._diagonal
            # S = R'R. The transpose is in LAPACK's order, so it is never copied.
            self._root = np.linalg.cholesky(block).T

    def solve(self, sums: np.ndarray) -> np.ndarray:
        """The s for which (I + Z'WZG)s is each row of `sums`."""
        scores = sums.copy()
        rows = scores.reshape(-1, scores.shape[-1])
        upper, lower = rows[:, : self.cells.majors], rows[:, self.cells.majors :]
        if self.cells.dense:
            lower -= (upper * (self.variances[0] / self._d)) @ self._grid
        else:
            _substitute_down(*self._layout, rows)
        if self.cells.crossed:
            lower[:] = lapack.dpotrs(self._root, lower.T)[0].T
        else:
            lower /= self._diagonal
        _substitute_up(*self._layout, rows)
        return scores

    def log_determinant(self) -> tuple[float, np.ndarray, np.ndarray]:
        """ln|I + Z'WZG|, and its derivatives by the two variances and by each cell's weight."""
        if self.cells.crossed:
            pivots = self._root.diagonal() ** 2
            half = lapack.dtrtri(self._root)[0]
            inverse = half @ half.T
            inverse_diagonal, couplings = inverse.diagonal().copy(), self._couplings(inverse)
        else:
            pivots, inverse_diagonal = self._diagonal, 1 / self._diagonal
            couplings = inverse_diagonal.take(self.cells.minor) * self.weights
        by_variance, by_weight = np.empty(2), np.empty(len(couplings))
        _differentiate(*self._layout, inverse_diagonal, couplings, by_variance, by_weight)
        return np.log(np.concatenate((self._d, pivots))).sum(), by_variance, by_weight

    def _pairs(self) -> np.ndarray:
        """S below its diagonal."""
        if self.cells.dense:
            shared = self._grid * np.sqrt(self.variances[0] * self.variances[1] / self._d)[:, None]
            return -(shared.T @ shared)
        block = np.zeros((self.cells.minors, self.cells.minors))
        _sum_pairs(*self._layout, block)
        return block

    def _couplings(self, inverse: np.ndarray) -> np.ndarray:
        """S⁻¹ times the weights of each major level's cells, read at those cells."""
        if self.cells.dense:
            return (self._grid @ inverse).take(self.cells.indices)
        couplings = np.empty(len(self.weights))
        _sum_couplings(self.cells.starts, self.cells.minor, self.weights, inverse, couplings)
        return couplings


def sum_by_level(cells: Cells, bounds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Z' times the values, of which cell c owns those from `bounds[c]` to `bounds[c + 1]`."""
    sums = np.zeros(cells.majors + cells.minors)
    _add_by_level(cells.starts, cells.minor, bounds, values, sums)
    return sums


@kernel(reorder_sums=True)
def _add_by_level(
    starts: np.ndarray, minor: np.ndarray, bounds: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    lower = sums[len(starts) - 1 :]
    for a in range(len(starts) - 1):
        for c in range(starts[a], starts[a + 1]):
            total = 0.0
            for i in range(bounds[c], bounds[c + 1]):
                total += values[i]
            sums[a] += total
            lower[minor[c]] += total


@kernel(reorder_sums=True)
def _eliminate(
    starts: np.ndarray,
    minor: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    d: np.ndarray,
    diagonal: np.ndarray,
    grid: np.ndarray,
) -> None:
    """d, the diagonal of S, and the weights as (majors, minors) if `grid` has room for them."""
    major_variance, minor_variance = variances[0], variances[1]
    for b in range(len(diagonal)):
        diagonal[b] = 1
    for a in range(len(d)):
        total = 0.0
        for c in range(starts[a], starts[a + 1]):
            total += weights[c]
        d[a] = 1 + major_variance * total
        shrink = major_variance / d[a]
        for c in range(starts[a], starts[a + 1]):
            diagonal[minor[c]] += minor_variance * weights[c] * (1 - shrink * weights[c])
            if len(grid):
                grid[a, minor[c]] = weights[c]


@kernel(reorder_sums=True)
def _substitute_down(
    starts: np.ndarray,
    minor: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    d: np.ndarray,
    rows: np.ndarray,
) -> None:
    for k in range(len(rows)):
        lower = rows[k, len(d) :]
        for a in range(len(d)):
            intercept = variances[0] * rows[k, a] / d[a]
            for c in range(starts[a], starts[a + 1]):
                lower[minor[c]] -= weights[c] * intercept


@kernel(reorder_sums=True)
def _substitute_up(
    starts: np.ndarray,
    minor: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    d: np.ndarray,
    rows: np.ndarray,
) -> None:
    for k in range(len(rows)):
        lower = rows[k, len(d) :]
        for a in range(len(d)):
            total = 0.0
            for c in range(starts[a], starts[a + 1]):
                total += weights[c] * lower[minor[c]]
            rows[k, a] = (rows[k, a] - variances[1] * total) / d[a]


@kernel(reorder_sums=True)
def _differentiate(
    starts: np.ndarray,
    minor: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    d: np.ndarray,
    inverse_diagonal: np.ndarray,
    couplings: np.ndarray,
    by_variance: np.ndarray,
    by_weight: np.ndarray,
) -> None:
    """Fills `by_variance` and `by_weight`. `inverse_diagonal` is that of S⁻¹."""
    major_variance, minor_variance = variances[0], variances[1]
    by_major = by_minor = 0.0
    for a in range(len(d)):
        total, coupled, shrink = 0.0, 0.0, 1 / d[a]
        for c in range(starts[a], starts[a + 1]):
            total += weights[c]
            coupled += weights[c] * couplings[c] * shrink
        by_major += (total - minor_variance * coupled) * shrink
        by_minor -= major_variance * coupled
        shared = major_variance * (1 + major_variance * minor_variance * coupled) * shrink
        for c in range(starts[a], starts[a + 1]):
            by_minor += weights[c] * inverse_diagonal[minor[c]]
            by_weight[c] = shared + minor_variance * (
                inverse_diagonal[minor[c]] - 2 * major_variance * shrink * couplings[c]
            )
    by_variance[0], by_variance[1] = by_major, by_minor


@kernel(reorder_sums=True)
def _sum_pairs(
    starts: np.ndarray,
    minor: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    d: np.ndarray,
    block: np.ndarray,
) -> None:
    for a in range(len(d)):
        for c in range(starts[a], starts[a + 1]):
            row, scaled = block[minor[c]], variances[0] * variances[1] * weights[c] / d[a]
            for earlier in range(starts[a], c):
                row[minor[earlier]] -= scaled * weights[earlier]


@kernel(reorder_sums=True)
def _sum_couplings(
    starts: np.ndarray,
    minor: np.ndarray,
    weights: np.ndarray,
    inverse: np.ndarray,
    couplings: np.ndarray,
) -> None:
    for a in range(len(starts) - 1):
        for c in range(starts[a], starts[a + 1]):
            row, total = inverse[minor[c]], 0.0
            for other in range(starts[a], starts[a + 1]):
                total += row[minor[other]] * weights[other]
            couplings[c] = total
