"""One outcome regressed on standardised predictors, with every doubtful answer flagged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.mixed.linear import LARGEST_RATIO, LinearModel
from doxa.analyses.certainty.mixed.logistic import fit_logistic
from doxa.analyses.certainty.mixed.optimum import Optimum
from doxa.analyses.certainty.mixed.tallies import Tallies, tally

# Groups this far apart, in logits, nearly all give one answer throughout.
_SEPARATED_SD = 10
# Fits with these flags have no coefficients to report.
UNUSABLE = ("constant", "too_few_rows", "failed", "not_converged", "separation")


@dataclass(frozen=True)
class Fit:
    """The intercept comes first in `coefficients` and `errors`; what a flag rules out is NaN.

    `centres` and `scales` standardised the predictors. `sd` and `intercepts` go by factor.
    """

    flag: str
    coefficients: np.ndarray
    errors: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    log_likelihood: float = math.nan
    aic: float = math.nan
    residual_sd: float = math.nan
    sd: dict[str, float] = field(default_factory=dict)
    intercepts: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def p(self) -> np.ndarray:
        """Two-sided Wald tests."""
        return 2 * ndtr(-np.abs(self.coefficients / self.errors))


class Regression:
    """What all the regressions of one outcome share. A `binary` outcome holds 0s and 1s."""

    def __init__(self, outcome: np.ndarray, groups: Groups, binary: bool) -> None:
        self.groups, self.binary = groups, binary
        self.centre = 0.0 if binary else float(outcome.mean())
        self.scale = 1.0 if binary else float(outcome.std())
        self.y = (outcome[groups.order] - self.centre) / self.scale
        self._linear = LinearModel(groups, self.y)

    def fit(self, predictors: Sequence[np.ndarray]) -> Fit:
        x = np.empty((len(predictors) + 1, len(self.y)))
        x[0], (centres, scales) = 1, np.zeros((2, len(predictors)))
        for j, predictor in enumerate(predictors):
            centres[j] = predictor.sum() / len(predictor)
            row = np.subtract(predictor.take(self.groups.order), centres[j], out=x[j + 1])
            scales[j] = math.sqrt(row @ row / (len(row) - 1))
            row *= 1 / (scales[j] or 1)
        unknown = np.full(len(x), np.nan)
        if is_constant(centres, scales).any():
            return Fit("constant", unknown, unknown, centres, scales)
        if len(self.y) <= len(x):
            return Fit("too_few_rows", unknown, unknown, centres, scales)
        try:
            best, separated = self._linear.fit(x), False
            if self.binary:
                tallies = tally(self.groups.cells.rows, x, self.y)
                best = fit_logistic(self.groups, tallies, best)
                separated = _is_separated(tallies, best.coefficients)
        except np.linalg.LinAlgError:
            return Fit("failed", unknown, unknown, centres, scales)
        return self._report(best, self._flag(best, separated), centres, scales)

    def _flag(self, best: Optimum, separated: bool) -> str:
        variances = best.variances[: len(self.groups.factors)]
        if not math.isfinite(best.log_likelihood):
            return "failed"
        if self.binary:
            if separated:
                return "separation"
            if best.converged and (variances > _SEPARATED_SD**2).any():
                return "group_separation"
        elif best.residual_variance * LARGEST_RATIO < 1.01 * max(1, *best.variances):
            return "perfect_fit"
        if not best.converged:
            return "not_converged"
        return "singular" if (variances == 0).any() else ""

    def _report(self, best: Optimum, flag: str, centres: np.ndarray, scales: np.ndarray) -> Fit:
        coefficients = self.scale * best.coefficients
        coefficients[0] += self.centre
        errors = self.scale * np.sqrt(np.diag(best.covariance))
        if flag in UNUSABLE:
            coefficients = errors = np.full(len(errors), np.nan)
        # Under separation the likelihood still has a limit, which ranks the predictor rightly.
        if flag in ("failed", "not_converged"):
            return Fit(flag, coefficients, errors, centres, scales)
        factors = self.groups.factors
        log_likelihood = best.log_likelihood - len(self.y) * math.log(self.scale)
        parameters = len(coefficients) + len(factors) + (not self.binary)
        aic = 2 * (parameters - log_likelihood)
        if flag == "separation":
            return Fit(flag, coefficients, errors, centres, scales, log_likelihood, aic)
        levels, majors = self.scale * best.intercepts, self.groups.cells.majors
        intercepts = levels[:majors], levels[majors:]
        return Fit(
            flag,
            coefficients,
            errors,
            centres,
            scales,
            log_likelihood,
            aic,
            residual_sd=self.scale * math.sqrt(best.residual_variance),
            sd=dict(zip(factors, (self.scale * np.sqrt(best.variances)).tolist(), strict=False)),
            intercepts=dict(zip(factors, intercepts, strict=False)),
        )


def is_constant(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Whether values vary by no more than rounding."""
    return sd <= 1e-10 * np.abs(mean)


def _is_separated(tallies: Tallies, coefficients: np.ndarray) -> bool:
    """Whether a threshold on a predictor, or on their fitted sum, parts the 0s from the 1s."""
    everyone = tallies.bounds[[0, -1]]
    return any(
        not np.isnan(tallies.thresholds(values, everyone)[0]) and np.ptp(values) > 0
        for values in (*tallies.x[1:], coefficients @ tallies.x)
    )
