"""Whether there is a gap between two classes, or people all the way from one to the other.

Any continuum can be cut into classes. So the pair is set against a rival in which a third of each
class has moved most of the way to the middle, to θ ∝ own^0.6 × other^0.4. The gap is the log-
likelihood that the pair's members lose, on average, under that rival. Each is judged with their own
answers taken out of θ, since classes always fit the people who made them.

A gap near the threshold then counts for more if the two differ as answer keys do, and for less if
they differ as slices of a continuum.
"""

import numpy as np

from doxa.analyses.clustering.latent.differences import difference
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.lapse import CARELESS_LAPSE, LAPSES, Fit

_MOVED, _INWARDS, _MOST_GAIN = 1 / 3, 0.4, 2
# A gap outside this range is plain enough, and is left as it is.
_DOUBTFUL, _AS_KEYS, _AS_SLICES = (0.012, 0.16), 2.5, 0.5
_BY_DEGREE, _MOST_ERRORS = 0.1, 0.25
_SOME_EVIDENCE, _STRONG_EVIDENCE = 2, 5  # log-likelihood ratios
_ENOUGH_PEOPLE, _FIRST_LOOK = 20, 60


def gap(data: Indicators, fit: Fit, posterior: np.ndarray, pair: list[int]) -> float:
    """`posterior`: (classes, lapses, people)."""
    membership = posterior[pair].sum(axis=1)
    weights = membership.sum(axis=0)
    members = np.flatnonzero(weights > 0.01)
    if len(members) > 2 * _FIRST_LOOK:  # Most pairs are far apart, which a few members show.
        losses = _losses(data, fit, posterior, pair, members[:: len(members) // _FIRST_LOOK])
        if np.quantile(losses, 0.05) > _DOUBTFUL[1]:
            return float(losses.mean())
    losses = _losses(data, fit, posterior, pair, members)
    loss = float(np.average(losses, weights=weights[members]))
    if not _DOUBTFUL[0] < loss < _DOUBTFUL[1]:
        return loss
    careful = posterior[pair][:, LAPSES < CARELESS_LAPSE].sum(axis=(0, 1))
    found = difference(data, membership, careful)
    # A few people's scores say little, and are bent by those of other classes who resemble them.
    if found.two_heaps < -_SOME_EVIDENCE and membership.sum(axis=1).min() > _ENOUGH_PEOPLE:
        return loss * _AS_SLICES
    if found.by_degree > _BY_DEGREE:
        return loss * _AS_SLICES if found.two_heaps < _STRONG_EVIDENCE else loss
    are_keys = found.two_heaps > _SOME_EVIDENCE and found.error_rate < _MOST_ERRORS
    return loss * _AS_KEYS if are_keys else loss


def _losses(
    data: Indicators, fit: Fit, posterior: np.ndarray, pair: list[int], people: np.ndarray
) -> np.ndarray:
    """What each of `people` loses if a third of each class moves towards the other."""
    chosen, classes, lapses = data.chosen[people], fit.classes, LAPSES[:, None, None]
    # (2, people, questions): each class's log count of the person's answer, without their own part.
    meant = (1 - LAPSES[:, None]) * classes.theta[pair, None] / classes.chances(data.guessing)[pair]
    own = posterior[pair][..., people].transpose(0, 2, 1) @ meant
    own = np.take_along_axis(own, chosen[None], axis=2)
    log_counts = np.log(fit.counts[pair])
    without = np.log(np.maximum(fit.counts[pair][:, chosen] - own, 1e-12))

    def log_likelihood(at: float) -> np.ndarray:
        everyone = np.exp((1 - at) * log_counts[0] + at * log_counts[1])
        others = data.spread(data.totals(everyone)) - everyone
        given = np.exp((1 - at) * without[0] + at * without[1])
        chances = (1 - lapses) * given / (given + others[chosen]) + lapses * data.guessing[chosen]
        each = (np.log(chances) * (chosen != MISSING)).sum(axis=2)
        return np.logaddexp.reduce(each + np.log(classes.lapse_shares)[:, None])

    first, second = np.log(classes.shares[pair])
    apart = np.logaddexp(log_likelihood(0) + first, log_likelihood(1) + second)
    moved = np.logaddexp(log_likelihood(_INWARDS) + first, log_likelihood(1 - _INWARDS) + second)
    rival = np.logaddexp(apart + np.log(1 - _MOVED), moved + np.log(_MOVED))
    return np.maximum(apart - rival, -_MOST_GAIN)
