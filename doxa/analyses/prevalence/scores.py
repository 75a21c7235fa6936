"""Belief scores, and their distribution beside that of independent beliefs."""

from dataclasses import dataclass

import numpy as np

from doxa.analyses.prevalence.beliefs import Comparable, questionnaires, ratio, side_sums
from doxa.analyses.prevalence.slope import JUST_UNDER
from doxa.framework.tasks import Progress, unwatched
from doxa.numerics.kernel import kernel

SHARE_BINS = 20
_PAIRS_AT_ONCE = 500_000_000


@dataclass(frozen=True)
class Description:
    """Named as in a result's summary."""

    score_basis: str
    people_scored: int
    mean_score: float
    median_score: float
    share_with_any: float


@dataclass(frozen=True)
class Distribution:
    """Shares of people at each `score`. `dispersion` is the variance over that of independence."""

    score: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    unweighted: np.ndarray
    dispersion: float


def describe(sample: Comparable, weights: np.ndarray) -> Description:
    beliefs = sample.beliefs
    scores, w = beliefs.count / (beliefs.rated if sample.in_shares else 1), weights[beliefs.person]
    return Description(
        "share" if sample.in_shares else "count",
        len(scores),
        float(np.average(scores, weights=w)),
        float(np.quantile(scores, 0.5 * JUST_UNDER, weights=w, method="inverted_cdf")),
        float(np.average(scores > 0, weights=w)),
    )


def distribution(
    sample: Comparable, weights: np.ndarray, progress: Progress = unwatched
) -> Distribution:
    """Independence gives each questionnaire a Poisson-binomial over its statements."""
    beliefs, w = sample.beliefs, weights[sample.beliefs.person]
    questionnaire, is_first = questionnaires(beliefs)
    asked, w = beliefs.of(is_first), w / w.sum()
    chances = side_sums(beliefs, weights).prevalence[asked.side >> 1]
    top, takers = (
        SHARE_BINS if sample.in_shares else beliefs.statements,
        np.bincount(questionnaire, w),
    )
    expected, masses = np.zeros(top + 1), np.zeros((2, beliefs.statements + 2))
    step = max(_PAIRS_AT_ONCE * len(takers) // int(asked.rated @ asked.rated), 1)
    for first in range(0, len(takers), step):
        progress(first / len(takers))
        starts = asked.starts[first : first + step + 1]
        _add_poisson_binomials(chances, starts, takers[first : first + step], masses, expected)
    bins = (2 * top * beliefs.count + beliefs.rated) // (2 * beliefs.rated)
    spread = w @ (beliefs.count - asked.by_rater(chances)[questionnaire]) ** 2
    return Distribution(
        np.arange(top + 1) / top if sample.in_shares else np.arange(top + 1),
        np.bincount(bins, w, top + 1),
        expected,
        np.bincount(bins, minlength=top + 1) / len(bins),
        float(ratio(spread, takers @ asked.by_rater(chances * (1 - chances)))),
    )


@kernel
def _add_poisson_binomials(
    chances: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    mixture: np.ndarray,
) -> None:
    """Add each questionnaire's weighted distribution, with count/rated rounded to the bins.

    The two rows of `masses` take turns, and hold the chance of a count k at k + 1.
    """
    top, mass, before = len(mixture) - 1, masses[0], masses[1]
    for i in range(len(weights)):
        mass[1], rated = 1.0, starts[i + 1] - starts[i]
        for j in range(rated):
            p, mass, before = chances[starts[i] + j], before, mass
            before[j + 2] = 0.0
            for k in range(j + 2):
                mass[k + 1] = before[k + 1] * (1 - p) + before[k] * p
        for k in range(rated + 1):
            mixture[(2 * top * k + rated) // (2 * rated)] += weights[i] * mass[k + 1]
