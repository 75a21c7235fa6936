"""The `loocv` job: the verdict on each domain, the contest of models, and people's accuracy."""

import itertools
from typing import Any

import numpy as np

from doxa.analyses.estimation.aggregation import noise_ceiling
from doxa.analyses.estimation.combining import combine, levelled_answers
from doxa.analyses.estimation.domains import Aggregate, Domain
from doxa.analyses.estimation.models.catalogue import ridge_seconds
from doxa.analyses.estimation.verdict import MOST_PAIRED, Verdict, verdict_of
from doxa.analyses.loocv import scores
from doxa.analyses.loocv.batches import AGGREGATE, Batch
from doxa.analyses.loocv.contest import Contest, contest_of
from doxa.analyses.loocv.crowd import crowd_curve
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.groups import contrasts
from doxa.analyses.loocv.results import result_of
from doxa.analyses.loocv.study import Study
from doxa.analyses.loocv.transfer import MOST_POOLED_ITEMS, left_out_pooled
from doxa.analyses.loocv.validation import (
    AggregateFit,
    Scores,
    common_penalty,
    joined,
    stimuli_of,
    validate,
)
from doxa.framework.tasks import Context, Round, Steps, Task, task


def analyse(study: Study, context: Context) -> Steps:
    domains, count = study.estimates.domains, len(study.estimates.domains)
    answers = [len(domain.rows.values) + 2_000 for domain in domains]
    sharing = sorted({batch.domain for batch in study.batches if batch.shares_penalty})
    combined, *outputs = yield Round(
        [
            task(5e-7 * sum(answers), _combine),
            *(task(2e-6 * answers[index], _score, index) for index in range(count)),
            *(task(40 * _ridge_seconds(domains[i]), _common_penalty, i) for i in sharing),
        ],
        until=0.15,
    )
    aggregates, ceilings = zip(*combined, strict=True)
    accuracies, penalties = outputs[:count], dict(zip(sharing, outputs[count:], strict=True))

    verdicts = [
        task(_verdict_seconds(d), _verdict, i, aggregates[i]) for i, d in enumerate(domains)
    ]
    fitting = [
        task(batch.seconds, _validate_aggregate, batch, aggregates[batch.domain])
        if batch.series[0] == AGGREGATE
        else task(batch.seconds, _validate, batch, penalties.get(batch.domain))
        for batch in study.batches
    ]
    pooling = _pooling(study, list(aggregates))
    outputs = yield Round([*verdicts, *fitting, *pooling])
    pooled = outputs.pop() if pooling else {}

    fits, validated = [], zip(study.batches, outputs[count:], strict=True)
    for index, pairs in itertools.groupby(validated, lambda pair: pair[0].domain):
        batches, ((first, aggregate, contest), *others) = zip(*pairs, strict=True)
        people = np.concatenate([batch.series for batch in batches]).argsort()[1:]
        fit = DomainFit(
            domain=domains[index].with_aggregate(aggregates[index]),
            models=study.models,
            aggregate=aggregate,
            contest=contest,
            people=joined([first, *others]).of(people),
            noise_ceiling=ceilings[index],
            pooled=pooled.get(index),
            verdict=outputs[index],
            accuracy=accuracies[index],
        )
        fits.append(fit)
    return result_of(study, fits)


def _combine(study: Study, context: Context) -> list[tuple[Aggregate, float]]:
    """Each domain's aggregate and its noise ceiling."""
    rng, domains, combined = context.rng(), study.estimates.domains, []
    for index, domain in enumerate(domains):
        context.progress(index / len(domains))
        aggregate = combine(domain, answers := levelled_answers(domain))
        combined.append((aggregate, noise_ceiling(answers, aggregate.rule, rng)))
    return combined


def _score(study: Study, context: Context, index: int) -> scores.Accuracy:
    domain = study.estimates.domains[index]
    judged = scores.judgments_of(domain)
    differences = list(contrasts(domain, judged, context.progress))
    if not domain.truth.size:
        return scores.Accuracy({}, {}, differences)
    cells = judged.cells()
    crowd = crowd_curve(judged, cells, context.rng(), context.progress)
    crowd.insert(0, "domain", domain.name)
    tables = {
        "scores": scores.person_scores(domain, judged),
        "item_errors": scores.item_errors(domain, judged, cells),
        "crowd": crowd,
    }
    return scores.Accuracy(scores.overall_errors(judged, cells), tables, differences)


def _common_penalty(study: Study, context: Context, index: int) -> float:
    return common_penalty(study.estimates.domains[index], context.progress)


def _verdict(study: Study, context: Context, index: int, aggregate: Aggregate) -> Verdict | None:
    domain = study.estimates.domains[index].with_aggregate(aggregate)
    return verdict_of(domain) if domain.truth.size else None


def _validate(study: Study, context: Context, batch: Batch, common: float | None) -> Scores:
    domain = study.estimates.domains[batch.domain]
    penalty = common if batch.shares_penalty else domain.penalty(study.params["penalty"])
    stimuli = context.reuse((batch.domain, penalty), lambda: stimuli_of(domain, penalty))
    return validate(domain, stimuli, study.models, batch.series, context.progress)[0]


def _validate_aggregate(
    study: Study, context: Context, batch: Batch, aggregate: Aggregate
) -> tuple[Scores, AggregateFit, Contest]:
    """A batch that starts with the aggregate."""
    domain = study.estimates.domains[batch.domain].with_aggregate(aggregate)
    penalty = domain.penalty(study.params["penalty"])
    stimuli = context.reuse((batch.domain, penalty), lambda: stimuli_of(domain, penalty))
    series, fit = validate(domain, stimuli, study.models, batch.series, context.progress)
    assert fit is not None
    return series, fit, contest_of(domain.observed, fit, stimuli, study.models, context.progress)


def _pooling(study: Study, aggregates: list[Aggregate]) -> list[Task]:
    pooled = [domain for domain in study.estimates.domains if domain.vectors.size]
    items = sum(domain.size for domain in pooled)
    if "belief" not in study.models or len(pooled) < 2 or items > MOST_POOLED_ITEMS:
        return []
    if len({domain.scale for domain in pooled}) > 1:  # Logarithms and amounts cannot share weights.
        return []
    return [task(ridge_seconds(items, pooled[0].vectors.shape[1]), _pool, aggregates)]


def _pool(study: Study, context: Context, aggregates: list[Aggregate]) -> dict[int, Any]:
    """The pooled fit's predictions, by the index of each domain that has vectors."""
    every = enumerate(study.estimates.domains)
    domains = {i: d.with_aggregate(aggregates[i]) for i, d in every if d.vectors.size}
    predictions = left_out_pooled(list(domains.values()), study.params["penalty"])
    return dict(zip(domains, predictions, strict=False))


def _ridge_seconds(domain: Domain) -> float:
    return ridge_seconds(*domain.vectors.shape)


def _verdict_seconds(domain: Domain) -> float:
    pairs, answers = np.square(min(domain.size, MOST_PAIRED)), len(domain.answers.values)
    return 0.005 + 20 * _ridge_seconds(domain) + 1e-7 * (pairs + answers)
