"""The predictors of certainty: from behaviour alone, and from the ideal learner."""

from collections.abc import Callable

import numpy as np

from doxa.certainty.learner.learner import Learner, learner_predictors
from doxa.certainty.names import LEARNER, SIMULTANEOUS, WINDOWS
from doxa.certainty.sequences import Sequences


def compute_predictors(
    sequences: Sequences,
    learner: Learner | None,
    feedback: str,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, np.ndarray]:
    """Every predictor that the design has, and any `model_accuracy`, for every trial."""
    values = _behavioural(sequences, feedback)
    if learner is None:
        return values
    found = learner_predictors(learner, sequences, feedback, progress)
    names = list(LEARNER)
    if feedback == "simultaneous":
        names = [name for name in LEARNER if name in SIMULTANEOUS]
        mean = sequences.totals(found["response_probability"]) / sequences.lengths
        found["response_probability"] = sequences.spread(mean)
        found["log_response_probability"] = sequences.spread(np.log(mean))
    return values | {name: found[name] for name in (*names, "model_accuracy")}


def _behavioural(sequences: Sequences, feedback: str) -> dict[str, np.ndarray]:
    correct, position = sequences.correct.astype(float), sequences.position
    if feedback == "simultaneous":
        total = sequences.spread(sequences.totals(correct))
        return {"total_correct": total, "log_total_correct": np.log1p(total)}
    earlier, trials = np.cumsum(correct) - correct, np.arange(len(correct))
    counts = {"total_correct": earlier - earlier[trials - position]}
    if feedback == "first":
        counts["total_correct"] += correct
    for window in WINDOWS:
        recent = earlier - earlier[trials - np.minimum(position, window)]
        counts[f"local_accuracy_{window}"] = recent
        counts[f"local_accuracy_{window}_current"] = recent + correct
    logs = {f"log_{name}": np.log1p(count) for name, count in counts.items()}
    trial = position + 1.0
    return {
        "trial": trial,
        **counts,
        "log_trial": np.log(trial),
        **logs,
        "current_accuracy": correct,
    }
