"""What the compiled moves are given to work on."""

from typing import NamedTuple

import numpy as np

from doxa.clustering.posterior import Posterior
from doxa.clustering.simd import LANES

TOTALS = np.dtype([("clusters", "i8"), ("log_weight", "f8"), ("clock", "i8"), ("work", "i8")])
# The columns of a trace. A fingerprint tells partitions apart, whatever their labels.
LOG_WEIGHT, CLUSTERS, P_SAME, FINGERPRINT = range(4)


class Moves(NamedTuple):
    """What an iteration does, in this order.

    A jump and a reallocation are made with the chances `jumping` and `reallocating`, with `splits`
    split-merge proposals between them. A proposal that involves more than the share `effort` of all
    people is made less often, in proportion. Last comes a Gibbs sweep.
    """

    jumping: float
    splits: int
    reallocating: float
    effort: float
    sweep: bool = True


class State(NamedTuple):
    """A partition into clusters 0 to K − 1, and what makes it quick to change. K is kept empty.

    The log weight of a person joining cluster k is `join_base[k]` plus the sum, over their unusual
    options, of `join[k // LANES, option, k % LANES]`. `stay_base` and `stay` give the same for one
    of its members. `leaving[i]` bounds person i's chance of moving, and holds while `seen[i]`
    equals the clock, which ticks at every change. `work` counts about one for each nanosecond,
    without a timer. The arrays from `scores` on are scratch space.
    """

    totals: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    join_base: np.ndarray
    join: np.ndarray
    stay_base: np.ndarray
    stay: np.ndarray
    leaving: np.ndarray
    seen: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    members: np.ndarray
    sides: np.ndarray
    halves: np.ndarray


def blank_state(posterior: Posterior) -> State:
    """There is room for a cluster each, but memory that is never written is never taken."""
    people, options = len(posterior.keys), 2 * len(posterior.answered)
    room = people + LANES
    return State(
        totals=np.zeros(1, TOTALS),
        labels=np.zeros(people, np.uint32),
        sizes=np.zeros(room, np.uint32),
        keys=np.zeros(room, np.uint64),
        counts=np.zeros((room, options), np.uint32),
        join_base=np.zeros(room),
        join=np.zeros((room // LANES, options, LANES)),
        stay_base=np.zeros(room),
        stay=np.zeros((room, options)),
        leaving=np.zeros(people),
        seen=np.full(people, -1),
        scores=np.zeros(room),
        weights=np.zeros(room),
        members=np.zeros(people, np.uint32),
        sides=np.zeros(people, np.uint32),
        halves=np.zeros((2, options), np.uint32),
    )


class Landmarks(NamedTuple):
    """Known partitions in order of fingerprint, and the running sum of their relative weights."""

    labels: np.ndarray
    fingerprints: np.ndarray
    cumulative: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, trace: np.ndarray) -> "Landmarks":
        weights = np.exp(trace[:, LOG_WEIGHT] - trace[:, LOG_WEIGHT].max(initial=-np.inf))
        return cls(labels.astype(np.uint32), trace[:, FINGERPRINT].copy(), weights.cumsum())
