"""Cues that hold the answer or the items' order, and nothing of what items mean."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.exclusions import LEAST_ITEMS
from doxa.analyses.estimation.items import Items
from doxa.analyses.estimation.ranks import ranks
from doxa.analyses.estimation.vectors import OwnVectors
from doxa.errors import listing
from doxa.numerics.statistics import correlation

LEAKING_CORRELATION = 0.98
_MOST_RANKED = 500


def without_leaks(own: OwnVectors, domains: Sequence[Items]) -> tuple[OwnVectors, list[str]]:
    """The cues that leak in no domain, so that all domains keep the same, and the warnings."""
    counting, copying = _counts(own.values), np.zeros(len(own.columns), bool)
    for items in domains:
        found = own.find(items.texts)
        present = found.present
        counting |= _counts(found.vectors[present])
        known = np.flatnonzero(present & ~np.isnan(items.truth))
        if len(known) >= LEAST_ITEMS:
            known = known[:: -(-len(known) // _MOST_RANKED)]
            copying |= _ranks_alike(found.vectors[known], items.truth[known])
    names, kept = np.array(own.columns, object), ~(counting | copying)
    warnings = [
        f"Left out columns of 'vectors' that {why}: {listing(names[dropped])}."
        for dropped, why in [
            (copying, "rank the items as the true values do, and so would give them away"),
            (counting & ~copying, "only number the items"),
        ]
        if dropped.any()
    ]
    if not kept.all():
        own = OwnVectors(own.items, names[kept].tolist(), own.values[:, kept])
    return own, warnings


def _counts(cues: NDArray) -> NDArray:
    """Which columns of (items, cues) are consecutive integers, in any order."""
    if len(cues) < LEAST_ITEMS:
        return np.zeros(cues.shape[1], bool)
    counting = np.ptp(cues, axis=0) == len(cues) - 1
    counting[counting] = (np.diff(np.sort(cues[:, counting], axis=0), axis=0) == 1).all(axis=0)
    return counting


def _ranks_alike(cues: NDArray, truth: NDArray) -> NDArray:
    rho = correlation(ranks(cues.T).T, ranks(truth[None]).T)
    return np.abs(rho) >= LEAKING_CORRELATION
