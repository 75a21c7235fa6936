"""The linear mixed model, by maximum likelihood.

With V = I + ZGZ', and G in units of the residual variance, the coefficients and the residual
variance have closed forms in [X y]'V⁻¹[X y]. That needs only [X y]'[X y] and Z'[X y], so the
rows are read once and the search is over two numbers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doxa.certainty.mixed.groups import Cells, Groups
from doxa.certainty.mixed.intercepts import (
    dot_by_factor,
    factorise,
    kernel,
    log_determinant,
    solve,
)
from doxa.certainty.mixed.search import Optimum, VarianceAxes, descend

# These keep the likelihood finite where the predictors or the groups explain everything.
LARGEST_RATIO = 1e7
_LEAST_RESIDUAL = 1e-10
_SCORING_STEPS = 20
# A step of this share of a standard error would change the AIC by 1e-6.
_SETTLED = 1e-3


class _Sums(NamedTuple):
    """The cells' counts, Z'[X y] and [X y]'[X y]."""

    counts: np.ndarray
    by_level: np.ndarray
    products: np.ndarray


class _Profile(NamedTuple):
    """The best fit with these `ratios` of the two variances to the residual variance.

    `value` is −ln L and `traces` is tr(Z'V⁻¹Z) by factor. `products` is [X y]'V⁻¹[X y].
    """

    ratios: np.ndarray
    value: float
    gradient: np.ndarray
    traces: np.ndarray
    products: np.ndarray
    coefficients: np.ndarray
    residual_variance: float
    scores: np.ndarray


def fit_linear(
    groups: Groups, x: np.ndarray, y: np.ndarray, starts: Sequence[np.ndarray]
) -> Optimum:
    """The highest peak reached from these ratios, of which a dropped factor's is 0.

    `x` is [terms, rows] with the constant, and `y` is near unit scale. Rows go by cell.
    """
    cells = groups.cells
    sums = _summarise(cells, x, y)
    peaks = [_search(groups, sums, start) for start in starts]
    best, converged = max(peaks, key=lambda peak: (peak[1], -round(peak[0].value, 6)))
    return Optimum(
        log_likelihood=-best.value,
        coefficients=best.coefficients,
        covariance=best.residual_variance * np.linalg.inv(best.products[:-1, :-1]),
        variances=best.residual_variance * best.ratios,
        intercepts=best.scores * best.ratios.repeat((cells.majors, cells.minors)),
        converged=converged,
        residual_variance=best.residual_variance,
    )


def _search(groups: Groups, sums: _Sums, start: np.ndarray) -> tuple[_Profile, bool]:
    """A peak, and whether it is one. The general search takes over where scoring gives up."""
    profile, converged = _score(groups.cells, sums, start, len(groups.factors))
    if converged:
        return profile, True
    axes = VarianceAxes.around(groups, profile.ratios)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        found = _profile(groups.cells, sums, axes.variances(point))
        return found.value, axes.slope(found.ratios, found.gradient)

    high = axes.point(np.full(2, LARGEST_RATIO))
    point, converged = descend(objective, axes.point(profile.ratios), 0 * high, high)
    return _profile(groups.cells, sums, axes.variances(point)), converged


@kernel
def _score(cells: Cells, sums: _Sums, start: np.ndarray, fitted: int) -> tuple[_Profile, bool]:
    """Fisher scoring of the first `fitted` ratios, for as long as the likelihood rises.

    A factor's information is taken as trace²·(1/levels − 1/rows)/2, as with balanced groups.
    """
    profile = _profile(cells, sums, start)
    for _ in range(_SCORING_STEPS):
        ratios, longest = np.zeros(2), 0.0
        for factor in range(fitted):
            levels = cells.minors if factor else cells.majors
            error = math.sqrt(2 / (1 / levels - 1 / cells.rows[-1])) / profile.traces[factor]
            now = profile.ratios[factor]
            wanted = now - profile.gradient[factor] * error * error
            ratios[factor] = min(max(wanted, 0.0), LARGEST_RATIO)
            longest = max(longest, abs(ratios[factor] - now) / error)
        if longest < _SETTLED:
            return profile, True
        moved = _profile(cells, sums, ratios)
        if not moved.value < profile.value:
            break
        profile = moved
    return profile, False


@kernel
def _summarise(cells: Cells, x: np.ndarray, y: np.ndarray) -> _Sums:
    rows, size = cells.rows, len(x) + 1
    counts = np.zeros(len(rows) - 1)
    sums, raw = np.zeros((size, cells.majors + cells.minors)), np.zeros((size, size))
    for j in range(size):
        column = x[j] if j < len(x) else y
        for c in range(len(counts)):
            total = counts[c] = rows[c + 1] - rows[c]
            if j > 0:
                total = 0.0
                for i in range(rows[c], rows[c + 1]):
                    total += column[i]
            sums[j, cells.major[c]] += total
            sums[j, cells.majors + cells.minor[c]] += total
        for k in range(j + 1):
            raw[j, k] = raw[k, j] = column @ (x[k] if k < len(x) else y)
    raw[-1, -1] += _LEAST_RESIDUAL * len(y)
    return _Sums(counts, sums, raw)


@kernel
def _profile(cells: Cells, summed: _Sums, ratios: np.ndarray) -> _Profile:
    counts, sums, raw = summed
    terms, count = len(sums) - 1, cells.rows[-1]
    system = factorise(cells, counts, ratios)
    products, scores = raw.copy(), sums.copy()
    for j in range(terms + 1):
        solve(cells, system, scores[j])
        for k in range(j + 1):
            major, minor = dot_by_factor(cells, scores[j], sums[k])
            products[j, k] = products[k, j] = raw[j, k] - ratios[0] * major - ratios[1] * minor
    root = np.linalg.cholesky(products)
    coefficients, residual = np.zeros(terms), scores[terms]
    for j in range(terms - 1, -1, -1):
        total = root[terms, j]
        for k in range(j + 1, terms):
            total -= root[k, j] * coefficients[k]
        coefficients[j] = total / root[j, j]
        for level in range(len(residual)):
            residual[level] -= coefficients[j] * scores[j, level]
    variance = root[terms, terms] * root[terms, terms] / count
    determinant, traces, _ = log_determinant(cells, system)
    squares, gradient = dot_by_factor(cells, residual, residual), np.zeros(2)
    for factor in range(2):
        gradient[factor] = (traces[factor] - squares[factor] / variance) / 2
    value = (determinant + count * (1 + math.log(2 * math.pi * variance))) / 2
    return _Profile(ratios, value, gradient, traces, products, coefficients, variance, residual)
