"""Means at each trial of each condition: the learning curves, and the points behind every r2."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from doxa.analyses.certainty.mixed.regression import is_constant
from doxa.analyses.certainty.names import MODELS
from doxa.analyses.certainty.ratings import Ratings
from doxa.analyses.certainty.trials import Trials
from doxa.numerics.statistics import correlation

_MOST_POINTS = 20_000


class Points:
    """Some trials, gathered by condition and position. Simultaneous ones all have position 0."""

    def __init__(self, trials: Trials, rows: np.ndarray | slice, simultaneous: bool) -> None:
        self._trials, self._rows, self._simultaneous = trials, rows, simultaneous
        self.point, sizes = self._by_position(trials.codes["condition"])
        self.condition = np.arange(len(sizes)).repeat(sizes)
        self.position = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        self.counts = np.bincount(self.point, minlength=sizes.sum())

    def _by_position(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index among all groups' positions, and each group's number of positions.

        `group`: (sequences,).
        """
        sequences, sizes = self._trials.sequences, np.zeros(group.max() + 1, np.int64)
        np.maximum.at(sizes, group, 1 if self._simultaneous else sequences.lengths)
        index = sequences.spread((sizes.cumsum() - sizes)[group])
        return (index if self._simultaneous else index + sequences.position)[self._rows], sizes

    def means(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.point, values, len(self.counts))
        return sums / np.where(self.counts, self.counts, np.nan)

    def errors(self, values: np.ndarray) -> np.ndarray:
        """Of the means, clustered by person, since one may give a point several rows."""
        codes = self._trials.codes
        pairs = codes["participant"] * len(self._trials.names["condition"]) + codes["condition"]
        cluster, _ = self._by_position(np.unique(pairs, return_inverse=True)[1])
        point = np.zeros(cluster.max() + 1, np.int64)
        point[cluster] = self.point
        sums = np.bincount(cluster, values - self.means(values)[self.point])
        squares = np.bincount(point, sums * sums, len(self.counts))
        people = np.bincount(point, np.bincount(cluster) > 0, len(self.counts))
        return np.sqrt(squares * people / np.where(people > 1, people - 1, np.nan)) / self.counts


def squared_correlations(columns: pd.DataFrame, outcome: pd.Series) -> np.ndarray:
    """NaN with under three points, or where either side is constant."""
    x, y = columns.to_numpy(float), outcome.to_numpy(float)
    if len(y) < 3:
        return np.full(x.shape[1], np.nan)
    constant = is_constant(x.mean(axis=0), x.std(axis=0)) | is_constant(y.mean(), y.std())
    return np.where(constant, np.nan, correlation(x, y[:, None]) ** 2)


def predictor_means(predictors: pd.DataFrame) -> pd.DataFrame:
    """The means of the table `predictors` over the rated rows of each condition and trial."""
    keys = [predictors["condition"], predictors["trial"].where(predictors["certainty"].notna())]
    groups = predictors["certainty"].groupby(keys, sort=False, observed=True)
    # Unrated rows go to point 0. Column by column is quicker than the frame's mean, with no copy.
    point = groups.ngroup().fillna(-1).to_numpy(np.intp) + 1
    counts = groups.size()
    names = ["certainty", *(name for name in predictors if name in MODELS and name != "trial")]
    means = {name: np.bincount(point, predictors[name])[1:] / counts.to_numpy() for name in names}
    return pd.DataFrame(means, counts.index).reset_index().astype({"trial": "int64"})


def sampled(points: pd.DataFrame) -> pd.DataFrame:
    """No more rows than a figure can show, in their order."""
    if len(points) <= _MOST_POINTS:
        return points
    return points.sample(_MOST_POINTS, random_state=0).sort_index(ignore_index=True)


def curves_table(
    trials: Trials, ratings: Ratings, simultaneous: bool, values: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    every = Points(trials, slice(None), simultaneous)
    columns = {
        "condition": trials.text("condition", every.condition),
        "trial": every.position + 1,
        "n": every.counts,
        "accuracy": every.means(trials.sequences.correct),
        "accuracy_se": every.errors(trials.sequences.correct),
    }
    if ratings:
        rated = Points(trials, ratings.rows, simultaneous)
        columns["ratings"] = rated.counts
        columns["certainty"] = rated.means(ratings.certainty)
        columns["certainty_se"] = rated.errors(ratings.certainty)
    if "model_accuracy" in values:
        columns["model_accuracy"] = every.means(values["model_accuracy"])
    return pd.DataFrame(columns)
