"""Splits, merges and reallocations, by sequential allocation (Dahl & Newcomb, 2022)."""

import math

from numba import uint64

from doxa.analyses.clustering.posterior import Posterior
from doxa.analyses.clustering.primitives import LANES, inlined, uniform
from doxa.analyses.clustering.state import State, add, clear, log_weight, move, refresh, settle

# Log odds. Past the second, a double cannot add the lesser chance to 1.
_CLEAR, _CERTAIN = 4.0, 37.0
# Where each person answers few of the questions, a close call bears this many new answers to each.
_STALE_SHARE = 0.4


@inlined
def regroup(p: Posterior, s: State, power: float, reallocate: bool, effort: float) -> None:
    """One Metropolis-Hastings proposal around two people.

    If they share a cluster, split it between them. Otherwise merge their clusters or, with
    `reallocate`, divide the members afresh, which crosses between modes that a merge would not.
    A move and its reverse involve the same people, so `effort` leaves the ratio unchanged.
    """
    totals, people = s.totals[0], len(s.labels)
    i = int(uniform(s.random) * people)
    j = (i + 1 + int(uniform(s.random) * (people - 1))) % people
    a, b = uint64(s.labels[i]), uint64(s.labels[j])
    involved = s.sizes[a] + (a != b) * s.sizes[b]
    if (reallocate and a == b) or uniform(s.random) * involved > effort * people:
        return
    merge, left = a != b and not reallocate, uint64(len(s.sizes) - 2)
    # The proposal is accepted if the log of its ratio passes this.
    needed, gain = math.log(uniform(s.random)), 0.0
    for k in (a, b):
        gain -= log_weight(p, s, k) / (1 + (a == b))
    totals.nanoseconds += 40 + 3 * s.counts.shape[1]
    if merge:
        s.sizes[left] = involved
        for trait in range(s.counts.shape[1]):
            s.counts[left, trait] = s.counts[a, trait] + s.counts[b, trait]
        gain += log_weight(p, s, left)
        # The chance of the way back can only lower the ratio, so most merges end here.
        if power * gain < needed:
            return
    count = _shuffle_members(s, i, j)
    # First the deal that is proposed, and then the one that would lead back.
    for back in range(merge, 1 + (a != b)):
        log_chance, changes = _deal(p, s, count, b, back == 1)
        needed += -log_chance if back else log_chance
        if not back:
            for k in range(left, left + uint64(2)):
                gain += log_weight(p, s, k)
        if power * gain < needed or not (back or changes or a == b):
            return
    if a == b:
        b = uint64(totals.clusters)
    for m in range(count):
        move(p, s, uint64(s.members[m]), b if s.sides[m] and not merge else a)
    totals.log_weight += gain
    settle(p, s, b, a)


@inlined
def _shuffle_members(s: State, i: int, j: int) -> int:
    """List i, j, and then the rest of their clusters in random order. Returns how many."""
    a, b, count = s.labels[i], s.labels[j], 2
    for person in range(len(s.labels)):
        # Without a branch, which could not be predicted. `members` has a place to spare.
        s.members[uint64(count)], label = person, s.labels[person]
        count += ((label == a) | (label == b)) & (person != i) & (person != j)
    s.members[0], s.members[1] = i, j
    for m in range(3, count):
        other = uint64(2 + int(uniform(s.random) * (m - 1)))
        s.members[m], s.members[other] = s.members[other], s.members[m]
    s.totals[0].nanoseconds += len(s.labels) + 3 * count
    return count


@inlined
def _deal(p: Posterior, s: State, count: int, second: int, present: bool) -> tuple[float, int]:
    """Deal the members in turn to two sides, each by its fit to those dealt before.

    Returns the deal's log chance, and for how many side 1 is not as cluster `second`. The deal is
    drawn into `s.sides`, unless it is the `present` one. Any rule that looks only at those dealt
    before is exact, so a side's scores are refreshed only for a close call or once it has doubled.
    """
    left, one = uint64(len(s.sizes) - 2), uint64(1)
    join, lane = s.join[len(s.join) - 1], uint64(LANES - 2)
    for k in range(left, left + uint64(2)):
        clear(s, k)
        s.weights[k] = 0  # the side's size when it was last refreshed
    log_chance, chance, changes = 0.0, 1.0, 0
    for m in range(count):
        i, side = uint64(s.members[m]), m == 1
        was = s.labels[i] == second
        if m >= 2:
            odds = 0.0
            for growth, lag in ((2.0, 0.0), (1.0, _STALE_SHARE / p.answered_share)):
                for k in range(left, left + uint64(2)):
                    if s.sizes[k] > growth * s.weights[k] + lag:
                        s.weights[k] = s.sizes[k]
                        refresh(p, s, k)
                odds = s.join_base[left + one] - s.join_base[left]
                for at in range(p.traits_from[i], p.traits_from[i + one]):
                    odds += join[p.traits[at], lane + one] - join[p.traits[at], lane]
                if abs(odds) > _CLEAR:
                    break
            lesser = math.exp(-abs(odds)) if abs(odds) < _CERTAIN else 0.0
            side = was if present else (uniform(s.random) * (1 + lesser) < 1) == (odds > 0)
            chance /= 1 + lesser
            log_chance -= 0 if side == (odds > 0) else abs(odds)
            if m % 512 == 0:  # before the product can underflow
                log_chance, chance = log_chance + math.log(chance), 1.0
        if not present:
            s.sides[m] = side
        changes += side != was
        add(p, s, i, left + uint64(side))
    s.totals[0].nanoseconds += count * (20 + len(p.traits) // len(s.labels))
    return log_chance + math.log(chance), changes
