"""A domain's aggregate estimates: which rule suits its answers, and whether levels are removed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.aggregation import Answers, aggregate, split_half_r, swayed_items
from doxa.analyses.estimation.belief_test import SEED
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.levels import without_levels
from doxa.errors import listing

_MEDIANS_LEAD = 0.1
_SPLITS = 20


@dataclass(frozen=True)
class Combined:
    """`observed` is (items,), by the `rule`: mean, median or geometric."""

    rule: str
    observed: NDArray
    warnings: list[str]

    def onto(self, domain: Domain) -> Domain:
        return replace(domain, rule=self.rule, observed=self.observed)


def combine(domain: Domain, answers: Answers) -> Combined:
    """`answers` are the domain's `levelled_answers`."""
    rule = _choose_rule(answers) if domain.rule == "auto" else domain.rule
    observed, warnings = aggregate(answers, rule)[:, 0], []
    if (rule, domain.scale.name) == ("mean", "raw") and (
        swayed := swayed_items(answers, observed)
    ).size:
        warnings.append(
            "A single extreme estimate moves the mean of "
            f"{listing(domain.items[i] for i in swayed)}. "
            "Consider aggregate=median, aggregate=geometric or scale=log."
        )
    return Combined(rule, observed, warnings)


def combined(domain: Domain, warnings: list[tuple[str | None, str]]) -> Domain:
    """The domain with its aggregate. What there is to say of that is added to `warnings`."""
    found = combine(domain, levelled_answers(domain))
    warnings += [(domain.name, warning) for warning in found.warnings]
    return found.onto(domain)


def levelled_answers(domain: Domain) -> Answers:
    """The answers that the models' aggregate is made of."""
    answers = domain.answers
    if not domain.loses_levels:
        return answers
    if domain.rule != "geometric":
        return without_levels(answers)
    logs = without_levels(replace(answers, values=np.log(answers.values)))
    return replace(answers, values=np.exp(logs.values))


def _choose_rule(answers: Answers) -> str:
    """The splits are fixed, so that a job and a fit of the same estimates choose alike."""

    def reliability(rule: str) -> float:
        return split_half_r(answers, rule, np.random.default_rng(SEED), _SPLITS)

    needed = reliability("mean") + _MEDIANS_LEAD
    return "median" if needed < 1 and reliability("median") > needed else "mean"
