"""Iterations of the sampler: a jump between known modes, split-merge proposals and a Gibbs sweep.

Three things make it quicker than the textbook sampler, and none changes what it samples:

- Each cluster's log predictive chances are tabulated, and redone only when the cluster changes.
- A person's score for a cluster is then one dot product, of that table and their `features`.
- Most people stay where they are, which an upper bound on their chance of leaving usually shows.

The kernels share one file because Numba's cache does not notice a change in another.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doxa.analyses.clustering.sampler.partitions import (
    CLUSTERS,
    FINGERPRINT,
    LABEL,
    LOG_WEIGHT,
    P_SAME,
    Partitions,
)
from doxa.analyses.clustering.sampler.posterior import Posterior
from doxa.numerics.kernel import kernel

_TOTALS = np.dtype([("clusters", "i8"), ("log_weight", "f8"), ("changes", "i8")])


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
    """A partition into clusters 0 to K − 1. Row K is empty, and the last two rows try out a split.

    The log weight of person i joining cluster k is `join_base[k] + join[k] @ features[i]`.
    `stay_base` and `stay` give the same for one of its members.
    """

    totals: np.ndarray  # one record: K, the log weight, and a count of changes
    labels: np.ndarray  # (people,)
    sizes: np.ndarray  # (rows,)
    keys: np.ndarray  # (rows,): the sum of the members' keys
    counts: np.ndarray  # (rows, features): the members who have each
    join_base: np.ndarray  # (rows,)
    join: np.ndarray  # (rows, features)
    stay_base: np.ndarray  # (rows,)
    stay: np.ndarray  # (rows, features)
    p_leave: np.ndarray  # (people,): at least each person's chance of leaving their cluster
    scored_at: np.ndarray  # (people,): the count of changes for which `p_leave` holds
    scores: np.ndarray  # (rows,): scratch, as are the rest
    weights: np.ndarray  # (rows,)
    members: np.ndarray  # (people,)
    sides: np.ndarray  # (people,)


@dataclass(frozen=True)
class Walk:
    """Some iterations' trace, the partitions kept, the best one, and the last one."""

    trace: np.ndarray
    kept: Partitions
    best: np.ndarray
    labels: np.ndarray


def iterate(
    posterior: Posterior,
    labels: np.ndarray,
    rng: np.random.Generator,
    powers: np.ndarray,
    moves: Moves,
    modes: Partitions,
    keep: np.ndarray,
) -> Walk:
    """One iteration for each of `powers`, sampling the posterior raised to that power.

    `labels` uses every number up to its largest, and `modes` are in order of fingerprint. The
    iterations in `keep` have their partitions kept.
    """
    state = _new_state(posterior, labels)
    trace, kept = np.empty((len(powers), 4)), np.empty((len(keep) + 1, len(labels)), LABEL)
    weights = modes.trace[:, LOG_WEIGHT]
    cumulative = np.exp(weights - weights.max(initial=-np.inf)).cumsum()
    known = modes.labels, modes.trace[:, FINGERPRINT].copy(), cumulative
    _iterate(posterior, state, rng, powers, moves, known, keep, trace, kept)
    return Walk(trace, Partitions(kept[:-1], trace[keep]), kept[-1].copy(), state.labels)


def _new_state(posterior: Posterior, labels: np.ndarray) -> State:
    """There is room for a cluster each, but memory that is never written is never taken."""
    people, features = posterior.features.shape
    rows = people + 3
    return State(
        totals=np.zeros(1, _TOTALS),
        labels=labels.astype(LABEL),
        sizes=np.zeros(rows, np.uint32),
        keys=np.zeros(rows, np.uint64),
        counts=np.zeros((rows, features), np.int32),
        join_base=np.zeros(rows),
        join=np.zeros((rows, features)),
        stay_base=np.zeros(rows),
        stay=np.zeros((rows, features)),
        p_leave=np.zeros(people),
        scored_at=np.zeros(people, np.int64),
        scores=np.zeros(rows),
        weights=np.zeros(rows),
        members=np.zeros(people, np.uint32),
        sides=np.zeros(people, np.uint8),
    )


@kernel
def _iterate(
    p: Posterior,
    s: State,
    rng: np.random.Generator,
    powers: np.ndarray,
    moves: Moves,
    known: tuple[np.ndarray, np.ndarray, np.ndarray],
    keep: np.ndarray,
    trace: np.ndarray,
    partitions: np.ndarray,
) -> None:
    """The last row of `partitions` gets the best one."""
    modes, fingerprints, cumulative = known
    totals, people, best, kept = s.totals[0], len(s.labels), -np.inf, 0
    _load(p, s)
    for t in range(len(powers)):
        totals.changes += powers[t] != powers[t - 1]  # `p_leave` holds for one power
        if rng.random() < moves.jumping:
            to = _jump(_fingerprint(s.keys, totals.clusters), fingerprints, cumulative, rng)
            if to >= 0:
                _copy(modes[to], s.labels)
                _load(p, s)
        for proposal in range(moves.splits + (rng.random() < moves.reallocating)):
            i = int(rng.random() * people)
            j = (i + 1 + int(rng.random() * (people - 1))) % people
            a, b, reallocate = s.labels[i], s.labels[j], proposal == moves.splits
            # A move and its reverse involve the same people, so skipping some keeps the balance.
            involved = s.sizes[a] if a == b else s.sizes[a] + s.sizes[b]
            if rng.random() * involved <= moves.effort * people and not (reallocate and a == b):
                _split_merge(p, s, rng, powers[t], i, j, reallocate)
        if moves.sweep:
            _sweep(p, s, rng, powers[t])
        same = 0
        for k in range(totals.clusters):
            same += np.int64(s.sizes[k]) * s.sizes[k]
        trace[t, LOG_WEIGHT], trace[t, CLUSTERS] = totals.log_weight, totals.clusters
        trace[t, P_SAME] = same / (people * people)
        trace[t, FINGERPRINT] = _fingerprint(s.keys, totals.clusters)
        if totals.log_weight > best:
            best = totals.log_weight
            _copy(s.labels, partitions[-1])
        if kept < len(keep) and keep[kept] == t:
            _copy(s.labels, partitions[kept])
            kept += 1


@kernel
def _sweep(p: Posterior, s: State, rng: np.random.Generator, power: float) -> None:
    """Draw each person's cluster given the others', by inverting the CDF with staying last."""
    totals, scores, weights = s.totals[0], s.scores, s.weights
    for i in range(len(s.labels)):
        draw = rng.random()
        if s.scored_at[i] == totals.changes and draw >= s.p_leave[i]:
            continue
        own, new = np.int64(s.labels[i]), totals.clusters
        staying = s.stay_base[own] + _dot(s.stay, own, p.features, i)
        # For someone alone, staying already is the new cluster.
        scores[new] = top = p.log_alone[i] if s.sizes[own] > 1 else -np.inf
        for k in range(new):
            scores[k] = -np.inf if k == own else s.join_base[k] + _dot(s.join, k, p.features, i)
            top = max(top, scores[k])
        # The chance of leaving if every other cluster were as good as the best of them.
        s.p_leave[i] = new / (new + math.exp(power * (staying - top)))
        s.scored_at[i] = totals.changes
        if draw >= s.p_leave[i]:
            continue
        top, leaving = max(top, staying), 0.0
        for k in range(new + 1):
            leaving += math.exp(power * (scores[k] - top))
            weights[k] = leaving
        total = leaving + math.exp(power * (staying - top))
        s.p_leave[i] = leaving / total
        if draw < s.p_leave[i]:
            to = 0
            while weights[to] / total <= draw:
                to += 1
            totals.log_weight += scores[to] - staying
            _move(p, s, i, to)
            _settle(p, s, own, to)


@kernel(inline=True, reorder_sums=True)
def _dot(table: np.ndarray, k: int, features: np.ndarray, i: int) -> float:
    """`table[k] @ features[i]`, without the cost of a call to BLAS."""
    total = 0.0
    for feature in range(features.shape[1]):
        total += table[k, feature] * features[i, feature]
    return total


@kernel
def _split_merge(
    p: Posterior, s: State, rng: np.random.Generator, power: float, i: int, j: int, reallocate: bool
) -> None:
    """One Metropolis-Hastings proposal around people i and j (Dahl & Newcomb, 2022).

    If they share a cluster, split it between them. Otherwise merge their clusters or, with
    `reallocate`, divide the members afresh, which crosses between modes that a merge would not.
    """
    totals, trial = s.totals[0], len(s.sizes) - 2
    a, b = np.int64(s.labels[i]), np.int64(s.labels[j])
    split, merge = a == b, a != b and not reallocate
    # The proposal is accepted if power × gain, in log weight, reaches `needed`.
    needed = math.log(rng.random())
    gain = -_log_weight(p, s, a) - (0.0 if split else _log_weight(p, s, b))
    if merge:
        s.sizes[trial] = s.sizes[a] + s.sizes[b]
        for feature in range(s.counts.shape[1]):
            s.counts[trial, feature] = s.counts[a, feature] + s.counts[b, feature]
        gain += _log_weight(p, s, trial)
        # The chance of the reverse move can only lower the ratio, so most merges end here.
        if power * gain < needed:
            return
    count = _shuffle_members(s.labels, i, j, rng, s.members)
    if not merge:
        needed += _allocate(p, s, rng, count, np.int64(-1))
        gain += _log_weight(p, s, trial) + _log_weight(p, s, trial + 1)
    if not split and power * gain >= needed:
        needed -= _allocate(p, s, rng, count, b)
    if power * gain < needed:
        return
    if split:
        b = totals.clusters
    for m in range(count):
        person, to = np.int64(s.members[m]), b if s.sides[m] and not merge else a
        if s.labels[person] != to:
            _move(p, s, person, to)
    totals.log_weight += gain
    _settle(p, s, b, a)


@kernel
def _shuffle_members(
    labels: np.ndarray, i: int, j: int, rng: np.random.Generator, members: np.ndarray
) -> int:
    """List i, j, and then the rest of their clusters in random order. Returns how many."""
    members[0], members[1], count = i, j, 2
    for person in range(len(labels)):
        if labels[person] in (labels[i], labels[j]) and person != i and person != j:
            other = 2 + int(rng.random() * (count - 1))
            members[count] = members[other]
            members[other] = person
            count += 1
    return count


@kernel
def _allocate(p: Posterior, s: State, rng: np.random.Generator, count: int, second: int) -> float:
    """Allocate `s.members` in turn to the two trial rows, and return the log chance of doing so.

    With `second` −1 the sides are drawn, into `s.sides`. Otherwise they are the present ones, that
    cluster being side 1. Any rule that looks only at earlier members is exact, so the sides'
    tables are redone only when the members so far have grown by half.
    """
    left, right = len(s.sizes) - 2, len(s.sizes) - 1
    _clear(s, left)
    _clear(s, right)
    log_chance, tabulated = 0.0, 0
    for m in range(count):
        i, side = np.int64(s.members[m]), m == 1
        if m >= 2:
            if m > 1.5 * tabulated:
                _tabulate(p, s, left)
                _tabulate(p, s, right)
                tabulated = m
            log_odds = s.join_base[right] - s.join_base[left]
            log_odds += _dot(s.join, right, p.features, i) - _dot(s.join, left, p.features, i)
            lesser = math.exp(-abs(log_odds))  # the odds of the less likely side
            if second < 0:
                side = (rng.random() * (1 + lesser) < 1) == (log_odds > 0)
            else:
                side = s.labels[i] == second
            log_chance -= math.log(1 + lesser) + (0 if side == (log_odds > 0) else abs(log_odds))
        if second < 0:
            s.sides[m] = side
        _add(p, s, i, right if side else left)
    return log_chance


@kernel
def _jump(
    here: float, fingerprints: np.ndarray, cumulative: np.ndarray, rng: np.random.Generator
) -> int:
    """At a known mode, draw afresh among the known modes by their exact weights: a Gibbs step.

    With many questions, modes can be too far apart for the other moves to cross often. Returns the
    mode to go to, or −1 to stay.
    """
    at, to = 0, 0
    while at < len(fingerprints) and fingerprints[at] < here:
        at += 1
    if at == len(fingerprints) or fingerprints[at] != here:
        return -1
    draw = rng.random() * cumulative[-1]
    while cumulative[to] < draw:
        to += 1
    return to if to != at else -1


@kernel
def _fingerprint(keys: np.ndarray, clusters: int) -> float:
    """A hash of the partition that ignores its labels, in the 53 bits that a trace can hold."""
    total = np.uint64(0)
    for k in range(clusters):
        total += (keys[k] ^ (keys[k] >> np.uint64(31))) * keys[k]
    return float(total >> np.uint64(11))


@kernel
def _load(p: Posterior, s: State) -> None:
    """Work everything out afresh from the labels."""
    totals = s.totals[0]
    for k in range(totals.clusters):
        _clear(s, k)
    totals.clusters, totals.log_weight = 0, 0.0
    for i in range(len(s.labels)):
        totals.clusters = max(totals.clusters, np.int64(s.labels[i]) + 1)
        _add(p, s, i, np.int64(s.labels[i]))
    for k in range(totals.clusters):
        totals.log_weight += _log_weight(p, s, k)
        _tabulate(p, s, k)
    totals.changes += 1


@kernel(inline=True)
def _clear(s: State, k: int) -> None:
    s.sizes[k], s.keys[k] = 0, 0
    for feature in range(s.counts.shape[1]):
        s.counts[k, feature] = 0


@kernel(inline=True)
def _add(p: Posterior, s: State, i: int, k: int) -> None:
    for feature in range(s.counts.shape[1]):
        s.counts[k, feature] += p.features[i, feature]
    s.sizes[k] += 1
    s.keys[k] += p.keys[i]


@kernel(inline=True)
def _move(p: Posterior, s: State, i: int, to: int) -> None:
    """Change a person's cluster. `_settle` must follow."""
    own = s.labels[i]
    for feature in range(s.counts.shape[1]):
        s.counts[own, feature] -= p.features[i, feature]
    s.sizes[own] -= 1
    s.keys[own] -= p.keys[i]
    s.labels[i] = to
    _add(p, s, i, to)


@kernel(inline=True)
def _settle(p: Posterior, s: State, source: int, target: int) -> None:
    """Bring the tables up to date after moves between two clusters. `source` may now be empty."""
    totals = s.totals[0]
    totals.changes += 1
    totals.clusters += s.sizes[totals.clusters] > 0
    if s.sizes[source] == 0:  # The last cluster takes its number.
        totals.clusters -= 1
        for i in range(len(s.labels)):
            if s.labels[i] == totals.clusters:
                _move(p, s, i, source)
    for k in (source, target):
        if k < totals.clusters:
            _tabulate(p, s, k)


@kernel(inline=True)
def _log_weight(p: Posterior, s: State, k: int) -> float:
    total = p.sum_seat[s.sizes[k]]
    for q in range(p.questions):
        first, second = _answers(p, s, k, q)
        total += p.sum_count[first] + p.sum_count[second] - p.sum_total[first + second]
    return total


@kernel(inline=True)
def _tabulate(p: Posterior, s: State, k: int) -> None:
    """Work out cluster k's rows of `join` and `stay`.

    A newcomer gives an answer that c of n members gave with the chance (c + α)/(n + 2α). For a
    member, c and n are one less. The bases are for someone who always gave the first answer.
    """
    size, incomplete = s.sizes[k], s.counts.shape[1] - p.questions
    join_base = p.log_seat[size] - (p.questions - incomplete) * p.log_total[size + 1]
    stay_base = p.log_seat[size - 1] - (p.questions - incomplete) * p.log_total[size]
    for q in range(p.questions):
        first, second = _answers(p, s, k, q)
        joining, staying = p.log_count[first + 1], p.log_count[first]
        s.join[k, q] = p.log_count[second + 1] - joining
        s.stay[k, q] = p.log_count[second] - staying
        join_base, stay_base = join_base + joining, stay_base + staying
    for q in range(incomplete):
        first, second = _answers(p, s, k, q)
        joining, staying = p.log_total[first + second + 1], p.log_total[first + second]
        s.join[k, p.questions + q] = joining - p.log_count[first + 1]
        s.stay[k, p.questions + q] = staying - p.log_count[first]
        join_base, stay_base = join_base - joining, stay_base - staying
    s.join_base[k], s.stay_base[k] = join_base, stay_base


@kernel(inline=True)
def _answers(p: Posterior, s: State, k: int, q: int) -> tuple[np.uint32, np.uint32]:
    """How many members of cluster k gave each answer to question q."""
    second = np.uint32(s.counts[k, q])
    # As a conditional expression, this makes the whole sampler many times slower.
    if p.questions + q >= s.counts.shape[1]:
        return np.uint32(s.sizes[k] - s.counts[k, q]), second
    return np.uint32(s.sizes[k] - s.counts[k, q] - s.counts[k, p.questions + q]), second


@kernel(inline=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]
