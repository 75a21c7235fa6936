"""Groups' means and their differences, with people as the unit.

A group's M-ratio is M = mean(m)/mean(d′), since a mean of people's own ratios is ruled by those
whose d′ is near 0. Person i's part in it is M + (mᵢ − M·d′ᵢ)/mean(d′). These parts have the mean M
and, to first order, its variance, so they are tested as any other measure's values are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doxa.numerics.contrasts import welch_df

FEWEST_PEOPLE = 5
LEAST_MEAN_D_PRIME = 0.5


@dataclass(frozen=True)
class Group:
    """`people`: (people,) distinct codes. `values`: (people, measures), NaN where there is none.

    If it `has_ratio`, the first two measures are m and the d′ of the same cells, which become M.
    """

    people: NDArray
    values: NDArray
    has_ratio: bool


class Means(NamedTuple):
    """Each is (measures,). `n` counts people."""

    n: NDArray
    estimate: NDArray
    se: NDArray
    df: NDArray


def group_of(cells: Group, chosen: NDArray) -> Group:
    """From `cells` sorted by person. One with several of those `chosen` gets their mean."""
    people, starts = np.unique(cells.people[chosen], return_index=True)
    values = cells.values[chosen]
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    sums = np.add.reduceat(np.where(np.isnan(values), 0, values), starts)
    return Group(people, sums / np.where(counts > 0, counts, np.nan), cells.has_ratio)


def means(group: Group) -> Means:
    return _means(_parts(group.values, group.has_ratio))


def difference(later: Group, earlier: Group) -> tuple[Means, bool]:
    """Also whether it is paired: it is, on the shared people, if most of the smaller group are."""
    _, *rows = np.intersect1d(later.people, earlier.people, assume_unique=True, return_indices=True)
    if 2 * len(rows[0]) <= min(len(later.people), len(earlier.people)):
        return _welch(means(later), means(earlier)), False
    pair = later.values[rows[0]], earlier.values[rows[1]]
    missing = np.isnan(pair[0] + pair[1])
    first, second = (_parts(np.where(missing, np.nan, own), later.has_ratio) for own in pair)
    return _means(first - second), True


def _parts(values: NDArray, has_ratio: bool) -> NDArray:
    if not has_ratio:
        return values
    m, d_prime, kept = values[:, 0], values[:, 1], ~np.isnan(values[:, 0])
    if kept.sum() < FEWEST_PEOPLE or (mean_d := d_prime[kept].mean()) < LEAST_MEAN_D_PRIME:
        parts = np.full(m.shape, np.nan)
    else:
        ratio = m[kept].mean() / mean_d
        parts = ratio + (m - ratio * d_prime) / mean_d
    return np.column_stack([parts, values[:, 2:]])


def _means(values: NDArray) -> Means:
    n = np.count_nonzero(~np.isnan(values), axis=0)
    df = np.where(n > 1, n - 1, np.nan)
    mean = np.nansum(values, axis=0) / np.where(n > 0, n, np.nan)
    # Values that differ by rounding alone do not vary.
    spread = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / df)
    return Means(n, mean, np.where(spread < 1e-12, 0, spread) / np.sqrt(df + 1), df)


def _welch(a: Means, b: Means) -> Means:
    df = welch_df([a.se**2, b.se**2], [a.df, b.df])
    return Means(a.n + b.n, a.estimate - b.estimate, np.hypot(a.se, b.se), df)
