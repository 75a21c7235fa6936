"""The steps of a `prevalence` job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from doxa.analyses.prevalence.linearisation import Design
from doxa.analyses.prevalence.results import result_of
from doxa.analyses.prevalence.study import Study, read_study
from doxa.analyses.prevalence.tasks import Part, Task, estimate, gather, tasks_of
from doxa.analyses.survey.sample import Sample
from doxa.analyses.survey.weighting import as_given, rake
from doxa.framework.declarations import Context, Request, Round
from doxa.framework.tasks import pack, with_progress
from doxa.result import Result

Output = list[tuple[Part, Any]]


def check(request: Request) -> Study:
    return read_study(request)


def plan(study: Study, rounds: Sequence[Sequence[Output]]) -> Round | None:
    return None if rounds else Round(pack(tasks_of(study)))


def run(study: Study, shard: list[Task], context: Context) -> Output:
    """Each shard rakes for itself, which costs less than a round to hand the weights on."""
    weights = study.people.weights
    if isinstance(weights, Sample):
        weighting = rake(weights, lambda _: context.progress(0))
        design = Design(weighting.weights, weights.problem)
    else:
        weighting, design = as_given(weights), Design(weights)
    # The splits are the same whichever shard draws them.
    rng = replace(context, place=(0, 0)).rng()
    return [
        (task.part, estimate(study, task, weighting, design, rng, progress))
        for task, progress in with_progress(shard, context.progress)
    ]


def merge(study: Study, rounds: Sequence[Sequence[Output]]) -> Result:
    return result_of(study, gather([found for output in rounds[0] for found in output]))
