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
from doxa.analyses.certainty.mixed.intercepts import factorise
from doxa.analyses.certainty.mixed.optimum import Optimum, VarianceAxes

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
        self.ratios, self.by_level = ratios, cells.at_levels(ratios)
        self.system = factorise(cells, cells.counts, ratios)
        self.log_determinant, self.traces, _ = self.system.log_determinant()


class _Sums(NamedTuple):
    """Z'[X y] and [X y]'[X y]."""

    by_level: np.ndarray
    products: np.ndarray


class _Profile(NamedTuple):
    """The best fit with one covariance, and the gradient of −ln L by the `ratios`."""

    ratios: np.ndarray
    traces: np.ndarray
    gradient: np.ndarray
    fit: Optimum


class LinearModel:
    """The fits of one outcome `y`, which is near unit scale. Rows go by cell."""

    def __init__(self, groups: Groups, y: np.ndarray) -> None:
        self._groups, self._cells, self._y = groups, groups.cells, y
        self._of_y = self._by_level(y)
        # Every fit starts from the intercept's, and so shares that factorisation.
        self._starts = [_Covariance(self._cells, 0.3 * (np.arange(2) < len(groups.factors)))]
        empty = self.fit(np.ones((1, len(y))))
        starts = [np.minimum(empty.variances / empty.residual_variance, 100)]
        if self._cells.majors < _FEW_GROUPS and len(groups.factors) == 2:
            starts += list(np.eye(2))
        self._starts = [_Covariance(self._cells, ratios) for ratios in starts]

    def fit(self, x: np.ndarray) -> Optimum:
        """The highest maximum that is found. `x` is (terms, rows), with the constant first."""
        products = np.empty((len(x) + 1, len(x) + 1))
        products[:-1, :-1] = [[row @ column for column in x] for row in x]
        products[-1, :-1] = products[:-1, -1] = x @ self._y
        products[-1, -1] = self._y @ self._y + _LEAST_RESIDUAL * len(self._y)
        sums = _Sums(np.vstack([self._by_level(x), self._of_y]), products)
        maxima = [self._search(sums, start) for start in self._starts]
        return max(maxima, key=lambda fit: (fit.converged, round(fit.log_likelihood, 6)))

    def _by_level(self, values: np.ndarray) -> np.ndarray:
        return self._cells.by_level(np.add.reduceat(values, self._cells.bounds[:-1], axis=-1))

    def _search(self, sums: _Sums, start: _Covariance) -> Optimum:
        """Fisher scoring for as long as the likelihood rises. L-BFGS-B takes over if it stops."""
        profile = self._profile(sums, start)
        for _ in range(_SCORING_STEPS):
            ratios, longest = self._scoring_step(profile)
            if longest < _LEAST_STEP:
                return profile.fit
            moved = self._profile(sums, _Covariance(self._cells, ratios))
            if not moved.fit.log_likelihood > profile.fit.log_likelihood:
                break
            profile = moved
        axes = VarianceAxes.around(self._groups, profile.ratios)

        def at(point: np.ndarray) -> _Profile:
            return self._profile(sums, _Covariance(self._cells, axes.variances(point)))

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            found = at(point)
            return -found.fit.log_likelihood, axes.gradient(found.ratios, found.gradient)

        high = axes.point(np.full(2, LARGEST_RATIO))
        found = minimise(objective, axes.point(profile.ratios), 0 * high, high)
        return at(found.point).fit._replace(converged=found.converged)

    def _scoring_step(self, profile: _Profile) -> tuple[np.ndarray, float]:
        """The ratios that would be best if groups were balanced, and how many SEs away they are.

        A factor's variance moves by the `excess` of its sum of squares over what is expected, and
        that much is `taken` from the residual variance. A dropped factor's ratio stays 0.
        """
        cells, fitted = self._cells, len(self._groups.factors)
        levels = [cells.majors, cells.minors][:fitted]
        now, traces, gradient = (
            v.tolist() for v in (profile.ratios, profile.traces, profile.gradient)
        )
        # A nested minor level's mean also has this share of the major variance. Counting that as
        # the minor's own makes the two factors' steps independent.
        share = cells.minors / cells.majors if now[1] > 0 and not cells.crossed else 0
        if share:
            levels[0] -= levels[1]
            traces[0] -= share * traces[1]
            gradient[0] -= share * gradient[1]
        excess = [-2 * gradient[f] / traces[f] for f in range(fitted)]
        varying = [f for f in range(fitted) if now[f] > 0]
        left = max(len(self._y) - sum(levels[f] for f in varying), 1)
        taken = sum(levels[f] * excess[f] for f in varying) / left
        ratios, longest = list(now), 0.0
        for f, count in enumerate(levels):
            unit = count / traces[f]
            step = unit * (excess[f] + taken) / max(1 - taken, 0.1) - share * (ratios[0] - now[0])
            ratios[f] = min(max(now[f] + step, 0.0), LARGEST_RATIO)
            longest = max(longest, abs(ratios[f] - now[f]) / unit * math.sqrt(count / 2))
        return np.array(ratios), longest

    def _profile(self, sums: _Sums, covariance: _Covariance) -> _Profile:
        scores, rows = covariance.system.solve(sums.by_level), len(self._y)
        products = sums.products - (scores * covariance.by_level) @ sums.by_level.T
        inverse = np.linalg.inv(products[:-1, :-1])
        coefficients = inverse @ products[-1, :-1]
        variance = (products.item(-1) - coefficients @ products[-1, :-1]) / rows
        if not min(variance, *inverse.diagonal()) > 0:
            raise np.linalg.LinAlgError
        of_residuals = scores[-1] - coefficients @ scores[:-1]
        deviance = covariance.log_determinant + rows * (1 + math.log(2 * math.pi * variance))
        fit = Optimum(
            log_likelihood=-deviance / 2,
            coefficients=coefficients,
            covariance=variance * inverse,
            variances=variance * covariance.ratios,
            intercepts=of_residuals * covariance.by_level,
            residual_variance=variance,
        )
        gradient = (covariance.traces - self._cells.by_factor(of_residuals**2) / variance) / 2
        return _Profile(covariance.ratios, covariance.traces, gradient, fit)
