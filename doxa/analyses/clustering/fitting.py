"""Fitting a small study at once, outside a job."""

from doxa.analyses.clustering.analysis import class_tasks, version_tasks, with_sampling
from doxa.analyses.clustering.parts import Part
from doxa.analyses.clustering.results import model_of, whole_concepts
from doxa.analyses.clustering.sampling import seconds_left
from doxa.analyses.clustering.study import Study
from doxa.errors import LimitError
from doxa.framework.local import run_here
from doxa.framework.tasks import Context, Steps
from doxa.result import Model, Result

_FIT_SECONDS = 10.0
_TOO_BIG = (
    "This is too much work to fit at once. Submit it as a 'clustering' job, whose result holds the "
    "same model."
)


def fit_at_once(study: Study, context: Context) -> Model:
    if sum(seconds_left(study, run) for run in study.runs) > _FIT_SECONDS:
        raise LimitError(_TOO_BIG)
    return run_here(_within_limit, study, context).models["clustering"]


def _within_limit(study: Study, context: Context) -> Steps:
    """The job's rounds that a model needs, until the work planned adds up to too much."""
    count, planned = len(study.concepts), 0.0
    steps = with_sampling(
        study, version_tasks(study) + (class_tasks(study) if study.classes else [])
    )
    try:
        current = next(steps)
        while (planned := planned + sum(task.seconds for task in current.tasks)) <= _FIT_SECONDS:
            current = steps.send((yield current))
    except StopIteration as end:
        outputs, estimates = end.value
        classes = outputs[count:] or [Part()] * count
        model = model_of(
            study, whole_concepts(study, outputs[:count], classes, estimates), estimates
        )
        return Result("", "", {}, [], {}, {"clustering": model})
    raise LimitError(_TOO_BIG)
