"""Choosing the ridge penalty inside each fold, by leaving a second item out."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.ridge import RidgeFit
from doxa.analyses.estimation.models.spectrum import principal_axes

_PENALTIES = 10 ** (np.arange(-9, 10) / 3)


def _inner_errors(matrix: NDArray, residuals: NDArray) -> tuple[NDArray, NDArray]:
    """Each fold's left-out residual, and the leave-one-out SSE of the items that it trains on.

    `matrix` is R = I − H. The residuals e and both answers are (n, series). With lᵢ = eᵢ/Rᵢᵢ, item
    j's left-out residual within fold i is (eⱼ − Rᵢⱼ·lᵢ) / (Rⱼⱼ − Rᵢⱼ²/Rᵢᵢ).
    """
    diagonal = matrix.diagonal()
    left_out = residuals / diagonal[:, None]
    weight = matrix * matrix
    weight /= -diagonal[:, None]
    weight += diagonal
    np.fill_diagonal(weight, np.inf)
    weight *= weight
    np.reciprocal(weight, out=weight)
    errors = weight @ residuals**2
    weight *= matrix
    errors -= 2 * left_out * (weight @ residuals)
    errors += left_out**2 * np.einsum("ij,ij->i", weight, matrix)[:, None]
    return left_out, errors


def usual_penalty(vectors: NDArray) -> float:
    """The power of ten nearest to the vectors' mean squared spread: 1 for word vectors."""
    spread = vectors.var(axis=0, dtype=float).sum()
    return float(10 ** np.round(np.log10(spread))) if spread > 0 else 1.0


def candidate_penalties(vectors: NDArray) -> NDArray:
    return usual_penalty(vectors) * _PENALTIES


def left_out_errors(vectors: NDArray, y: NDArray, candidates: NDArray) -> NDArray:
    """The leave-one-out SSE over all items, as (candidates, series)."""
    return np.array(
        [
            np.square(residuals / (1 - 1 / len(y) - np.vecdot(root, root))[:, None]).sum(axis=0)
            for root, residuals in _path(vectors, y, candidates)
        ]
    )


def fit_tuned(
    vectors: NDArray, y: NDArray, candidates: NDArray, tick: Callable[[], None]
) -> RidgeFit:
    """`y` is (n, series). Each fold has the penalty that its own training items choose."""
    errors, penalties, least = np.empty_like(y), np.empty_like(y), np.full_like(y, np.inf)
    totals, fits, matrix = [], [], np.empty((len(y), len(y)))
    for penalty, (root, residuals) in zip(candidates, _path(vectors, y, candidates), strict=True):
        np.subtract(-1 / len(y), np.matmul(root, root.T, out=matrix), out=matrix)
        matrix.flat[:: len(y) + 1] += 1
        left_out, inner = _inner_errors(matrix, residuals)
        better = inner < least
        for kept, new in (errors, left_out), (penalties, penalty), (least, inner):
            np.copyto(kept, new, where=better)
        totals.append(np.square(left_out).sum(axis=0))
        fits.append(residuals)
        tick()
    best, mean = np.argmin(totals, axis=0), vectors.mean(axis=0)
    residuals = np.column_stack([fits[k][:, series] for series, k in enumerate(best)])
    weights = (vectors - mean).T @ residuals / candidates[best]
    intercept = y.mean(axis=0) - mean @ weights
    return RidgeFit(y - errors, penalties, weights, intercept, candidates[best])


def _path(vectors: NDArray, y: NDArray, candidates: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """For each penalty, a matrix A for which the hat matrix is 1/n + AAᵀ, and the residuals."""
    eigenvalues, axes = principal_axes(vectors - vectors.mean(axis=0, dtype=float))
    centred = y - y.mean(axis=0)
    scores = axes.T @ centred
    for penalty in candidates:
        kept = eigenvalues / (eigenvalues + penalty)
        yield axes * np.sqrt(kept), centred - axes @ (kept[:, None] * scores)
