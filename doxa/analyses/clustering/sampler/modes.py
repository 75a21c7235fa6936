"""The modes that every chain knows from the start, and the way back to the best one."""

import math

import numpy as np

from doxa.analyses.clustering.sampler.moves import Moves, iterate
from doxa.analyses.clustering.sampler.partitions import LOG_WEIGHT, Partitions
from doxa.analyses.clustering.sampler.posterior import Posterior

_STILL = Moves(splits=0, reallocating=0.0, effort=0.0, jumping=0.0, sweep=False)


def traced(posterior: Posterior, labels: np.ndarray) -> Partitions:
    """One partition, with its row of a trace."""
    none, rng = Partitions.none(len(labels)), np.random.default_rng(0)
    return iterate(posterior, labels, rng, np.ones(1), _STILL, none, np.arange(1)).kept


def extremes(posterior: Posterior) -> Partitions:
    """Everyone together, and everyone apart unless that is far less probable.

    Where answers have no structure both are modes, and no other move leads from one to the other.
    """
    people = len(posterior.keys)
    together = traced(posterior, np.zeros(people))
    if posterior.log_alone.sum() < together.trace[0, LOG_WEIGHT] - 40:
        return together
    return together.extended(traced(posterior, np.arange(people))).heaviest(2)


def rescued(labels: np.ndarray, log_weight: float, modes: Partitions) -> np.ndarray:
    """The heaviest mode if it outweighs this partition's whole mode, and else the partition.

    A chain in a broad mode is never at a mode, and so never jumps. The mode's weight is taken,
    generously, as if all partitions with these cluster sizes were as good. For burn-in only.
    """
    sizes = np.bincount(labels)
    orders = [*sizes.tolist(), *filter(None, np.bincount(sizes).tolist())]
    alike = math.lgamma(len(labels) + 1) - sum(math.lgamma(count + 1) for count in orders)
    top, top_weight = modes.best()
    return top if top_weight > log_weight + alike else labels
