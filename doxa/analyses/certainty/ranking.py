"""Which predictor explains certainty best, and whether that holds across people."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, stdtr

from doxa.analyses.certainty.mixed.regression import UNUSABLE, Fit, independent
from doxa.analyses.certainty.names import BASELINE, TIME, family, stem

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
    """`assessments` has every model, best first by AIC; `best_set` those not shown to fit worse.

    With no `winner`, the `obstacle` to naming the first is one of `unfitted`, `baseline`,
    `few_people`, `no_variation`, `chance`, `reversed` and `trends`.
    """

    assessments: dict[str, Assessment]
    best_set: list[str]
    obstacle: str
    p_beyond_trends: float | None = None

    @functools.cached_property
    def fits(self) -> dict[str, Fit]:
        return {name: own.fit for name, own in self.assessments.items()}

    @property
    def first(self) -> str:
        return next(iter(self.assessments))

    @property
    def winner(self) -> str | None:
        return None if self.obstacle else self.first

    @property
    def default_predictor(self) -> str:
        """For a model: the winner, if there is one and it has a slope."""
        return BASELINE if self.obstacle or self.fits[self.first].flag in UNUSABLE else self.first

    @property
    def tests(self) -> int:
        return len(self.assessments) - 1

    @property
    def individuals(self) -> int:
        """How many people have regressions of their own."""
        return len(self.assessments[self.first].aics)

    @property
    def needs_test_of_trends(self) -> bool:
        """Whether the winner might only share each sequence's or condition's course over time."""
        return self.winner not in (None, *TIME) and self.assessments[self.first].products.size > 0

    def given_trends(self, p: float) -> "Ranking":
        return replace(self, p_beyond_trends=p, obstacle="" if p < LEVEL else "trends")

    def p_within(self, name: str) -> float:
        """With Bonferroni's correction, since the best of many always gains something."""
        return float(np.minimum(self.assessments[name].p_within * self.tests, 1))

    def verdict(self, feedback: str) -> str:
        """Between people's own behaviour and the ideal learner."""
        families = [family(name, feedback) for name in self.best_set]
        if self.winner and set(families) == {"learner"}:
            return "learner"
        if self.winner and families[0] == "behavioural" and "learner" not in families:
            return "behavioural"
        return "undecided"


def rank(assessments: Mapping[str, Assessment]) -> Ranking:
    # Ties up to rounding stay in the given order, and models with no AIC come last.
    names, aics = list(assessments), np.round([own.fit.aic for own in assessments.values()], 5)
    ranked = {names[i]: assessments[names[i]] for i in np.argsort(aics, kind="stable")}
    (name, first), tests = next(iter(ranked.items())), len(ranked) - 1
    if math.isnan(first.fit.aic):
        return Ranking(ranked, [], "unfitted")
    if name == BASELINE:
        obstacle = "baseline"
    elif first.products.size:
        obstacle = first.obstacle(tests)
    else:
        gain = max(first.fit.log_likelihood - ranked[BASELINE].fit.log_likelihood, 0)
        obstacle = "" if chdtrc(1, 2 * gain) * tests < LEVEL else "baseline"
    return Ranking(ranked, _best_set(ranked), obstacle)


def _best_set(ranked: Mapping[str, Assessment]) -> list[str]:
    fitted = [name for name, own in ranked.items() if math.isfinite(own.fit.aic)]
    losses = np.column_stack([ranked[name].fit.losses for name in fitted])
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


def choose_joint(
    fits: Mapping[str, Fit],
    values: Callable[[str], np.ndarray],
    covariates: np.ndarray,
    feedback: str,
) -> list[str]:
    """The first three of each family, less variants, near copies and sums of those taken."""
    chosen: dict[str, np.ndarray] = {}
    for name in fits:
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
