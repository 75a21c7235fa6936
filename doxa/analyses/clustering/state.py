"""A partition as the compiled moves hold it, and the changes that they make to it."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from doxa.analyses.clustering.partitions import LABEL
from doxa.analyses.clustering.posterior import Posterior
from doxa.analyses.clustering.primitives import LANES, inlined

NEVER = -1e200  # the log weight of what cannot happen
_TOTALS = np.dtype(
    [("clusters", "i8"), ("log_weight", "f8"), ("clock", "i8"), ("nanoseconds", "i8")]
)


class State(NamedTuple):
    """A partition into clusters 0 to K − 1, and what makes it quick to change.

    Cluster K is kept empty, and the last two are for trying out a split. `counts[k]` has how many
    members have each trait. The log weight of a person joining cluster k is `join_base[k]` plus
    the sum, over their traits, of `join[k // LANES, trait, k % LANES]`. `stay_base` and `stay`
    give the same for one of its members. `odds[i]` bounds person i's odds of moving, and
    holds while `seen[i]` equals the clock, which ticks at every change. `nanoseconds` are reckoned
    from the operations done, without a timer. The arrays from `scores` on are scratch space.
    """

    totals: np.ndarray
    random: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    join_base: np.ndarray
    join: np.ndarray
    stay_base: np.ndarray
    stay: np.ndarray
    odds: np.ndarray
    seen: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    members: np.ndarray
    sides: np.ndarray


def unloaded_state(posterior: Posterior, labels: np.ndarray, random: np.ndarray) -> State:
    """There is room for a cluster each, but memory that is never written is never taken."""
    people, traits = len(labels), posterior.questions + len(posterior.usually_answered)
    room = (people // LANES + 2) * LANES
    return State(
        totals=np.zeros(1, _TOTALS),
        random=random.copy(),
        labels=labels.astype(LABEL),
        sizes=np.zeros(room, np.uint32),
        keys=np.zeros(room, np.uint64),
        counts=np.zeros((room, traits), np.uint32),
        join_base=np.full(room, NEVER),
        join=np.zeros((room // LANES, traits, LANES)),
        stay_base=np.zeros(room),
        stay=np.zeros((room, traits)),
        odds=np.zeros(people),
        seen=np.zeros(people, np.int64),
        scores=np.zeros(room),
        weights=np.zeros(room),
        members=np.zeros(room, np.uint32),
        sides=np.zeros(people, np.uint32),
    )


@inlined
def load(p: Posterior, s: State) -> None:
    """Work everything out afresh from the labels, which use every number up to their largest."""
    totals = s.totals[0]
    for k in range(totals.clusters):
        clear(s, uint64(k))
    totals.clusters, totals.log_weight = 0, 0.0
    for i in range(len(s.labels)):
        totals.clusters = max(totals.clusters, np.int64(s.labels[i]) + 1)
        add(p, s, uint64(i), uint64(s.labels[i]))
    for k in range(totals.clusters):
        totals.log_weight += log_weight(p, s, uint64(k))
        refresh(p, s, uint64(k))
    totals.clock += 1
    totals.nanoseconds += 5 * len(s.labels) + len(p.traits)


@inlined
def clear(s: State, k: int) -> None:
    s.sizes[k], s.keys[k], s.join_base[k] = 0, 0, NEVER
    for trait in range(s.counts.shape[1]):
        s.counts[k, trait] = 0


@inlined
def add(p: Posterior, s: State, i: int, k: int) -> None:
    for at in range(p.traits_from[i], p.traits_from[i + uint64(1)]):
        s.counts[k, p.traits[at]] += 1
    s.sizes[k] += 1
    s.keys[k] += p.keys[i]


@inlined
def move(p: Posterior, s: State, i: int, to: int) -> None:
    """Change a person's cluster. `settle` must follow."""
    own = s.labels[i]
    for at in range(p.traits_from[i], p.traits_from[i + uint64(1)]):
        trait = p.traits[at]
        s.counts[own, trait] -= 1
        s.counts[to, trait] += 1
    s.sizes[own] -= 1
    s.sizes[to] += 1
    s.keys[own] -= p.keys[i]
    s.keys[to] += p.keys[i]
    s.labels[i] = to


@inlined
def settle(p: Posterior, s: State, source: int, target: int) -> None:
    """Bring the tables up to date after moves between two clusters. `source` may now be empty."""
    totals = s.totals[0]
    totals.clock += 1
    totals.clusters += s.sizes[uint64(totals.clusters)] > 0
    if s.sizes[source] == 0:
        totals.clusters -= 1
        s.join_base[totals.clusters] = NEVER
        totals.nanoseconds += len(s.labels) // 2
        for i in range(len(s.labels)):
            if s.labels[i] == totals.clusters:
                move(p, s, uint64(i), source)
    for k in (source, target):
        if k < uint64(totals.clusters):
            refresh(p, s, k)


@inlined
def log_weight(p: Posterior, s: State, k: int) -> float:
    counts, size = s.counts[k], uint64(s.sizes[k])
    total = p.sum_seat[size]
    for q in range(uint64(p.questions)):
        n, b = _answered(p, counts, size, q), counts[q]
        total += p.sum_count[n - b] + p.sum_count[b] - p.sum_total[n]
    return total


@inlined
def refresh(p: Posterior, s: State, k: int) -> None:
    """Work out cluster k's scores. Those of an answer that no member gave cancel out of `stay`."""
    counts, size, one = s.counts[k], uint64(s.sizes[k]), uint64(1)
    join, lane, stay = s.join[k // uint64(LANES)], k % uint64(LANES), s.stay[k]
    questions, partial = uint64(p.questions), uint64(len(p.usually_answered))
    complete = p.questions - len(p.usually_answered)
    join_base = p.log_seat[size] - complete * p.log_total[size + one]
    stay_base = p.log_seat[size - one] - complete * p.log_total[size]
    for q in range(questions):
        n, b = _answered(p, counts, size, q), counts[q]
        joining, staying = p.log_count[n - b + one], p.log_count[n - b]
        join[q, lane], stay[q] = p.log_count[b + one] - joining, p.log_count[b] - staying
        if q < partial:
            joining, staying = joining - p.log_total[n + one], staying - p.log_total[n]
            usual = 1.0 if p.usually_answered[q] else 0.0
            join[questions + q, lane] = (1 - 2 * usual) * joining
            stay[questions + q] = (1 - 2 * usual) * staying
            joining, staying = usual * joining, usual * staying
        join_base, stay_base = join_base + joining, stay_base + staying
    s.join_base[k], s.stay_base[k] = join_base, stay_base
    s.totals[0].nanoseconds += 15 + len(counts)


@inlined
def _answered(p: Posterior, counts: np.ndarray, size: int, q: int) -> int:
    """How many members of a cluster answered question q."""
    if q >= uint64(len(p.usually_answered)):
        return size
    unusual = uint64(counts[uint64(p.questions) + q])
    return size - unusual if p.usually_answered[q] else unusual
