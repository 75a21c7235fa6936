"""From a `loocv` request to its domains, its models and its batches."""

from dataclasses import dataclass, replace
from typing import Any

from doxa.analyses.estimation.domains import Estimates
from doxa.analyses.estimation.exclusions import LEAST_COVERAGE, Need
from doxa.analyses.estimation.parameters import DEFAULT_MODELS, MODELS, SCALING_MODELS
from doxa.analyses.estimation.reading import read_estimates
from doxa.analyses.loocv.batches import Batch, batches_of
from doxa.analyses.loocv.scores import LOG_MEASURES, RAW_MEASURES
from doxa.errors import InputError, LimitError
from doxa.framework.declarations import Request

# The slow models and a tuned penalty hold matrices of items by items.
MOST_ITEMS_SLOW = 3_000
MOST_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Study:
    estimates: Estimates
    models: list[str]
    params: dict[str, Any]
    batches: list[Batch]


def read_study(request: Request) -> Study:
    params = dict(request.params)
    if taken := {"n", *LOG_MEASURES, *RAW_MEASURES}.intersection(params["by"] or []):
        message = f"A column of the table 'scores' is called {taken.pop()!r} too. Rename yours."
        raise InputError(message, parameter="by")
    models = [model for model in MODELS if model in (params["models"] or DEFAULT_MODELS)]
    scaling = [model for model in models if model in SCALING_MODELS]
    vectors = len(scaling) < len(models)
    truth: Need = "yes" if not vectors else "if most" if scaling else "if all"
    estimates = read_estimates(request, vectors=LEAST_COVERAGE if vectors else 0, truth=truth)
    if not params["models"] and not any(domain.truth.size for domain in estimates.domains):
        models = ["belief"]
    if not vectors and ("vectors" in request.tables or params["space"]):
        note = "No model that was asked for uses vectors, so none were looked up."
        estimates = replace(estimates, notes=[*estimates.notes, (None, note)])
    tuned = vectors and params["penalty"] == "tuned"
    largest = max(domain.size for domain in estimates.domains)
    if largest > MOST_ITEMS_SLOW and (tuned or not set(models) <= set(DEFAULT_MODELS)):
        raise LimitError(
            f"penalty=tuned and the slower models take {MOST_ITEMS_SLOW:,} items in a domain, and "
            f"one has {largest:,}. Use the default models and penalty, or fewer items.",
            parameter="penalty",
        )
    batches = batches_of(estimates.domains, models, params)
    if (seconds := sum(batch.seconds for batch in batches)) > MOST_SECONDS:
        raise LimitError(
            f"This job would take about {seconds / 3600:.0f} hours of computing, and the limit is "
            f"{MOST_SECONDS // 3600}. Set individuals=false, or ask for fewer models.",
            parameter="individuals",
        )
    return Study(estimates, models, params, batches)
