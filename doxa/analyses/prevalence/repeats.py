"""Averaging a person's repeated ratings of a statement, and how often they agree."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from doxa.analyses.prevalence.beliefs import Beliefs, ratio
from doxa.numerics.kernel import kernel

RELIABLE_WITHIN = 20


@dataclass(frozen=True)
class Averaged:
    """An entry for each person and statement, in that order. Only a repeat is `reliable`."""

    person: np.ndarray
    statement: np.ndarray
    rating: np.ndarray
    prediction: np.ndarray | None
    repeated: np.ndarray
    reliable: np.ndarray


@dataclass(frozen=True)
class Reliability:
    """The share of repeats that are reliable, or NaN where there are none."""

    repeats: int
    overall: float
    by_statement: np.ndarray
    by_rater: np.ndarray


def average_repeats(
    person: np.ndarray, statement: np.ndarray, rating: np.ndarray, prediction: np.ndarray | None
) -> Averaged:
    """The arrays have an entry for each row. Only a prediction may be NaN."""
    pairs = person * (statement.max() + np.int64(1))
    pairs += statement
    order, means = np.argsort(pairs, kind="stable"), np.empty((3, len(pairs)))
    count = _average(pairs, order, rating, rating if prediction is None else prediction, means)
    rows, (rating, predicted, apart) = order[:count], tidy(means[:, :count], out=means[:, :count])
    return Averaged(
        person.take(rows),
        statement.take(rows),
        rating,
        None if prediction is None else predicted,
        ~np.isnan(apart),
        apart < RELIABLE_WITHIN,
    )


def reliability_of(
    beliefs: Beliefs, repeated: np.ndarray, reliable: np.ndarray
) -> Reliability | None:
    if not (repeats := int(np.count_nonzero(repeated))):
        return None
    statement = beliefs.side >> 1
    return Reliability(
        repeats,
        np.count_nonzero(reliable) / repeats,
        ratio(np.bincount(statement, reliable), np.bincount(statement, repeated)),
        ratio(beliefs.by_rater(reliable), beliefs.by_rater(repeated)),
    )


def tidy(values: Any, out: np.ndarray | None = None) -> np.ndarray:
    """Rounding error from rescaling must not carry a rating across a threshold."""
    return np.round(values, 9, out)


@kernel
def _average(
    pairs: np.ndarray,
    order: np.ndarray,
    rating: np.ndarray,
    prediction: np.ndarray,
    means: np.ndarray,
) -> int:
    """Count the distinct pairs, and put a row of each at the start of `order`, which sorts them.

    `means` gets each one's rating and prediction, and the range of its ratings if it has several.
    """
    count = place = 0
    while place < len(order):
        first = order[place]
        low = high = rating[first]
        times = ratings = given = predictions = 0.0
        while place < len(order) and pairs[order[place]] == pairs[first]:
            row, place = order[place], place + 1
            times, ratings = times + 1, ratings + rating[row]
            low, high = min(low, rating[row]), max(high, rating[row])
            if not math.isnan(prediction[row]):
                given, predictions = given + 1, predictions + prediction[row]
        means[0, count], means[1, count] = ratings / times, predictions / given
        means[2, count], order[count] = high - low if times > 1 else math.nan, first
        count += 1
    return count
