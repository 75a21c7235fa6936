"""Each cell's signal detection measures, and which of them can be trusted."""

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.metacognition.model.bias import ideal_counts
from doxa.analyses.metacognition.model.groups import LEAST_MEAN_D_PRIME
from doxa.analyses.metacognition.model.meta_d import Fit, fit_meta_d
from doxa.framework.tasks import Progress, unwatched

LEAST_D_PRIME = 0.2


def detect(
    counts: NDArray, level: NDArray, progress: Progress = unwatched
) -> tuple[dict[str, NDArray], list[str]]:
    """The measures, each (cells,), and why each cell's meta-d′ is withheld, if it is.

    `counts`: (cells, stimulus, response, ratings), without padding. `level`: (cells,) codes.

    `group_meta_d` is the cell's part in a group's M-ratio. It has half the padding, which pulls
    less towards 0. People with a low d′ or no errors keep theirs, since choosing people by their
    performance would bias the group's. `padding_bias` is two thirds of what halving the padding
    added, and `variance_bias` is the level's.
    """
    padding, cells = 1 / (2 * counts.shape[3]), len(counts)
    by_level = np.full((level.max() + 1, *counts.shape[1:]), padding)
    np.add.at(by_level, level, counts)
    tables = np.concatenate([counts + padding, counts + padding / 2, ideal_counts(by_level)])
    fits = np.split(np.array(fit_meta_d(tables, progress)), [cells, 2 * cells], axis=1)
    fit, half, ideal = (Fit(*part) for part in fits)

    one_stimulus = counts.sum(axis=(2, 3)).min(axis=1) == 0
    uninformative = {
        "one stimulus": one_stimulus,
        "one response": counts.sum(axis=(1, 3)).min(axis=1) == 0,
        "one rating": counts.any(axis=(1, 2)).sum(axis=1) < 2,
    }
    reasons = {
        **uninformative,
        f"d′ under {LEAST_D_PRIME}": fit.d_prime < LEAST_D_PRIME,
        "no errors": ~counts[:, [0, 1], [1, 0]].any(axis=(1, 2)),
        "no convergence": np.isnan(fit.meta_d),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    meta_d = np.where(reason == "", fit.meta_d, np.nan)
    group_meta_d = np.where(np.any(list(uninformative.values()), axis=0), np.nan, half.meta_d)
    stable_d_prime = np.where(ideal.d_prime < LEAST_MEAN_D_PRIME, np.nan, ideal.d_prime)
    measures = {
        "d_prime": np.where(one_stimulus, np.nan, fit.d_prime),
        "criterion": np.where(one_stimulus, np.nan, fit.criterion),
        "meta_d": meta_d,
        "m_ratio": meta_d / fit.d_prime,
        "log_likelihood": np.where(reason == "", fit.log_likelihood, np.nan),
        "group_meta_d": group_meta_d,
        "padding_bias": 2 / 3 * (group_meta_d - fit.meta_d),
        "variance_bias": np.nan_to_num(1 - ideal.meta_d / stable_d_prime)[level],
    }
    return measures, reason.tolist()
