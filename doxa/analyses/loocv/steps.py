"""The `loocv` job: which model best predicts the estimate of an item that it has not seen."""

from collections.abc import Sequence
from typing import Any

from doxa.analyses.loocv.results import result_of
from doxa.analyses.loocv.study import Study, read_study
from doxa.analyses.loocv.tasks import Task
from doxa.analyses.loocv.transfer import left_out_pooled
from doxa.analyses.loocv.validation import noise_ceilings, stimuli_of, validate
from doxa.framework.declarations import Context, Request, Round
from doxa.framework.tasks import pack, with_progress
from doxa.result import Result


def check(request: Request) -> Study:
    return read_study(request)


def plan(study: Study, rounds: Sequence[Sequence[Any]]) -> Round | None:
    return None if rounds else Round(pack(study.tasks))


def run(study: Study, shard: list[Task], context: Context) -> list[Any]:
    domains, params = study.estimates.domains, study.params
    outputs: list[Any] = []
    held = None
    for task, progress in with_progress(shard, context.progress):
        if task.kind == "ceilings":
            outputs.append(noise_ceilings(domains, params, context.rng(), progress))
        elif task.kind == "pooled":
            outputs.append(left_out_pooled(domains, params["penalty"]))
        else:
            domain = domains[task.domain]
            if held != task.domain:
                held, stimuli = task.domain, stimuli_of(domain, params["penalty"])
            outputs.append(validate(domain, stimuli, study.models, task.series, progress))
    return outputs


def merge(study: Study, rounds: Sequence[Sequence[Any]]) -> Result:
    return result_of(study, [output for shard in rounds[0] for output in shard])
