"""Choosing a smoother inside each fold, by leaving a second item out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.spectrum import principal_axes

_PENALTIES = 10 ** (np.arange(-9, 10) / 3)


@dataclass(frozen=True)
class Tuned:
    """Each fold's prediction and the penalty that its training items chose, as (n, series).

    `penalties` is the choice of all items, as `best_penalty` makes it, and `residuals` are of
    the fit to all items at that penalty.
    """

    left_out: NDArray
    fold_penalties: NDArray
    penalties: NDArray
    residuals: NDArray


def inner_errors(matrix: NDArray, residuals: NDArray) -> tuple[NDArray, NDArray]:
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


def best_penalty(vectors: NDArray, y: NDArray, candidates: NDArray) -> NDArray:
    """For each series, the candidate with the least leave-one-out error over all items."""
    return candidates[left_out_errors(vectors, y, candidates).argmin(axis=0)]


def left_out_tuned(
    vectors: NDArray, y: NDArray, candidates: NDArray, tick: Callable[[], None]
) -> Tuned:
    misses, penalties, least = np.empty_like(y), np.empty_like(y), np.full_like(y, np.inf)
    totals, fits, matrix = [], [], np.empty((len(y), len(y)))
    for penalty, (root, residuals) in zip(candidates, _path(vectors, y, candidates), strict=True):
        np.subtract(-1 / len(y), np.matmul(root, root.T, out=matrix), out=matrix)
        matrix.flat[:: len(y) + 1] += 1
        left_out, errors = inner_errors(matrix, residuals)
        better = errors < least
        for kept, new in (misses, left_out), (penalties, penalty), (least, errors):
            np.copyto(kept, new, where=better)
        totals.append(np.square(left_out).sum(axis=0))
        fits.append(residuals)
        tick()
    best = np.argmin(totals, axis=0)
    residuals = np.column_stack([fits[k][:, series] for series, k in enumerate(best)])
    return Tuned(y - misses, penalties, candidates[best], residuals)


def _path(vectors: NDArray, y: NDArray, candidates: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """For each penalty, a matrix A for which the hat matrix is 1/n + AAᵀ, and the residuals."""
    eigenvalues, axes = principal_axes(vectors - vectors.mean(axis=0, dtype=float))
    centred = y - y.mean(axis=0)
    scores = axes.T @ centred
    for penalty in candidates:
        kept = eigenvalues / (eigenvalues + penalty)
        yield axes * np.sqrt(kept), centred - axes @ (kept[:, None] * scores)
