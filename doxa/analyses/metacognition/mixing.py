"""Whether a study pools trials that should be kept apart, as far as its usual columns show."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.errors import listing
from doxa.prose import percent
from doxa.tables.columns import value_key

# Of accuracy between levels. Past it, mixing raises an ideal observer's M-ratio by up to 0.1.
_LARGE_SD = 0.1
_MOST_TASKS, _FEWEST_TRIALS = 12, 30


def mixing_notes(
    columns: Mapping[str, pd.Categorical], cell: NDArray, correct: NDArray
) -> dict[str, str]:
    """Every array is (trials,)."""
    notes = {}
    if (training := columns.get("training")) is not None:
        marks = [value_key(value) in ("1", "true") for value in training.categories]
        if share := np.append(marks, False)[training.codes].mean():
            notes["training"] = (
                f"The column 'training' marks {percent(share, 2)} of the trials, which were kept. "
                'To leave them out, give where={"training": [0]}.'
            )
    spreads = {name: _accuracy_sd(column.codes, cell, correct) for name, column in columns.items()}
    if mixed := [name for name, sd in spreads.items() if sd > _LARGE_SD]:
        notes["mixed"] = (
            f"Each person's trials were pooled over {listing(mixed)}, though accuracy varies with "
            "it. Such a mix inflates AUROC2 and M-ratio. To keep them apart, name it in `by`, in "
            "`bands` if a person has few trials at each value."
        )
    return notes


def are_coded_apart(level: NDArray, response: NDArray, confidence: NDArray) -> bool:
    """Whether a tenth of one level's trials have a response or a rating that another cannot have.

    The arguments are (trials,), and the first two are codes.
    """
    rated = ~np.isnan(confidence) & (level >= 0)
    levels = np.flatnonzero(np.bincount(level[rated]) >= _FEWEST_TRIALS)
    if len(levels) > _MOST_TASKS:
        return False
    parts = [(response[rows], confidence[rows]) for rows in (rated & (level == n) for n in levels)]
    for (responses, ratings), (other_responses, other_ratings) in itertools.permutations(parts, 2):
        outside = (ratings < other_ratings.min()) | (ratings > other_ratings.max())
        if np.mean(outside | ~np.isin(responses, other_responses)) > 0.1:
            return True
    return False


def _accuracy_sd(level: NDArray, cell: NDArray, correct: NDArray) -> float:
    """How much accuracy differs between levels within cells, less what chance would give."""
    residuals = correct - (np.bincount(cell, correct) / np.bincount(cell))[cell]
    level = level.astype(int) + 1  # An empty cell's code is −1.
    sizes = np.bincount(level)
    squares = np.bincount(level, residuals) ** 2 @ (1 / np.maximum(sizes, 1))
    # Three SDs above chance's mean, so that small studies raise no alarm.
    df = np.count_nonzero(sizes) - 1
    chance = (df + 3 * np.sqrt(2 * df)) * residuals.var()
    return np.sqrt(max(squares - chance, 0) / len(cell))
