"""From people's estimates to one series, and how far that series can be trusted."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from doxa.numerics.statistics import standardised

_SPLITS = 50


@dataclass(frozen=True)
class Answers:
    """One value for each person and item that they rated, in order of person and then item.

    Person p's are those from `starts[p]` to `starts[p + 1]`.
    """

    starts: NDArray
    items: NDArray
    values: NDArray

    @property
    def people(self) -> NDArray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def of(self, person: int) -> tuple[NDArray, NDArray]:
        rows = slice(self.starts[person], self.starts[person + 1])
        return self.items[rows], self.values[rows]


def average_repeats(people: NDArray, items: NDArray, values: NDArray) -> Answers:
    """`people` and `items` are codes from 0, with none unused."""
    width = int(items.max()) + 1
    cells, means = people.astype(np.int64) * width + items, values
    if (cells[1:] <= cells[:-1]).any():
        cells, inverse = np.unique(cells, return_inverse=True)
        means = np.bincount(inverse, values) / np.bincount(inverse)
    starts = np.searchsorted(cells, np.arange(int(people.max()) + 2) * width)
    return Answers(starts, (cells % width).astype(np.int32), means)


def aggregate(answers: Answers, how: str, groups: NDArray | None = None) -> NDArray:
    """Each item's mean, median or geometric mean in each group, as (items, groups).

    `groups` is a (people, groups) mask, by default of everyone. It is NaN where nobody answered.
    """
    if how == "median":
        everyone = np.ones((len(answers.starts) - 1, 1), dtype=bool)
        return _medians(answers, everyone if groups is None else groups)
    values = np.log(answers.values) if how == "geometric" else answers.values
    if groups is None:
        sums, counts = (np.bincount(answers.items, cells)[:, None] for cells in (values, None))
    else:
        table, members = sparse.csc_array((values, answers.items, answers.starts)), 1.0 * groups
        sums, table.data = table @ members, np.ones(len(values))
        counts = table @ members
    means = sums / np.where(counts > 0, counts, np.nan)
    return np.exp(means) if how == "geometric" else means


def noise_ceiling(answers: Answers, how: str, rng: np.random.Generator) -> float:
    """The aggregate's reliability: the mean r of random halves, stepped up by Spearman–Brown."""
    people = len(answers.starts) - 1
    first = rng.permuted((np.arange(people)[:, None] % 2 == 0).repeat(_SPLITS, axis=1), axis=0)
    halves = aggregate(answers, how, np.concatenate([first, ~first], axis=1))
    halves = halves.reshape(-1, 2, _SPLITS)
    both = np.isfinite(halves[:, :1] + halves[:, 1:])
    if not both.all():
        counts = both.sum(axis=0)
        # An item that a half lacks is put at both halves' means, where it adds nothing to r.
        means = halves.sum(axis=0, where=both) / np.where(counts >= 3, counts, np.nan)
        halves = np.where(both, halves, means)
    units = standardised(halves)
    defined = (r := (units[:, 0] * units[:, 1]).sum(axis=0))[np.isfinite(r)]
    if defined.size == 0:
        return math.nan
    mean = min(max(defined.sum() / defined.size, 0), 1)
    return 2 * mean / (1 + mean)


def swayed_items(answers: Answers, means: NDArray) -> NDArray:
    """The items whose one most extreme estimate moves their mean by half the items' spread."""
    counts = np.bincount(answers.items)
    furthest = np.zeros(len(means))
    deviations = np.abs(answers.values - means[answers.items])
    np.maximum.at(furthest, answers.items, deviations)
    lower, upper = _quartiles(means)
    moves = furthest / np.maximum(counts - 1, 1) > (upper - lower) / 1.35 / 2
    if not moves.any():
        return np.flatnonzero(moves)
    # In a small sample any value moves the mean, so it must also be far from what is usual.
    usual = _quartiles(deviations)[1]
    return np.flatnonzero(moves & (furthest > 6 * usual) & (furthest > 1e-9 * np.abs(means)))


def _quartiles(values: NDArray) -> NDArray:
    """As `np.quantile` gives them, in a tenth of its time on a few values."""
    last = len(values) - 1
    return np.interp([last / 4, 3 * last / 4], np.arange(last + 1), np.sort(values))


def _medians(answers: Answers, groups: NDArray) -> NDArray:
    order = np.lexsort((answers.values, answers.items))
    people, items, values = answers.people[order], answers.items[order], answers.values[order]
    medians = np.full((items[-1] + 1, groups.shape[1]), np.nan)
    for column, members in enumerate(groups.T):
        kept = np.flatnonzero(members[people])
        counts = np.bincount(items[kept], minlength=len(medians))
        rated = counts > 0
        starts, counts = (counts.cumsum() - counts)[rated], counts[rated]
        lower, upper = kept[starts + (counts - 1) // 2], kept[starts + counts // 2]
        medians[rated, column] = (values[lower] + values[upper]) / 2
    return medians
