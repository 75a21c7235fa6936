"""Ridge regression with a free intercept, and its leave-one-out predictions without refits.

R = I − H turns estimates into residuals e, and item i's left-out residual is eᵢ/Rᵢᵢ. Leaving out a
set M of items turns R into its Schur complement, so one factorisation serves people who each miss
a few items, and folds within folds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.lazy import Lazy
from doxa.analyses.estimation.models.unfit import UnfitError

_MOST_ITEMS_HELD = 2_500
_STRIP = 48
_ILL_SCALED = "the penalty is too small for vectors of this size (standardise them, or raise it)"


@dataclass(frozen=True)
class RidgeFit:
    """Each fold's prediction and penalty, (n, series), and the fit to all items.

    `weights` is (dimensions, series), and `intercept` and `penalty` are (series,).
    """

    left_out: NDArray
    fold_penalties: NDArray
    weights: NDArray
    intercept: NDArray
    penalty: NDArray

    def of(self, series: slice) -> "RidgeFit":
        return RidgeFit(*(values[..., series] for values in vars(self).values()))


class Ridge:
    """The regression on `vectors`, (n, dimensions), factorised in the smaller of those sizes."""

    def __init__(self, vectors: NDArray, penalty: float) -> None:
        self.penalty = penalty
        self.mean = vectors.mean(axis=0, dtype=float)
        self._x = vectors - self.mean
        n, dimensions = vectors.shape
        self._wide = n <= dimensions + 1
        if self._wide:
            self._dense = kernel_residual_matrix(self._x @ self._x.T, penalty)
            self.diagonal = self._dense.diagonal()
        else:
            self._root = _inverse_root(self._x.T @ self._x, penalty)
            self._q = np.column_stack([self._x @ self._root.T, np.full(n, n**-0.5)])
            self.diagonal = 1 - np.einsum("ij,ij->i", self._q, self._q)
        if self.diagonal.min() < 1e-11:
            raise UnfitError(_ILL_SCALED)

    @Lazy
    def matrix(self) -> NDArray:
        """R, (n, n)."""
        if self._wide:
            return self._dense
        matrix = self._q @ self._q.T
        np.negative(matrix, out=matrix)
        np.fill_diagonal(matrix, self.diagonal)
        return matrix

    def block(self, items: NDArray) -> NDArray:
        """The rows and columns of R for these items."""
        if self._wide:
            return self.matrix[np.ix_(items, items)]
        return np.eye(len(items)) - self._q[items] @ self._q[items].T

    def residuals(self, y: NDArray) -> NDArray:
        y = y - y.mean(axis=0)
        return self.matrix @ y if self._wide else y - self._q @ (self._q.T @ y)

    def fit(self, y: NDArray) -> RidgeFit:
        """`y` is (n, series)."""
        return self._fit(y, slice(None), self.diagonal)

    def fit_subset(self, items: NDArray, y: NDArray) -> RidgeFit:
        """The fit to `items` alone, whose estimates are `y`.

        Giving the other items their own predictions as estimates changes nothing in a fit.
        """
        missing = np.delete(np.arange(len(self._x)), items)
        if self._wide or len(self._x) <= _MOST_ITEMS_HELD:
            across = self.matrix[missing]
        else:
            across = -self._q[missing] @ self._q.T
        block = across[:, missing]
        np.fill_diagonal(block, self.diagonal[missing])
        root = _inverse_root(block, 0)
        mean = y.mean(axis=0)
        filled = np.zeros((len(self._x), y.shape[1]))
        filled[items] = y - mean
        filled[missing] = -(root.T @ (root @ (across @ filled)))
        diagonal = self.diagonal.copy()
        # In strips, which skip the zeros of the triangle and stay in the processor's cache.
        for first in range(0, len(root), _STRIP):
            strip = root[first : first + _STRIP, : first + _STRIP] @ across[: first + _STRIP]
            diagonal -= np.einsum("ij,ij->j", strip, strip)
        return self._fit(filled + mean, items, diagonal[items])

    def spread(self, vectors: NDArray) -> NDArray:
        """The SD of new items' errors, in units of the noise. It is Rᵢᵢ^−½ for a left-out item."""
        x = vectors - self.mean
        if self._wide:
            similar = x @ self._x.T
            known = np.einsum("ij,ij->i", similar @ self.matrix, similar) / self.penalty
            leverage = np.maximum(np.einsum("ij,ij->i", x, x) - known, 0) / self.penalty
        else:
            leverage = ((x @ self._root.T) ** 2).sum(axis=1)
        return np.sqrt(1 + 1 / len(self._x) + leverage)

    def _fit(self, y: NDArray, items: NDArray | slice, diagonal: NDArray) -> RidgeFit:
        mean = y.mean(axis=0)
        if self._wide:
            residuals = self.residuals(y)
            weights = self._x.T @ residuals / self.penalty
        else:
            scores = self._q.T @ (y - mean)
            residuals, weights = y - mean - self._q @ scores, self._root.T @ scores[:-1]
        left_out = y[items] - residuals[items] / diagonal[:, None]
        penalties = np.full_like(left_out, self.penalty)
        return RidgeFit(left_out, penalties, weights, mean - self.mean @ weights, penalties[0])


def kernel_residual_matrix(kernel: NDArray, penalty: float) -> NDArray:
    """R for ridge with a free intercept on any (n, n) kernel, which is overwritten."""
    # The intercept absorbs a constant, and adding one keeps a centred kernel well conditioned.
    kernel += kernel.trace() / len(kernel) ** 2
    root = _inverse_root(kernel, penalty)
    inverse = root.T @ root
    sums = inverse.sum(axis=0)
    inverse -= np.outer(sums, sums / sums.sum())
    inverse *= penalty
    return inverse


def _inverse_root(matrix: NDArray, ridge: float) -> NDArray:
    """L⁻¹, where LLᵀ is the symmetric `matrix`, which is overwritten, plus `ridge` · I."""
    np.fill_diagonal(matrix, matrix.diagonal() + ridge)
    try:
        return _inverse_triangle(np.linalg.cholesky(matrix))
    except np.linalg.LinAlgError:
        raise UnfitError(_ILL_SCALED) from None


def _inverse_triangle(lower: NDArray) -> NDArray:
    """In place, by halves. SciPy has this, but holds the GIL, so threads could not share a job."""
    if len(lower) <= 32:
        # An upper triangle is inverted without pivoting, which keeps its zeros exact.
        lower[:] = np.linalg.inv(lower.T).T
        return lower
    half = len(lower) // 2
    first, second = _inverse_triangle(lower[:half, :half]), _inverse_triangle(lower[half:, half:])
    lower[half:, :half] = -second @ (lower[half:, :half] @ first)
    return lower
