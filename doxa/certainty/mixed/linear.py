"""The linear mixed model, by maximum likelihood.

With V = I + ZGZ', and G in units of the residual variance, the coefficients and the residual
variance have closed forms in [X y]'V⁻¹[X y]. That needs only [X y]'[X y] and Z'[X y], so the
rows are read once and the search is over two numbers.
"""

import functools
import math
from dataclasses import dataclass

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

_Profile = tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Start:
    """Where to search from, on axes that suit it, and how far the search may go."""

    axes: VarianceAxes
    point: np.ndarray
    high: np.ndarray

    @classmethod
    def at(cls, groups: Groups, ratios: np.ndarray) -> "Start":
        """`ratios` are the two variances over the residual variance."""
        axes = VarianceAxes.around(groups, ratios)
        return cls(axes, axes.point(ratios), axes.point(np.full(2, LARGEST_RATIO)))


def fit_linear(cells: Cells, x: np.ndarray, y: np.ndarray, start: Start) -> Optimum:
    """`x` is [terms, rows] with the constant, and `y` is near unit scale. Rows go by cell."""
    counts, sums, raw = _summarise(cells, x, y)
    raw[-1, -1] += _LEAST_RESIDUAL * len(y)
    axes = start.axes

    # The search ends on the point that it tried last.
    @functools.lru_cache(maxsize=1)
    def profile(major: float, minor: float) -> _Profile:
        return _profile(cells, counts, sums, raw, np.array([major, minor]))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        ratios = axes.variances(point)
        value, by_ratio, _, _, _ = profile(*ratios.tolist())
        return value, axes.slope(ratios, by_ratio)

    point, value, converged = descend(objective, start.point, 0 * start.high, start.high)
    ratios = axes.variances(point)
    _, _, products, coefficients, scores = profile(*ratios.tolist())
    residual = (products[-1, -1] - products[-1, :-1] @ coefficients) / len(y)
    return Optimum(
        log_likelihood=-value,
        coefficients=coefficients,
        covariance=residual * np.linalg.inv(products[:-1, :-1]),
        variances=residual * ratios,
        intercepts=scores * np.repeat(ratios, (cells.majors, cells.minors)),
        converged=converged,
        residual_variance=residual,
    )


@kernel
def _summarise(
    cells: Cells, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' counts, Z'[X y] and [X y]'[X y]."""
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
    return counts, sums, raw


@kernel
def _profile(
    cells: Cells, counts: np.ndarray, sums: np.ndarray, raw: np.ndarray, ratios: np.ndarray
) -> _Profile:
    """−ln L at its best for these ratios, its gradient, [X y]'V⁻¹[X y], β, and the scores."""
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
    determinant, gradient, _ = log_determinant(cells, system)
    squares = dot_by_factor(cells, residual, residual)
    for factor in range(2):
        gradient[factor] = (gradient[factor] - squares[factor] / variance) / 2
    value = (determinant + count * (1 + math.log(2 * math.pi * variance))) / 2
    return value, gradient, products, coefficients, residual
