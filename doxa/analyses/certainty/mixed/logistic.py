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
from doxa.analyses.certainty.mixed.intercepts import Crossed, Nested, factorise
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
        self._counted = tallies.bounds, tallies.counts, tallies.successes
        self._successes = np.add.reduceat(tallies.successes, tallies.bounds[:-1])
        # The kernels fill these.
        self._cell_sums, self._gradients = (
            np.empty((3, len(cells.major))),
            np.empty(len(tallies.counts)),
        )

    def at(
        self, coefficients: np.ndarray, variances: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """−ln L, and its gradient by the variances and by the coefficients."""
        cells, tallies, by_level = self._cells, self._tallies, self._cells.at_levels(variances)
        fixed = _bounded(coefficients @ tallies.x)
        odds = np.exp(fixed)
        system, scores, step = self._find_mode(odds, variances)
        determinant, traces, by_weight = system.log_determinant()
        by_intercept = cells.by_level(self._cell_sums[2] * by_weight)
        adjoint = system.solve(by_intercept)
        intercepts, remainder = scores * by_level, step * by_level
        logits = _bounded(cells.at_cells(intercepts))
        by_mode = cells.at_cells(adjoint * by_level / 2 - remainder)
        loss = _loss(*self._counted, odds, np.exp(logits), by_weight, by_mode, self._gradients)
        loss -= fixed @ tallies.successes + logits @ self._successes
        penalty = scores @ intercepts + determinant + by_intercept @ remainder
        scores += step
        self.intercepts = intercepts + remainder
        by_variance = (traces + cells.by_factor((adjoint - scores) * scores)) / 2
        return loss + penalty / 2, by_variance, tallies.x @ self._gradients

    def _find_mode(
        self, odds: np.ndarray, variances: np.ndarray
    ) -> tuple[Nested | Crossed, np.ndarray, np.ndarray]:
        """By Newton's method: the system, the scores, and the step that is left.

        A weight grows by at most e^δ when its logit moves by δ. So ln(1 + δ)/δ of a long step
        always descends, and no likelihood need be computed to check it.
        """
        cells, by_level = self._cells, self._cells.at_levels(variances)
        scores = self.intercepts * cells.at_levels((variances > 1e-8) / (variances + 1e-300))
        residuals, weights, _ = self._cell_sums
        for _ in range(_MOST_STEPS):
            cell_odds = np.exp(_bounded(cells.at_cells(scores * by_level)))
            _sum_cells(*self._counted, odds, cell_odds, self._cell_sums)
            system = factorise(cells, weights, variances)
            step = system.solve(cells.by_level(residuals) - scores)
            longest = np.abs(step * by_level).max()
            if not longest > _LAST_STEP:
                return system, scores, step
            if longest > _SAFE_STEP:
                step *= math.log1p(2 * longest) / (2 * longest)
            scores += step
        raise np.linalg.LinAlgError


def _bounded(logits: np.ndarray) -> np.ndarray:
    return logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)


@kernel(reorder_sums=True)
def _sum_cells(
    bounds: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    odds: np.ndarray,
    cell_odds: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills `sums`, (3, cells), with those of y − p, of w = p(1 − p) and of w's gradient."""
    for c, cell in enumerate(cell_odds):
        residual = weight = weight_gradient = 0.0
        for i in range(bounds[c], bounds[c + 1]):
            q = 1 / (1 + odds[i] * cell)
            p = odds[i] * cell * q
            residual += successes[i] - counts[i] * p
            weight += counts[i] * p * q
            weight_gradient += counts[i] * p * q * (q - p)
        sums[0, c], sums[1, c], sums[2, c] = residual, weight, weight_gradient


@kernel(reorder_sums=True)
def _loss(
    bounds: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    odds: np.ndarray,
    cell_odds: np.ndarray,
    by_weight: np.ndarray,
    by_mode: np.ndarray,
    gradients: np.ndarray,
) -> float:
    """Σ ln(1 + odds) over the rows. Fills `gradients` with that of −ln L by each tally's Xβ.

    `by_weight`, `by_mode`: (cells,), the effects on the determinant through W and through b.
    """
    loss, product = 0.0, 1.0
    for c, cell in enumerate(cell_odds):
        half, mode = by_weight[c] / 2, by_mode[c]
        for i in range(bounds[c], bounds[c + 1]):
            total = 1 + odds[i] * cell
            q = 1 / total
            p = odds[i] * cell * q
            gradients[i] = counts[i] * p * (1 + q * (half * (q - p) - mode)) - successes[i]
            if counts[i] > 1:
                loss += counts[i] * math.log(total)
            else:
                # One logarithm serves many single rows.
                product *= total
                if product > 1e100:
                    loss, product = loss + math.log(product), 1.0
    return loss + math.log(product)
