"""The tables `estimates` and `contrasts` of a `raking` job."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from doxa.analyses.raking.study import Outcome
from doxa.analyses.survey.design import Design
from doxa.analyses.survey.means import compare_means, mark_clear
from doxa.analyses.survey.subgroups import EVERYONE, Subgroups
from doxa.framework.tasks import Progress, part_of
from doxa.numerics.contrasts import contrast_table

_VALUES_AT_ONCE = 4_000_000
_KEYS = ["outcome", "level"]
_ESTIMATES = [*_KEYS, "variable", "category", "n", "estimate", "se", "low", "high"]


def outcome_tables(
    design: Design, outcomes: list[Outcome], subgroups: list[Subgroups], progress: Progress
) -> dict[str, pd.DataFrame]:
    names = pd.DataFrame(
        [(o.name, o.levels and o.levels[index]) for o in outcomes for index in range(o.columns)],
        columns=_KEYS,
        dtype="str",
    )
    names["measure"] = np.where(names["level"].isna(), "mean", "share")
    is_share = np.repeat([o.is_share for o in outcomes], [o.columns for o in outcomes])
    estimates, differences = [], []
    for first, values, present in _batches(outcomes, len(design.weights)):
        last = first + values.shape[1]
        part = part_of(progress, first / len(names), last / len(names))
        for by in [EVERYONE, *subgroups]:
            found, compared = compare_means(design, by, values, present, is_share[first:last], part)
            if by.categories:
                estimates.append(found.assign(column=first + found["column"]))
            if by.pairs:
                differences.append(compared.assign(column=first + compared["column"]))
    tables = {"estimates": _named(estimates, names)[_ESTIMATES]}
    if differences:
        contrasts = contrast_table(_named(differences, names), _KEYS, ["variable", "outcome"])
        # An outcome with two levels is one test, and both have its verdict.
        verdicts = mark_clear(contrasts[~is_complement(contrasts)])["clear"]
        pair = [contrasts[key] for key in ("outcome", "variable", "category", "against")]
        tables["contrasts"] = contrasts.assign(
            clear=verdicts.astype(float).reindex(contrasts.index).groupby(pair).bfill() == 1
        )
    return tables


def is_complement(table: pd.DataFrame) -> pd.Series:
    """The rows of the first of two levels, such as No and Yes, where the last says it all."""
    levels = table.groupby("outcome")["level"]
    return (levels.transform("nunique") == 2) & (table["level"] != levels.transform("last"))


def _named(parts: list[pd.DataFrame], names: pd.DataFrame) -> pd.DataFrame:
    """One outcome after another, with its `names` in place of its `column`."""
    rows = pd.concat(parts).sort_values("column", kind="stable")
    return rows.join(names, "column").drop(columns="column").reset_index(drop=True)


def _batches(
    outcomes: Sequence[Outcome], people: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The first column's index, and `values` and `present` as `weighted_means` takes them."""
    columns = (column for outcome in outcomes for column in _columns(outcome))
    step = max(_VALUES_AT_ONCE // people, 1)
    for first in range(0, sum(outcome.columns for outcome in outcomes), step):
        values = np.ascontiguousarray(np.array(list(itertools.islice(columns, step))).T)
        if (missing := np.isnan(values)).any():
            values[missing] = 0
            yield first, values, (~missing).astype(float)
        else:
            yield first, values, np.ones((people, 1))


def _columns(outcome: Outcome) -> Iterator[np.ndarray]:
    """Its numbers, or each level's 0s and 1s, with NaN for no answer."""
    if outcome.levels is None:
        yield outcome.values
    for level in range(len(outcome.levels or ())):
        yield np.where(outcome.values < 0, np.nan, outcome.values == level)
