"""Warnings and notes about the answer of a `loocv` job."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from doxa.analyses.estimation.belief_test import ALPHA
from doxa.analyses.estimation.combining import aggregate_warnings
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.models.power import NEGATIVE, at_bound
from doxa.analyses.estimation.verdict import Verdict
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.transfer import MOST_PEOPLE_PAIRED
from doxa.analyses.loocv.validation import NO_TRUTH, NO_VECTORS
from doxa.errors import listing
from doxa.prose import counted

_OTHER_UNITS = 50


def warnings_of(fit: DomainFit, summary: Mapping[str, Any], tuned: bool) -> Iterator[str]:
    """The results that should not be taken at face value."""
    domain = fit.domain
    yield from aggregate_warnings(domain)
    if (item := summary["influential_item"]) is not None:
        other = fit.contest.winner_without_it
        yield (
            f"The item {item!r} decides the winner: without it, "
            f"{f'the {other} model' if other else 'no model'} wins. If it is an attention check or "
            "a mistake, remove it."
        )
    if fit.verdict:
        yield from _of_truths(summary)
        yield from _of_verdict(fit.verdict, domain)
    for reason, names in _skipped_models(fit).items():
        if not _is_expected(reason, domain):
            yield f"The aggregate has no result for {listing(names)}, because {reason}."
    for model, parameters in fit.aggregate.parameters.items():
        delta = parameters.get("delta", math.nan)
        if abs(delta) == 2 if model == "joint" else at_bound(delta):
            yield (
                f"The {model} model's δ is at its bound of {delta:g}, so it is not an estimate of "
                "the exponent."
            )
    r2 = summary["r2"]
    rival = max(r2.get(model, -math.inf) for model in ("belief", "joint_cubic", "joint_power"))
    if not tuned and r2.get("joint", math.inf) < rival - 0.01:
        yield (
            "The joint model did worse than a simpler one. A fixed penalty may shrink it too much "
            "and bias its δ, so compare them with penalty=auto too."
        )
    yield from _wild_predictions(fit)


def notes_of(fit: DomainFit, summary: Mapping[str, Any]) -> Iterator[str]:
    """How the data were taken, and the reason for each null."""
    domain, people = fit.domain, fit.people
    if domain.loses_levels:
        yield "People judged different items, so each person's own level was removed."
    for reason, names in _skipped_models(fit).items():
        if _is_expected(reason, domain):
            yield f"There is no result for {listing(names)}, because {_worded(reason, domain)}."
    yield from _skipped_people(fit)
    if (np.isnan(people.accuracy[..., 0]) > np.isnan(people.accuracy[..., 1])).any() or (
        np.ptp(fit.aggregate.predictions, axis=0) == 0
    ).any():
        yield "Where a model predicts the same for every item, it has no r."
    if fit.verdict and math.isnan(summary["exponent_high"]):
        yield "A bound of the exponent is null where the data set none."
    if math.isnan(summary["noise_ceiling"]):
        yield "There is no noise ceiling: it needs two people who tell the same items apart."
    if not fit.domain.truth.size:
        yield (
            "Without true values there are no scaling models, and no statistics of error. If a "
            "column holds them, match it to 'truth'."
        )
    elif math.isnan(summary["rank_correlation"]):
        yield "There is no correlation with the truth, because it or the aggregate is constant."
    if not fit.aggregate.weights.size:
        yield "Without the belief model there are no statistics of weights or vectors."
    elif math.isnan(summary["weight_correlation_mean"]):
        yield "People's weights were not correlated: that needs two people's fits and 3 dimensions."
    elif len(fit.people.weights) > MOST_PEOPLE_PAIRED:
        yield f"People's weights were correlated among {MOST_PEOPLE_PAIRED:,} evenly spaced people."


def _of_truths(summary: Mapping[str, Any]) -> Iterator[str]:
    """Signs that the true values are not what people were asked for."""
    if abs(summary["signed_error"]) > math.log10(_OTHER_UNITS):
        yield (
            f"Estimates and true values differ over {_OTHER_UNITS} times on average. Check that "
            "they are in the same units, which the errors assume."
        )
    if summary["rank_correlation"] < 0 and summary["rank_correlation_p"] < 0.001:
        yield "Estimates fall as true values rise. Check that both are of the same quantity."


def _of_verdict(verdict: Verdict, domain: Domain) -> Iterator[str]:
    if verdict.doubted:
        yield (
            f"Check the true value of {listing(verdict.doubted, most=5)}: people's estimates are "
            "far from what they give for other items of that size."
        )
    if verdict.belief.p > ALPHA and [space["name"] for space in domain.spaces] == ["minilm"]:
        yield (
            "The space 'minilm' predicts judgments less well than word vectors, and can miss "
            "beliefs that they show. Try 'word2vec' before you report that none were found."
        )
    if verdict.belief.follows_order and domain.rows.trials.size:
        yield (
            "People judged the items in much the same order, and the test for belief allows for a "
            "drift over it. Otherwise it would pass: only a random order tells the two apart."
        )
    elif verdict.belief.follows_order:
        yield (
            "Errors rise or fall with the items' order in the table, and belief is not shown "
            "beyond that. If people judged them in that order, add a 'trial' column. If the table "
            "was sorted afterwards, the verdict stands."
        )
    if careless := verdict.exponent.careless:
        yield (
            f"The exponent's bounds leave out {counted(len(careless), 'person')} whose answers "
            f"hardly follow the others' ({listing(careless, most=5)}). With them, the estimates "
            "would look distorted."
        )
    if guessed := verdict.exponent.guessed:
        yield (
            f"The exponent's bounds leave out about {guessed:.0%} of the answers, which "
            "look like guesses at a typical value. With them, the estimates would look distorted."
        )
    if verdict.exponent.of_medians:
        yield (
            "The exponent's bounds are those of the median estimates, which follow the truth. The "
            "means look distorted, as they do when answers are skewed or meet the end of a scale."
        )
    if not domain.allows_logs and domain.scale.name == "raw":
        yield (
            "Some values are negative, or over 5% are zero, so errors are differences and not "
            "ratios, and the verdict bounds a slope. If those values are codes, remove them."
        )


def _skipped_models(fit: DomainFit) -> dict[str, list[str]]:
    skipped = defaultdict(list)
    for model, reason in zip(fit.models, fit.aggregate.reasons, strict=True):
        if reason:
            skipped[reason].append(model)
    return skipped


def _is_expected(reason: str, domain: Domain) -> bool:
    return reason in (NO_TRUTH, NO_VECTORS) or (reason == NEGATIVE and domain.scale.name != "raw")


def _worded(reason: str, domain: Domain) -> str:
    if reason != NEGATIVE:
        return reason
    law = "the power law" if domain.scale.name == "log" else "the log-odds account"
    return (
        f"some true values are negative on the {domain.scale.name} scale. There, 'linear' is {law}"
    )


def _wild_predictions(fit: DomainFit) -> Iterator[str]:
    domain = fit.domain
    lowest, highest = domain.observed.min(), domain.observed.max()
    wild = np.abs(fit.aggregate.predictions - (lowest + highest) / 2) > highest - lowest
    for model, column in zip(fit.models, wild.T, strict=True):
        if column.any():
            yield (
                f"The {model} model predicts far outside the range of the estimates for "
                f"{listing(domain.items[i] for i in np.flatnonzero(column))}, which weighs "
                "heavily on its accuracy."
            )


def _skipped_people(fit: DomainFit) -> Iterator[str]:
    skipped, models = defaultdict(list), fit.models
    for person, reasons in zip(fit.domain.participants, fit.people.reasons, strict=False):
        for reason in dict.fromkeys(filter(None, reasons)):
            which = tuple(m for m, given in zip(models, reasons, strict=True) if given == reason)
            skipped[reason, which].append(person)
    for (reason, which), names in skipped.items():
        if not _is_expected(reason, fit.domain) and reason not in fit.aggregate.reasons:
            what = "any model" if len(which) == len(models) else listing(which)
            who = f"{counted(len(names), 'participant')} ({listing(names, most=5)})"
            yield f"For {who} there is no result for {what}, because {reason}."
