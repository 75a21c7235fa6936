"""From a study's people to its rows of the result tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.metacognition.model import bias, groups, ratings
from doxa.analyses.metacognition.people import People
from doxa.analyses.metacognition.study import Study
from doxa.analyses.metacognition.tables import OF_A_PERSON
from doxa.framework.tasks import Progress
from doxa.numerics.contrasts import pairs, t_interval

Row = dict[str, Any]

_OF_PEOPLE = [name for name in OF_A_PERSON if name not in ("n", "m_ratio", "log_likelihood")]
# These change with the number of trials, so levels that differ in nothing else would differ.
_NOT_COMPARED = ("reliability", "resolution", "uncertainty", "remainder")
_BIASES = ("padding_bias", "variance_bias")


@dataclass(frozen=True)
class Outcome:
    """`participants` has that table's columns, and `overall` each measure over all levels of `by`.

    `ratings` counts the distinct ones. `inverted` names the people who were clearly surer of their
    wrong answers. `too_few_errors` says whether that keeps some level out of the groups' M-ratios.
    """

    participants: dict[str, NDArray | list[Any]]
    overall: dict[str, Row]
    groups: list[Row]
    contrasts: list[Row]
    curves: list[Row]
    ratings: int
    inverted: list[str]
    too_few_errors: bool


def outcome_of(study: Study, by: list[str], people: People, progress: Progress) -> Outcome:
    at_levels = [np.flatnonzero(study.level == n) for n in range(len(study.combinations))]
    (cells, names, too_few_errors), key = _cells(study, people, at_levels), {"study": study.name}
    group_rows, curve_rows = [], []
    for index, (codes, chosen) in enumerate(zip(study.combinations, at_levels, strict=True)):
        progress(0.5 * index / len(at_levels))
        own = key | {v: study.levels[v][code] for v, code in zip(study.levels, codes, strict=True)}
        group_rows += _estimates(own, groups.means(groups.group_of(cells, chosen)), names)
        curve_rows += _rows(own, ratings.curves(people.bins, chosen))
    everyone = groups.group_of(cells, np.arange(len(study.level)))
    return Outcome(
        participants=_participants(study, by, people),
        overall={row["measure"]: row for row in _estimates(key, groups.means(everyone), names)},
        groups=group_rows,
        contrasts=list(_contrasts(study, cells, names, progress)),
        curves=curve_rows,
        ratings=people.ratings,
        inverted=[study.people[index] for index in np.unique(study.person[people.inverted])],
        too_few_errors=too_few_errors,
    )


def _cells(
    study: Study, people: People, at_levels: list[NDArray]
) -> tuple[groups.Group, list[str], bool]:
    """The values that groups are made from, the measures' names, and `too_few_errors`."""
    measures = people.measures
    values = {name: measures[name] for name in _OF_PEOPLE if name in measures}
    if study.second is None:
        return (
            groups.Group(study.person, np.column_stack([*values.values()]), False),
            [*values],
            False,
        )
    errors = np.array([measures[name] for name in ("n", "accuracy", "padding_bias")])
    too_few = np.array([bias.has_too_few_errors(*errors[:, chosen]) for chosen in at_levels])
    left_out = too_few[study.level] | np.isnan(measures["group_meta_d"])
    meta_d, d_prime, *biases = np.where(
        left_out, np.nan, [measures[name] for name in ("group_meta_d", "d_prime", *_BIASES)]
    )
    values |= {"meta_d": meta_d, **dict(zip(_BIASES, biases, strict=True))}
    matrix = np.column_stack([meta_d, d_prime, *values.values()])
    return groups.Group(study.person, matrix, True), ["m_ratio", *values], bool(too_few.any())


def _estimates(key: Row, means: groups.Means, names: list[str]) -> list[Row]:
    low, high = t_interval(means.estimate, means.se, means.df)
    rows = _rows(key, {"measure": names, **means._asdict(), "low": low, "high": high})
    if names[0] == "m_ratio":
        padding, variance = rows[-2:]
        rows[0] = bias.allowing_for_bias(rows[0], padding["estimate"], variance["estimate"])
        # It comes from the pooled counts, so has no error over people.
        variance |= dict.fromkeys(["se", "low", "high"], np.nan)
    return rows


def _contrasts(
    study: Study, cells: groups.Group, names: list[str], progress: Progress
) -> Iterator[Row]:
    """With several variables, each person's values are averaged over the others' levels."""
    for column, (variable, levels) in enumerate(study.levels.items()):
        codes = study.combinations[study.level, column]
        by_level = {level: groups.group_of(cells, codes == n) for n, level in enumerate(levels)}
        for later, earlier in pairs(levels):
            progress(0.5 + 0.5 * column / len(study.levels))
            found, paired = groups.difference(by_level[later], by_level[earlier])
            key = {"study": study.name, "variable": variable, "category": later, "against": earlier}
            for row in _estimates(key, found, names):
                if row["measure"] not in (*_NOT_COMPARED, "variance_bias"):
                    yield row | {"paired": paired}


def _participants(study: Study, by: list[str], people: People) -> dict[str, NDArray | list[Any]]:
    cells, levels = len(study.person), {variable: [None] * len(study.person) for variable in by}
    for variable, codes in zip(study.levels, study.combinations[study.level].T, strict=True):
        levels[variable] = [study.levels[variable][code] for code in codes]
    return {
        "study": [study.name] * cells,
        **levels,
        "participant": [study.people[index] for index in study.person],
        **{name: people.measures.get(name, np.full(cells, np.nan)) for name in OF_A_PERSON},
        "flag": np.where(people.imprecise, "imprecise", "").tolist(),
        "reason": people.reason,
    }


def _rows(key: Row, columns: Mapping[str, Any]) -> list[Row]:
    lists = [np.asarray(column).tolist() for column in columns.values()]
    return [key | dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
