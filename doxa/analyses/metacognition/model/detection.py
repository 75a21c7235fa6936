"""Each cell's signal detection measures, and which of them can be trusted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.metacognition.model.meta_d import fit_meta_d

LEAST_D_PRIME = 0.2


@dataclass(frozen=True)
class Detection:
    """Each is (cells,). `reason` is why meta-d′ is withheld, or empty.

    `group_meta_d` is the cell's part in a group's M-ratio. It has half the padding, which pulls
    less towards 0. People with a low d′ or no errors keep theirs, since choosing people by their
    performance would bias the group's.

    With few errors, even half the padding lowers a group's M-ratio. The mean of `padding_bias`
    measures that: it is two thirds of what halving the padding added to meta-d′.
    """

    d_prime: NDArray
    criterion: NDArray
    meta_d: NDArray
    log_likelihood: NDArray
    group_meta_d: NDArray
    padding_bias: NDArray
    reason: NDArray


def detect(counts: NDArray) -> Detection:
    """`counts`: (cells, stimulus, response, ratings), without padding."""
    padding = 1 / (2 * counts.shape[3])
    fit, half = fit_meta_d(counts + padding), fit_meta_d(counts + padding / 2)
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
    group_meta_d = np.where(np.any(list(uninformative.values()), axis=0), np.nan, half.meta_d)
    return Detection(
        d_prime=np.where(one_stimulus, np.nan, fit.d_prime),
        criterion=np.where(one_stimulus, np.nan, fit.criterion),
        meta_d=np.where(reason == "", fit.meta_d, np.nan),
        log_likelihood=np.where(reason == "", fit.log_likelihood, np.nan),
        group_meta_d=group_meta_d,
        padding_bias=2 / 3 * (group_meta_d - fit.meta_d),
        reason=reason,
    )
