"""The linear algebra of two random intercepts, on cells in place of rows.

Z maps rows to levels, W holds the rows' weights, and G is diagonal with each level's variance.
Everything rests on I + Z'WZG. Its block for the major factor is diagonal, d, and eliminating that
leaves a block S for the minor factor alone, which is diagonal too if the design is nested.
Intercepts are written Gs, with s called scores, so that nothing is divided by a variance and zero
is an ordinary value.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from doxa.analyses.certainty.mixed.groups import Cells


class LogDeterminant(NamedTuple):
    """ln|I + Z'WZG|, and its gradients by the two variances and by each cell's weight."""

    value: float
    by_variance: np.ndarray
    by_weight: np.ndarray


class Nested:
    """Each major level is one cell."""

    def __init__(self, cells: Cells, weights: np.ndarray, variances: np.ndarray) -> None:
        self._cells, (self._major, self._minor) = cells, variances.tolist()
        self._d = 1 + self._major * weights
        self._shrunk = weights / self._d
        self._diagonal = 1 + self._minor * np.bincount(cells.minor, self._shrunk)

    def solve(self, sums: np.ndarray) -> np.ndarray:
        """The s for which (I + Z'WZG)s is `sums`: (..., levels)."""
        cells, shrunk = self._cells, self._shrunk
        upper, lower = cells.split(sums)
        lower = (lower - self._major * cells.by_minor(shrunk * upper)) / self._diagonal
        upper = upper / self._d - shrunk * (self._minor * lower).take(cells.minor, axis=-1)
        return np.concatenate([upper, lower], axis=-1)

    def log_determinant(self) -> LogDeterminant:
        d, shrunk, inverse = self._d, self._shrunk, (1 / self._diagonal).take(self._cells.minor)
        return LogDeterminant(
            np.log(d).sum() + np.log(self._diagonal).sum(),
            np.array([shrunk @ (1 - self._minor * shrunk * inverse), shrunk @ inverse]),
            (self._major + self._minor * inverse / d) / d,
        )


class Crossed:
    """Two cells of one major level couple their minor levels, so S is a full matrix."""

    def __init__(self, cells: Cells, weights: np.ndarray, variances: np.ndarray) -> None:
        self._cells, self._weights, (self._major, self._minor) = cells, weights, variances.tolist()
        self._totals = cells.by_major(weights)
        self._d = 1 + self._major * self._totals
        self._shrunk = cells.matrix(weights / self._d[cells.major])
        pairs = cells.matrix(weights).T @ self._shrunk
        block = -self._major * self._minor * (pairs.toarray() if sparse.issparse(pairs) else pairs)
        block.flat[:: cells.minors + 1] += 1 + self._minor * cells.by_minor(weights)
        # S = R'R. The transpose is in LAPACK's order, so it is never copied.
        self._root = np.linalg.cholesky(block).T

    def solve(self, sums: np.ndarray) -> np.ndarray:
        """The s for which (I + Z'WZG)s is `sums`: (..., levels)."""
        upper, lower = self._cells.split(sums)
        lower = lapack.dpotrs(self._root, (lower - self._major * upper @ self._shrunk).T)[0]
        upper = upper / self._d - self._minor * (self._shrunk @ lower).T
        return np.concatenate([upper, lower.T], axis=-1)

    def log_determinant(self) -> LogDeterminant:
        cells, d, major, minor = self._cells, self._d, self._major, self._minor
        half = lapack.dtrtri(self._root)[0]
        inverse = half @ half.T
        own, couplings = inverse.diagonal()[cells.minor], (self._shrunk @ inverse).take(cells.flat)
        coupled = cells.by_major(self._weights * couplings)
        by_major = ((self._totals - minor * coupled) / d).sum()
        by_total = major * (1 + major * minor * coupled) / d
        return LogDeterminant(
            np.log(d).sum() + 2 * np.log(self._root.diagonal()).sum(),
            np.array([by_major, self._weights @ own - major * coupled.sum()]),
            by_total[cells.major] + minor * (own - 2 * major * couplings),
        )


def factorise(cells: Cells, weights: np.ndarray, variances: np.ndarray) -> Nested | Crossed:
    """I + Z'WZG. `weights`: (cells,), summed over rows. `variances`: the major's, the minor's."""
    return (Crossed if cells.crossed else Nested)(cells, weights, variances)
