"""Whether there is a gap between two classes, or people all the way from one to the other.

Any continuum can be cut into classes. So the pair is set against a rival in which a third of each
class has moved most of the way to the middle, to θ ∝ own^0.6 × other^0.4. The gap is the log-
likelihood that the pair's members lose, on average, under that rival. Each is judged with their own
answers taken out of θ, since classes always fit the people who made them.

A small gap is then weighed by two more signs. Slices of a continuum have people beyond their outer
ends, and waver on the questions that divide them. Holders of two answer keys do neither.
"""

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.lapse import LAPSES, Fit

_MOVED, _INWARDS, _MOST_GAIN = 1 / 3, 0.4, 2
# A gap counts this many times more, or less, by the two signs. Those outside the range do not need
# them, since no threshold is that low or high.
_WEIGHT, _DOUBTFUL = 2.5, (0.01, 0.2)
_WAVERING, _STEADY, _OUTER_GAP, _LEAST_PEOPLE = 0.05, 0.025, 0.02, 10
_FIRST_LOOK = 60


def gap(data: Indicators, fit: Fit, posterior: np.ndarray, pair: list[int]) -> float:
    """`posterior`: (classes, lapses, people)."""
    membership = posterior[pair].sum(axis=1)
    weights = membership.sum(axis=0)
    members = np.flatnonzero(weights > 0.01)
    if len(members) > 2 * _FIRST_LOOK:  # Most pairs are far apart, which a few members show.
        some = members[:: len(members) // _FIRST_LOOK]
        losses = _losses(data, fit, posterior, pair, some, _INWARDS)
        if np.quantile(losses, 0.05) > _DOUBTFUL[1]:
            return float(losses.mean())

    def mean_loss(towards: float) -> float:
        losses = _losses(data, fit, posterior, pair, members, towards)
        return float(np.average(losses, weights=weights[members]))

    inner = mean_loss(_INWARDS)
    if not _DOUBTFUL[0] < inner < _DOUBTFUL[1]:
        return inner
    outer, (wavering, se) = mean_loss(-_INWARDS), _wavering(data, membership)
    # A few people's θ is too rough to be carried outwards.
    if wavering > _WAVERING or (
        outer < -_OUTER_GAP and membership.sum(axis=1).min() > _LEAST_PEOPLE
    ):
        return inner / _WEIGHT
    return inner * _WEIGHT if max(wavering, se) < _STEADY and outer > _OUTER_GAP else inner


def _wavering(data: Indicators, membership: np.ndarray) -> tuple[float, float]:
    """How much more often members depart from their class's commonest answer where the two classes
    differ than where they agree, and its standard error. `membership`: (2, people).
    """
    counts = membership @ data.matrix
    most = np.maximum.reduceat(counts, data.starts, axis=1)
    agreed = data.totals((counts == most.repeat(data.widths, axis=1)).all(axis=0)) > 0
    given = data.totals(counts)
    answers = np.array([given[:, ~agreed].sum(), given[:, agreed].sum()])
    if answers.min() < 1:
        return 0.0, np.inf
    departing = (1 - np.array([most[:, ~agreed].sum(), most[:, agreed].sum()]) / answers).clip(0)
    return departing[0] - departing[1], np.sqrt((departing * (1 - departing) / answers).sum())


def _losses(
    data: Indicators,
    fit: Fit,
    posterior: np.ndarray,
    pair: list[int],
    people: np.ndarray,
    towards: float,
) -> np.ndarray:
    """What each of `people` loses if a third of each class moves this far `towards` the other."""
    chosen, classes, lapses = data.chosen[people], fit.classes, LAPSES[:, None, None]
    # (2, people, questions): each class's log count of the person's answer, without their own part.
    meant = (1 - LAPSES[:, None]) * classes.theta[pair, None] / classes.chances(data.guessing)[pair]
    own = posterior[pair][..., people].transpose(0, 2, 1) @ meant
    own = np.take_along_axis(own, chosen[None], axis=2)
    log_counts = np.log(fit.counts[pair])
    without = np.log(np.maximum(fit.counts[pair][:, chosen] - own, 1e-12))

    def log_likelihood(at: float) -> np.ndarray:
        everyone = np.exp((1 - at) * log_counts[0] + at * log_counts[1])
        others = data.totals(everyone).repeat(data.widths) - everyone
        given = np.exp((1 - at) * without[0] + at * without[1])
        chances = (1 - lapses) * given / (given + others[chosen]) + lapses * data.guessing[chosen]
        each = (np.log(chances) * (chosen != MISSING)).sum(axis=2)
        return np.logaddexp.reduce(each + np.log(classes.lapse_shares)[:, None])

    first, second = np.log(classes.shares[pair])
    apart = np.logaddexp(log_likelihood(0) + first, log_likelihood(1) + second)
    moved = np.logaddexp(log_likelihood(towards) + first, log_likelihood(1 - towards) + second)
    rival = np.logaddexp(apart + np.log(1 - _MOVED), moved + np.log(_MOVED))
    return np.maximum(apart - rival, -_MOST_GAIN)
