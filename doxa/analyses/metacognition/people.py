"""A study's measures for each cell, which is one person at one level of `by`."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.metacognition.model import ratings
from doxa.analyses.metacognition.model.detection import Detection, detect
from doxa.analyses.metacognition.scales import CERTAIN
from doxa.analyses.metacognition.study import Study
from doxa.framework.tasks import Progress

PRECISE_D_PRIME, PRECISE_ERRORS = 0.5, 10
_BATCH = 1_000  # Cells that are fitted at once, which bounds the memory.


@dataclass(frozen=True)
class People:
    """Each array is (cells,). `ratings` counts the distinct ratings of the study."""

    measures: dict[str, NDArray]
    imprecise: NDArray
    inverted: NDArray
    detection: Detection | None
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
    imprecise, detection = tally.total(tally.wrong) < PRECISE_ERRORS, None
    if study.second is not None:
        bins, count = ratings.rating_bins(tally)
        shape = (len(n), 2, 2, count)
        trials = (study.cell, study.second, study.second == study.correct, bins[entry])
        counts = np.bincount(np.ravel_multi_index(trials, shape), minlength=np.prod(shape))
        detection = _detect_in_batches(counts.reshape(shape), progress)
        measures |= {
            "d_prime": detection.d_prime,
            "criterion": detection.criterion,
            "meta_d": detection.meta_d,
            "m_ratio": detection.meta_d / detection.d_prime,
            "log_likelihood": detection.log_likelihood,
        }
        imprecise |= detection.d_prime < PRECISE_D_PRIME
    inverted, binned = (
        ratings.are_inverted(tally, measures["auroc2"]),
        ratings.binned(tally, certain),
    )
    return People(measures, imprecise, inverted, detection, binned, len(tally.scale))


def _detect_in_batches(counts: NDArray, progress: Progress) -> Detection:
    batches = []
    for start in range(0, len(counts), _BATCH):
        progress(start / len(counts))
        batches.append(detect(counts[start : start + _BATCH]))
    names = [field.name for field in fields(Detection)]
    return Detection(*(np.concatenate([getattr(b, name) for b in batches]) for name in names))
