"""Fitting a small study at once, outside a job."""

from doxa.analyses.clustering.analysis import analyse
from doxa.analyses.clustering.sampling import seconds_left
from doxa.analyses.clustering.study import Study
from doxa.errors import LimitError
from doxa.framework.local import run_here
from doxa.framework.tasks import Context, Steps
from doxa.result import Model

_FIT_SECONDS = 10.0
_TOO_BIG = (
    "This is too much work to fit at once. Submit it as a 'clustering' job, whose result holds the "
    "same model."
)


def fit_at_once(study: Study, context: Context) -> Model:
    if sum(seconds_left(study, index) for index in range(len(study.runs))) > _FIT_SECONDS:
        raise LimitError(_TOO_BIG)
    return run_here(_within_limit, study, context).models["clustering"]


def _within_limit(study: Study, context: Context) -> Steps:
    """The job's rounds, until the work that they plan adds up to too much."""
    steps, planned = analyse(study, context), 0.0
    try:
        current = next(steps)
        while (planned := planned + sum(task.seconds for task in current.tasks)) <= _FIT_SECONDS:
            current = steps.send((yield current))
    except StopIteration as end:
        return end.value
    raise LimitError(_TOO_BIG)
