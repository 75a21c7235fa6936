"""One outcome regressed on standardised predictors, with every doubtful answer flagged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.mixed.linear import LARGEST_RATIO, LinearModel
from doxa.analyses.certainty.mixed.logistic import fit_logistic
from doxa.analyses.certainty.mixed.optimum import Optimum
from doxa.analyses.certainty.mixed.sandwich import Sandwich
from doxa.analyses.certainty.mixed.tallies import Tallies, tally
from doxa.numerics.contrasts import t_interval, two_sided_p

# Groups this far apart, in logits, nearly all give one answer throughout.
_SEPARATED_SD = 10
# A vector depends on others if they leave under this share of its sum of squares.
_DEPENDENT = 1e-8
# Fits with these flags have no coefficients to report.
UNUSABLE = ("constant", "collinear", "too_few_rows", "failed", "not_converged", "separation")


@dataclass(frozen=True)
class Fit:
    """`coefficients` holds the intercept, the predictors' slopes, then the covariates'.

    `errors` take people as the unit, and `model_errors` take the model as true. What a flag rules
    out is NaN. `centres` and `scales` standardised the predictors, and `direction` is the sign of
    the first one's slope, even if infinite. `sd` and `intercepts` go by factor. `losses` holds each
    person's squared errors, or deviance if logistic.
    """

    flag: str
    coefficients: np.ndarray
    errors: np.ndarray
    model_errors: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    log_likelihood: float = math.nan
    aic: float = math.nan
    direction: float = 0
    losses: np.ndarray = field(default_factory=lambda: np.empty(0))
    sd: dict[str, float] = field(default_factory=dict)
    intercepts: dict[str, np.ndarray] = field(default_factory=dict)

    def tests(self, robust: bool) -> dict[str, np.ndarray]:
        """Each coefficient's 95% interval and two-sided p: by t over people, or else Wald's z."""
        se, df = (self.errors, len(self.losses) - 1) if robust else (self.model_errors, math.inf)
        low, high = t_interval(self.coefficients, se, df)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = two_sided_p(self.coefficients / se, df)
        return {"beta": self.coefficients, "se": se, "low": low, "high": high, "p": p}


class Regression:
    """What all the regressions of one outcome share. A `binary` outcome holds 0s and 1s.

    `outcome`, `person`: (rows,). `covariates`: (terms, rows), centred and linearly independent.
    """

    def __init__(
        self,
        outcome: np.ndarray,
        groups: Groups,
        binary: bool,
        person: np.ndarray,
        covariates: np.ndarray | None = None,
    ) -> None:
        self.groups, self.binary = groups, binary
        self.centre = 0.0 if binary else float(outcome.mean())
        self.scale = 1.0 if binary else float(outcome.std())
        self.y = (outcome[groups.order] - self.centre) / self.scale
        self._covariates = np.empty((0, len(outcome))) if covariates is None else covariates
        self._linear = LinearModel(groups, self.y)
        self._sandwich = Sandwich(groups.cells, person[groups.order], self.y, binary)

    def fit(self, predictors: Sequence[np.ndarray]) -> Fit:
        x = np.empty((1 + len(predictors) + len(self._covariates), len(self.y)))
        x[0], (centres, scales) = 1, np.zeros((2, len(predictors)))
        for j, predictor in enumerate(predictors):
            centres[j] = predictor.sum() / len(predictor)
            row = np.subtract(predictor.take(self.groups.order), centres[j], out=x[j + 1])
            scales[j] = math.sqrt(row @ row / (len(row) - 1))
            row *= 1 / (scales[j] or 1)
        self._covariates.take(self.groups.order, axis=1, out=x[1 + len(predictors) :])
        unknown = np.full(len(x), np.nan)
        empty = Fit("failed", unknown, unknown, unknown, centres, scales)
        if is_constant(centres, scales).any():
            return replace(empty, flag="constant")
        if len(self.y) <= len(x):
            return replace(empty, flag="too_few_rows")
        if len(self._covariates) and len(independent(x @ x.T)) < len(x):
            return replace(empty, flag="collinear")
        try:
            best, separated = self._linear.fit(x), False
            if self.binary:
                tallies = tally(self.groups.cells.bounds, x, self.y)
                best = fit_logistic(self.groups, tallies, best)
                separated = _is_separated(tallies, best.coefficients, len(predictors))
        except np.linalg.LinAlgError:
            return empty
        return self._report(replace(empty, flag=self._flag(best, separated)), best, x)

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

    def _report(self, fit: Fit, best: Optimum, x: np.ndarray) -> Fit:
        """`fit` with as much of the optimum as its flag allows, in the outcome's units."""
        if fit.flag in ("failed", "not_converged"):
            return fit
        factors = self.groups.factors
        errors, losses = self._sandwich.errors_and_losses(best, x)
        log_likelihood = best.log_likelihood - len(self.y) * math.log(self.scale)
        fit = replace(
            fit,
            log_likelihood=log_likelihood,
            aic=2 * (len(x) + len(factors) + (not self.binary) - log_likelihood),
            direction=float(np.sign(best.coefficients[1])) if fit.centres.size else 0,
            losses=self.scale**2 * losses,
        )
        # Under separation the likelihood still has a limit, which ranks the predictor rightly.
        if fit.flag == "separation":
            return fit
        coefficients = self.scale * best.coefficients
        coefficients[0] += self.centre
        intercepts = self.groups.cells.split(self.scale * best.intercepts)
        return replace(
            fit,
            coefficients=coefficients,
            errors=self.scale * errors,
            model_errors=self.scale * np.sqrt(best.covariance.diagonal()),
            sd=dict(zip(factors, (self.scale * np.sqrt(best.variances)).tolist(), strict=False)),
            intercepts=dict(zip(factors, intercepts, strict=False)),
        )


def is_constant(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Whether values vary by no more than rounding."""
    return sd <= 1e-10 * np.abs(mean)


def independent(gram: np.ndarray) -> list[int]:
    """The indices of the vectors that earlier ones do not determine, given all their products."""
    left, kept = gram.copy(), []
    for index in range(len(gram)):
        if left[index, index] > _DEPENDENT * gram[index, index]:
            left -= np.outer(left[index], left[index] / left[index, index])
            kept.append(index)
    return kept


def _is_separated(tallies: Tallies, coefficients: np.ndarray, predictors: int) -> bool:
    """Whether a threshold on a predictor, or on the fitted sum, parts the 0s from the 1s.

    One on a covariate alone leaves the predictors' slopes finite.
    """
    candidates = [*tallies.x[1 : 1 + predictors]]
    if predictors and len(tallies.x) > 2:
        candidates.append(coefficients @ tallies.x)
    return any(
        np.isfinite(tallies.thresholds(values, np.zeros(1, int))[0]) and np.ptp(values) > 0
        for values in candidates
    )
