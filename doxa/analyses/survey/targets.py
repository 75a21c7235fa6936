"""The margins to rake to, from a table of targets or from census-style rows."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.survey.names import chosen_variables, distinct, key, population_variables
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import NO_ANSWER, header_key

MOST_VARIABLES, MOST_CATEGORIES = 100, 30_000
# Squares of numbers up to this can be summed without overflow.
LARGEST = 1e100
_SLACK = 0.02 + 1e-12

# A variable's amounts, by the category's key: its first spelling, and its share or count.
Amounts = dict[str, tuple[str, float]]


@dataclass(frozen=True)
class Margin:
    """A variable's targets, all positive.

    `category_of` is by each spelling's key, and `indices` has each category's index, or None for a
    target of zero. `merged` lists the members of those that the user combined.
    """

    variable: str
    categories: list[str]
    shares: np.ndarray
    category_of: dict[str, str]
    indices: dict[str, int | None]
    merged: dict[str, list[str]]


def read_margins(
    tables: Mapping[str, pd.DataFrame], params: Mapping[str, Any], warnings: list[str]
) -> list[Margin]:
    if ("targets" in tables) == ("population" in tables):
        raise InputError(
            "Raking needs exactly one of the tables 'targets' (each category's share) and "
            "'population' (census-style rows).",
            table="targets",
        )
    if "targets" in tables:
        variables = _from_targets(tables["targets"], params["variables"], warnings)
    else:
        names = population_variables(
            tables["population"], tables["respondents"], params["variables"]
        )
        variables = _from_population(tables["population"], names, warnings)
    if len(variables) > MOST_VARIABLES or max(map(len, variables.values())) > MOST_CATEGORIES:
        raise LimitError(
            f"Raking takes at most {MOST_VARIABLES} variables of {MOST_CATEGORIES:,} categories "
            "each. Name fewer in the parameter 'variables'.",
            parameter="variables",
        )
    merges = _merges(params["merge"] or {}, variables, tables["respondents"])
    return [_margin(name, amounts, merges.get(name, {})) for name, amounts in variables.items()]


def _from_targets(
    frame: pd.DataFrame, chosen: list[str] | None, warnings: list[str]
) -> dict[str, Amounts]:
    variable, category = frame["variable"].array, frame["category"].array
    proportions = frame["proportion"].to_numpy()
    why = "is not a category. If it was 'None' or 'NA', read the file with keep_default_na=False."
    refuse_rows("targets", frame, "category", category.codes < 0, why)
    _check_amounts("targets", frame, "proportion")
    typed, labels = variable.categories.tolist(), category.categories.tolist()
    names = chosen_variables(typed, chosen)
    variables: dict[str, Amounts] = {name: {} for name in names.values()}
    keys = list(map(key, labels))
    owners = [variables.get(names.get(header_key(name), "")) for name in typed]
    rows = zip(variable.codes.tolist(), category.codes.tolist(), proportions.tolist(), strict=True)
    for row, (v, c, amount) in enumerate(rows):
        if (amounts := owners[v]) is None:
            continue
        if keys[c] in amounts:
            why = f"is given twice for {typed[v]!r} (in this or a like spelling). Keep one row."
            refuse_rows("targets", frame, "category", np.arange(len(frame)) == row, why)
        amounts[keys[c]] = labels[c], amount
    if not variables:
        raise InputError(
            "Table 'targets' has no rows. Give each category's share.", table="targets"
        )
    _check_totals(variables, warnings)
    return variables


def _check_amounts(table: str, frame: pd.DataFrame, column: str) -> None:
    refuse_rows(table, frame, column, frame[column] < 0, "is negative. Give 0 or more.")
    refuse_too_large(table, frame, column)


def refuse_too_large(table: str, frame: pd.DataFrame, column: str) -> None:
    why = "is too large to add up with the rest. Correct it, or divide the column by a constant."
    refuse_rows(table, frame, column, np.abs(frame[column].to_numpy()) > LARGEST, why)


def _check_totals(variables: dict[str, Amounts], warnings: list[str]) -> None:
    """A total that is not 1, 100 or the population's size means a lost row or a typing slip."""
    totals = {name: sum(a for _, a in amounts.values()) for name, amounts in variables.items()}
    counts = {name: t for name, t in totals.items() if not (_near(t, 1) or _near(t, 100))}
    if not counts:
        return
    typical = sorted(counts, key=counts.__getitem__)[len(counts) // 2]
    size, least = counts[typical], 2
    alone = len(counts) == 1 and sum(_near(total, size) for total in totals.values()) == 1
    # Beside shares or percentages, or in fractions of people, a small total is a slip.
    if alone and (len(totals) > 1 or any(a % 1 for _, a in variables[typical].values())):
        least = 1000 if len(totals) > 1 else 200
    elif alone and size > 50:  # Percentages with a category lost or mistyped come to about 100.
        least = 140
    for name, total in counts.items():
        if total < least or not _near(total, size):
            beside = f", and those of {typical!r} to {size:,.10g}" if name != typical else ""
            raise InputError(
                f"The targets of {name!r} add up to {total:,.10g}{beside}. A variable's total must "
                "be within 2% of 1, of 100, or of the other variables' counts. Look for a lost or "
                "mistyped category, or give its targets as shares.",
                table="targets",
                variable=name,
            )
    if alone and (len(totals) > 1 or size < 1000):
        warnings.append(
            f"The targets of {typical!r} add up to {size:,.10g} and were read as counts. No other "
            "variable has counts to check that total against: if they are percentages, one is "
            "mistyped."
        )


def _near(total: float, size: float) -> bool:
    return abs(total - size) <= _SLACK * size


def _from_population(
    frame: pd.DataFrame, names: list[str], warnings: list[str]
) -> dict[str, Amounts]:
    weights = frame["weight"].to_numpy() if "weight" in frame else None
    if weights is not None:
        _check_amounts("population", frame, "weight")
    variables: dict[str, Amounts] = {}
    for name in names:
        labels, codes = frame[name].array.categories.tolist(), frame[name].array.codes
        sums = np.bincount(codes + np.intp(1), weights, len(labels) + 1).tolist()
        amounts = variables[name] = {k: (label, 0.0) for k, label in distinct(labels).items()}
        for label, amount in zip(labels, sums[1:], strict=True):
            first, so_far = amounts[key(label)]
            amounts[key(label)] = first, so_far + amount
        if not sum(sums[1:]):
            message = (
                f"Nobody in table 'population' has both a weight and a {name!r}. Fill them in."
            )
            raise InputError(message, table="population", column=name)
        if blanks := sorted(NO_ANSWER.intersection(labels) - {"None"}):
            warnings.append(
                f"{listing(blanks)} in the population's {name!r} was read as a category. If it "
                "means no answer, name it in 'missing_values'."
            )
        if sums[0]:
            warnings.append(
                f"{sums[0] / sum(sums):.1%} of the population has no {name!r}, so its targets are "
                "the shares among the rest."
            )
    if not variables:
        raise InputError(
            "The tables 'population' and 'respondents' have no variable in common. Give a "
            "variable's column the same name in both.",
            table="population",
        )
    return variables


def _merges(
    merge: Mapping[str, Any], variables: Mapping[str, Amounts], respondents: pd.DataFrame
) -> dict[str, dict[str, list[str]]]:
    """The parameter `merge`, checked, as each variable's new categories and their members."""
    names, merges = distinct(variables, header_key), {}
    for typed, groups in merge.items():
        if (name := names.get(header_key(typed))) is None:
            hint = suggestion(typed, variables)
            raise _bad_merge(f"names {typed!r}, which is not a raking variable. {hint}")
        labels = [label for label, _ in variables[name].values()]
        known, taken = distinct([*labels, *respondents[name].array.categories]), set()
        merges[name] = _groups(groups)
        for new, members in merges[name].items():
            for member in members:
                if key(member) not in known:
                    hint = suggestion(member, known.values())
                    raise _bad_merge(f"names {member!r}, which {name!r} does not have. {hint}")
            for k, member in distinct([new, *members]).items():
                if k in taken:
                    raise _bad_merge(f"puts {member!r} in two categories of {name!r}. Keep one.")
                taken.add(k)
            # A category that already has the new name is a member too.
            if key(new) in known and key(new) not in distinct(members):
                members.append(new)
    return merges


def _groups(groups: Any) -> dict[str, list[str]]:
    """Groups may be named or not, and a single one needs no list around it."""
    if isinstance(groups, list | tuple):
        nested = groups if all(isinstance(group, list | tuple) for group in groups) else [groups]
        groups = {" + ".join(map(str, group)): group for group in nested}
    if not isinstance(groups, Mapping):
        raise _bad_merge('must have the form {"variable": {"new category": ["old", "older"]}}.')
    return {
        str(new): [str(m) for m in members] if isinstance(members, list | tuple) else [str(members)]
        for new, members in groups.items()
    }


def _bad_merge(fault: str) -> InputError:
    return InputError(f"The parameter 'merge' {fault}", parameter="merge")


def _margin(variable: str, amounts: Amounts, merged: dict[str, list[str]]) -> Margin:
    category_of = {key(old): new for new, members in merged.items() for old in members}
    sums: dict[str, float] = {}
    for k, (label, amount) in amounts.items():
        category = category_of.setdefault(k, label)
        sums[category] = sums.get(category, 0) + amount
    categories = list(filter(sums.__getitem__, sums))
    indices = dict.fromkeys(sums) | dict(zip(categories, itertools.count()))
    shares = np.fromiter(filter(None, sums.values()), float) / sum(sums.values())
    return Margin(variable, categories, shares, category_of, indices, merged)
