"""What the two likelihoods share: their answer, and coordinates of about unit curvature."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doxa.analyses.certainty.mixed.groups import Groups


class Optimum(NamedTuple):
    """A maximum of the likelihood. `variances` are the major factor's and the minor's.

    `intercepts`: (levels,). A logistic model's `residual_variance` is 1.
    """

    log_likelihood: float
    coefficients: np.ndarray
    covariance: np.ndarray
    variances: np.ndarray
    intercepts: np.ndarray
    converged: bool = True
    residual_variance: float = 1.0


@dataclass(frozen=True)
class VarianceAxes:
    """Coordinates `scale`·ln(1 + v·`information`) for the variances v that are fitted.

    With balanced groups the likelihood has unit curvature along these. Unlike along a standard
    deviation, its gradient does not vanish at zero, so a search does not stall or stop short.
    """

    information: np.ndarray
    scale: np.ndarray

    @classmethod
    def around(cls, groups: Groups, variances: np.ndarray, weight: float = 1) -> "VarianceAxes":
        """Axes that suit these variances, when each row has this weight."""
        cells, fitted = groups.cells, len(groups.factors)
        weights = weight * cells.counts
        d = 1 + variances[0] * np.bincount(cells.major, weights)
        left_for_minor = weights * (1 - variances[0] * weights / d[cells.major])
        levels = np.array([cells.majors, cells.minors])
        information = np.array([weights.sum(), left_for_minor.sum()]) / levels
        return cls(information[:fitted], np.sqrt(levels / 2)[:fitted])

    def point(self, variances: np.ndarray) -> np.ndarray:
        return self.scale * np.log1p(variances[: len(self.scale)] * self.information)

    def variances(self, point: np.ndarray) -> np.ndarray:
        variances = np.zeros(2)
        variances[: len(point)] = np.expm1(point / self.scale) / self.information
        return variances

    def gradient(self, variances: np.ndarray, by_variance: np.ndarray) -> np.ndarray:
        fitted = len(self.scale)
        return by_variance[:fitted] * (variances[:fitted] + 1 / self.information) / self.scale
