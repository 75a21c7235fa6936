"""What is known of the people besides their answers: their survey weights and their groups."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from doxa.analyses.clustering.declaration import TAKEN_NAMES
from doxa.errors import InputError, LimitError, listing
from doxa.numerics.contrasts import in_order
from doxa.prose import counted
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import header_key

_MOST_CATEGORIES = 60


def read_groups(
    tables: Mapping[str, pd.DataFrame], by: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    """A row for each category of `participant`, and a categorical column for each of `by`."""
    groups = pd.DataFrame(index=range(len(tables["responses"]["participant"].cat.categories)))
    for name in dict.fromkeys(by):
        if header_key(name) in TAKEN_NAMES:
            raise InputError(
                f"The parameter 'by' names {name!r}, which is no group of people. Name a column "
                "such as a condition or an age group.",
                parameter="by",
            )
        groups[name] = _grouping(name, _of_each_person(tables, name))
        if without := int(groups[name].isna().sum()):
            notes.append(
                f"{counted(without, 'person')} with no {name!r} are in none of its groups."
            )
    return groups


def _source(tables: Mapping[str, pd.DataFrame], column: str) -> str:
    return "respondents" if column in tables.get("respondents", ()) else "responses"


def _of_each_person(tables: Mapping[str, pd.DataFrame], column: str) -> pd.Series:
    name = _source(tables, column)
    frame = tables[name]
    given = frame.groupby("participant", observed=True)[column]
    differs = frame[column].notna() & (frame[column] != given.transform("first"))
    why = "is not what this person's earlier rows have. Give each person one value."
    refuse_rows(name, frame, column, differs, why)
    return given.first().reindex(tables["responses"]["participant"].cat.categories)


def _grouping(name: str, values: pd.Series) -> pd.Categorical:
    values = values.cat.remove_unused_categories()
    categories = list(values.cat.categories)
    if len(categories) > _MOST_CATEGORIES:
        raise LimitError(
            f"The column {name!r} has {len(categories):,} values, and `by` compares up to "
            f"{_MOST_CATEGORIES} groups. Combine them with `bands` or `recode`.",
            parameter="bands",
        )
    if len(categories) < 2:
        raise InputError(
            f"The parameter 'by' names {name!r}, but the people who answered are in "
            f"{counted(len(categories), 'group')} of it. Name a column that has at least two.",
            parameter="by",
        )
    categories = categories if values.cat.ordered else in_order(categories)
    return values.array.reorder_categories(categories)


def read_weights(tables: Mapping[str, pd.DataFrame], notes: list[str]) -> np.ndarray | None:
    """One for each category of `participant`, or None if the study has none."""
    name = _source(tables, "weight")
    frame = tables[name]
    if "weight" not in frame or frame["weight"].isna().all():
        return None
    if (frame.groupby("participant", observed=True)["weight"].nunique() > 1).mean() > 0.5:
        notes.append(
            "The column 'weight' varies within people, so it is not used as a survey weight."
        )
        return None
    refuse_rows(
        name, frame, "weight", frame["weight"] < 0, "is negative. Give weights of 0 or more."
    )
    weights = _of_each_person(tables, "weight")
    if len(lacking := weights.index[weights.isna()]):
        raise InputError(
            f"Table {name!r} has no weight for {listing(lacking, 5)}. Give one for everyone in "
            "'responses'. A weight of 0 leaves a person out of the shares.",
            table=name,
            column="weight",
        )
    return weights.to_numpy()
