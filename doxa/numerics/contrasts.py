"""Comparing groups, which is the same in every kind.

A kind finds each difference and each unit's influence on it: how much the difference changes with
that unit, to first order. Its variance follows from how the units were sampled, and the table
`contrasts` from the variances.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

COLUMNS = {
    **dict.fromkeys(["variable", "category", "against", "measure"], "str"),
    **dict.fromkeys(["difference", "se", "low", "high", "df", "p", "p_holm"], "float64"),
}


def in_order(categories: Iterable[str]) -> list[str]:
    """Sorted as people do: 2 before 10, `18-29` before `100+`, and whatever the capitals."""

    def key(name: str) -> list[Any]:
        parts = re.split(r"(^-?\.[0-9]+|(?:^-)?[0-9]+(?:\.[0-9]+)?)", name.casefold())
        return [float(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(sorted(categories), key=key)


def pairs(categories: Sequence[str]) -> list[tuple[str, str]]:
    """Each category, with each earlier one that it is compared against."""
    return [(later, earlier) for earlier, later in itertools.combinations(categories, 2)]


def ratio(top: NDArray | float, bottom: NDArray) -> NDArray:
    """NaN where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def indices_by(groups: NDArray) -> list[NDArray]:
    """`groups`: (units,) codes from 0. Gives each group's units, in their order."""
    return np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])


def totals_by(groups: NDArray, values: NDArray, count: int | None = None) -> NDArray:
    """`groups`: (units,) codes from 0. `values`: (units,) or (units, k). Gives a row a group."""
    units = len(groups)
    shape = (int(groups.max(initial=-1)) + 1 if count is None else count, units)
    return sparse.csc_array((np.ones(units), groups, np.arange(units + 1)), shape) @ values


def design_variance(
    influence: NDArray, clusters: NDArray | None = None, strata: NDArray | None = None
) -> tuple[NDArray, int]:
    """The variance of each estimate, and the degrees of freedom: clusters less strata.

    `influence`: (units,) or (units, estimates). `clusters`, `strata`: (units,) codes, with no
    cluster in two strata. Without clusters each unit is one. A stratum of one cluster gives NaN.
    """
    strata = np.zeros(len(influence), int) if strata is None else strata
    if clusters is not None:
        _, first, clusters = np.unique(clusters, return_index=True, return_inverse=True)
        influence, strata = totals_by(clusters, influence), strata[first]
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    centred = influence - (totals_by(strata, influence).T / sizes).T[strata]
    correction = sizes / np.where(sizes > 1, sizes - 1, np.nan)
    return correction[strata] @ np.square(centred), len(influence) - len(sizes)


def two_way_variance(influence: NDArray, people: NDArray, items: NDArray) -> tuple[NDArray, int]:
    """As `design_variance`, where both people and items are sampled (Cameron et al., 2011)."""
    by_person, people_df = design_variance(influence, people)
    by_item, items_df = design_variance(influence, items)
    by_cell, _ = design_variance(influence, people.astype(np.int64) * (items.max() + 1) + items)
    variance = np.maximum(by_person + by_item - by_cell, np.maximum(by_person, by_item))
    return variance, min(people_df, items_df)


def t_interval(estimate: Any, se: Any, df: Any) -> tuple[Any, Any]:
    """The 95% interval."""
    half = se * special.stdtrit(df, 0.975)
    return estimate - half, estimate + half


def two_sided_p(t: Any, df: Any) -> Any:
    return 2 * special.stdtr(df, -np.abs(t))


def welch_df(variances: Any, dfs: Any) -> Any:
    """The Welch–Satterthwaite degrees of freedom of a sum of variances, along the first axis."""
    variances = np.asarray(variances)
    with np.errstate(invalid="ignore"):
        return variances.sum(axis=0) ** 2 / (variances**2 / np.asarray(dfs)).sum(axis=0)


def holm(p: Any) -> NDArray:
    """Holm's adjusted p-values. NaN is a test that was not made."""
    p = np.asarray(p, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def contrast_table(rows: Any, keys: Sequence[str], holm_within: Sequence[str]) -> pd.DataFrame:
    """The table `contrasts`, led by the kind's own `keys`.

    `rows` is a DataFrame or a list of dicts, with the keys, variable, category, against, measure,
    difference, se and df. Any other column follows the common ones. Rows that agree in the columns
    `holm_within` are one family of tests. A difference that does not vary has no test.
    """
    table = pd.DataFrame(rows)
    more = [name for name in table if name not in [*keys, *COLUMNS]]
    table = table.reindex(columns=[*keys, *COLUMNS, *more]).astype(COLUMNS)
    se, df = table["se"].where(table["se"] > 0), table["df"].where(table["df"] > 0)
    table["low"], table["high"] = t_interval(table["difference"], se, df)
    table["p"] = two_sided_p(table["difference"] / se, df)
    table["p_holm"] = table.groupby(list(holm_within), dropna=False)["p"].transform(holm)
    return table.reset_index(drop=True)
