"""Groups' means and their differences, with people as the unit.

A group's M-ratio is M = mean(m)/mean(d′), since a mean of people's own ratios is ruled by those
whose d′ is near 0. Person i's part in it is M + (mᵢ − M·d′ᵢ)/mean(d′). These parts have the mean M
and, to first order, its variance, so they are tested as any other measure's values are.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.numerics.contrasts import welch_df

FEWEST_PEOPLE = 5
LEAST_MEAN_D_PRIME = 0.5
LEAST_MEAN_ERRORS = 3
CEILING, LARGE_BIAS = 0.95, 0.1


@dataclass(frozen=True)
class Group:
    """`people`: (people,) distinct codes. `values`: (people, measures), NaN where there is none.

    With signal detection, `d_prime` is (people,), and the first measure is m, which gives M.
    """

    people: NDArray
    values: NDArray
    d_prime: NDArray | None


@dataclass(frozen=True)
class Means:
    """Each is (measures,). `n` counts people."""

    n: NDArray
    estimate: NDArray
    se: NDArray
    df: NDArray


def group_of(cells: Group, chosen: NDArray) -> Group:
    """From a row for each cell. A person with several of those `chosen` gets their mean."""
    people, person = np.unique(cells.people[chosen], return_inverse=True)
    values = cells.values[chosen]
    if cells.d_prime is None:
        return Group(people, _means_by(person, values), None)
    d_prime = np.where(np.isnan(values[:, 0]), np.nan, cells.d_prime[chosen])
    both = _means_by(person, np.column_stack([values, d_prime]))
    return Group(people, both[:, :-1], both[:, -1])


def has_too_few_errors(trials: NDArray, accuracy: NDArray, padding_bias: NDArray) -> bool:
    """Whether padding would decide a group's M-ratio. The arguments are (people,).

    Ideal observers get about 0.5 with one error each. At the ceiling, more errors may not help, as
    they all get the lowest rating. `padding_bias` then understates the bias.
    """
    if np.mean(trials * (1 - accuracy)) < LEAST_MEAN_ERRORS:
        return True
    return accuracy.mean() > CEILING and np.nan_to_num(padding_bias).mean() > LARGE_BIAS


def allowance(padding_bias: float) -> float:
    """The most by which padding has lowered an M-ratio, or a difference of two.

    A large `padding_bias` means ratings that no error got. In simulations of people who seldom give
    a high rating, the true bias was then up to twice as large.
    """
    return 2 * padding_bias if abs(padding_bias) > LARGE_BIAS else padding_bias


def means(group: Group) -> Means:
    return _means(_parts(group.values, group.d_prime))


def difference(later: Group, earlier: Group) -> tuple[Means, bool]:
    """Also whether it is paired: it is, on the shared people, if most of the smaller group are."""
    _, *rows = np.intersect1d(later.people, earlier.people, assume_unique=True, return_indices=True)
    if 2 * len(rows[0]) <= min(len(later.people), len(earlier.people)):
        return _welch(means(later), means(earlier)), False
    missing = np.isnan(later.values[rows[0]] + earlier.values[rows[1]])
    first, second = (
        _parts(
            np.where(missing, np.nan, group.values[shared]),
            None if group.d_prime is None else group.d_prime[shared],
        )
        for group, shared in zip((later, earlier), rows, strict=True)
    )
    return _means(first - second), True


def _parts(values: NDArray, d_prime: NDArray | None) -> NDArray:
    if d_prime is None:
        return values
    m, kept = values[:, 0], ~np.isnan(values[:, 0])
    if kept.sum() < FEWEST_PEOPLE or (mean_d := d_prime[kept].mean()) < LEAST_MEAN_D_PRIME:
        parts = np.full(m.shape, np.nan)
    else:
        ratio = m[kept].mean() / mean_d
        parts = ratio + (m - ratio * d_prime) / mean_d
    return np.column_stack([parts, values[:, 1:]])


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


def _means_by(person: NDArray, values: NDArray) -> NDArray:
    given = ~np.isnan(values)
    totals, counts = np.zeros((2, person.max() + 1, values.shape[1]))
    np.add.at(totals, person, np.where(given, values, 0))
    np.add.at(counts, person, given)
    return totals / np.where(counts > 0, counts, np.nan)
