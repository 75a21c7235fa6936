"""From a study's people to its rows of the result tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.metacognition.model import groups, ratings
from doxa.analyses.metacognition.people import People
from doxa.analyses.metacognition.study import Study
from doxa.analyses.metacognition.tables import OF_A_PERSON
from doxa.framework.tasks import Progress
from doxa.numerics.contrasts import pairs, t_interval

Row = dict[str, Any]

_OF_PEOPLE = [name for name in OF_A_PERSON if name not in ("n", "m_ratio", "log_likelihood")]
# These change with the number of trials, so levels that differ in nothing else would differ.
_NOT_COMPARED = ("reliability", "resolution", "uncertainty", "remainder")


@dataclass(frozen=True)
class Outcome:
    """`overall` has each measure over all levels of `by`. `ratings` counts the distinct ones.

    `inverted` names the people who were clearly surer of their wrong answers. `too_few_errors` says
    whether some level is left out of the groups' M-ratios for that reason.
    """

    participants: pd.DataFrame
    overall: dict[str, Row]
    groups: list[Row]
    contrasts: list[Row]
    curves: list[Row]
    ratings: int
    inverted: list[str]
    too_few_errors: bool


def outcome_of(study: Study, by: list[str], people: People, progress: Progress) -> Outcome:
    levels, level = np.unique(study.level, axis=0, return_inverse=True)
    too_few_errors = _too_few_errors(people, level)
    (cells, names), key = _cells(study, people, too_few_errors), {"study": study.name}
    group_rows, curve_rows = [], []
    for index, codes in enumerate(levels):
        progress(0.5 * index / len(levels))
        own = key | {v: study.levels[v][code] for v, code in zip(study.levels, codes, strict=True)}
        chosen = np.flatnonzero(level == index)
        group_rows += _rows(own, _estimates(groups.group_of(cells, chosen), names))
        curve_rows += _rows(own, ratings.curves(people.bins, chosen))
    everyone = groups.group_of(cells, np.arange(len(level)))
    return Outcome(
        participants=_participants(study, by, people),
        overall={row["measure"]: row for row in _rows(key, _estimates(everyone, names))},
        groups=group_rows,
        contrasts=list(_contrasts(study, cells, names, progress)),
        curves=curve_rows,
        ratings=people.ratings,
        inverted=[study.people[index] for index in np.unique(study.person[people.inverted])],
        too_few_errors=bool(too_few_errors.any()),
    )


def _too_few_errors(people: People, level: NDArray) -> NDArray:
    """For each cell, whether its `level` has too few errors for a group's M-ratio."""
    if people.detection is None:
        return np.zeros(len(level), bool)
    values = np.array(
        [people.measures["n"], people.measures["accuracy"], people.detection.padding_bias]
    )
    by_level = [groups.has_too_few_errors(*values[:, level == n]) for n in range(level.max() + 1)]
    return np.array(by_level)[level]


def _cells(study: Study, people: People, too_few_errors: NDArray) -> tuple[groups.Group, list[str]]:
    """The values that groups are made from, and their names. `too_few_errors`: (cells,)."""
    values = {name: people.measures[name] for name in _OF_PEOPLE if name in people.measures}
    if detection := people.detection:
        meta_d, bias = np.where(
            too_few_errors, np.nan, [detection.group_meta_d, detection.padding_bias]
        )
        values = {"m_ratio": meta_d} | values | {"meta_d": meta_d, "padding_bias": bias}
    matrix = np.column_stack(list(values.values()))
    return groups.Group(study.person, matrix, values.get("d_prime")), list(values)


def _estimates(group: groups.Group, names: list[str]) -> dict[str, Any]:
    means = groups.means(group)
    low, high = t_interval(means.estimate, means.se, means.df)
    columns = {"n": means.n, "estimate": means.estimate, "se": means.se, "low": low, "high": high}
    return {"measure": names, **columns}


def _contrasts(
    study: Study, cells: groups.Group, names: list[str], progress: Progress
) -> Iterator[Row]:
    """With several variables, each person's values are averaged over the others' levels."""
    for column, (variable, levels) in enumerate(study.levels.items()):
        by_level = {
            level: groups.group_of(cells, np.flatnonzero(study.level[:, column] == code))
            for code, level in enumerate(levels)
        }
        for later, earlier in pairs(levels):
            progress(0.5 + 0.5 * column / len(study.levels))
            found, paired = groups.difference(by_level[later], by_level[earlier])
            key = {"study": study.name, "variable": variable, "category": later, "against": earlier}
            columns = {"difference": found.estimate, "se": found.se, "df": found.df, "n": found.n}
            for row in _rows(key, {"measure": names, **columns}):
                if row["measure"] not in _NOT_COMPARED:
                    yield row | {"paired": paired}


def _participants(study: Study, by: list[str], people: People) -> pd.DataFrame:
    levels = {
        variable: pd.array(levels, "str").take(codes)
        for (variable, levels), codes in zip(study.levels.items(), study.level.T, strict=True)
    }
    unknown = pd.array([None] * len(study.person), "str")
    return pd.DataFrame(
        {
            "study": study.name,
            **{variable: levels.get(variable, unknown) for variable in by},
            "participant": pd.array(study.people, "str").take(study.person),
            **{name: people.measures.get(name, np.nan) for name in OF_A_PERSON},
            "flag": np.where(people.imprecise, "imprecise", ""),
            "reason": people.detection.reason if people.detection else "no signal detection",
        }
    )


def _rows(key: Row, columns: Mapping[str, Any]) -> list[Row]:
    lists = [np.asarray(column).tolist() for column in columns.values()]
    return [key | dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
