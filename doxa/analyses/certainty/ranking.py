"""Which predictor explains certainty best, and whether that holds across people."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, stdtr

from doxa.analyses.certainty.mixed.regression import UNUSABLE, Fit, independent
from doxa.analyses.certainty.names import BASELINE, family, stem

LEAST_PEOPLE = 5
LEVEL = 0.05
_PER_FAMILY = 3
# Two predictors this alike inflate each other's variance tenfold.
_ALIKE = 0.95
# Losses that differ by less than this share are one model's, fitted twice.
_SAME_LOSS = 1e-7


@dataclass(frozen=True)
class Assessment:
    """One predictor's mixed regression, and by person its `products` and their own `aics`.

    The products are those of `Within`. The baseline has none, nor have single ratings.
    """

    fit: Fit
    products: np.ndarray
    aics: np.ndarray

    @property
    def p_within(self) -> float:
        """Two-sided and uncorrected."""
        if not self.products.size:
            return math.nan
        return 2 * float(p_above_zero(self.products * np.sign(self.products.sum())))

    def obstacle(self, tests: int) -> str:
        """Why the link does not hold across people, as one of so many tests. Empty if it does."""
        if len(self.products) < LEAST_PEOPLE:
            return "few_people"
        if not self.products.any():
            return "no_variation"
        if self.p_within * tests >= LEVEL:
            return "chance"
        return "" if np.sign(self.products.sum()) == self.fit.direction else "reversed"


@dataclass(frozen=True)
class Ranking:
    """`names` has every model, best first by AIC, and `best_set` those not shown to fit worse.

    `p_within` goes by predictor. With no `winner`, the `obstacle` to naming the first is one of
    `unfitted`, `baseline`, `few_people`, `no_variation`, `chance` and `reversed`.
    """

    names: list[str]
    p_within: dict[str, float]
    best_set: list[str]
    obstacle: str

    @property
    def winner(self) -> str | None:
        return None if self.obstacle else self.names[0]

    def verdict(self, feedback: str) -> str:
        """Between people's own behaviour and the ideal learner."""
        families = [family(name, feedback) for name in self.best_set]
        if self.winner and set(families) == {"learner"}:
            return "learner"
        if self.winner and families[0] == "behavioural" and "learner" not in families:
            return "behavioural"
        return "undecided"


def rank(assessments: Mapping[str, Assessment]) -> Ranking:
    """The best of many predictors always gains something, so tests have Bonferroni's correction."""
    fits = {name: own.fit for name, own in assessments.items()}
    names, tests = best_first(fits), len(fits) - 1
    first = names[0]
    p_within = {n: min(a.p_within * tests, 1) for n, a in assessments.items() if a.products.size}
    if math.isnan(fits[first].aic):
        obstacle = "unfitted"
    elif first == BASELINE:
        obstacle = "baseline"
    elif p_within:
        obstacle = assessments[first].obstacle(tests)
    else:
        gain = max(fits[first].log_likelihood - fits[BASELINE].log_likelihood, 0)
        obstacle = "" if chdtrc(1, 2 * gain) * tests < LEVEL else "baseline"
    return Ranking(names, p_within, _best_set(names, fits), obstacle)


def _best_set(names: list[str], fits: Mapping[str, Fit]) -> list[str]:
    fitted = [name for name in names if math.isfinite(fits[name].aic)]
    if not fitted:
        return []
    losses = np.column_stack([fits[name].losses for name in fitted])
    excess = losses - losses[:, :1]
    worse = (p_above_zero(excess) < LEVEL / 2) & (excess.sum(0) > _SAME_LOSS * losses.sum(0))
    return [name for name, out in zip(fitted, worse, strict=True) if not out]


def p_above_zero(values: np.ndarray) -> np.ndarray:
    """One-sided t tests of the means of `values`, (people, tests). ½ where nothing is known."""
    people, mean = len(values), values.mean(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        se = np.sqrt(np.square(values - mean).sum(axis=0) / (people * (people - 1)))
        p = stdtr(people - 1, -mean / se)
    return np.where(np.isnan(p), 0.5, p)


def best_first(fits: Mapping[str, Fit]) -> list[str]:
    """By AIC, with ties up to rounding in the given order, and those without one last."""
    aics = np.round([fit.aic for fit in fits.values()], 5)
    names = list(fits)
    return [names[i] for i in np.argsort(aics, kind="stable")]


def choose_joint(
    fits: Mapping[str, Fit],
    values: Callable[[str], np.ndarray],
    covariates: np.ndarray,
    feedback: str,
) -> list[str]:
    """The best three of each family, less variants, near copies and combinations of those taken."""
    chosen: dict[str, np.ndarray] = {}
    for name in best_first(fits):
        rivals = [stem(n) for n in chosen if family(n, feedback) == family(name, feedback)]
        full = len(rivals) == _PER_FAMILY
        if name == BASELINE or fits[name].flag in UNUSABLE or full or stem(name) in rivals:
            continue
        unit = values(name) - fits[name].centres[0]
        unit /= math.sqrt(unit @ unit)
        if any(abs(unit @ other) > _ALIKE for other in chosen.values()):
            continue
        together = [*covariates, *chosen.values(), unit]
        gram = np.array([[a @ b for b in together] for a in together])
        if len(independent(gram)) == len(together):
            chosen[name] = unit
    return sorted(chosen, key=lambda name: family(name, feedback))
