"""The `certainty` job: fit the learner, compute the predictors, then regress on them."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.hypotheses import Hypotheses, hypotheses
from doxa.analyses.certainty.learner.learner import Learner, learner_predictors
from doxa.analyses.certainty.mixed.regression import UNUSABLE, Fit
from doxa.analyses.certainty.predictors import Learned
from doxa.analyses.certainty.ranking import Assessment, choose_joint, rank
from doxa.analyses.certainty.ratings import Ratings
from doxa.analyses.certainty.regressions import Regressions
from doxa.analyses.certainty.results import result_of
from doxa.analyses.certainty.study import Study
from doxa.framework.tasks import SHARD_SECONDS, Context, Round, Steps, task


def analyse(study: Study, context: Context) -> Steps:
    work = study.work
    found = Fitted() if study.no_learner else (yield from _learner(study))
    tasks = [task(work.regression, _assess, name, found.learned(name)) for name in study.models]
    if found.learner:
        tasks.append(task(work.accuracy, _accuracy, found.learned("model_accuracy")))
        tasks.append(task(work.hypotheses, _describe, found.learner))
    outputs = yield Round(tasks, until=0.92)
    if found.learner:
        *outputs, found.accuracy, found.hypotheses = outputs
    if not study.models:
        return result_of(study, found)

    ranking = rank(dict(zip(study.models, outputs, strict=True)))
    if ranking.needs_test_of_trends:
        first = ranking.first
        arguments = first, ranking.fits[first].direction, found.learned(first)
        [p] = yield Round([task(3 * work.regression, _beyond_trends, *arguments)], until=0.95)
        ranking = ranking.given_trends(p)
    found.ranking, found.predictor = ranking, ranking.default_predictor

    regressions = study.regressions
    names = found.joint_names = choose_joint(
        ranking.fits,
        lambda name: regressions.values(name, found.values),
        regressions.covariates,
        study.feedback,
    )
    found.model, found.joint = yield Round(
        [
            task(work.model, _model, found.predictor, found.learned(found.predictor)),
            task(3 * work.regression, _joint, names, found.learned(*names)),
        ]
    )
    return result_of(study, found)


def _learner(study: Study) -> Generator[Round, list[Any], Fitted]:
    """The fitted learner, and its predictors at every trial."""
    work = study.work
    total = work.fitting + work.predictors + work.accuracy + len(study.models) * work.regression
    [(learner, converged)] = yield Round([task(work.fitting, _learn)], work.fitting / total)
    spans = study.trials.sequences.split(max(1, math.ceil(work.predictors / SHARD_SECONDS)))
    tasks = [task(work.predictors / len(spans), _predict, learner, *span) for span in spans]
    parts = yield Round(tasks, (work.fitting + work.predictors) / total)
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Fitted(learner, converged, values)


def _learn(study: Study, context: Context) -> tuple[Learner, bool]:
    return study.learn(context.progress)


def _predict(study: Study, context: Context, learner: Learner, first: int, stop: int) -> Learned:
    sequences = study.trials.sequences.chosen(slice(first, stop))
    return learner_predictors(learner, sequences, study.feedback, context.progress)


def _assess(study: Study, context: Context, name: str, learned: Learned) -> Assessment:
    return study.regressions.assess(name, learned)


def _beyond_trends(
    study: Study, context: Context, name: str, direction: float, learned: Learned
) -> float:
    return study.regressions.p_beyond_trends(name, direction, learned)


def _joint(study: Study, context: Context, names: list[str], learned: Learned) -> Fit | None:
    return study.regressions.fit(names, learned) if names else None


def _model(study: Study, context: Context, name: str, learned: Learned) -> Fit | None:
    fit = study.model_regressions.fit([name], learned)
    return None if fit.flag in UNUSABLE else fit


def _accuracy(study: Study, context: Context, learned: Learned) -> Assessment | None:
    """People's accuracy regressed on the learner's, unless they are always right or wrong."""
    correct = study.trials.sequences.correct
    if correct.all() or not correct.any():
        return None
    outcome = Ratings(np.arange(len(correct)), correct.astype(float), [], 0)
    regressions = Regressions(study.trials, outcome, study.factors, study.feedback)
    return regressions.assess("model_accuracy", learned)


def _describe(study: Study, context: Context, learner: Learner) -> Hypotheses:
    return hypotheses(study.trials, learner, context.progress)
