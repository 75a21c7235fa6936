"""A study's measures for each cell, which is one person at one level of `by`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.metacognition.model import ratings
from doxa.analyses.metacognition.model.detection import detect
from doxa.analyses.metacognition.scales import CERTAIN
from doxa.analyses.metacognition.study import Study
from doxa.framework.tasks import Progress

PRECISE_D_PRIME, PRECISE_ERRORS = 0.5, 10


@dataclass(frozen=True)
class People:
    """By cell. `reason` is why meta-d′ is withheld, and `ratings` counts the distinct ones."""

    measures: dict[str, NDArray]
    reason: list[str]
    imprecise: NDArray
    inverted: NDArray
    bins: ratings.Binned
    ratings: int


def measure_people(study: Study, progress: Progress) -> People:
    tally, entry = ratings.tally(study.cell, study.confidence, study.correct)
    n, certain = tally.total(tally.n), CERTAIN.get(study.scale)
    measures = {
        "n": n.astype(int),
        "accuracy": tally.total(tally.right) / n,
        "mean_confidence": tally.total(tally.n * tally.confidence) / n,
        **ratings.sensitivity(tally),
        **(ratings.brier_parts(tally, certain) if certain else {}),
    }
    imprecise, reason = tally.total(tally.wrong) < PRECISE_ERRORS, ["no signal detection"] * len(n)
    if study.second is not None:
        bins, count = ratings.rating_bins(tally)
        shape = (len(n), 2, 2, count)
        trials = (study.cell, study.second, study.second == study.correct, bins[entry])
        counts = np.bincount(np.ravel_multi_index(trials, shape), minlength=np.prod(shape))
        detection, reason = detect(counts.reshape(shape), study.level, progress)
        measures |= detection
        imprecise |= measures["d_prime"] < PRECISE_D_PRIME
    inverted = ratings.are_inverted(tally, measures["auroc2"])
    binned = ratings.binned(tally, certain)
    return People(measures, reason, imprecise, inverted, binned, len(tally.scale))
