"""The predictors of certainty: from behaviour alone, and from the ideal learner."""

from collections.abc import Mapping

import numpy as np

from doxa.analyses.certainty.learner.learner import Learner, learner_predictors
from doxa.analyses.certainty.names import BASELINE, LEARNER, SIMULTANEOUS
from doxa.analyses.certainty.sequences import Sequences
from doxa.framework.tasks import Progress, unwatched

# Some of the learner's predictors, each (trials,).
Learned = Mapping[str, np.ndarray]


def learner_values(
    sequences: Sequences, learner: Learner, feedback: str, progress: Progress = unwatched
) -> dict[str, np.ndarray]:
    """The learner's predictors that the design has, and `model_accuracy`, at every trial."""
    found = learner_predictors(learner, sequences, feedback, progress)
    names = list(LEARNER)
    if feedback == "simultaneous":
        names = [name for name in LEARNER if name in SIMULTANEOUS]
        mean = sequences.totals(found["response_probability"]) / sequences.lengths
        found["response_probability"] = sequences.spread(mean)
        found["log_response_probability"] = sequences.spread(np.log(mean))
    return {name: found[name] for name in (*names, "model_accuracy")}


def predictor(name: str, sequences: Sequences, feedback: str, learned: Learned) -> np.ndarray:
    """One predictor at every trial. The baseline is 0."""
    if name in learned:
        return learned[name]
    if name == BASELINE:
        return np.zeros(len(sequences))
    count = _count(name.removeprefix("log_"), sequences, feedback)
    if not name.startswith("log_"):
        return count.astype(float)
    return np.log1p(np.arange(count.max() + 1)).take(count - 1 if name == "log_trial" else count)


def _count(name: str, sequences: Sequences, feedback: str) -> np.ndarray:
    correct, earlier = sequences.correct, sequences.correct_before
    if name == "trial":
        return sequences.position + 1
    if name == "current_accuracy":
        return correct
    if name == "total_correct":
        if feedback == "simultaneous":
            return sequences.spread((earlier + correct)[sequences.bounds[1:] - 1])
        return earlier + correct if feedback == "first" else earlier
    window = int(name.split("_")[2])
    recent = earlier + correct * name.endswith("current")
    recent[window:] -= earlier[:-window] * (sequences.position[window:] >= window)
    return recent
