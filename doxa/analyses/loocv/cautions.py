"""Warnings about the answer of a `loocv` job."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.models.power import at_bound
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.transfer import MOST_PEOPLE_PAIRED
from doxa.analyses.loocv.validation import AggregateFit, Scores
from doxa.errors import listing
from doxa.prose import counted


def cautions(
    fit: DomainFit, models: Sequence[str], summary: Mapping[str, Any], tuned: bool
) -> Iterator[str]:
    """The reason for each null, and the fits that should not be taken at face value."""
    domain, aggregate, people = fit.domain, fit.aggregate, fit.people
    skipped = defaultdict(list)
    for model, reason in zip(models, fit.reasons, strict=True):
        if reason:
            skipped[reason].append(model)
    for reason, names in skipped.items():
        yield f"The aggregate has no result for {listing(names)}, because {reason}."
    yield from _skipped_people(domain, models, people)
    for model, parameters in aggregate.parameters.items():
        delta = parameters.get("delta", math.nan)
        if abs(delta) == 2 if model == "joint" else at_bound(delta):
            yield (
                f"The {model} model's δ is at its bound of {delta:g}, so it is not an estimate of "
                "the exponent."
            )
    if (np.isnan(people.accuracy[..., 0]) > np.isnan(people.accuracy[..., 1])).any() or (
        np.ptp(aggregate.predictions, axis=0) == 0
    ).any():
        yield "Where a model predicts the same for every item, it has no r."
    r2 = summary["r2"]
    rival = max(r2.get(model, -math.inf) for model in ("belief", "joint_cubic", "joint_power"))
    if not tuned and r2.get("joint", math.inf) < rival - 0.01:
        yield (
            "The joint model did worse than a simpler one. A fixed penalty may shrink it too much "
            "and bias its δ, so compare them with penalty=auto too."
        )
    yield from _wild_predictions(domain, models, aggregate)
    yield from _missing_statistics(fit, summary)


def _missing_statistics(fit: DomainFit, summary: Mapping[str, Any]) -> Iterator[str]:
    if math.isnan(summary["noise_ceiling"]):
        yield "There is no noise ceiling: it needs two people who tell the same items apart."
    if not fit.domain.truth.size:
        yield "Without true values there are no scaling models, and no statistics of error."
    elif math.isnan(summary["rank_correlation"]):
        yield "There is no correlation with the truth, because it or the aggregate is constant."
    if not fit.weights.size:
        yield "Without the belief model there are no statistics of weights or vectors."
    elif math.isnan(summary["weight_correlation_mean"]):
        yield "People's weights were not correlated: that needs two people's fits and 3 dimensions."
    elif len(fit.people.weights) > MOST_PEOPLE_PAIRED:
        yield f"People's weights were correlated among {MOST_PEOPLE_PAIRED:,} evenly spaced people."


def _wild_predictions(domain: Domain, models: Sequence[str], fit: AggregateFit) -> Iterator[str]:
    lowest, highest = domain.observed.min(), domain.observed.max()
    wild = np.abs(fit.predictions - (lowest + highest) / 2) > highest - lowest
    for model, column in zip(models, wild.T, strict=True):
        if column.any():
            yield (
                f"The {model} model predicts far outside the range of the estimates for "
                f"{listing(domain.items[i] for i in np.flatnonzero(column))}, which weighs "
                "heavily on its accuracy."
            )


def _skipped_people(domain: Domain, models: Sequence[str], people: Scores) -> Iterator[str]:
    skipped = defaultdict(list)
    for person, reasons in zip(domain.participants, people.reasons, strict=False):
        for reason in dict.fromkeys(filter(None, reasons)):
            which = tuple(m for m, given in zip(models, reasons, strict=True) if given == reason)
            skipped[reason, which].append(person)
    for (reason, which), names in skipped.items():
        if reason != "there are no true values":
            what = "any model" if len(which) == len(models) else listing(which)
            who = f"{counted(len(names), 'participant')} ({listing(names, most=5)})"
            yield f"For {who} there is no result for {what}, because {reason}."
