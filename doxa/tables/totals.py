"""Rows and columns that sum up others. `mean` may be an item, so the numbers must bear it out."""

import re
from collections.abc import Sequence

import numpy as np

from doxa.tables.cells import text_of
from doxa.tables.columns import name_key
from doxa.tables.grid import Grid
from doxa.tables.numbers import number_matrix

_TOTALS = {"total", "totals", "grand total", "sum", "mean", "means", "average", "avg"}
_STATISTICS = {"sd", "std", "stdev", "se", "sem", "median", "min", "max", "n", "count", "variance"}
_TOTAL_WORD = re.compile(rf"(?i)(?<![a-z])({'|'.join(_TOTALS)})(?![a-z])")
_CHECKED = 20  # How many of a row's or column's numbers are checked.


def without_total_rows(grid: Grid) -> Grid:
    first, *others = grid.cells.values()
    start = max(grid.height - 10, 2)
    last = enumerate(np.asarray(first[start:].array, object), start)
    keys = {index: name_key(text_of(name)).removesuffix(":") for index, name in last}
    named = {index for index, key in keys.items() if key in _TOTALS}
    # A last row after an empty one needs no name.
    if keys and len(others) > 3 and np.diff(grid.rows[-3:]).tolist() == [1, 2]:
        named.add(grid.height - 1)
    if not named or not others:
        return grid
    data = np.ones(grid.height, bool)
    data[[index for index, key in keys.items() if key in _STATISTICS]] = False
    numbers = number_matrix(others[:_CHECKED], grid.parts[0].point).T
    for index in sorted(named):
        data[index] = not _sums_up(numbers[index], numbers[:index][data[:index]])[-1:].any()
    # A row such as SD is known by the mean or the total beside it.
    return grid if data[list(named)].all() else grid.leave_out(~data, "summing up the others")


def total_columns(grid: Grid, names: Sequence[str]) -> list[str]:
    """Which of a wide table's columns of answers sum up others."""
    named = [index for index, name in enumerate(names) if _TOTAL_WORD.search(name)]
    if not named or len(named) > _CHECKED:  # So many are the items' own names.
        return []
    numbers, totals = number_matrix([grid[n][:_CHECKED] for n in names], grid.parts[0].point), []

    def sums_up(index: int, parts: list[int]) -> np.ndarray:
        # Among columns that are all alike, such as checks that all passed, each is the mean.
        unlike = np.abs(numbers[parts] - numbers[index]) > 0.02 * np.abs(numbers[index])
        return _sums_up(numbers[index], numbers[parts]) & (unlike.any(axis=1).cumsum() > 0)

    for index in named:
        others = [i for i in range(len(names)) if i != index and names[i] not in totals]
        # A total adjoins its parts, and an age may stand further off. But a few rows agree by luck.
        runs = [[i for i in others if i < index][::-1], [i for i in others if i > index]]
        adjoins = any(sums_up(index, run).any() for run in runs)
        whole = sums_up(index, [i for i in others if i not in named])[-1:].any()
        many = np.count_nonzero(~np.isnan(numbers[index])) > 2
        if (many and adjoins) or (whole and (many or name_key(names[index]) in _TOTALS)):
            totals.append(names[index])
    return totals


def _sums_up(totals: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """For each k, whether `totals` (n,) are the sums or means of the first k `parts` (k, n)."""
    given = np.nan_to_num(parts)
    counts, sums = np.cumsum(~np.isnan(parts), axis=0), np.cumsum(given, axis=0)
    shows = (counts > 1) & np.logical_or.accumulate(given != 0) & ~np.isnan(totals)
    means = sums / np.maximum(counts, 1)
    # A mean is often rounded.
    close = np.isclose([sums, means], totals, rtol=0.02).any(axis=0) | (means.round(1) == totals)
    return shows.any(axis=1) & (close | ~shows).all(axis=1)
