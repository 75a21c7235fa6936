"""The linear mixed model, by maximum likelihood.

With V = I + ZGZ', and G in units of the residual variance, the coefficients and the residual
variance have closed forms in [X y]'V⁻¹[X y]. That needs only the cells' means and the products
within cells, so the rows are read once and the search is over two numbers.
"""

import math
from dataclasses import dataclass

import numpy as np

from doxa.certainty.mixed.groups import Cells, Groups
from doxa.certainty.mixed.intercepts import (
    cell_intercepts,
    dot_by_factor,
    factorise,
    kernel,
    log_determinant,
    solve,
    sum_by_level,
)
from doxa.certainty.mixed.search import Optimum, VarianceAxes, descend

# These keep the likelihood finite where the predictors or the groups explain everything.
LARGEST_RATIO = 1e7
_LEAST_RESIDUAL = 1e-10


@dataclass(frozen=True)
class Start:
    """Where to search from: variances over the residual variance, and axes that suit them."""

    ratios: np.ndarray
    axes: VarianceAxes

    @classmethod
    def at(cls, groups: Groups, ratios: np.ndarray) -> "Start":
        return cls(ratios, VarianceAxes.around(groups, ratios))


def fit_linear(cells: Cells, x: np.ndarray, y: np.ndarray, start: Start) -> Optimum:
    """`x` is [terms, rows] with the constant, and `y` is near unit scale. Rows go by cell."""
    means, within = _summarise(cells, x, y)
    within[-1, -1] += _LEAST_RESIDUAL * len(y)
    axes = start.axes

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        ratios = axes.variances(point)
        value, by_ratio, _, _, _ = _profile(cells, means, within, ratios)
        return value, axes.slope(ratios, by_ratio)

    high = axes.point(np.full(2, LARGEST_RATIO))
    point, value, converged = descend(objective, axes.point(start.ratios), 0 * high, high)
    ratios = axes.variances(point)
    _, _, products, coefficients, scores = _profile(cells, means, within, ratios)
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
def _summarise(cells: Cells, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells' means of [X y], and the sums of products about those means."""
    rows, size = cells.rows, len(x) + 1
    means, within = np.zeros((size, len(rows) - 1)), np.zeros((size, size))
    for c in range(len(rows) - 1):
        means[0, c] = 1
    for j in range(1, size):
        left = x[j] if j < len(x) else y
        for c in range(len(rows) - 1):
            total = 0.0
            for i in range(rows[c], rows[c + 1]):
                total += left[i]
            means[j, c] = total / (rows[c + 1] - rows[c])
        for k in range(1, j + 1):
            right = x[k] if k < len(x) else y
            for c in range(len(rows) - 1):
                total = 0.0
                for i in range(rows[c], rows[c + 1]):
                    total += (left[i] - means[j, c]) * (right[i] - means[k, c])
                within[j, k] += total
            within[k, j] = within[j, k]
    return means, within


@kernel
def _profile(
    cells: Cells, means: np.ndarray, within: np.ndarray, ratios: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """−ln L at its best for these ratios, its gradient, [X y]'V⁻¹[X y], β, and the scores."""
    terms, count = len(means) - 1, cells.rows[-1]
    counts, sums = np.zeros(means.shape[1]), np.zeros(means.shape[1])
    for c in range(len(counts)):
        counts[c] = cells.rows[c + 1] - cells.rows[c]
    system = factorise(cells, counts, ratios)
    products, scores = np.zeros((terms + 1, terms + 1)), []
    for j in range(terms + 1):
        for c in range(len(counts)):
            sums[c] = counts[c] * means[j, c]
        scores.append(solve(cells, system, sum_by_level(cells, sums)))
        fitted = cell_intercepts(cells, ratios, scores[j])
        for k in range(j + 1):
            total = within[j, k]
            for c in range(len(counts)):
                total += counts[c] * (means[j, c] - fitted[c]) * means[k, c]
            products[j, k] = products[k, j] = total
    root = np.linalg.cholesky(products)
    coefficients, residual = np.zeros(terms), scores[terms]
    for j in range(terms - 1, -1, -1):
        total = root[terms, j]
        for k in range(j + 1, terms):
            total -= root[k, j] * coefficients[k]
        coefficients[j] = total / root[j, j]
        for level in range(len(residual)):
            residual[level] -= coefficients[j] * scores[j][level]
    variance = root[terms, terms] * root[terms, terms] / count
    determinant, gradient, _ = log_determinant(cells, system)
    squares = dot_by_factor(cells, residual, residual)
    for factor in range(2):
        gradient[factor] = (gradient[factor] - squares[factor] / variance) / 2
    value = (determinant + count * (1 + math.log(2 * math.pi * variance))) / 2
    return value, gradient, products, coefficients, residual
