"""The `certainty` job: fit the learner, compute the predictors, then regress on them."""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from doxa.analyses.certainty.findings import Findings
from doxa.analyses.certainty.hypotheses import Hypotheses, hypotheses
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit, Regression
from doxa.analyses.certainty.predictors import learner_values
from doxa.analyses.certainty.ranking import choose_joint
from doxa.analyses.certainty.results import result_of
from doxa.analyses.certainty.study import Study
from doxa.framework.tasks import SHARD_SECONDS, Context, Round, Steps, task


def analyse(study: Study, context: Context) -> Steps:
    work = study.work
    found = Findings() if study.no_learner else (yield from _learner(study))
    tasks = [task(work.regression, _regress, n, found.values.get(n)) for n in study.models]
    if found.learner:
        tasks.append(task(work.accuracy, _accuracy, found.values["model_accuracy"]))
        tasks.append(task(work.hypotheses, _describe, found.learner))
    outputs = yield Round(tasks)
    if found.learner:
        found = replace(found, hypotheses=outputs.pop(), accuracy=outputs.pop())
    fits = {name: fit for name, (fit, _) in zip(study.models, outputs, strict=True)}
    aics = {name: aics for name, (_, aics) in zip(study.models, outputs, strict=True)}
    # One regression is not worth a round.
    terms = choose_joint(fits, lambda name: study.when_rated(name, found.values))
    joint = study.regression.fit(list(terms.values())) if terms else None
    found = replace(found, fits=fits, person_aics=aics, joint_names=list(terms), joint=joint)
    return result_of(study, found)


def _learner(study: Study) -> Generator[Round, list[Any], Findings]:
    """The fitted learner, and its predictors at every trial."""
    work, total = study.work, study.work.total(len(study.models))
    [(learner, converged)] = yield Round([task(work.fitting, _learn)], work.fitting / total)
    spans = study.trials.sequences.split(max(1, math.ceil(work.predictors / SHARD_SECONDS)))
    tasks = [task(work.predictors / len(spans), _predict, learner, *span) for span in spans]
    parts = yield Round(tasks, (work.fitting + work.predictors) / total)
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Findings(learner, converged, values)


def _learn(study: Study, context: Context) -> tuple[Learner, bool]:
    return study.learn(context.progress)


def _predict(
    study: Study, context: Context, learner: Learner, first: int, stop: int
) -> dict[str, np.ndarray]:
    sequences = study.trials.sequences.chosen(slice(first, stop))
    return learner_values(sequences, learner, study.feedback, context.progress)


def _regress(
    study: Study, context: Context, name: str, values: np.ndarray | None
) -> tuple[Fit, np.ndarray]:
    """One predictor's mixed regression, and each person's own. The learner's bring `values`."""
    x = study.when_rated(name, {} if values is None else {name: values})
    return study.regress(name, x), np.empty(0) if study.simultaneous else study.people.aics(x)


def _accuracy(study: Study, context: Context, model_accuracy: np.ndarray) -> Fit | None:
    """People's accuracy regressed on the learner's, unless they are always right or wrong."""
    correct = study.trials.sequences.correct
    if correct.all() or not correct.any():
        return None
    return Regression(correct.astype(float), study.all_groups, binary=True).fit([model_accuracy])


def _describe(study: Study, context: Context, learner: Learner) -> Hypotheses:
    return hypotheses(study.trials, learner, context.progress)
