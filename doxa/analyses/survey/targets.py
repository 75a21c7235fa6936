"""The margins to rake to, from a table of targets or from census-style rows."""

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

# A variable's share or count for each category, as it was spelt.
Amounts = dict[str, float]


@dataclass(frozen=True)
class Margin:
    """A variable's targets, all positive.

    `indices` has a category's index, or None for a target of zero, by the key of each spelling.
    `merged` lists the members of those that the user combined.
    """

    variable: str
    categories: list[str]
    shares: np.ndarray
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
    why = "is not a category. If it was 'None' or 'NA', read the file with keep_default_na=False."
    refuse_rows("targets", frame, "category", frame["category"].isna(), why)
    _check_amounts("targets", frame, "proportion")
    names = chosen_variables(frame["variable"].cat.categories, chosen)
    variables: dict[str, Amounts] = {name: {} for name in names.values()}
    columns = (frame[column].tolist() for column in ("variable", "category", "proportion"))
    seen = set()
    for row, (typed, category, amount) in enumerate(zip(*columns, strict=True)):
        if (name := names.get(header_key(typed))) is None:
            continue
        if (name, key(category)) in seen:
            why = f"is given twice for {typed!r} (in this or a like spelling). Keep one row."
            refuse_rows("targets", frame, "category", np.arange(len(frame)) == row, why)
        seen.add((name, key(category)))
        variables[name][category] = amount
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
    totals = {name: sum(amounts.values()) for name, amounts in variables.items()}
    counts = {name: t for name, t in totals.items() if not (_near(t, 1) or _near(t, 100))}
    if not counts:
        return
    typical = sorted(counts, key=counts.__getitem__)[len(counts) // 2]
    size, least = counts[typical], 2
    alone = len(counts) == 1 and sum(_near(total, size) for total in totals.values()) == 1
    # Beside shares or percentages, or in fractions of people, a small total is a slip.
    if alone and (len(totals) > 1 or any(a % 1 for a in variables[typical].values())):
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
        unknown, *sums = np.bincount(codes + np.intp(1), weights, len(labels) + 1).tolist()
        variables[name] = dict(zip(labels, sums, strict=True))
        if not sum(sums):
            raise InputError(
                f"Nobody in table 'population' has both a weight and a {name!r}. Fill them in.",
                table="population",
                column=name,
            )
        if blanks := sorted(NO_ANSWER.intersection(labels) - {"None"}):
            warnings.append(
                f"{listing(blanks)} in the population's {name!r} was read as a category. If it "
                "means no answer, name it in 'missing_values'."
            )
        if unknown:
            warnings.append(
                f"{unknown / (unknown + sum(sums)):.1%} of the population has no {name!r}, so its "
                "targets are the shares among the rest."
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
        known, taken = distinct([*variables[name], *respondents[name].array.categories]), set()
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
    for label, amount in amounts.items():
        category = category_of.setdefault(key(label), label)
        sums[category] = sums.get(category, 0) + amount
    categories = [category for category, amount in sums.items() if amount]
    shares = np.array([sums[category] for category in categories]) / sum(sums.values())
    index = {category: i for i, category in enumerate(categories)}
    indices = {k: index.get(category) for k, category in category_of.items() if category in sums}
    return Margin(variable, categories, shares, indices, merged)
