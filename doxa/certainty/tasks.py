"""The pieces of work that a shard can be. Each takes the study, its arguments, and `progress`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from doxa.certainty.learner.fitting import Estimate, ResponseLikelihood, maximise
from doxa.certainty.learner.grammar import prior
from doxa.certainty.learner.learner import Learner
from doxa.certainty.learner.posterior import mean_posterior
from doxa.certainty.learner.rules import describe
from doxa.certainty.mixed.regression import Fit, Regression
from doxa.certainty.predictors import compute_predictors
from doxa.certainty.ranking import People
from doxa.certainty.study import Study

Progress = Callable[[float], None]
_RULES = 5


@dataclass(frozen=True)
class Hypothesis:
    """`agreement` is the share of the condition's labels that the rule gives."""

    condition: str
    rank: int
    rule: str
    probability: float
    prior: float
    agreement: float
    truth_table: int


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


def hypotheses(study: Study, learner: Learner, progress: Progress) -> list[Hypothesis]:
    """The most probable truth tables after each condition's sequences, on average."""
    trials, sequences = study.trials, study.trials.sequences
    grammar, objects = prior(learner.grammar, sequences.features), 2**sequences.features
    final = learner.evidence_after(sequences)[:, sequences.bounds[1:] - 1]
    names, condition = trials.names["condition"], trials.code("condition")
    seen = np.bincount(
        (condition * objects + sequences.objects) * 2 + (sequences.labels > 0),
        minlength=len(names) * objects * 2,
    ).reshape(len(names), objects, 2)
    order = np.argsort(trials.codes["condition"], kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(trials.codes["condition"][order])) + 1)
    found = []
    for code, (name, own) in enumerate(zip(names, members, strict=True)):
        progress(code / len(names))
        posterior = mean_posterior(grammar, final.take(own, axis=1))
        best = np.argpartition(posterior, -min(_RULES, len(posterior)))[-_RULES:]
        for rank, table in enumerate(best[np.argsort(-posterior[best])].tolist(), 1):
            agreeing = seen[code, range(objects), table >> np.arange(objects) & 1].sum()
            rule, share = describe(table, trials.features), agreeing / seen[code].sum()
            chances = posterior[table], grammar.mass[table]
            found.append(Hypothesis(name, rank, rule, *chances, share, table))
    return found


def _likelihood(study: Study) -> ResponseLikelihood:
    sequences = study.trials.sequences
    grammar = prior(study.grammar, sequences.features)
    return ResponseLikelihood(sequences, grammar, study.simultaneous)


TASKS: dict[str, Callable[..., object]] = {
    task.__name__: task
    for task in (grid, climb, predictors, regressions, joint, accuracy, hypotheses)
}
