"""The logistic mixed model, by the Laplace approximation, as lme4's `glmer` defines it.

−ln L = −ln p(y | β, b) + b'G⁻¹b/2 + ln|I + Z'WZG|/2, at the intercepts b that minimise the first
two terms. Its gradient is exact: the weights W move with β and b, and one more solve accounts for
how b moves. A row's odds are exp(Xβ) times its cell's exp(Zb), so the search for b takes no
exponential for each row.
"""

import math

import numpy as np

from doxa.certainty.mixed.groups import Cells, Groups
from doxa.certainty.mixed.intercepts import (
    System,
    cell_intercepts,
    dot_by_factor,
    factorise,
    kernel,
    log_determinant,
    solve,
    sum_by_level,
)
from doxa.certainty.mixed.search import Optimum, VarianceAxes, descend

_LARGEST_VARIANCE = 1e4
_LARGEST_LOGIT = 200.0
_LEAST_WEIGHT = 0.02
_STEP = 1e-3


def fit_logistic(groups: Groups, x: np.ndarray, y: np.ndarray, linear: Optimum) -> Optimum:
    """`x` is [terms, rows] with the constant, and rows go by cell.

    `linear` is the linear model of the same 0s and 1s. Its residual variance stands for p(1 − p),
    which turns its estimates into a start, and its covariance into coordinates that are round.
    """
    cells, fitted, share = groups.cells, len(groups.factors), y.mean()
    weight = max(linear.residual_variance, min(_LEAST_WEIGHT, share * (1 - share)))
    origin = linear.coefficients / weight
    origin[0] = math.log(share / (1 - share))
    basis = np.linalg.cholesky(linear.covariance * (1 + 1e-9 * np.eye(len(x))))
    basis *= np.maximum(1 / weight, np.sqrt(1 / (weight * len(y) * np.diag(basis) ** 2)))
    guess = np.minimum(linear.variances / weight**2, 9)
    axes = VarianceAxes.around(groups, guess, weight)
    intercepts = np.zeros(cells.majors + cells.minors)
    successes = np.add.reduceat(y, cells.rows[:-1])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        variances = axes.variances(point[:fitted])
        fixed = np.clip((origin + basis @ point[fitted:]) @ x, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        odds = np.exp(fixed)
        value, by_variance, by_row = _laplace(cells, odds, y, successes, variances, intercepts)
        gradient = np.concatenate([axes.slope(variances, by_variance), (x @ by_row) @ basis])
        return value - fixed @ y, gradient

    start = np.concatenate([axes.point(guess), np.zeros(len(x))])
    high = np.concatenate([axes.point(np.full(2, _LARGEST_VARIANCE)), np.full(len(x), 1e6)])
    low = np.concatenate([np.zeros(fitted), -high[fitted:]])
    point, converged = descend(objective, start, low, high)

    # As in lme4, the standard errors allow for the variances having been estimated too.
    free = np.flatnonzero((point > low) & (point < high) | (np.arange(len(point)) >= fitted))
    nearby = [objective(point + step)[1] for step in _STEP * np.eye(len(point))[free]]
    value, gradient = objective(point)
    hessian = (np.array(nearby) - gradient)[:, free] / _STEP
    curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    spread = basis @ directions[-len(x) :] / np.sqrt(np.maximum(curvatures, 1e-300))
    return Optimum(
        log_likelihood=-value,
        coefficients=origin + basis @ point[fitted:],
        covariance=spread @ spread.T,
        variances=axes.variances(point[:fitted]),
        intercepts=intercepts,
        converged=converged and curvatures[0] > 0,
    )


@kernel
def _laplace(
    cells: Cells,
    odds: np.ndarray,
    y: np.ndarray,
    successes: np.ndarray,
    variances: np.ndarray,
    intercepts: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """−ln L + y'Xβ, and the gradient of −ln L by the variances and by each row's Xβ."""
    loss, scores, skews, system = _find_mode(cells, odds, successes, variances, intercepts)
    determinant, by_variance, by_weight = log_determinant(cells, system)
    for c in range(len(skews)):
        skews[c] *= by_weight[c]
    adjoint = solve(cells, system, sum_by_level(cells, skews))
    squares, shifts = dot_by_factor(cells, scores, scores), dot_by_factor(cells, adjoint, scores)
    for factor in range(2):
        by_variance[factor] = (by_variance[factor] - squares[factor] + shifts[factor]) / 2
    logits = cell_intercepts(cells, variances, scores)
    by_row = _by_row(cells, odds, y, logits, by_weight, cell_intercepts(cells, variances, adjoint))
    return loss + determinant / 2, by_variance, by_row


@kernel
def _find_mode(
    cells: Cells,
    odds: np.ndarray,
    successes: np.ndarray,
    variances: np.ndarray,
    intercepts: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, System]:
    """Newton's method starts from `intercepts`, and leaves its answer there for the next call."""
    size = len(intercepts)
    scores = np.zeros(size)
    for level in range(size):
        variance = variances[0 if level < cells.majors else 1]
        scores[level] = intercepts[level] / variance if variance > 1e-8 else 0.0
    loss, residuals, weights, skews = _loss(cells, odds, successes, variances, scores)
    system = factorise(cells, weights, variances)
    for _ in range(200):
        step = sum_by_level(cells, residuals)
        for level in range(size):
            step[level] -= scores[level]
        step = solve(cells, system, step)
        largest = 0.0
        for level in range(size):
            scores[level] += step[level]
            largest = max(largest, abs(step[level]) * variances[0 if level < cells.majors else 1])
        if largest < 1e-10:
            break
        before = loss
        for _ in range(60):
            loss, residuals, weights, skews = _loss(cells, odds, successes, variances, scores)
            if loss <= before + 1e-11 * (abs(before) + len(odds)):
                break
            for level in range(size):
                step[level] /= 2
                scores[level] -= step[level]
        system = factorise(cells, weights, variances)
        # Convergence is quadratic, so what is left is about the square of this step.
        if largest < 1e-5:
            break
    for level in range(size):
        intercepts[level] = scores[level] * variances[0 if level < cells.majors else 1]
    return loss, scores, skews, system


@kernel
def _loss(
    cells: Cells, odds: np.ndarray, successes: np.ndarray, variances: np.ndarray, scores: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The penalised −ln p(y) + y'Xβ, and each cell's sums of y − p, w = p(1 − p) and w(1 − 2p)."""
    logits = cell_intercepts(cells, variances, scores)
    count = len(logits)
    residuals, weights, skews = np.zeros(count), np.zeros(count), np.zeros(count)
    major, minor = dot_by_factor(cells, scores, scores)
    loss, product = (variances[0] * major + variances[1] * minor) / 2, 1.0
    for c in range(count):
        logit = min(max(logits[c], -_LARGEST_LOGIT), _LARGEST_LOGIT)
        shift = math.exp(logit)
        expected = weight = skew = 0.0
        for row_odds in odds[cells.rows[c] : cells.rows[c + 1]]:
            total = 1 + row_odds * shift
            q = 1 / total
            p = row_odds * shift * q
            expected += p
            weight += p * q
            skew += p * q * (q - p)
            # One logarithm serves many rows.
            product *= total
            if product > 1e100:
                loss += math.log(product)
                product = 1.0
        loss -= successes[c] * logit
        residuals[c], weights[c], skews[c] = successes[c] - expected, weight, skew
    return loss + math.log(product), residuals, weights, skews


@kernel
def _by_row(
    cells: Cells,
    odds: np.ndarray,
    y: np.ndarray,
    logits: np.ndarray,
    by_weight: np.ndarray,
    adjoint: np.ndarray,
) -> np.ndarray:
    slopes = np.zeros(len(y))
    for c in range(len(logits)):
        shift = math.exp(min(max(logits[c], -_LARGEST_LOGIT), _LARGEST_LOGIT))
        for i in range(cells.rows[c], cells.rows[c + 1]):
            q = 1 / (1 + odds[i] * shift)
            p = odds[i] * shift * q
            slopes[i] = p - y[i] + p * q * (by_weight[c] * (q - p) - adjoint[c]) / 2
    return slopes
