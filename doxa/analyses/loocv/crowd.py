"""How the accuracy of a crowd's mean grows with its size."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from doxa.analyses.estimation.aggregation import Answers
from doxa.analyses.estimation.ranks import ranks
from doxa.analyses.loocv.scores import Judgments
from doxa.framework.tasks import Progress

DRAWS = 200
_CELLS_AT_ONCE = 500_000


def crowd_curve(
    judged: Judgments, cells: Answers, rng: np.random.Generator, progress: Progress
) -> pd.DataFrame:
    """Crowds of 1, 2, 4… people. Each is scored on the items that any of its members judged."""
    items, columns = np.unique(cells.items, return_inverse=True)
    starts, truth = np.unique(cells.starts), judged.truth[items]
    people = len(starts) - 1
    values, judges = (
        sparse.csr_array((data, columns, starts)) for data in (cells.values, np.ones(len(columns)))
    )
    if 8 * len(columns) > people * len(items):
        values, judges = values.toarray(), judges.toarray()
    sizes = 2 ** np.arange(people.bit_length())
    scores = np.empty((2, len(sizes), DRAWS))
    step = max(_CELLS_AT_ONCE // max(people, len(items)), 1)
    # Rotating each order of the people puts everyone in about equally many crowds.
    turns = min(people, DRAWS)
    orders = np.array([rng.permutation(people) for _ in range(0, DRAWS, turns)])
    for draws in np.split(np.arange(DRAWS), range(step, DRAWS, step)):
        order = (orders[draws // turns] + draws[:, None] * people // turns) % people
        for index, size in enumerate(sizes):
            members = 1.0 * (order < size)
            with np.errstate(invalid="ignore"):
                means = (members @ values) / (members @ judges)
            errors = np.nanmean(np.abs(means - truth), axis=1)
            scores[:, index, draws] = errors, _rank_correlations(means, truth)
        progress(0.5)
    error, rank = np.ma.masked_invalid(scores).mean(axis=2).filled(np.nan)
    return pd.DataFrame(
        {"size": sizes, "ome": np.nan, judged.measures[0]: error, "rank_correlation": rank}
    )


def _rank_correlations(means: NDArray, truth: NDArray) -> NDArray:
    """Of each row of (draws, items) with the truth, over its items that are not NaN."""
    absent = np.isnan(means)
    middle = (np.sum(~absent, axis=1, keepdims=True) + 1) / 2
    true = np.where(absent, np.inf, truth) if absent.any() else truth[None]
    a, b = (
        np.where(absent, 0, ranks(values) - middle)
        for values in (np.where(absent, np.inf, means), true)
    )
    with np.errstate(invalid="ignore"):
        return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
