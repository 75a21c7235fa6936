"""The collapsed Gibbs sweep: each person's cluster, drawn given the others'.

A cluster is drawn by rejection, from upper bounds on the weights that take no exponential. Staying
has its exact weight, 1, and comes last, so for most people the draw ends at the bounds' sum.
"""

import math

import numpy as np
from numba import uint64

from doxa.analyses.clustering.posterior import Posterior
from doxa.analyses.clustering.primitives import LANES, inlined, sum_rows, uniform, vectorised
from doxa.analyses.clustering.state import NEVER, State, move, settle

# Added to a power of 2, this leaves a float's exponent in the low bits: in fixed point, rounded up.
_ONE = 2.0**32 + 1023 + 2.0**-19
_RANGE = 500  # bounds are kept within this many powers of 2 from 1


@inlined
def sweep(p: Posterior, s: State, power: float) -> None:
    totals, people = s.totals[0], len(s.labels)
    totals.clock += power != 1  # the bounds that are remembered are for a power of 1
    scored, scale = 0, power / math.log(2)
    for person in range(people):
        i, draw = uint64(person), uniform(s.random)
        if s.seen[i] == totals.clock and draw >= (1 - draw) * s.odds[i]:
            continue
        own, new = uint64(s.labels[i]), uint64(totals.clusters)
        staying, scored = _score(p, s, i, own), scored + 1
        # For someone alone, staying already is the new cluster.
        alone, level = p.log_alone[i] if s.sizes[own] > 1 else NEVER, staying
        while True:
            odds = _bound(s, scale, level, own) + _exp2_or_more(scale, alone - level)
            if odds < 2.0**_RANGE:
                break
            # The weight of staying is then negligible, even if it is still taken to be 1.
            level += _RANGE / 2 / power
        s.seen[i], s.odds[i] = totals.clock, odds
        while draw < (1 - draw) * odds:
            to, within = uint64(0), draw * (1 + odds)
            while to < new and within >= s.weights[to]:
                to, within = to + uint64(1), within - s.weights[to]
            score = alone if to == new else s.scores[to]
            if within < math.exp(power * (score - level)):
                totals.log_weight += score - staying
                move(p, s, i, to)
                settle(p, s, own, to)
                totals.nanoseconds += 50 + totals.clusters // 2
                break
            draw = uniform(s.random)
    blocks = totals.clusters // LANES + 1
    totals.nanoseconds += 3 * people + scored * (10 + blocks * (10 + len(p.traits) // people) // 2)
    totals.clock += power != 1


@inlined
def _score(p: Posterior, s: State, i: int, own: int) -> float:
    """The log weight of person i's staying. Those of joining each cluster go to `s.scores`."""
    traits, staying = p.traits[p.traits_from[i] : p.traits_from[i + uint64(1)]], 0.0
    for block in range(uint64(s.totals[0].clusters + LANES - 1) // uint64(LANES)):
        staying = sum_rows(s.scores, s.join_base, s.join, block, s.stay[own], traits)
    return s.stay_base[own] + staying


@vectorised
def _bound(s: State, scale: float, level: float, own: int) -> float:
    """Fill `s.weights` with bounds on other clusters' weights over `level`'s. Returns their sum."""
    total = 0.0
    # Whole blocks, so that the loop is vectorised to its end.
    for k in range(uint64(s.totals[0].clusters + LANES - 1) & ~uint64(LANES - 1)):
        weight = _exp2_or_more(scale, s.scores[k] - level)
        s.weights[k] = weight = weight if k != own else 0.0
        total += weight
    return total


@vectorised
def _exp2_or_more(scale: float, gap: float) -> float:
    """At most 7% above 2^(scale × gap): a float's bits join the powers of 2 by chords."""
    exponent = scale * gap + _ONE
    bits = np.float64(min(max(exponent, _ONE - _RANGE), _ONE + _RANGE)).view(np.int64)
    return np.int64(bits << 32).view(np.float64)
