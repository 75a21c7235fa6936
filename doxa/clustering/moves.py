"""The compiled moves between partitions: Gibbs sweeps, splits, merges, reallocations and jumps.

They share one file because Numba's cache does not notice a change to a function in another.
"""

import math
from typing import Any

import numpy as np
from numba import njit, uint64

from doxa.clustering.posterior import Posterior
from doxa.clustering.simd import LANES, sum_rows
from doxa.clustering.state import (
    CLUSTERS,
    FINGERPRINT,
    LOG_WEIGHT,
    P_SAME,
    Landmarks,
    Moves,
    State,
    blank_state,
)

# Inlined, since passing their many arrays would cost more than some of them do.
_inner: Any = njit(cache=True, error_model="numpy", forceinline=True)
_NEGLIGIBLE = -37.0  # a log weight that a double cannot add to 1


def state_of(posterior: Posterior, labels: np.ndarray) -> State:
    """`labels` uses every number from 0 to its largest."""
    state = blank_state(posterior)
    _load(posterior, state, labels.astype(np.uint32))
    return state


@njit(cache=True, nogil=True, error_model="numpy")
def iterate(
    p: Posterior,
    s: State,
    rng: np.random.Generator,
    powers: np.ndarray,
    moves: Moves,
    landmarks: Landmarks,
    best: np.ndarray,
    best_weight: float,
    keep: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """One iteration for each of `powers`, sampling the posterior raised to that power.

    Returns the trace, and the labels at the iterations in `keep`. A partition that beats
    `best_weight` is written to `best`.
    """
    totals, people = s.totals[0], len(s.labels)
    trace = np.empty((len(powers), 4))
    partitions, kept = np.empty((len(keep), people), np.uint32), 0
    for t in range(len(powers)):
        if rng.random() < moves.jumping:
            _jump(p, s, rng, landmarks)
        for proposal in range(moves.splits + (rng.random() < moves.reallocating)):
            _regroup(p, s, rng, powers[t], proposal == moves.splits, moves.effort)
        if moves.sweep:
            _sweep(p, s, rng, powers[t])
        same = 0.0
        for k in range(totals.clusters):
            same += float(s.sizes[k]) ** 2
        trace[t, LOG_WEIGHT], trace[t, CLUSTERS] = totals.log_weight, totals.clusters
        trace[t, P_SAME], trace[t, FINGERPRINT] = same / people**2, _fingerprint(s)
        if totals.log_weight > best_weight:
            best_weight = totals.log_weight
            for i in range(people):
                best[i] = s.labels[i]
        if kept < len(keep) and keep[kept] == t:
            for i in range(people):
                partitions[kept, i] = s.labels[i]
            kept += 1
    return trace, partitions


@_inner
def _jump(p: Posterior, s: State, rng: np.random.Generator, landmarks: Landmarks) -> None:
    """At a landmark, draw afresh among the landmarks by their exact weights: a Gibbs step.

    With many questions, modes can be too far apart for the other moves to cross often.
    """
    here, draw = _fingerprint(s), rng.random()
    at = np.searchsorted(landmarks.fingerprints, here)
    if at < len(landmarks.fingerprints) and landmarks.fingerprints[at] == here:
        to = np.searchsorted(landmarks.cumulative, draw * landmarks.cumulative[-1])
        if to != at:
            _load(p, s, landmarks.labels[to])


@_inner
def _fingerprint(s: State) -> float:
    total = uint64(0)
    for k in range(s.totals[0].clusters):
        total += (s.keys[k] ^ (s.keys[k] >> uint64(31))) * s.keys[k]
    return float(total >> uint64(11))


@_inner
def _sweep(p: Posterior, s: State, rng: np.random.Generator, power: float) -> None:
    """Draw each person's cluster given the others'.

    Staying comes last in the cumulative distribution, so a draw above any bound on the chance of
    leaving settles it, and most people need no exponential.
    """
    totals, scores, weights = s.totals[0], s.scores, s.weights
    totals.clock += power != 1
    totals.work += 4 * len(s.labels)
    for i in range(len(s.labels)):
        draw = rng.random()
        if s.seen[i] == totals.clock and draw >= s.leaving[i]:
            continue
        own, first, last = s.labels[i], p.unusual_from[i], p.unusual_from[i + 1]
        clusters = uint64(totals.clusters)
        unusual = p.unusual[first:last]
        stay = s.stay[own]
        staying = s.stay_base[own] + sum_rows(scores, s.join_base, s.join, stay, unusual)
        for k in range(LANES, totals.clusters, LANES):
            sum_rows(scores[k:], s.join_base[k:], s.join[k // LANES], stay, unusual)
        # For someone alone, staying already is the new cluster.
        scores[clusters] = p.log_alone[i] if s.sizes[own] > 1 else -np.inf
        scores[own], places, odds = -np.inf, clusters + uint64(1), 0.0
        for k in range(places):
            odds += _exp_or_more(power * (scores[k] - staying))
        totals.work += 30 + np.int64(last - first + 8) * np.int64(places + 8) // 9
        s.seen[i], s.leaving[i] = totals.clock, odds / (1 + odds)
        if draw >= s.leaving[i]:
            continue
        top, total = staying, 0.0
        for k in range(places):
            top = max(top, scores[k])
        for k in range(places):
            gap = power * (scores[k] - top)
            if gap > _NEGLIGIBLE:
                total += math.exp(gap)
            weights[k] = total
        whole = total + math.exp(power * (staying - top))
        s.leaving[i] = total / whole
        totals.work += 6 * np.int64(places)
        if draw * whole < total:
            to = 0
            while weights[to] <= draw * whole:
                to += 1
            totals.log_weight += scores[to] - staying
            _move(p, s, i, to)
            _settle(p, s, np.int64(own), to)
    totals.clock += power != 1


@_inner
def _exp_or_more(x: float) -> float:
    """At most 7% above exp(x), for x within ±40: a float's bits join the powers of 2 by chords."""
    exponent = min(max(x, -40.0), 40.0) * (1 / math.log(2)) + 1023
    return np.int64(exponent * 2.0**52).view(np.float64)


@_inner
def _regroup(
    p: Posterior, s: State, rng: np.random.Generator, power: float, reallocate: bool, effort: float
) -> None:
    """One Metropolis-Hastings proposal around two people, by sequential allocation.

    If they share a cluster, split it between them. Otherwise merge their clusters or, with
    `reallocate`, divide the members afresh, which crosses between modes that a merge would not.
    A move and its reverse involve the same people, so `effort` leaves the ratio unchanged.
    """
    totals, people = s.totals[0], len(s.labels)
    i = int(rng.random() * people)
    j = (i + 1 + int(rng.random() * (people - 1))) % people
    a, b = np.int64(s.labels[i]), np.int64(s.labels[j])
    involved = s.sizes[a] + (a != b) * s.sizes[b]
    if (reallocate and a == b) or rng.random() * involved > effort * people:
        return
    merge = a != b and not reallocate
    # The proposal is accepted if the log of its ratio passes this.
    needed = math.log(rng.random())
    before = _log_weight(p, s.counts[a], np.int64(s.sizes[a]))
    totals.work += 50 + 4 * len(p.answered)
    after = 0.0
    if a != b:
        before += _log_weight(p, s.counts[b], np.int64(s.sizes[b]))
    if merge:
        for option in range(s.counts.shape[1]):
            s.halves[0, option] = s.counts[a, option] + s.counts[b, option]
        after = _log_weight(p, s.halves[0], np.int64(involved))
        # The chance of splitting back can only lower the ratio, so most merges end here.
        if power * (after - before) < needed:
            return
    count = _shuffle_members(s, rng, i, j)
    if a != b:
        needed -= _allocate(p, s, rng, count, b)[0]
    if not merge:
        log_chance, after = _allocate(p, s, rng, count, np.int64(-1))
        needed += log_chance
    if power * (after - before) < needed:
        return
    if a == b:
        b = totals.clusters
    moved = False
    for m in range(count):
        to = a if merge or s.sides[m] == 0 else b
        moved |= s.labels[s.members[m]] != to
        _move(p, s, np.int64(s.members[m]), to)
    if moved:
        totals.log_weight += after - before
        _settle(p, s, b, a)


@_inner
def _shuffle_members(s: State, rng: np.random.Generator, i: int, j: int) -> int:
    """List i, j, and then the rest of their clusters in random order. Returns how many."""
    s.members[0], s.members[1], count = i, j, 2
    a, b = s.labels[i], s.labels[j]
    for person in range(len(s.labels)):
        if (s.labels[person] == a or s.labels[person] == b) and person != i and person != j:
            place = 2 + int(rng.random() * (count - 1))
            s.members[count] = s.members[place]
            s.members[place] = person
            count += 1
    return count


@_inner
def _allocate(
    p: Posterior, s: State, rng: np.random.Generator, count: int, second: int
) -> tuple[float, float]:
    """Deal the members in turn to two sides, each by its fit to those dealt before.

    Returns the log chance of the deal and the log weight of the two sides. If `second` names a
    cluster, the deal is not drawn but is the present one, with that cluster as side 1.
    """
    left, right = s.halves[0], s.halves[1]
    for option in range(len(left)):
        left[option] = right[option] = 0
    log_chance, on_right, one = 0.0, 0, uint64(1)
    for m in range(count):
        i, side = s.members[m], m
        first, last = p.chosen_from[i], p.chosen_from[i + 1]
        if m >= 2:
            odds = p.log_seat[on_right] - p.log_seat[m - on_right]
            for at in range(first, last):
                x = uint64(p.chosen[at])
                odds += (p.log_count[right[x] + one] - p.log_count[left[x] + one]) + (
                    p.log_total[left[x] + left[x ^ one] + one]
                    - p.log_total[right[x] + right[x ^ one] + one]
                )
            lesser = math.exp(-abs(odds))
            if second >= 0:
                side = int(s.labels[i] == second)
            else:
                side = int((rng.random() * (1 + lesser) < 1) == (odds > 0))
            log_chance -= math.log(1 + lesser) + (0 if side == (odds > 0) else abs(odds))
        s.sides[m] = side
        on_right += side
        for at in range(first, last):
            s.halves[side, p.chosen[at]] += 1
        s.totals[0].work += 30 + 2 * np.int64(last - first)
    return log_chance, _log_weight(p, left, count - on_right) + _log_weight(p, right, on_right)


@_inner
def _log_weight(p: Posterior, counts: np.ndarray, size: int) -> float:
    total = p.sum_seat[size]
    for q in range(len(p.answered)):
        a, b = counts[2 * q], counts[2 * q + 1]
        total += p.sum_count[a] + p.sum_count[b] - p.sum_total[a + b]
    return total


@_inner
def _move(p: Posterior, s: State, i: int, to: int) -> None:
    own = s.labels[i]
    for at in range(p.chosen_from[i], p.chosen_from[i + 1]):
        s.counts[own, p.chosen[at]] -= 1
        s.counts[to, p.chosen[at]] += 1
    s.sizes[own] -= 1
    s.sizes[to] += 1
    s.keys[own] -= p.keys[i]
    s.keys[to] += p.keys[i]
    s.labels[i] = to


@_inner
def _settle(p: Posterior, s: State, source: int, target: int) -> None:
    """Bring the tables up to date after moves between two clusters. `source` may now be empty."""
    totals = s.totals[0]
    totals.clock += 1
    _refresh(p, s, target)
    totals.clusters += s.sizes[totals.clusters] > 0
    if s.sizes[source] == 0:
        totals.clusters -= 1
        for i in range(len(s.labels)):
            if s.labels[i] == totals.clusters:
                _move(p, s, i, source)
    if source < totals.clusters:
        _refresh(p, s, source)


@_inner
def _refresh(p: Posterior, s: State, k: int) -> None:
    """Work out cluster k's scores. Those of an option that no member chose cancel out of `stay`."""
    counts, join, stay, one = s.counts[k], s.join[k // LANES], s.stay[k], uint64(1)
    lane, size = uint64(k % LANES), np.int64(s.sizes[k])
    join_base, stay_base = p.log_seat[size], p.log_seat[size - 1]
    for q in range(uint64(len(p.answered))):
        x, answered = q + q, p.answered[q]
        a, b = counts[x], counts[x + one]
        common = p.log_count[a + one] - p.log_total[a + b + one]
        usual = answered * common
        join_base += usual
        join[x, lane] = common - 2 * usual
        join[x + one, lane] = p.log_count[b + one] - p.log_total[a + b + one] - usual
        common = p.log_count[a] - p.log_total[a + b]
        usual = answered * common
        stay_base += usual
        stay[x] = common - 2 * usual
        stay[x + one] = p.log_count[b] - p.log_total[a + b] - usual
    s.join_base[k], s.stay_base[k] = join_base, stay_base
    s.totals[0].work += 20 + 4 * len(p.answered)


@njit(cache=True, nogil=True, error_model="numpy")
def _load(p: Posterior, s: State, labels: np.ndarray) -> None:
    totals = s.totals[0]
    for k in range(totals.clusters):
        s.sizes[k] = s.keys[k] = 0
        for option in range(s.counts.shape[1]):
            s.counts[k, option] = 0
    totals.clusters, totals.log_weight = 0, 0.0
    for i in range(len(labels)):
        k = s.labels[i] = labels[i]
        totals.clusters = max(totals.clusters, np.int64(k) + 1)
        s.sizes[k] += 1
        s.keys[k] += p.keys[i]
        for at in range(p.chosen_from[i], p.chosen_from[i + 1]):
            s.counts[k, p.chosen[at]] += 1
    for cluster in range(totals.clusters):
        totals.log_weight += _log_weight(p, s.counts[cluster], np.int64(s.sizes[cluster]))
        _refresh(p, s, cluster)
    totals.clock += 1
    totals.work += len(p.chosen)
