"""The verdict on a domain: a test for errors of belief, and bounds on the exponent of scaling."""

import math
from dataclasses import dataclass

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
from doxa.analyses.estimation.levels import list_terms, without_levels
from doxa.numerics.statistics import varies

# Exponents that count as no distortion.
PROPORTIONAL = (0.9, 1.1)
# Theil and Sen's limits hold a slope for every pair of items.
MOST_PAIRED = 2_000


@dataclass(frozen=True)
class Verdict:
    """`belief_p` and `belief_power` are NaN where belief could not be tested.

    `careless` has the people whom the exponent's bounds leave out. They are `of_medians` where
    only the means look distorted.
    """

    belief_p: float
    belief_power: float
    exponent_low: float
    exponent_high: float
    careless: tuple[str, ...] = ()
    of_medians: bool = False

    @property
    def name(self) -> str:
        scaling = shows_scaling(self.exponent_low, self.exponent_high)
        if self.belief_p <= ALPHA:
            return "both" if scaling else "belief"
        return "scaling" if scaling else "undecided"


def shows_scaling(low: float, high: float) -> bool:
    return high < PROPORTIONAL[0] or low > PROPORTIONAL[1]


def judge(domain: Domain) -> Verdict:
    """The domain has true values, and its rule of aggregation has been chosen."""
    answers, u, v, terms = _series(domain)
    p = power = math.nan
    if domain.vectors.size:
        p, power = belief_test(spline_residuals(u, v, terms), domain.vectors)
    bounds = exponent_bounds(u, v, terms)
    if not shows_scaling(*bounds):
        return Verdict(p, power, *bounds)
    # People who answer at random flatten the aggregate, with no noise to show for it.
    if (careless := careless_people(answers, u)).any():
        rest = aggregate(answers, _rule(domain), ~careless[:, None])[:, 0]
        rated = ~np.isnan(rest)
        without = exponent_bounds(rest[rated], v[rated], terms[rated])
        if not shows_scaling(*without):
            names = tuple(domain.participants[person] for person in np.flatnonzero(careless))
            return Verdict(p, power, *without, careless=names)
    # Noise that is not proportional, or that the scale's ends cut off, biases a mean of logarithms
    # unequally. A median is the same on any scale.
    medians = aggregate(answers, "median")[:, 0]
    slope = stats.theilslopes(*_within_lists(medians, v, terms)).slope
    if PROPORTIONAL[0] <= slope <= PROPORTIONAL[1]:
        return Verdict(p, power, *exponent_bounds(medians, v, terms), of_medians=True)
    return Verdict(p, power, *bounds)


def errors_beyond_truth(domain: Domain) -> Residuals:
    """What the belief test is about: each item's error, less what its true value explains."""
    return spline_residuals(*_series(domain)[1:])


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


def _series(domain: Domain) -> tuple[Answers, NDArray, NDArray, NDArray]:
    """The answers less people's levels, their aggregate u, the truth v, and the list terms."""
    answers, v = domain.on_scale(domain.verdict_scale)
    answers = without_levels(answers)
    return answers, aggregate(answers, _rule(domain))[:, 0], v, list_terms(answers)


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
