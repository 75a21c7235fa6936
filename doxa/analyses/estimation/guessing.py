"""Whether some answers are guesses at a typical value, which flatten the mean like a distortion.

A distortion moves all of an item's answers toward the middle. Guessing splits them: some stay at
the truth and some are in the middle. A mixture of two regressions tells these apart. Its errors are
Student's t, so that neither component is spent on outliers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.aggregation import Answers, group_means
from doxa.analyses.estimation.belief_test import SEED

_DF = 4
_LEAST_SHARE = 0.1
# In log-likelihood, over one curve with a slope for each person.
_LEAST_GAIN = 10
_MOST_FITTED = 5_000
_MOST_STEPS = 40


@dataclass(frozen=True)
class Guessing:
    """The `share` of answers that are guesses.

    `informed` (items,) is the mean of the other answers, or NaN where an item has next to none.
    """

    share: float
    informed: NDArray


@dataclass(frozen=True)
class _Mixture:
    """Answers lie about intercept + slope × truth, but for a `share` that lie about `typical`."""

    share: float
    intercept: float
    slope: float
    variance: float
    typical: float
    guess_variance: float

    def expectation(self, y: NDArray, x: NDArray) -> tuple[NDArray, NDArray]:
        """Each answer's log density, and the probability that it is no guess."""
        errors = y - self.intercept - self.slope * x
        informed = np.log1p(-self.share) + _log_density(errors, self.variance)
        guessed = np.log(self.share) + _log_density(y - self.typical, self.guess_variance)
        total = np.logaddexp(informed, guessed)
        return total, np.exp(informed - total)


def find_guessing(answers: Answers, truth: NDArray, curve: NDArray) -> Guessing | None:
    """None unless guesses explain the answers clearly better than `curve` (items,) does.

    The answers are less people's levels, and `curve` is a smooth function of the `truth`.
    """
    y, x = answers.values, truth[answers.items]
    errors = _less_own_slopes(y - curve[answers.items], x, answers.people)
    rounding = 1e-6 * y.var()
    if (variance := np.median(np.square(errors))) <= rounding:
        return None
    sample = np.random.default_rng(SEED).choice(len(y), min(len(y), _MOST_FITTED), replace=False)
    mixture = _fit(y[sample], x[sample], variance, rounding)
    if mixture is None:
        return None
    for _ in range(10):
        variance = np.mean(_weights(errors[sample], variance) * np.square(errors[sample]))
    # Each person's own slope gains about ½ by chance.
    by_chance = (len(answers.starts) - 1) / 2 * len(sample) / len(y)
    rival = _log_density(errors[sample], variance).sum() - by_chance
    total, posterior = mixture.expectation(y, x)
    if total[sample].sum() - rival < _LEAST_GAIN:
        return None
    counts, sums = (np.bincount(answers.items, cells) for cells in (posterior, posterior * y))
    enough = counts > _LEAST_SHARE * np.bincount(answers.items)
    return Guessing(float(mixture.share), sums / np.where(enough, counts, np.nan))


def _fit(y: NDArray, x: NDArray, variance: float, rounding: float) -> _Mixture | None:
    """By EM, from half guesses and half the truth. None if either kind of answer is rare."""
    typical, last = float(np.median(y)), -np.inf
    mixture = _Mixture(0.5, float(np.median(y - x)), 1, variance, typical, variance)
    for _ in range(_MOST_STEPS):
        total, posterior = mixture.expectation(y, x)
        if total.mean() - last < 1e-5:
            break
        last = total.mean()
        if not _LEAST_SHARE < (share := 1 - posterior.mean()) < 1 - _LEAST_SHARE:
            return None
        own = posterior * _weights(y - mixture.intercept - mixture.slope * x, mixture.variance)
        other = (1 - posterior) * _weights(y - mixture.typical, mixture.guess_variance)
        centred = x - own @ x / own.sum()
        if not (spread := own @ np.square(centred)) > 0:
            return None
        slope, typical = (own * centred) @ y / spread, other @ y / other.sum()
        intercept = own @ (y - slope * x) / own.sum()
        mixture = _Mixture(
            share,
            intercept,
            slope,
            own @ np.square(y - intercept - slope * x) / posterior.sum() + rounding,
            typical,
            other @ np.square(y - typical) / (1 - posterior).sum() + rounding,
        )
    return mixture


def _less_own_slopes(errors: NDArray, x: NDArray, people: NDArray) -> NDArray:
    """People who distort by different amounts also spread the answers to extreme items."""
    x = x - group_means(people, x)
    xy, xx = np.bincount(people, x * errors), np.bincount(people, x * x)
    return errors - x * np.divide(xy, xx, out=np.zeros(len(xx)), where=xx > 0)[people]


def _log_density(errors: NDArray, variance: float) -> NDArray:
    """Less a constant. `variance` is the square of the t distribution's scale."""
    return -(np.log(variance) + (_DF + 1) * np.log1p(np.square(errors) / (_DF * variance))) / 2


def _weights(errors: NDArray, variance: float) -> NDArray:
    """EM's weights for a t distribution, which are low for outliers."""
    return (_DF + 1) / (_DF + np.square(errors) / variance)
