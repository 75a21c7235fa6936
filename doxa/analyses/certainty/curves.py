"""Means at each trial of each condition: the learning curves, and the points behind every r2."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from doxa.analyses.certainty.mixed.regression import is_constant
from doxa.analyses.certainty.trials import Trials
from doxa.numerics.statistics import correlation


class Points:
    """Some trials, gathered by condition and position. Simultaneous ones all have position 0."""

    def __init__(self, trials: Trials, rows: np.ndarray | slice, simultaneous: bool) -> None:
        position = trials.sequences.position * (not simultaneous)
        longest = position.max() + 1
        used, point = np.unique(trials.code("condition") * longest + position, return_inverse=True)
        self.condition, self.position = np.divmod(used, longest)
        self.point = point[rows]
        self.counts = np.bincount(self.point, minlength=len(used))

    def means(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.point, values, len(self.counts))
        return sums / np.where(self.counts, self.counts, np.nan)

    def errors(self, values: np.ndarray) -> np.ndarray:
        squares = self.means((values - self.means(values)[self.point]) ** 2)
        return np.sqrt(squares / np.where(self.counts > 1, self.counts - 1, np.nan))

    def r2(self, predictors: Iterable[np.ndarray], outcome: np.ndarray) -> np.ndarray:
        """Of each predictor's means with the outcome's."""
        means = np.array([self.means(x) for x in predictors])[:, self.counts > 0]
        return squared_correlations(means, self.means(outcome)[self.counts > 0])


def squared_correlations(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """NaN with under three points, or where either side is constant."""
    if len(y) < 3:
        return np.full(len(rows), np.nan)
    constant = is_constant(rows.mean(axis=1), rows.std(axis=1)) | is_constant(y.mean(), y.std())
    return np.where(constant, np.nan, correlation(rows.T, y[:, None]) ** 2)


def curves_table(
    trials: Trials,
    every: Points,
    rated: Points,
    certainty: np.ndarray,
    values: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    columns = {
        "condition": trials.text("condition", every.condition),
        "trial": every.position + 1,
        "n": every.counts,
        "accuracy": every.means(trials.sequences.correct),
        "accuracy_se": every.errors(trials.sequences.correct),
    }
    if certainty.size:
        columns["ratings"] = rated.counts
        columns["certainty"] = rated.means(certainty)
        columns["certainty_se"] = rated.errors(certainty)
    if "model_accuracy" in values:
        columns["model_accuracy"] = every.means(values["model_accuracy"])
    return pd.DataFrame(columns)
