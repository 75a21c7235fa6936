"""A domain's aggregate estimates: which rule suits its answers, and whether levels are removed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from doxa.analyses.estimation.aggregation import Answers, aggregate, split_half_r, swayed_items
from doxa.analyses.estimation.belief_test import SEED
from doxa.analyses.estimation.domains import Aggregate, Domain
from doxa.analyses.estimation.levels import without_levels
from doxa.errors import listing

_MEDIANS_LEAD = 0.1
_SPLITS = 20


def combine(domain: Domain, answers: Answers) -> Aggregate:
    """`answers` are the domain's `levelled_answers`."""
    rule = _choose_rule(answers) if domain.rule == "auto" else domain.rule
    observed = aggregate(answers, rule)[:, 0]
    is_raw_mean = (rule, domain.scale.name) == ("mean", "raw")
    swayed = swayed_items(answers, observed).tolist() if is_raw_mean else []
    return Aggregate(rule, observed, swayed)


def combined(domain: Domain) -> Domain:
    return domain.with_aggregate(combine(domain, levelled_answers(domain)))


def aggregate_warnings(domain: Domain) -> Iterator[str]:
    if domain.swayed:
        yield (
            "A single extreme estimate moves the mean of "
            f"{listing(domain.items[i] for i in domain.swayed)}. "
            "Consider aggregate=median, aggregate=geometric or scale=log."
        )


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
