"""The `certainty` job: fit the learner, compute the predictors, then regress on them."""

from collections.abc import Sequence
from typing import Any

from doxa.analysis import Context, Request, Round
from doxa.certainty import results, stages, wording
from doxa.certainty.cautions import job_warnings
from doxa.certainty.certainty_model import build_model
from doxa.certainty.ranking import usable
from doxa.certainty.study import Study, read_study
from doxa.certainty.work import refuse_too_much
from doxa.result import Result

_WHOLE = ("whole",)


def check(request: Request) -> Study:
    study = read_study(request)
    refuse_too_much(study)
    return study


def plan(study: Study, rounds: Sequence[Sequence[Any]]) -> Round | None:
    if _is_small(study):
        return None if rounds else Round([_WHOLE])
    planned = stages.replay(stages.whole_job(study), rounds)
    return planned if isinstance(planned, Round) else None


def run(study: Study, shard: tuple[Any, ...], context: Context) -> Any:
    if _is_small(study):
        return stages.run_through(study, stages.whole_job(study), context.progress)
    return stages.run_shard(study, shard, context.progress)


def merge(study: Study, rounds: Sequence[Sequence[Any]]) -> Result:
    found = rounds[0][0] if _is_small(study) else stages.replay(stages.whole_job(study), rounds)
    assert isinstance(found, stages.Findings)
    tables = results.tables(study, found)
    summary = results.summary(study, found, tables)
    best = next(iter(usable(found.fits)), None)
    models = {}
    if best or found.learner:
        models["certainty"] = build_model(study, found.learner, found.converged, found.fits, best)
    return Result(
        finding=wording.finding(study, found, summary),
        methods=wording.methods(study, found),
        summary=summary,
        warnings=job_warnings(study, found, tables),
        tables=tables,
        models=models,
    )


def _is_small(study: Study) -> bool:
    return stages.total_seconds(study) < stages.SHARD_SECONDS
