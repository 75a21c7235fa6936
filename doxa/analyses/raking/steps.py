"""The steps of a `raking` job, which is one shard."""

from collections.abc import Sequence

from doxa.analyses.raking.results import result_of
from doxa.analyses.raking.study import Study, read_study
from doxa.analyses.survey.weighting import Weighting, rake
from doxa.framework.declarations import Context, Request, Round
from doxa.result import Result


def check(request: Request) -> Study:
    return read_study(request)


def plan(study: Study, rounds: Sequence[Sequence[Weighting]]) -> Round | None:
    return None if rounds else Round([None])


def run(study: Study, shard: None, context: Context) -> Weighting:
    return rake(study.sample, context.progress)


def merge(study: Study, rounds: Sequence[Sequence[Weighting]]) -> Result:
    return result_of(study, rounds[0][0])
