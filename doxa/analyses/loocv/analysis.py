"""The `loocv` job: which model best predicts the estimate of an item that it has not seen."""

from typing import Any

from doxa.analyses.estimation.models.catalogue import ridge_seconds
from doxa.analyses.loocv.batches import Batch
from doxa.analyses.loocv.fits import gather
from doxa.analyses.loocv.results import result_of
from doxa.analyses.loocv.study import Study
from doxa.analyses.loocv.transfer import MOST_POOLED_ITEMS, left_out_pooled
from doxa.analyses.loocv.validation import noise_ceilings, stimuli_of, validate
from doxa.framework.tasks import Context, Round, Steps, task


def analyse(study: Study, context: Context) -> Steps:
    domains = study.estimates.domains
    answers = sum(len(domain.answers.values) + 2_000 for domain in domains)
    tasks = [task(answers * (1e-6 if study.params["aggregate"] == "median" else 1e-7), _ceilings)]
    tasks += [task(batch.seconds, _validate, batch) for batch in study.batches]
    items = sum(len(domain.items) for domain in domains)
    if "belief" in study.models and len(domains) > 1 and items <= MOST_POOLED_ITEMS:
        tasks.append(task(ridge_seconds(items, domains[0].vectors.shape[1]), _pooled))
    ceilings, *outputs = yield Round(tasks)
    validated, pooled = outputs[: len(study.batches)], outputs[len(study.batches) :]
    return result_of(study, list(gather(study, ceilings, validated, pooled[0] if pooled else None)))


def _ceilings(study: Study, context: Context) -> Any:
    return noise_ceilings(study.estimates.domains, study.params, context.rng(), context.progress)


def _validate(study: Study, context: Context, batch: Batch) -> Any:
    domain = study.estimates.domains[batch.domain]
    stimuli = context.reuse(batch.domain, lambda: stimuli_of(domain, study.params["penalty"]))
    return validate(domain, stimuli, study.models, batch.series, context.progress)


def _pooled(study: Study, context: Context) -> Any:
    return left_out_pooled(study.estimates.domains, study.params["penalty"])
