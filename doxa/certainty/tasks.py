"""The pieces of work that a shard can be. Each takes the study, its arguments, and `progress`."""

from collections.abc import Callable

import numpy as np

from doxa.certainty.hypotheses import hypotheses
from doxa.certainty.learner.fitting import Estimate, ResponseLikelihood, maximise
from doxa.certainty.learner.grammar import prior
from doxa.certainty.learner.learner import Learner
from doxa.certainty.mixed.regression import Fit, Regression
from doxa.certainty.predictors import compute_predictors
from doxa.certainty.ranking import People
from doxa.certainty.study import Study

Progress = Callable[[float], None]


def grid(study: Study, points: list[tuple[float, float]], progress: Progress) -> np.ndarray:
    return _likelihood(study).at(points, progress)


def climb(study: Study, start: tuple[float, float], progress: Progress) -> Estimate:
    return maximise(_likelihood(study), start, (study.alpha is None, study.beta is None), progress)


def predictors(
    study: Study, learner: Learner | None, span: tuple[int, int], progress: Progress
) -> dict[str, np.ndarray]:
    return compute_predictors(study.trials.sequences.part(*span), learner, study.feedback, progress)


def regressions(
    study: Study, values: dict[str, np.ndarray | None], by_person: bool, progress: Progress
) -> dict[str, tuple[Fit, np.ndarray]]:
    """Each predictor's mixed regression, and each person's AIC. None is the intercept alone."""
    regression = Regression(study.certainty, study.groups, study.binary)
    people = People(study.trials.code("participant")[study.rated], study.certainty, study.binary)
    fits = {}
    for done, (name, x) in enumerate(values.items()):
        progress(done / len(values))
        aics = people.aics(x) if by_person else np.empty(0)
        fits[name] = regression.fit([] if x is None else [x]), aics
    return fits


def joint(study: Study, values: list[np.ndarray], progress: Progress) -> Fit:
    return Regression(study.certainty, study.groups, study.binary).fit(values)


def accuracy(study: Study, model_accuracy: np.ndarray, progress: Progress) -> Fit | None:
    """None if the responses are all right or all wrong."""
    correct = study.trials.sequences.correct
    if correct.all() or not correct.any():
        return None
    return Regression(correct.astype(float), study.all_groups, True).fit([model_accuracy])


def _likelihood(study: Study) -> ResponseLikelihood:
    sequences = study.trials.sequences
    grammar = prior(study.grammar, sequences.features)
    return ResponseLikelihood(sequences, grammar, study.simultaneous)


TASKS: dict[str, Callable[..., object]] = {
    task.__name__: task
    for task in (grid, climb, predictors, regressions, joint, accuracy, hypotheses)
}
