"""The logistic mixed model, by the Laplace approximation, as lme4's `glmer` defines it.

−ln L = −ln p(y | β, b) + b'G⁻¹b/2 + ln|I + Z'WZG|/2, at the intercepts b that minimise the first
two terms. Its gradient is exact: the weights W move with β and b, and one more solve accounts for
how b moves. A tally's odds are exp(Xβ) times its cell's exp(Zb), so the search for b takes no
exponential for each tally.
"""

import math

import numpy as np

from doxa.analyses.certainty.descent import descend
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
    which turns its estimates into a start, and its covariance into coordinates that are round.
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
    best = descend(objective, start, low, high)
    point, intercepts = best.point, laplace.intercepts

    # As in lme4, the standard errors allow for the variances having been estimated too.
    free = np.flatnonzero((point > low) & (point < high) | (np.arange(len(point)) >= fitted))
    nearby = [objective(point + step)[1] for step in _STEP * np.eye(len(point))[free]]
    hessian = (np.array(nearby) - best.gradient)[:, free] / _STEP
    curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    spread = basis @ directions[-terms:] / np.sqrt(np.maximum(curvatures, 1e-300))
    return Optimum(
        log_likelihood=-best.value,
        coefficients=origin + basis @ point[fitted:],
        covariance=spread @ spread.T,
        variances=axes.variances(point[:fitted]),
        intercepts=intercepts,
        converged=best.converged and curvatures[0] > 0,
    )


class _Laplace:
    """The approximation. Each search for b starts from `intercepts`, the last one's answer."""

    def __init__(self, cells: Cells, tallies: Tallies, intercepts: np.ndarray) -> None:
        self.intercepts, self._cells, self._tallies = intercepts, cells, tallies
        self._each_cell = np.arange(len(cells.minor) + 1, dtype=np.uint32)
        self._odds, self._gradients = np.empty((2, len(tallies.counts)))
        shifts, self._weights, self._skews = np.empty((3, len(cells.minor)))
        # What both kinds of pass over the tallies take.
        layout = cells.major, cells.minor + np.uint32(cells.majors), tallies.bounds
        self._tallied = *layout, tallies.counts, tallies.successes, self._odds, shifts

    def at(
        self, coefficients: np.ndarray, variances: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """−ln L, and its gradient by the variances and by the coefficients."""
        cells, tallies, by_level = self._cells, self._tallies, self._cells.by_level(variances)
        fixed = np.dot(coefficients, tallies.x, out=self._gradients)
        fixed.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT, out=fixed)
        np.exp(fixed, out=self._odds)
        gain = fixed @ tallies.successes
        system, scores, step = self._find_mode(variances, by_level)
        determinant, traces, by_weight = system.log_determinant()
        by_intercept = sum_by_level(cells, self._each_cell, self._skews * by_weight)
        adjoint, intercepts, rest = system.solve(by_intercept), scores * by_level, step * by_level
        pulls = adjoint * by_level / 2 - rest
        loss = _loss(*self._tallied, intercepts, by_weight, pulls, self._gradients)
        value = loss - gain + (scores @ intercepts + determinant + by_intercept @ rest) / 2
        scores += step
        self.intercepts = intercepts + rest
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
            downhill = -scores
            _weigh(*self._tallied, scores * by_level, downhill, self._weights, self._skews)
            system = System(self._cells, self._weights, variances)
            step = system.solve(downhill)
            longest = np.abs(step * by_level).max()
            if not longest > _LAST_STEP:
                return system, scores, step
            if longest > _SAFE_STEP:
                step *= math.log1p(2 * longest) / (2 * longest)
            scores += step
        raise np.linalg.LinAlgError


@kernel(reorder_sums=True)
def _weigh(
    major: np.ndarray,
    minor: np.ndarray,
    bounds: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    odds: np.ndarray,
    shifts: np.ndarray,
    intercepts: np.ndarray,
    downhill: np.ndarray,
    weights: np.ndarray,
    skews: np.ndarray,
) -> None:
    """Each cell's exp(Zb) and sums of w = p(1 − p) and w(1 − 2p). `downhill` gains Z'(y − p)."""
    for c in range(len(shifts)):
        logit = intercepts[major[c]] + intercepts[minor[c]]
        shifts[c] = math.exp(min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT))
    for c in range(len(shifts)):
        shift, residual, weight, skew = shifts[c], 0.0, 0.0, 0.0
        for i in range(bounds[c], bounds[c + 1]):
            q = 1 / (1 + odds[i] * shift)
            p = odds[i] * shift * q
            residual += successes[i] - counts[i] * p
            weight += counts[i] * p * q
            skew += counts[i] * p * q * (q - p)
        downhill[major[c]] += residual
        downhill[minor[c]] += residual
        weights[c], skews[c] = weight, skew


@kernel(reorder_sums=True)
def _loss(
    major: np.ndarray,
    minor: np.ndarray,
    bounds: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    odds: np.ndarray,
    shifts: np.ndarray,
    intercepts: np.ndarray,
    by_weight: np.ndarray,
    pulls: np.ndarray,
    gradients: np.ndarray,
) -> float:
    """−ln p(y) + y'Xβ. `gradients` gets the gradient of −ln L by each tally's Xβ."""
    loss, product = 0.0, 1.0
    for c in range(len(shifts)):
        logit = intercepts[major[c]] + intercepts[minor[c]]
        logit = min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT)
        shift, half, pull = shifts[c], by_weight[c] / 2, pulls[major[c]] + pulls[minor[c]]
        for i in range(bounds[c], bounds[c + 1]):
            total = 1 + odds[i] * shift
            q = 1 / total
            p = odds[i] * shift * q
            gradients[i] = counts[i] * p * (1 + q * (half * (q - p) - pull)) - successes[i]
            if counts[i] > 1:
                loss += counts[i] * math.log(total)
            else:
                # One logarithm serves many single rows.
                product *= total
                if product > 1e100:
                    loss, product = loss + math.log(product), 1.0
            loss -= successes[i] * logit
    return loss + math.log(product)
