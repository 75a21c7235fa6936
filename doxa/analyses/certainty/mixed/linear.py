"""The linear mixed model, by maximum likelihood.

With V = I + ZGZ', and G in units of the residual variance, the coefficients and the residual
variance have closed forms in [X y]'V⁻¹[X y]. That needs only [X y]'[X y] and Z'[X y], so the
rows are read once and the search is over two numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from doxa.analyses.certainty.minimise import minimise
from doxa.analyses.certainty.mixed.groups import Cells, Groups
from doxa.analyses.certainty.mixed.intercepts import System, sum_by_level
from doxa.analyses.certainty.mixed.optimum import Optimum, VarianceAxes
from doxa.numerics.kernel import kernel

# These keep the likelihood finite where the predictors or the groups explain everything.
LARGEST_RATIO = 1e7
_LEAST_RESIDUAL = 1e-10
_SCORING_STEPS = 20
# A step of this share of a standard error would change the AIC by 1e-6.
_LEAST_STEP = 1e-3
# With fewer groups the likelihood can have a maximum for each factor, so try both.
_FEW_GROUPS = 20


class _Covariance:
    """V at these `ratios` of the two variances to the residual variance.

    It is the same for any predictors. `traces` is tr(Z'V⁻¹Z) by factor.
    """

    def __init__(self, cells: Cells, ratios: np.ndarray) -> None:
        self.ratios, self.system = ratios, System(cells, cells.counts, ratios)
        self.log_determinant, self.traces, _ = self.system.log_determinant()


class _Sums(NamedTuple):
    """Z'[X y] and [X y]'[X y]."""

    by_level: np.ndarray
    products: np.ndarray


class _Profile(NamedTuple):
    """The best fit with one covariance. `value` is −ln L.

    `swept` holds (X'V⁻¹X)⁻¹, and in a last column the coefficients and the sum of squares.
    """

    covariance: _Covariance
    value: float
    gradient: np.ndarray
    swept: np.ndarray
    residual_variance: float
    scores: np.ndarray


class LinearModel:
    """The fits of one outcome `y`, which is near unit scale. Rows go by cell."""

    def __init__(self, groups: Groups, y: np.ndarray) -> None:
        self._groups, self._cells, self._y = groups, groups.cells, y
        self._of_ones, self._of_y = self._sum_by_level(np.ones(len(y))), self._sum_by_level(y)
        # Every fit starts from the intercept's, and so shares that factorisation.
        self._starts = [_Covariance(self._cells, 0.3 * (np.arange(2) < len(groups.factors)))]
        empty = self.fit(np.ones((1, len(y))))
        starts = [np.minimum(empty.variances / empty.residual_variance, 100)]
        if self._cells.majors < _FEW_GROUPS and len(groups.factors) == 2:
            starts += list(np.eye(2))
        self._starts = [_Covariance(self._cells, ratios) for ratios in starts]

    def fit(self, x: np.ndarray) -> Optimum:
        """The highest maximum that is found. `x` is (terms, rows), with the constant first."""
        sums = self._summarise(x)
        maxima = [self._search(sums, start) for start in self._starts]
        best, converged = max(maxima, key=lambda pair: (pair[1], -round(pair[0].value, 6)))
        return Optimum(
            log_likelihood=-best.value,
            coefficients=best.swept[:-1, -1],
            covariance=best.residual_variance * best.swept[:-1, :-1],
            variances=best.residual_variance * best.covariance.ratios,
            intercepts=best.scores * self._cells.by_level(best.covariance.ratios),
            converged=converged,
            residual_variance=best.residual_variance,
        )

    def _summarise(self, x: np.ndarray) -> _Sums:
        columns = [*x, self._y]
        by_level = np.array([self._of_ones, *map(self._sum_by_level, x[1:]), self._of_y])
        products = np.empty((len(columns), len(columns)))
        products[0] = products[:, 0] = by_level[:, self._cells.majors :].sum(axis=1)
        for j in range(1, len(columns)):
            for k in range(1, j + 1):
                products[j, k] = products[k, j] = columns[j] @ columns[k]
        products[-1, -1] += _LEAST_RESIDUAL * len(self._y)
        return _Sums(by_level, products)

    def _sum_by_level(self, values: np.ndarray) -> np.ndarray:
        return sum_by_level(self._cells, self._cells.rows, values)

    def _search(self, sums: _Sums, start: _Covariance) -> tuple[_Profile, bool]:
        """The fit, and whether it converged. L-BFGS-B takes over where scoring gives up."""
        profile, converged = self._fisher_scoring(sums, self._profile(sums, start))
        if converged:
            return profile, True
        axes = VarianceAxes.around(self._groups, profile.covariance.ratios)

        def at(point: np.ndarray) -> _Profile:
            return self._profile(sums, _Covariance(self._cells, axes.variances(point)))

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            found = at(point)
            return found.value, axes.gradient(found.covariance.ratios, found.gradient)

        high = axes.point(np.full(2, LARGEST_RATIO))
        found = minimise(objective, axes.point(profile.covariance.ratios), 0 * high, high)
        return at(found.point), found.converged

    def _fisher_scoring(self, sums: _Sums, profile: _Profile) -> tuple[_Profile, bool]:
        """Step for as long as the likelihood rises."""
        for _ in range(_SCORING_STEPS):
            ratios, longest = self._scoring_step(profile)
            if longest < _LEAST_STEP:
                return profile, True
            moved = self._profile(sums, _Covariance(self._cells, ratios))
            if not moved.value < profile.value:
                break
            profile = moved
        return profile, False

    def _scoring_step(self, profile: _Profile) -> tuple[np.ndarray, float]:
        """The ratios that would be best if groups were balanced, and how many SEs away they are.

        A factor's variance moves by the `excess` of its sum of squares over what is expected, and
        that much is `taken` from the residual variance. A dropped factor's ratio stays 0.
        """
        levels = (self._cells.majors, self._cells.minors)[: len(self._groups.factors)]
        now, traces = profile.covariance.ratios.tolist(), profile.covariance.traces.tolist()
        excess = [-2 * profile.gradient.item(f) / traces[f] for f in range(len(levels))]
        varying = [f for f in range(len(levels)) if now[f] > 0]
        left = max(len(self._y) - sum(levels[f] for f in varying), 1)
        taken = sum(levels[f] * excess[f] for f in varying) / left
        ratios, longest = [0.0, 0.0], 0.0
        for f, count in enumerate(levels):
            unit = count / traces[f]
            wanted = now[f] + unit * (excess[f] + taken) / max(1 - taken, 0.1)
            ratios[f] = min(max(wanted, 0.0), LARGEST_RATIO)
            longest = max(longest, abs(ratios[f] - now[f]) / unit * math.sqrt(count / 2))
        return np.array(ratios), longest

    def _profile(self, sums: _Sums, covariance: _Covariance) -> _Profile:
        scores, rows = covariance.system.solve(sums.by_level), len(self._y)
        swept, ratios, majors = sums.products.copy(), covariance.ratios, self._cells.majors
        _apply_inverse(swept, scores, sums.by_level, ratios, majors)
        if not _sweep(swept, scores) or not (variance := swept.item(-1) / rows) > 0:
            raise np.linalg.LinAlgError
        squares = self._cells.by_factor(scores[-1] ** 2)
        gradient = (covariance.traces - squares / variance) / 2
        value = (covariance.log_determinant + rows * (1 + math.log(2 * math.pi * variance))) / 2
        return _Profile(covariance, value, gradient, swept, variance, scores[-1])


@kernel(reorder_sums=True)
def _apply_inverse(
    products: np.ndarray, scores: np.ndarray, sums: np.ndarray, ratios: np.ndarray, majors: int
) -> None:
    """From [X y]'[X y] to [X y]'V⁻¹[X y]."""
    for j in range(len(products)):
        for k in range(j + 1):
            major = minor = 0.0
            for level in range(majors):
                major += scores[j, level] * sums[k, level]
            for level in range(majors, sums.shape[1]):
                minor += scores[j, level] * sums[k, level]
            products[j, k] = products[k, j] = products[j, k] - ratios[0] * major - ratios[1] * minor


@kernel(reorder_sums=True)
def _sweep(products: np.ndarray, scores: np.ndarray) -> bool:
    """The sweep operator on X, unless it is singular. y's `scores` become the residuals'."""
    size, terms = len(products), len(products) - 1
    for j in range(terms):
        pivot, products[j, j] = products[j, j], 1
        if not pivot > 0:
            return False
        for column in range(size):
            products[j, column] /= pivot
        for k in range(size):
            if k != j:
                multiple, products[k, j] = products[k, j], 0
                for column in range(size):
                    products[k, column] -= multiple * products[j, column]
    for j in range(terms):
        for level in range(scores.shape[1]):
            scores[terms, level] -= products[j, terms] * scores[j, level]
    return True
