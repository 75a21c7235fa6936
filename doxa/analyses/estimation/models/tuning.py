"""Choosing a smoother inside each fold, by leaving a second item out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.ridge import Ridge

_PENALTIES = 10 ** (np.arange(-9, 10) / 3)


@dataclass(frozen=True)
class Tuned:
    """Each fold's prediction and the penalty that its training items chose, as (n, series).

    `penalties` is the choice of all items, as `best_penalty` makes it.
    """

    left_out: NDArray
    fold_penalties: NDArray
    penalties: NDArray


def inner_errors(matrix: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """Each fold's left-out prediction, and the leave-one-out SSE of the items that it trains on.

    `matrix` is R = I − H, and `y` and both answers are (n, series). With lᵢ = eᵢ/Rᵢᵢ, item j's
    left-out residual within fold i is (eⱼ − Rᵢⱼ·lᵢ) / (Rⱼⱼ − Rᵢⱼ²/Rᵢᵢ).
    """
    diagonal = matrix.diagonal()
    residuals = matrix @ (y - y.mean(axis=0))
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
    return y - left_out, errors


def usual_penalty(vectors: NDArray) -> float:
    """The power of ten nearest to the vectors' mean squared spread: 1 for word vectors."""
    spread = vectors.var(axis=0, dtype=float).sum()
    return float(10 ** np.round(np.log10(spread))) if spread > 0 else 1.0


def candidate_penalties(vectors: NDArray) -> NDArray:
    return usual_penalty(vectors) * _PENALTIES


def best_penalty(vectors: NDArray, y: NDArray, candidates: NDArray) -> NDArray:
    """For each series, the candidate with the least leave-one-out error over all items."""
    errors = [((Ridge(vectors, p).fit(y).left_out - y) ** 2).sum(axis=0) for p in candidates]
    return candidates[np.argmin(errors, axis=0)]


def left_out_tuned(
    vectors: NDArray, y: NDArray, candidates: NDArray, tick: Callable[[], None]
) -> Tuned:
    predictions, penalties, least = np.empty_like(y), np.empty_like(y), np.full_like(y, np.inf)
    totals = []
    for penalty in candidates:
        predicted, errors = inner_errors(Ridge(vectors, penalty).matrix, y)
        better = errors < least
        predictions[better], penalties[better] = predicted[better], penalty
        least[better] = errors[better]
        totals.append(((predicted - y) ** 2).sum(axis=0))
        tick()
    return Tuned(predictions, penalties, candidates[np.argmin(totals, axis=0)])
