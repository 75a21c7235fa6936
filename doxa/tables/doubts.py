"""Cells that can be read, and yet may not be answers: codes, labelled gaps, and `None`."""

import json
import re

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.cells import Labelled, among, as_names, blanked, distinct, spread
from doxa.tables.codes import SUREST, is_usual_code, likely_codes
from doxa.tables.columns import NO_ANSWER, Column, value_key
from doxa.tables.grid import Grid, Remedies
from doxa.tables.labels import in_another_order, no_answers
from doxa.tables.numbers import Numbers
from doxa.tables.recode import aimed_at
from doxa.tables.truth import WORDS

_AMOUNTS = re.compile(r"(?i)\b(some|any|all|few|many|most|much|lot|little|one|both|mild|low)\b")


def valid_rows(grid: Grid, column: Column) -> np.ndarray:
    """The rows whose values the user has called real answers."""
    valid = np.zeros(len(grid.frame), bool)
    for _, rows, values in aimed_at(grid, column, grid.choices.valid_values):
        valid |= rows if values == ["all"] else rows & among(grid.frame[column.name], values)
    return valid


def _asking(grid: Grid, column: Column, rows: np.ndarray, why: str, values: list[str]) -> Grid:
    """With the question whether the values are answers."""
    entry = {column.name: values}
    remedies = {
        "It means no answer": {"missing_values": entry},
        "It is an answer": {"valid_values": entry},
    }
    typed = f"{column.name}={','.join(values)}"
    why += f" Set missing_values to {typed!r} if it means no answer, or else valid_values."
    return grid.refusing(column.name, rows, why, remedies)


def with_codes_asked(grid: Grid, column: Column, numbers: np.ndarray) -> Grid:
    """Each study and each quantity has a scale of its own, and so is searched by itself."""
    numbers, item = np.where(valid_rows(grid, column), np.nan, numbers), grid.with_role("item")
    items = distinct(grid.frame[item.name])[0] if item else np.zeros(len(numbers), int)
    traits = item.told_apart_by if item else ()
    apart = [
        c.name for c in grid.columns if not c.blank and (c.role == "study" or c.name in traits)
    ]
    rows = np.zeros(len(numbers), bool)
    for group in grid.frame.groupby(apart).indices.values() if apart else [slice(None)]:
        rows[group] = np.isin(numbers[group], likely_codes(numbers[group], items[group]))
    if column.role != "answer" and column.kind == "number":  # As true values, which all repeat.
        rows &= np.isin(numbers, SUREST[1:])
    if not rows.any():
        return _with_scale_asked(grid, column, numbers)
    rest, codes = numbers[~rows], [f"{code:.15g}" for code in np.unique(numbers[rows])]
    why = f"looks like a code, beside answers from {np.nanmin(rest):g} to {np.nanmax(rest):g}."
    return _with_scale_asked(_asking(grid, column, rows, why, codes), column, rest)


def with_stray_codes_asked(grid: Grid, column: Column) -> Grid:
    """Among answers that are words, a number such as -99 is a code unless others are numbers."""
    names = as_names(grid.frame[column.name][~valid_rows(grid, column)]).cat.categories
    numbers = names[names.str.fullmatch(r"-?[\d.,]*\d")].tolist()
    if not numbers or not all(map(is_usual_code, numbers)):
        return grid
    rows = among(grid.frame[column.name], numbers)
    return _asking(grid, column, rows, "looks like a code, beside answers in words.", numbers)


def with_placeholders_asked(grid: Grid, column: Column, names: pd.Series) -> Grid:
    """A preview's link leaves an id such as {{%PROLIFIC_PID%}}, and all who have it seem one."""
    texts = names.cat.categories
    if grid.choices.as_read or not (found := texts[texts.str.startswith(("{{", "${"))].tolist()):
        return grid
    rows = names.isin(found).to_numpy() & ~valid_rows(grid, column)
    why = "is an id that was never filled in. Exclude it with where, or name it in valid_values."
    remedies: Remedies = {
        "Leave those rows out": {"where": {column.name: {"not": found}}},
        "It is one person": {"valid_values": {column.name: found}},
    }
    return grid.refusing(column.name, rows, why, remedies)


def _with_scale_asked(grid: Grid, column: Column, numbers: np.ndarray) -> Grid:
    """What `scales.to_percent` would ask next, so that one round settles it too."""
    low, high = pd.Series(numbers).agg(["min", "max"]) if column.scale else (0, np.inf)
    given = [name for name, value in grid.choices.params.items() if value]
    if not column.scale or column.scale in given or "sweep" in given or not high <= 10:
        return grid
    return grid.failing(
        f"The answers in {grid.theirs(column)!r} run from {low:g} to {high:g}, so the scale may "
        f"not be 0 to 100. Give its ends as {column.scale!r}.",
        {f"The scale is {low:g} to {high:g}": {column.scale: [low, high]}},
        parameter=column.scale,
    )


def without_labelled_gaps(grid: Grid, column: Column, read: Numbers) -> tuple[Grid, Numbers]:
    """Without the codes whose labels call them no answer."""
    if (labels := read.labels) is None:
        return grid, read
    values = distinct(labels[~valid_rows(grid, column)])[1]
    labelled = [value for value in values if isinstance(value, Labelled)]
    clear, unclear = no_answers(labelled, np.unique(read.values[~np.isnan(read.values)]))
    gaps = labels.isin(clear).to_numpy()
    if gaps.any():
        grid = grid.noting(
            f"In {grid.theirs(column)!r}, {listing(own.label for own in clear)} counted as no "
            f"answer ({counted(int(gaps.sum()), 'cell')}). To keep it, set valid_values."
        )
    if unclear and column.kind != "choice":
        rows, why = labels.isin(unclear).to_numpy(), "may be no answer, or a point of the scale."
        grid, gaps = _asking(grid, column, rows, why, [own.label for own in unclear]), gaps | rows
    read = Numbers(np.where(gaps, np.nan, read.values), read.problems, labels.mask(gaps))
    return grid.with_columns({column.name: blanked(grid.frame[column.name], gaps)}), read


def with_order_asked(grid: Grid, column: Column, labels: pd.Series) -> Grid:
    order = in_another_order(distinct(labels)[1].tolist())
    if not order or valid_rows(grid, column).all():
        return grid
    return grid.failing(
        f"The labels of {grid.theirs(column)!r} are not in the order of their codes. Give them "
        f"from lowest to highest with recode, as in {json.dumps({column.name: order})}, or set "
        f"valid_values to {column.name}=all to use the codes.",
        {
            "Order them by their labels": {"recode": {column.name: order}},
            "Use the codes": {"valid_values": {column.name: ["all"]}},
        },
        column=column.name,
        values=order,
    )


def none_as_gap(grid: Grid, column: Column, names: pd.Series) -> tuple[Grid, np.ndarray]:
    """`None` is an answer beside `Some`, and Python's word for a gap beside yes, no or numbers."""
    item, (codes, texts) = grid.with_role("item"), distinct(names)
    items = distinct(grid.frame[item.name])[0] if item else np.zeros(len(names), int)
    amounts = spread([_AMOUNTS.search(text) is not None for text in texts], codes, False)
    gaps = (
        (names == "None").to_numpy() & ~valid_rows(grid, column) & ~np.isin(items, items[amounts])
    )
    plain = (
        texts.isin(NO_ANSWER) | texts.map(value_key).isin(WORDS) | texts.str.fullmatch(r"-?[\d.]+")
    )
    # PsychoPy writes None where no key was pressed.
    unclear = gaps & np.isin(items, items[~spread(plain, codes, True)]) & (not grid.tool.screens)
    return _asking(grid, column, unclear, "may be an answer, or a gap.", ["None"]), gaps
