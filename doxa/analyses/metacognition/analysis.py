"""The `metacognition` job: a task for each study."""

from doxa.analyses.metacognition.outcome import Outcome, outcome_of
from doxa.analyses.metacognition.people import measure_people
from doxa.analyses.metacognition.results import result_of
from doxa.analyses.metacognition.study import Studies
from doxa.framework.tasks import Context, Round, Steps, part_of, task


def analyse(job: Studies, context: Context) -> Steps:
    seconds = [0.005 + 2e-7 * len(study.cell) + 1e-4 * len(study.person) for study in job.studies]
    outcomes = yield Round([task(cost, _analyse_study, n) for n, cost in enumerate(seconds)])
    return result_of(job, outcomes)


def _analyse_study(job: Studies, context: Context, index: int) -> Outcome:
    study = job.studies[index]
    people = measure_people(study, part_of(context.progress, 0, 0.8))
    return outcome_of(study, job.by, people, part_of(context.progress, 0.8, 1))
