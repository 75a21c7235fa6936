"""Belief scores, and their distribution beside that of independent beliefs."""

from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.beliefs import Beliefs, Comparable
from doxa.analyses.prevalence.slope import JUST_UNDER
from doxa.framework.tasks import Progress, unwatched
from doxa.numerics.contrasts import ratio

SHARE_BINS = 20
_RATINGS_AT_ONCE = 100_000


def score_columns(beliefs: Beliefs) -> dict[str, np.ndarray]:
    """Of the people who rated anything."""
    count, rated = beliefs.count[beliefs.rated > 0], beliefs.rated[beliefs.rated > 0]
    return {"score": count.astype(int), "rated": rated.astype(int), "share": count / rated}


def describe(sample: Comparable, weights: np.ndarray) -> dict[str, Any]:
    scores = score_columns(sample.beliefs)["share" if sample.in_shares else "score"]
    w = weights[sample.beliefs.rated > 0]
    median = np.quantile(scores, 0.5 * JUST_UNDER, weights=w, method="inverted_cdf")
    return {
        "score_basis": "share" if sample.in_shares else "count",
        "people_scored": len(scores),
        "mean_score": float(np.average(scores, weights=w)),
        "median_score": float(median),
        "share_with_any": float(np.average(scores > 0, weights=w)),
    }


def distribution(
    sample: Comparable, weights: np.ndarray, progress: Progress = unwatched
) -> tuple[pd.DataFrame, float]:
    """The table `distribution`, and the scores' variance over that of independence."""
    beliefs, raters = sample.beliefs, np.flatnonzero(sample.beliefs.rated)
    w = weights[raters] / weights[raters].sum()
    chances = beliefs.means(weights, beliefs.held).clip(0, 1)
    top = SHARE_BINS if sample.in_shares else beliefs.shape[1]
    bins = _bins(beliefs.count[raters].astype(int), beliefs.rated[raters], top)
    table = {
        "score": np.arange(top + 1) / top if sample.in_shares else np.arange(top + 1),
        "observed": np.bincount(bins, w, top + 1),
        "expected": _independent(beliefs, raters, w, chances, top, progress),
        "unweighted": np.bincount(bins, minlength=top + 1) / len(bins),
    }
    excess = (beliefs.count - beliefs.present @ chances)[raters]
    variance = (beliefs.present @ (chances * (1 - chances)))[raters]
    return pd.DataFrame(table), float(ratio(w @ excess**2, w @ variance))


def _independent(
    beliefs: Beliefs,
    raters: np.ndarray,
    weights: np.ndarray,
    chances: np.ndarray,
    top: int,
    progress: Progress,
) -> np.ndarray:
    """Independence gives each questionnaire a Poisson-binomial over its statements."""
    # People were asked the same statements if their sums of these arbitrary numbers are the same.
    keys = (beliefs.present @ np.random.default_rng(0).random(beliefs.shape[1]))[raters]
    _, first, questionnaire = np.unique(keys, return_index=True, return_inverse=True)
    takers, lengths = np.bincount(questionnaire, weights), beliefs.rated[raters[first]]
    expected, done = np.zeros(top + 1), 0
    for length in np.unique(lengths).tolist():
        alike, counts = np.flatnonzero(lengths == length), np.arange(length + 1)
        step = max(_RATINGS_AT_ONCE // length, 1)
        for some in np.split(alike, range(step, len(alike), step)):
            progress(done / len(takers))
            entries = beliefs.starts[raters[first[some]]] + counts[:-1, None]
            mass = poisson_binomial(chances[beliefs.statement[entries]])
            expected += np.bincount(_bins(counts, length, top), mass @ takers[some], top + 1)
            done += len(some)
    return expected


def poisson_binomial(chances: np.ndarray) -> np.ndarray:
    """The chance of each count, (statements + 1, questionnaires), from each statement's `chances`.

    `scipy.stats.poisson_binom` takes 0.7 s on 2,000 questionnaires of 100 statements, this 0.01 s.
    """
    mass = np.zeros((len(chances) + 1, chances.shape[1]))
    mass[0] = 1
    for done, chance in enumerate(chances, 1):
        moved = mass[:done] * chance
        mass[:done] -= moved
        mass[1 : done + 1] += moved
    return mass


def _bins(count: np.ndarray, rated: np.ndarray | int, top: int) -> np.ndarray:
    """top × count / rated, with halves rounded up."""
    return (2 * top * count + rated) // (2 * rated)
