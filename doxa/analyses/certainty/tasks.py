"""The pieces of a job, and their order.

The behavioural regressions run while the learner is fitted, and the rest once it has its
predictors. Those take a round of their own only if they are worth sharing out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from doxa.analyses.certainty.findings import Findings, combined
from doxa.analyses.certainty.hypotheses import hypotheses
from doxa.analyses.certainty.learner.fitting import fit_learner
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Regression
from doxa.analyses.certainty.names import LEARNER
from doxa.analyses.certainty.predictors import learner_values
from doxa.analyses.certainty.study import Study
from doxa.framework.tasks import Progress, part_of, shard_count, with_progress


class Task(Protocol):
    @property
    def seconds(self) -> float: ...

    def run(self, study: Study, progress: Progress) -> Findings: ...


def next_tasks(study: Study, found: Findings) -> list[Task]:
    """All that can be done with what has been found; nothing once the work is over."""
    work = study.work
    spans = shard_count(work.predictors)
    ready = [name for name in study.models if name not in LEARNER or found.values]
    tasks: list[Task] = [
        Regress(work.regression, name, found.values.get(name))
        for name in ready
        if name not in found.fits
    ]
    if study.no_learner or found.hypotheses:
        return tasks
    if found.learner is None:
        return [Learn(work.fitting + work.predictors * (spans == 1), spans == 1), *tasks]
    if not found.values:
        ranges = study.trials.sequences.split(spans)
        return [Predict(work.predictors / len(ranges), found.learner, *span) for span in ranges]
    accuracy = Accuracy(work.accuracy, found.values["model_accuracy"])
    return [*tasks, accuracy, Describe(work.hypotheses, found.learner)]


def run_tasks(study: Study, tasks: Sequence[Task], progress: Progress) -> Findings:
    return combined(task.run(study, own) for task, own in with_progress(tasks, progress))


@dataclass(frozen=True)
class Everything:
    """A job that is too small to share out."""

    seconds: float

    def run(self, study: Study, progress: Progress) -> Findings:
        found, done = Findings(), 0.0
        while tasks := next_tasks(study, found):
            start, done = done, done + sum(task.seconds for task in tasks) / self.seconds
            found = combined([found, run_tasks(study, tasks, part_of(progress, start, done))])
        return found


@dataclass(frozen=True)
class Learn:
    """Fit α and β, and compute the learner's predictors too if it `predicts`."""

    seconds: float
    predicts: bool

    def run(self, study: Study, progress: Progress) -> Findings:
        sequences, share = study.trials.sequences, study.work.fitting / (self.seconds or 1)
        given, fitting = (study.alpha, study.beta), part_of(progress, 0, share)
        best = fit_learner(sequences, study.grammar, study.simultaneous, given, fitting)
        learner = Learner(study.grammar, best.alpha, best.beta, study.top)
        found = Findings(learner, best.converged)
        if not self.predicts:
            return found
        values = learner_values(sequences, learner, study.feedback, part_of(progress, share, 1))
        return replace(found, values=values)


@dataclass(frozen=True)
class Predict:
    """The learner's predictors in the sequences from `first` up to `stop`."""

    seconds: float
    learner: Learner
    first: int
    stop: int

    def run(self, study: Study, progress: Progress) -> Findings:
        sequences = study.trials.sequences.chosen(slice(self.first, self.stop))
        return Findings(values=learner_values(sequences, self.learner, study.feedback, progress))


@dataclass(frozen=True)
class Regress:
    """One predictor's mixed regression, and each person's own. The learner's bring `values`."""

    seconds: float
    name: str
    values: np.ndarray | None

    def run(self, study: Study, progress: Progress) -> Findings:
        known = {} if self.values is None else {self.name: self.values}
        x = study.when_rated(self.name, known)
        fit = study.regress(self.name, x)
        aics = np.empty(0) if study.simultaneous else study.people.aics(x)
        return Findings(fits={self.name: fit}, person_aics={self.name: aics})


@dataclass(frozen=True)
class Accuracy:
    """People's accuracy regressed on the learner's, unless they are always right or wrong."""

    seconds: float
    model_accuracy: np.ndarray

    def run(self, study: Study, progress: Progress) -> Findings:
        correct = study.trials.sequences.correct
        if correct.all() or not correct.any():
            return Findings()
        regression = Regression(correct.astype(float), study.all_groups, binary=True)
        return Findings(accuracy=regression.fit([self.model_accuracy]))


@dataclass(frozen=True)
class Describe:
    """The rules that the learner ends with."""

    seconds: float
    learner: Learner

    def run(self, study: Study, progress: Progress) -> Findings:
        return Findings(hypotheses=hypotheses(study.trials, self.learner, progress))
