"""The `certainty` job: fit the learner, compute the predictors, then regress on them."""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from doxa.analyses.certainty.certainty_model import default_predictor, model_fit
from doxa.analyses.certainty.fitted import Fitted, ModelFit
from doxa.analyses.certainty.hypotheses import Hypotheses, hypotheses
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import UNUSABLE, Fit
from doxa.analyses.certainty.names import TIME, could_stand_for_sensitivity
from doxa.analyses.certainty.predictors import learner_values
from doxa.analyses.certainty.ranking import Assessment, Ranking, choose_joint, p_above_zero, rank
from doxa.analyses.certainty.ratings import Ratings
from doxa.analyses.certainty.regressions import Regressions
from doxa.analyses.certainty.results import result_of
from doxa.analyses.certainty.study import Study
from doxa.framework.tasks import SHARD_SECONDS, Context, Round, Steps, task

# The learner's predictors that a task needs, at every trial.
Learned = dict[str, np.ndarray]
_BEFORE_LAST_ROUND = 0.95


def analyse(study: Study, context: Context) -> Steps:
    work = study.work
    found = Fitted() if study.no_learner else (yield from _learner(study))
    tasks = [task(work.regression, _assess, name, _needed(found, name)) for name in study.models]
    if found.learner:
        tasks.append(task(work.accuracy, _accuracy, found.values["model_accuracy"]))
        tasks.append(task(work.hypotheses, _describe, found.learner))
    outputs = yield Round(tasks, _BEFORE_LAST_ROUND)
    if found.learner:
        found = replace(found, hypotheses=outputs.pop(), accuracy=outputs.pop())
    if not study.models:
        return result_of(study, found)
    assessments = dict(zip(study.models, outputs, strict=True))
    ranking = rank(assessments)
    found = replace(found, assessments=assessments, ranking=ranking)
    return result_of(study, (yield from _follow_up(study, found, ranking)))


def _follow_up(
    study: Study, found: Fitted, ranking: Ranking
) -> Generator[Round, list[Any], Fitted]:
    """What depends on the ranking. Each task gives one field of the answer."""
    work, winner, kept = study.work, ranking.winner, default_predictor(found.fits, ranking)
    names = choose_joint(
        found.fits,
        lambda name: study.when_rated(name, found.values),
        study.regressions.covariates,
        study.feedback,
    )
    tasks = {"model": task(work.model, _model, kept, _needed(found, kept))}
    if names:
        tasks["joint"] = task(3 * work.regression, _joint, names, _needed(found, *names))
    if winner and winner not in TIME and not study.simultaneous:
        arguments = winner, found.fits[winner].direction, _needed(found, winner)
        tasks["p_beyond_trends"] = task(3 * work.regression, _beyond_trends, *arguments)
    outputs = yield Round(list(tasks.values()))
    return replace(found, joint_names=names, **dict(zip(tasks, outputs, strict=True)))


def _needed(found: Fitted, *names: str) -> Learned:
    return {name: found.values[name] for name in names if name in found.values}


def _learner(study: Study) -> Generator[Round, list[Any], Fitted]:
    """The fitted learner, and its predictors at every trial."""
    work, total = study.work, study.work.total(len(study.models))
    [(learner, converged)] = yield Round([task(work.fitting, _learn)], work.fitting / total)
    spans = study.trials.sequences.split(max(1, math.ceil(work.predictors / SHARD_SECONDS)))
    tasks = [task(work.predictors / len(spans), _predict, learner, *span) for span in spans]
    parts = yield Round(tasks, (work.fitting + work.predictors) / total)
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Fitted(learner, converged, values)


def _learn(study: Study, context: Context) -> tuple[Learner, bool]:
    return study.learn(context.progress)


def _predict(
    study: Study, context: Context, learner: Learner, first: int, stop: int
) -> dict[str, np.ndarray]:
    sequences = study.trials.sequences.chosen(slice(first, stop))
    return learner_values(sequences, learner, study.feedback, context.progress)


def _assess(study: Study, context: Context, name: str, learned: Learned) -> Assessment:
    return study.regressions.assess(name, study.when_rated(name, learned))


def _joint(study: Study, context: Context, names: list[str], learned: Learned) -> Fit:
    return study.regressions.mixed.fit([study.when_rated(name, learned) for name in names])


def _model(study: Study, context: Context, name: str, learned: Learned) -> ModelFit | None:
    kept = model_fit(study, name, learned)
    return None if kept.fit.flag in UNUSABLE else kept


def _beyond_trends(
    study: Study, context: Context, name: str, direction: float, learned: Learned
) -> float:
    beyond_accuracy = could_stand_for_sensitivity(name, study.feedback)
    products = study.regressions.products_beyond_trends(
        study.when_rated(name, learned), beyond_accuracy
    )
    return float(p_above_zero(direction * products))


def _accuracy(study: Study, context: Context, model_accuracy: np.ndarray) -> Assessment | None:
    """People's accuracy regressed on the learner's, unless they are always right or wrong."""
    correct, factors = study.trials.sequences.correct, study.factors
    if correct.all() or not correct.any():
        return None
    outcome = Ratings(np.arange(len(correct)), correct.astype(float), [], 0)
    regressions = Regressions(study.trials, outcome, factors, factors, study.simultaneous)
    return regressions.assess("model_accuracy", model_accuracy)


def _describe(study: Study, context: Context, learner: Learner) -> Hypotheses:
    return hypotheses(study.trials, learner, context.progress)
