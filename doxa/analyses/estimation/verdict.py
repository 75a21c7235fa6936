"""The verdict on a domain: a test for errors of belief, and bounds on the exponent of scaling."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from doxa.analyses.estimation.aggregation import Answers, aggregate, group_means
from doxa.analyses.estimation.belief_test import (
    ALPHA,
    LEAST_DIMENSIONS,
    SEED,
    Residuals,
    basis_with_constant,
    belief_test,
    mimicking_error,
    spline_residuals,
)
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.guessing import find_guessing
from doxa.analyses.estimation.levels import list_terms, without_levels, without_slopes
from doxa.analyses.estimation.order import order_terms
from doxa.numerics.statistics import correlation, correlation_p, varies

# Exponents that count as no distortion.
PROPORTIONAL = (0.9, 1.1)
# Theil and Sen's limits hold a slope for every pair of items.
MOST_PAIRED = 2_000
_MOST_IN_LINE = 60
_DRIFT_P = 0.001
_MOST_RATING = 11
# A true value is doubted where the item's error is over this many SDs of the others' errors, and,
# between logarithms, over this factor.
_OUTLYING_SDS, _OUTLYING_FACTOR = 5, 3


@dataclass(frozen=True)
class Belief:
    """`p` and `power` are NaN where belief could not be tested.

    The rest is about what else could have made the test pass. `follows_order`: a drift over the
    items' order. `order_unknown`: nothing shows that people had different orders. `truth_error`:
    random errors of this SD in the true values, or NaN if none could.
    """

    p: float = math.nan
    power: float = math.nan
    follows_order: bool = False
    order_unknown: bool = False
    truth_error: float = math.nan


@dataclass(frozen=True)
class Exponent:
    """Bounds, which leave out the `careless` people, or the share of answers that were `guessed`.

    They are `of_medians` where only the means look distorted, and there are none `of_ratings`.
    """

    low: float = -math.inf
    high: float = math.inf
    careless: tuple[str, ...] = ()
    guessed: float = 0
    of_medians: bool = False
    of_ratings: bool = False

    @property
    def shows_scaling(self) -> bool:
        return self.high < PROPORTIONAL[0] or self.low > PROPORTIONAL[1]


@dataclass(frozen=True)
class Verdict:
    """`doubted` has the items whose true value may be wrong."""

    belief: Belief
    exponent: Exponent
    doubted: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        if self.belief.p <= ALPHA:
            return "both" if self.exponent.shows_scaling else "belief"
        return "scaling" if self.exponent.shows_scaling else "undecided"


@dataclass(frozen=True)
class _Series:
    """The answers less people's levels, their aggregate u, the truth v, and the list terms.

    `u_alike` is the aggregate if everyone also had the same slope on the truth.
    """

    answers: Answers
    u: NDArray
    u_alike: NDArray
    v: NDArray
    terms: NDArray


def verdict_of(domain: Domain) -> Verdict:
    """The domain has true values, and its rule of aggregation has been chosen."""
    series = _series(domain)
    errors = spline_residuals(series.u_alike, series.v, series.terms)
    belief = _test_belief(domain, series.u_alike, errors) if domain.vectors.size else Belief()
    if _are_ratings(domain):
        return Verdict(belief, Exponent(of_ratings=True))
    exponent = exponent_bounds(series.u, series.v, series.terms)
    if exponent.shows_scaling:
        exponent = _explained_away(exponent, domain, series, errors)
    return Verdict(belief, exponent, _doubted(domain, series))


def errors_beyond_truth(domain: Domain) -> Residuals:
    """What the belief test is about: each item's error, less what its truth and trial explain."""
    series = _series(domain)
    order = [order_terms(domain)] if domain.rows.trials.size else []
    return spline_residuals(series.u_alike, series.v, np.hstack([series.terms, *order]))


def exponent_bounds(u: NDArray, v: NDArray, terms: NDArray) -> Exponent:
    """Noise in u or v flattens the slope of one on the other, so the two enclose the exponent."""
    if len(u) - terms.shape[1] < LEAST_DIMENSIONS or not (varies(u) and varies(v)):
        return Exponent()
    spread = np.ptp(v)
    u, v = _within_lists(u, v, terms)
    if np.ptp(v) < 1e-9 * spread:  # The truth differs only between lists.
        return Exponent()
    low, reverse = _lowest_slope(v, u), _lowest_slope(u, v)
    return Exponent(low, 1 / reverse if reverse > 0 else math.inf)


def careless_people(answers: Answers, u: NDArray) -> NDArray:
    """Whose r with the aggregate is under half the median person's, and 2 SEs below it."""
    people, counts = answers.people, np.diff(answers.starts)
    x, y = (a - group_means(people, a) for a in (u[answers.items], answers.values))
    xy, xx, yy = (np.bincount(people, product) for product in (x * y, x * x, y * y))
    r = np.divide(xy, np.sqrt(xx * yy), out=np.zeros(len(xy)), where=xx * yy > 0)
    r = r.clip(-0.999, 0.999)
    gap = (np.arctanh(np.median(r)) - np.arctanh(r)) * np.sqrt(np.maximum(counts - 3, 0))
    return (r < np.median(r) / 2) & (gap > 2)


def _series(domain: Domain) -> _Series:
    answers, v = domain.on_scale(domain.verdict_scale)
    # Where nobody judged two items, a person's level is only noise in one answer.
    terms, alike = np.empty((domain.size, 0)), None
    if len(answers.values) > len(domain.participants):
        answers = without_levels(answers)
        terms = list_terms(answers)
        if len(answers.values) < len(domain.participants) * domain.size:
            alike = without_slopes(answers, v)
    u = aggregate(answers, _rule(domain))[:, 0]
    return _Series(answers, u, aggregate(alike, _rule(domain))[:, 0] if alike else u, v, terms)


def _are_ratings(domain: Domain) -> bool:
    """Whether answers are a few small whole numbers, and most true values are beyond them."""
    values, truth = domain.rows.values, domain.rows.truth[domain.kept]
    low, high = values.min(), values.max()
    if not -_MOST_RATING <= low < high <= _MOST_RATING or (values % 1).any():
        return False
    return bool(np.mean((truth < low) | (truth > high)) > 0.5)


def _test_belief(domain: Domain, u: NDArray, errors: Residuals) -> Belief:
    """Only numbered trials change p, since a table's rows may have been sorted afterwards."""
    test, has_trials = belief_test(errors, domain.vectors), bool(domain.rows.trials.size)
    order, follows_order = order_terms(domain), False
    if order.size and (has_trials or (test.p <= ALPHA and _follows(errors.values, order[:, 0]))):
        beyond_order = spline_residuals(u, errors.truth, np.hstack([errors.terms, order]))
        adjusted = belief_test(beyond_order, domain.vectors)
        follows_order = test.p <= ALPHA < adjusted.p
        if has_trials:
            test, errors = adjusted, beyond_order
    if not test.p <= ALPHA:
        return Belief(test.p, test.power, follows_order)
    truth_error = mimicking_error(u, errors, domain.vectors, test.critical)
    return Belief(test.p, test.power, follows_order, order.size > 0 and not has_trials, truth_error)


def _follows(errors: NDArray, positions: NDArray) -> bool:
    return bool(correlation_p(correlation(positions, errors), len(errors)) < _DRIFT_P)


def _explained_away(
    exponent: Exponent, domain: Domain, series: _Series, errors: Residuals
) -> Exponent:
    """Other bounds, if something but distortion flattens or steepens the aggregate."""
    answers, u, v, terms = series.answers, series.u, series.v, series.terms

    def bounds(estimates: NDArray) -> Exponent:
        known = ~np.isnan(estimates)
        return exponent_bounds(estimates[known], v[known], terms[known])

    # People who answer at random flatten the aggregate, with no noise to show for it.
    if (careless := careless_people(answers, u)).any():
        rest = bounds(aggregate(answers, _rule(domain), ~careless[:, None])[:, 0])
        if not rest.shows_scaling:
            return replace(rest, careless=tuple(itertools.compress(domain.participants, careless)))
    # So do guesses that are spread over everyone.
    curve = series.u_alike - errors.values
    if exponent.high < 1 and (guesses := find_guessing(answers, v, curve)):
        rest = bounds(guesses.informed)
        if not rest.shows_scaling:
            return replace(rest, guessed=guesses.share)
    # Noise that is not proportional, or that the scale's ends cut off, biases a mean of logarithms
    # unequally. A median is the same on any scale.
    medians = aggregate(answers, "median")[:, 0]
    slope = stats.theilslopes(*_within_lists(medians, v, terms)).slope
    if PROPORTIONAL[0] <= slope <= PROPORTIONAL[1]:
        return replace(bounds(medians), of_medians=True)
    return exponent


def _doubted(domain: Domain, series: _Series) -> tuple[str, ...]:
    """Items whose estimates are far from those of others with a like truth, the furthest first.

    The line is Siegel's, since a spline would follow a wrong truth at either end.
    """
    u, v = series.u, series.v
    sample = np.argsort(v)[:: -(-domain.size // _MOST_IN_LINE)]
    if not varies(v[sample]):
        return ()
    line = stats.siegelslopes(u[sample], v[sample])
    distances = np.abs(u - line.intercept - line.slope * v)
    least = math.log(_OUTLYING_FACTOR) if domain.verdict_scale.name != "raw" else u.std()
    far = distances > max(_OUTLYING_SDS * np.median(distances) / 0.6745, least)
    return tuple(domain.items[i] for i in np.argsort(-distances)[: far.sum()])


def _within_lists(u: NDArray, v: NDArray, terms: NDArray) -> tuple[NDArray, NDArray]:
    """Both less the list terms, for as many items as can be paired."""
    if terms.size:
        basis = basis_with_constant(terms)
        u, v = u - basis @ (u @ basis), v - basis @ (v @ basis)
    if len(u) <= MOST_PAIRED:
        return u, v
    sample = np.random.default_rng(SEED).choice(len(u), MOST_PAIRED, replace=False)
    return u[sample], v[sample]


def _rule(domain: Domain) -> str:
    return "median" if domain.rule == "median" else "mean"


def _lowest_slope(x: NDArray, y: NDArray) -> float:
    if not varies(x):
        return -math.inf
    with np.errstate(invalid="ignore"):  # With many ties there may be no limit.
        return float(np.fmax(stats.theilslopes(y, x).low_slope, -math.inf))
