"""The `certainty` job: fit the learner, compute the predictors, then regress on them."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from doxa.analyses.certainty.findings import Findings, combined
from doxa.analyses.certainty.ranking import choose_joint
from doxa.analyses.certainty.results import result_of
from doxa.analyses.certainty.study import Study, read_study
from doxa.analyses.certainty.tasks import Everything, Task, next_tasks, run_tasks
from doxa.framework.declarations import Context, Request, Round
from doxa.framework.tasks import pack, shard_count
from doxa.result import Result

Rounds = Sequence[Sequence[Findings]]


def check(request: Request) -> Study:
    return read_study(request)


def plan(study: Study, rounds: Rounds) -> Round | None:
    found, total = combined(itertools.chain(*rounds)), study.work.total(len(study.models))
    if not rounds and shard_count(total) == 1:
        return Round([[Everything(total)]])
    if not (tasks := next_tasks(study, found)):
        return None
    done = study.work.regression * len(found.fits)
    done += study.work.fitting * bool(found.learner) + study.work.predictors * bool(found.values)
    return Round(pack(tasks), min((done + sum(task.seconds for task in tasks)) / total, 1.0))


def run(study: Study, shard: Sequence[Task], context: Context) -> Findings:
    return run_tasks(study, shard, context.progress)


def merge(study: Study, rounds: Rounds) -> Result:
    found = combined(itertools.chain(*rounds))
    # Ties go by this order.
    fits = {name: found.fits[name] for name in study.models}
    # One regression is not worth a round.
    terms = choose_joint(fits, lambda name: study.when_rated(name, found.values))
    joint = study.regression.fit(list(terms.values())) if terms else None
    return result_of(study, replace(found, fits=fits, joint_names=list(terms), joint=joint))
