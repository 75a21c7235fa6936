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
    """`people` and `items` are codes from 0."""
    width = int(items.max()) + 1
    cells, means = people.astype(np.int64) * width + items, values
    if (cells[1:] <= cells[:-1]).any():
        cells, inverse = np.unique(cells, return_inverse=True)
        means = np.bincount(inverse, values) / np.bincount(inverse)
    starts = np.searchsorted(cells, np.arange(int(people.max()) + 2) * width)
    return Answers(starts, (cells % width).astype(np.int32), means)


def group_means(groups: NDArray, values: NDArray) -> NDArray:
    """For each of the `values`, (cells,), the mean of its group. `groups` are codes from 0."""
    return (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]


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
    """The aggregate's reliability: that of a half, stepped up by Spearman–Brown."""
    r = float(np.clip(split_half_r(answers, how, rng, _SPLITS), 0, 1))
    return 2 * r / (1 + r)


def split_half_r(answers: Answers, how: str, rng: np.random.Generator, splits: int) -> float:
    """The mean correlation between the aggregates of two random halves of the people."""
    people = len(answers.starts) - 1
    first = rng.permuted((np.arange(people)[:, None] % 2 == 0).repeat(splits, axis=1), axis=0)
    halves = aggregate(answers, how, np.concatenate([first, ~first], axis=1))
    halves = halves.reshape(-1, 2, splits)
    both = np.isfinite(halves[:, :1] + halves[:, 1:])
    if not both.all():
        counts = both.sum(axis=0)
        # An item that a half lacks is put at both halves' means, where it adds nothing to r.
        means = halves.sum(axis=0, where=both) / np.where(counts >= 3, counts, np.nan)
        halves = np.where(both, halves, means)
    units = standardised(halves)
    defined = (r := (units[:, 0] * units[:, 1]).sum(axis=0))[np.isfinite(r)]
    return defined.mean() if defined.size else math.nan


def swayed_items(answers: Answers, means: NDArray) -> NDArray:
    """The items whose one most extreme estimate moves their mean by half the items' spread."""
    counts = np.bincount(answers.items)
    furthest = np.zeros(len(means))
    deviations = np.abs(answers.values - means[answers.items])
    np.maximum.at(furthest, answers.items, deviations)
    lower, upper = np.quantile(means, [0.25, 0.75])
    moves = furthest / np.maximum(counts - 1, 1) > (upper - lower) / 1.35 / 2
    # In a small sample any value moves the mean, so it must also be far from what is usual.
    usual = np.quantile(deviations, 0.75)
    return np.flatnonzero(moves & (furthest > 6 * usual) & (furthest > 1e-9 * np.abs(means)))


def _medians(answers: Answers, groups: NDArray) -> NDArray:
    # By item and then value. Two plain sorts take a fraction of the time of `np.lexsort`.
    order, size = answers.values.argsort(), np.int64(len(answers.values))
    order = order[np.sort(answers.items[order] * size + np.arange(size)) % size]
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
