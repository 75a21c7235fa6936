"""What the ratings and predictions say beyond who holds a belief."""

from dataclasses import dataclass

import numpy as np

from doxa.analyses.prevalence.beliefs import Beliefs, ratio

RATING_STEP = 5


@dataclass(frozen=True)
class Strength:
    """`mean_rating` and `predicted` are weighted means from 0 to 100, for each statement.

    `predicted` is (3, statements): by everyone, by the others and by believers. `n` and `weight`
    are (2, steps): the ratings to the nearest step, of non-factual and of factual statements.
    `certain` is the share of the other and of the misinformed beliefs that are at the scale's end.
    """

    mean_rating: np.ndarray
    predicted: np.ndarray | None
    n: np.ndarray
    weight: np.ndarray
    certain: np.ndarray


def strength(
    beliefs: Beliefs,
    weights: np.ndarray,
    factual: np.ndarray,
    rating: np.ndarray,
    prediction: np.ndarray | None,
) -> Strength:
    """`factual` has an entry for each statement, and the last two match the beliefs' entries."""
    w, side = weights[beliefs.person].repeat(beliefs.rated), beliefs.side.astype(np.intp)

    def by_side(values: np.ndarray) -> np.ndarray:
        return np.bincount(side, values, 2 * beliefs.statements).reshape(-1, 2).T

    total, predicted = by_side(w), None
    if prediction is not None:
        given = w * ~np.isnan(prediction)
        sums, among = by_side(given * np.fmax(prediction, 0)), by_side(given)
        predicted = np.vstack([ratio(sums.sum(axis=0), among.sum(axis=0)), ratio(sums, among)])
    steps = 100 // RATING_STEP + 1
    bins = (rating / np.float64(RATING_STEP) + 0.5).astype(np.intp)
    bins += (steps * factual).repeat(2).take(side)
    n, weight = (np.bincount(bins, by, 2 * steps).reshape(2, steps) for by in (None, w))
    ends = np.where(factual[:, None] == [False, True], 0.0, 100.0)
    at_end = by_side(w * (rating == ends.take(side)))
    mean = by_side(w * rating).sum(axis=0) / total.sum(axis=0)
    return Strength(mean, predicted, n, weight, ratio(at_end.sum(axis=1), total.sum(axis=1)))
