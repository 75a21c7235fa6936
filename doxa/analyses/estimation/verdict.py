"""The verdict on a domain: a test for errors of belief, and bounds on the exponent of scaling."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from doxa.analyses.estimation.aggregation import Answers, aggregate
from doxa.analyses.estimation.belief_test import (
    ALPHA,
    LEAST_DIMENSIONS,
    SEED,
    Residuals,
    belief_test,
    orthonormal,
    spline_residuals,
)
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.guessing import find_guessing
from doxa.analyses.estimation.levels import list_terms, without_levels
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
class Verdict:
    """`belief_p` and `belief_power` are NaN where belief could not be tested.

    The exponent's bounds leave out the `careless` people, or the share of answers that were
    `guessed`. They are `of_medians` where only the means look distorted, and there are none
    `of_ratings`. `follows_order` says that belief is shown only if answers did not drift. `doubted`
    has items whose truth may be wrong.
    """

    belief_p: float
    belief_power: float
    exponent_low: float
    exponent_high: float
    careless: tuple[str, ...] = ()
    guessed: float = 0
    of_medians: bool = False
    of_ratings: bool = False
    follows_order: bool = False
    doubted: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        scaling = shows_scaling(self.exponent_low, self.exponent_high)
        if self.belief_p <= ALPHA:
            return "both" if scaling else "belief"
        return "scaling" if scaling else "undecided"


@dataclass(frozen=True)
class _Series:
    """The answers less people's levels, their aggregate u, the truth v, and the list terms."""

    answers: Answers
    u: NDArray
    v: NDArray
    terms: NDArray


def shows_scaling(low: float, high: float) -> bool:
    return high < PROPORTIONAL[0] or low > PROPORTIONAL[1]


def judge(domain: Domain) -> Verdict:
    """The domain has true values, and its rule of aggregation has been chosen."""
    series = _series(domain)
    errors = spline_residuals(series.u, series.v, series.terms)
    p, power, follows_order = math.nan, math.nan, False
    if domain.vectors.size:
        p, power, follows_order = _test_belief(domain, series, errors)
    if _are_ratings(domain):
        return Verdict(p, power, -math.inf, math.inf, of_ratings=True, follows_order=follows_order)
    bounds = exponent_bounds(series.u, series.v, series.terms)
    verdict = Verdict(p, power, *bounds, follows_order=follows_order)
    if shows_scaling(*bounds):
        verdict = _explained_away(verdict, domain, series, errors)
    return replace(verdict, doubted=_doubted(domain, series))


def errors_beyond_truth(domain: Domain) -> Residuals:
    """What the belief test is about: each item's error, less what its truth and trial explain."""
    series = _series(domain)
    order = [order_terms(domain)] if domain.rows.trials.size else []
    return spline_residuals(series.u, series.v, np.hstack([series.terms, *order]))


def exponent_bounds(u: NDArray, v: NDArray, terms: NDArray) -> tuple[float, float]:
    """Noise in u or v flattens the slope of one on the other, so the two enclose the exponent."""
    if len(u) - terms.shape[1] < LEAST_DIMENSIONS or not (varies(u) and varies(v)):
        return -math.inf, math.inf
    spread = np.ptp(v)
    u, v = _within_lists(u, v, terms)
    if np.ptp(v) < 1e-9 * spread:  # The truth differs only between lists.
        return -math.inf, math.inf
    low, reverse = _lowest_slope(v, u), _lowest_slope(u, v)
    return low, 1 / reverse if reverse > 0 else math.inf


def careless_people(answers: Answers, u: NDArray) -> NDArray:
    """Whose r with the aggregate is under half the median person's, and 2 SEs below it."""
    people, counts = answers.people, np.diff(answers.starts)
    x, y = (
        a - (np.bincount(people, a) / counts)[people] for a in (u[answers.items], answers.values)
    )
    xy, xx, yy = (np.bincount(people, product) for product in (x * y, x * x, y * y))
    r = np.divide(xy, np.sqrt(xx * yy), out=np.zeros(len(xy)), where=xx * yy > 0)
    r = r.clip(-0.999, 0.999)
    gap = (np.arctanh(np.median(r)) - np.arctanh(r)) * np.sqrt(np.maximum(counts - 3, 0))
    return (r < np.median(r) / 2) & (gap > 2)


def _series(domain: Domain) -> _Series:
    answers, v = domain.on_scale(domain.verdict_scale)
    # Where nobody judged two items, a person's level is only noise in one answer.
    terms = np.empty((domain.size, 0))
    if len(answers.values) > len(domain.participants):
        answers = without_levels(answers)
        terms = list_terms(answers)
    return _Series(answers, aggregate(answers, _rule(domain))[:, 0], v, terms)


def _are_ratings(domain: Domain) -> bool:
    """Whether answers are a few small whole numbers, and most true values are beyond them."""
    values, truth = domain.rows.values, domain.rows.truth[domain.kept]
    low, high = values.min(), values.max()
    if not -_MOST_RATING <= low < high <= _MOST_RATING or (values % 1).any():
        return False
    return bool(np.mean((truth < low) | (truth > high)) > 0.5)


def _test_belief(domain: Domain, series: _Series, errors: Residuals) -> tuple[float, float, bool]:
    """p, the power, and whether a drift over the items' order could stand in for beliefs.

    Only numbered trials change p, since a table's rows may have been sorted afterwards.
    """
    plain, has_trials = belief_test(errors, domain.vectors), bool(domain.rows.trials.size)
    if not (has_trials or plain[0] <= ALPHA) or not (order := order_terms(domain)).size:
        return *plain, False
    drifts = correlation_p(correlation(order[:, 0], errors.values), domain.size) < _DRIFT_P
    if not (has_trials or drifts):
        return *plain, False
    beyond_order = spline_residuals(series.u, series.v, np.hstack([series.terms, order]))
    adjusted = belief_test(beyond_order, domain.vectors)
    return *(adjusted if has_trials else plain), plain[0] <= ALPHA < adjusted[0]


def _explained_away(
    verdict: Verdict, domain: Domain, series: _Series, errors: Residuals
) -> Verdict:
    """The verdict with other bounds, if something but distortion bends the aggregate."""
    answers, u, v, terms = series.answers, series.u, series.v, series.terms

    def bounded(estimates: NDArray) -> Verdict:
        known = ~np.isnan(estimates)
        low, high = exponent_bounds(estimates[known], v[known], terms[known])
        return replace(verdict, exponent_low=low, exponent_high=high)

    # People who answer at random flatten the aggregate, with no noise to show for it.
    if (careless := careless_people(answers, u)).any():
        rest = bounded(aggregate(answers, _rule(domain), ~careless[:, None])[:, 0])
        if not shows_scaling(rest.exponent_low, rest.exponent_high):
            names = tuple(domain.participants[person] for person in np.flatnonzero(careless))
            return replace(rest, careless=names)
    # So do guesses that are spread over everyone.
    if verdict.exponent_high < 1 and (guesses := find_guessing(answers, v, u - errors.values)):
        rest = bounded(guesses.informed)
        if not shows_scaling(rest.exponent_low, rest.exponent_high):
            return replace(rest, guessed=guesses.share)
    # Noise that is not proportional, or that the scale's ends cut off, biases a mean of logarithms
    # unequally. A median is the same on any scale.
    medians = aggregate(answers, "median")[:, 0]
    slope = stats.theilslopes(*_within_lists(medians, v, terms)).slope
    if PROPORTIONAL[0] <= slope <= PROPORTIONAL[1]:
        return replace(bounded(medians), of_medians=True)
    return verdict


def _doubted(domain: Domain, series: _Series) -> tuple[str, ...]:
    """Items whose estimates are far from those of others with a like truth, the furthest first.

    The line is Siegel's, since a spline bends to meet a wrong truth at either end.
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
        basis = orthonormal(np.column_stack([np.ones(len(u)), terms]))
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
