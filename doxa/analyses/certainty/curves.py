"""Means at each trial of each condition: the learning curves, and the points behind every r2."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.analyses.certainty.mixed.regression import is_constant
from doxa.analyses.certainty.names import MODELS
from doxa.analyses.certainty.ratings import Ratings
from doxa.analyses.certainty.trials import Trials
from doxa.numerics.statistics import correlation

_MOST_POINTS = 20_000


class Curve(NamedTuple):
    """Each is (points,). `se` is clustered by person."""

    n: np.ndarray
    mean: np.ndarray
    se: np.ndarray


class Points:
    """Every position of every condition. Simultaneous trials all have the first position.

    `point`: (trials,), each one's index among them. `keys` has their conditions and trials.
    """

    def __init__(self, trials: Trials, simultaneous: bool) -> None:
        sequences, condition = trials.sequences, trials.codes["condition"]
        sizes = np.zeros(condition.max() + 1, np.int64)
        np.maximum.at(sizes, condition, 1 if simultaneous else sequences.lengths)
        starts, self._person = sizes.cumsum() - sizes, trials.code("participant")
        self.point = sequences.spread(starts[condition]) + sequences.position * (not simultaneous)
        self.keys = {
            "condition": trials.text("condition", np.arange(len(sizes)).repeat(sizes)),
            "trial": np.arange(sizes.sum()) - starts.repeat(sizes) + 1,
        }

    def curve(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Curve:
        """Of the trials at `rows`, which the `values` go by."""
        point, person, size = self.point[rows], self._person[rows], len(self.keys["trial"])
        n = np.bincount(point, minlength=size)
        mean = np.bincount(point, values, size) / np.where(n, n, np.nan)
        # A person may give a point several rows, whose residuals are summed.
        sums = sparse.csr_array((values - mean[point], (point, person)), (size, person.max() + 1))
        people = np.diff(sums.indptr)
        variance = sums.power(2).sum(axis=1) * people / np.where(people > 1, people - 1, np.nan)
        return Curve(n, mean, np.sqrt(variance) / n)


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
    points = Points(trials, simultaneous)
    table = pd.DataFrame(points.keys)
    table["n"], table["accuracy"], table["accuracy_se"] = points.curve(trials.sequences.correct)
    if ratings:
        curve = points.curve(ratings.certainty, ratings.rows)
        table["ratings"], table["certainty"], table["certainty_se"] = curve
    if "model_accuracy" in values:
        table["model_accuracy"] = points.curve(values["model_accuracy"]).mean
    return table
