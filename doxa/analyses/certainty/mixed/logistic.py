"""The logistic mixed model, by the Laplace approximation, as lme4's `glmer` defines it.

−ln L = −ln p(y | β, b) + b'G⁻¹b/2 + ln|I + Z'WZG|/2, at the intercepts b that minimise the first
two terms. Its gradient is exact: the weights W move with β and b, and one more solve accounts for
how b moves. A tally's odds are exp(Xβ) times its cell's exp(Zb), so the search for b takes no
exponential for each tally.
"""

import math

import numpy as np

from doxa.analyses.certainty.minimise import minimise
from doxa.analyses.certainty.mixed.groups import Cells, Groups
from doxa.analyses.certainty.mixed.intercepts import System, sum_by_level
from doxa.analyses.certainty.mixed.optimum import Optimum, VarianceAxes
from doxa.analyses.certainty.mixed.tallies import Tallies
from doxa.numerics.kernel import kernel

_LARGEST_VARIANCE = 1e4
_LARGEST_LOGIT = 200.0
_LEAST_WEIGHT = 0.02
_STEP = 1e-3
# In logits. The last step towards b is taken to first order, with no pass over the tallies.
_LAST_STEP = 1e-7
# A Newton step surely descends if it moves no intercept by more than this.
_SAFE_STEP = 0.8
_MOST_STEPS = 1000


def fit_logistic(groups: Groups, tallies: Tallies, linear: Optimum) -> Optimum:
    """The tallies go by cell, and their first term is the constant.

    `linear` is the linear model of the same 0s and 1s. Its residual variance stands for p(1 − p),
    which turns its estimates into a start, and its covariance into coordinates of unit curvature.
    """
    fitted, terms, rows = len(groups.factors), len(tallies.x), len(groups.order)
    share = tallies.successes.sum() / rows
    weight = max(linear.residual_variance, min(_LEAST_WEIGHT, share * (1 - share)))
    origin = linear.coefficients / weight
    origin[0] = math.log(share / (1 - share))
    basis = np.linalg.cholesky(linear.covariance * (1 + 1e-9 * np.eye(terms)))
    basis *= np.maximum(1 / weight, np.sqrt(1 / (weight * rows * np.diag(basis) ** 2)))
    guess = np.minimum(linear.variances / weight**2, 9)
    axes = VarianceAxes.around(groups, guess, weight)
    laplace = _Laplace(groups.cells, tallies, (linear.intercepts / weight).clip(-3, 3))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        variances = axes.variances(point[:fitted])
        value, by_variance, by_term = laplace.at(origin + basis @ point[fitted:], variances)
        return value, np.concatenate([axes.gradient(variances, by_variance), by_term @ basis])

    start = np.concatenate([axes.point(guess), np.zeros(terms)])
    high = np.concatenate([axes.point(np.full(2, _LARGEST_VARIANCE)), np.full(terms, 1e6)])
    low = np.concatenate([np.zeros(fitted), -high[fitted:]])
    best = minimise(objective, start, low, high)
    point, intercepts = best.point, laplace.intercepts

    # As in lme4, the standard errors allow for the variances having been estimated too.
    free = np.flatnonzero((point > low) & (point < high) | (np.arange(len(point)) >= fitted))
    nearby = [objective(point + step)[1] for step in _STEP * np.eye(len(point))[free]]
    hessian = (np.array(nearby) - best.gradient)[:, free] / _STEP
    eigenvalues, eigenvectors = np.linalg.eigh((hessian + hessian.T) / 2)
    root = basis @ eigenvectors[-terms:] / np.sqrt(np.maximum(eigenvalues, 1e-300))
    return Optimum(
        log_likelihood=-best.value,
        coefficients=origin + basis @ point[fitted:],
        covariance=root @ root.T,
        variances=axes.variances(point[:fitted]),
        intercepts=intercepts,
        converged=best.converged and eigenvalues[0] > 0,
    )


class _Laplace:
    """The approximation. Each search for b starts from `intercepts`, the last one's answer."""

    def __init__(self, cells: Cells, tallies: Tallies, intercepts: np.ndarray) -> None:
        self.intercepts, self._cells, self._tallies = intercepts, cells, tallies
        self._each_cell = np.arange(len(cells.minor) + 1, dtype=np.uint32)
        self._odds, self._gradients = np.empty((2, len(tallies.counts)))
        cell_odds, self._weights, self._weight_gradients = np.empty((3, len(cells.minor)))
        # The leading arguments of both kernels.
        layout = cells.major, cells.minor + np.uint32(cells.majors), tallies.bounds
        self._arrays = *layout, tallies.counts, tallies.successes, self._odds, cell_odds

    def at(
        self, coefficients: np.ndarray, variances: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """−ln L, and its gradient by the variances and by the coefficients."""
        cells, tallies, by_level = self._cells, self._tallies, self._cells.by_level(variances)
        fixed = np.dot(coefficients, tallies.x, out=self._gradients)
        fixed.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT, out=fixed)
        np.exp(fixed, out=self._odds)
        fixed_term = fixed @ tallies.successes
        system, scores, step = self._find_mode(variances, by_level)
        determinant, traces, by_weight = system.log_determinant()
        by_intercept = sum_by_level(cells, self._each_cell, self._weight_gradients * by_weight)
        adjoint = system.solve(by_intercept)
        intercepts, remainder = scores * by_level, step * by_level
        mode_terms = adjoint * by_level / 2 - remainder
        loss = _loss(*self._arrays, intercepts, by_weight, mode_terms, self._gradients)
        penalty = scores @ intercepts + determinant + by_intercept @ remainder
        value = loss - fixed_term + penalty / 2
        scores += step
        self.intercepts = intercepts + remainder
        by_variance = (traces + cells.by_factor((adjoint - scores) * scores)) / 2
        return value, by_variance, tallies.x @ self._gradients

    def _find_mode(
        self, variances: np.ndarray, by_level: np.ndarray
    ) -> tuple[System, np.ndarray, np.ndarray]:
        """By Newton's method: the system, the scores, and the step that is left.

        A weight grows by at most e^δ when its logit moves by δ. So ln(1 + δ)/δ of a long step
        always descends, and no likelihood need be computed to check it.
        """
        scores = self.intercepts * self._cells.by_level((variances > 1e-8) / (variances + 1e-300))
        for _ in range(_MOST_STEPS):
            residuals = -scores
            _sum_cells(
                *self._arrays, scores * by_level, residuals, self._weights, self._weight_gradients
            )
            system = System(self._cells, self._weights, variances)
            step = system.solve(residuals)
            longest = np.abs(step * by_level).max()
            if not longest > _LAST_STEP:
                return system, scores, step
            if longest > _SAFE_STEP:
                step *= math.log1p(2 * longest) / (2 * longest)
            scores += step
        raise np.linalg.LinAlgError


@kernel(reorder_sums=True)
def _sum_cells(
    major: np.ndarray,
    minor: np.ndarray,
    bounds: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    odds: np.ndarray,
    cell_odds: np.ndarray,
    intercepts: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    weight_gradients: np.ndarray,
) -> None:
    """Each cell's exp(Zb), and its sums of w = p(1 − p) and of w's gradient, w(1 − 2p).

    Z'(y − p) is added to `residuals`.
    """
    for c in range(len(cell_odds)):
        logit = intercepts[major[c]] + intercepts[minor[c]]
        cell_odds[c] = math.exp(min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT))
    for c in range(len(cell_odds)):
        cell, residual, weight, weight_gradient = cell_odds[c], 0.0, 0.0, 0.0
        for i in range(bounds[c], bounds[c + 1]):
            q = 1 / (1 + odds[i] * cell)
            p = odds[i] * cell * q
            residual += successes[i] - counts[i] * p
            weight += counts[i] * p * q
            weight_gradient += counts[i] * p * q * (q - p)
        residuals[major[c]] += residual
        residuals[minor[c]] += residual
        weights[c], weight_gradients[c] = weight, weight_gradient


@kernel(reorder_sums=True)
def _loss(
    major: np.ndarray,
    minor: np.ndarray,
    bounds: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    odds: np.ndarray,
    cell_odds: np.ndarray,
    intercepts: np.ndarray,
    by_weight: np.ndarray,
    mode_terms: np.ndarray,
    gradients: np.ndarray,
) -> float:
    """−ln p(y) + y'Xβ. `gradients` gets the gradient of −ln L by each tally's Xβ.

    `by_weight` and `mode_terms` carry Xβ's effects on the determinant, through W and through b.
    """
    loss, product = 0.0, 1.0
    for c in range(len(cell_odds)):
        logit = intercepts[major[c]] + intercepts[minor[c]]
        logit = min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT)
        cell, half = cell_odds[c], by_weight[c] / 2
        mode_term = mode_terms[major[c]] + mode_terms[minor[c]]
        for i in range(bounds[c], bounds[c + 1]):
            total = 1 + odds[i] * cell
            q = 1 / total
            p = odds[i] * cell * q
            gradients[i] = counts[i] * p * (1 + q * (half * (q - p) - mode_term)) - successes[i]
            if counts[i] > 1:
                loss += counts[i] * math.log(total)
            else:
                # One logarithm serves many single rows.
                product *= total
                if product > 1e100:
                    loss, product = loss + math.log(product), 1.0
            loss -= successes[i] * logit
    return loss + math.log(product)
