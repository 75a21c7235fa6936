"""A predictor of certainty by its name: counted from behaviour, or one of the learner's."""

from collections.abc import Mapping

import numpy as np

from doxa.analyses.certainty.names import BASELINE
from doxa.analyses.certainty.sequences import Sequences

# Some of the learner's predictors, each (trials,).
Learned = Mapping[str, np.ndarray]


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
