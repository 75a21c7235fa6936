"""Cells that can be read, and yet may not be answers: codes, labelled gaps, and `None`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.cells import Cells, Labelled, text_of
from doxa.tables.codes import SUREST, is_usual_code, likely_codes
from doxa.tables.columns import NO_ANSWER, Column, value_key
from doxa.tables.faults import Remedies
from doxa.tables.grid import Grid
from doxa.tables.labels import are_ends, in_another_order, no_answers
from doxa.tables.numbers import Numbers
from doxa.tables.recode import aimed_at
from doxa.tables.truth import WORDS

_AMOUNTS = re.compile(r"(?i)\b(some|any|all|few|many|most|much|lot|little|one|both|mild|low)\b")
_SHARED_IDS = {
    r"[{$]\{.*": "is an id that was never filled in, as by a preview's link.",
    r"\d[.,]\d{1,5}[Ee]\+\d\d": "is a long id that Excel has rounded. Use the file as exported.",
}


def valid_rows(grid: Grid, column: Column) -> np.ndarray:
    """The rows whose values the user has called real answers."""
    valid = np.zeros(grid.height, bool)
    for _, rows, values in aimed_at(grid, column, grid.choices.valid_values):
        valid |= rows if values == ["all"] else rows & grid[column.name].holds(values)
    return valid


def _asking(grid: Grid, column: Column, rows: np.ndarray, why: str, values: list[str]) -> Grid:
    """With the question whether the values are answers."""
    remedies = {
        "It means no answer": {"missing_values": {column.name: values}},
        "It is an answer": {"valid_values": {column.name: values}},
    }
    return grid.with_bad_cells(column.name, rows, why, remedies)


def _items(grid: Grid) -> np.ndarray:
    item = grid.with_role("item")
    return grid[item.name].by_value.codes if item else np.zeros(grid.height, np.int8)


def with_codes_asked(grid: Grid, column: Column, numbers: np.ndarray) -> Grid:
    """Each study and each quantity has a scale of its own, and so is searched by itself."""
    if grid.choices.valid_values:
        parsed = grid.with_cells({column.name: Cells(numbers)})
        numbers = np.where(valid_rows(grid, column) | valid_rows(parsed, column), np.nan, numbers)
    item, items, rows = grid.with_role("item"), _items(grid), np.zeros(grid.height, bool)
    traits = item.told_apart_by if item else ()
    apart = [c for c in grid.columns if not c.blank and (c.role == "study" or c.name in traits)]
    for group in grid.indices([c.name for c in apart]) if apart else [slice(None)]:
        rows[group] = np.isin(numbers[group], likely_codes(numbers[group], items[group]))
    if column.role != "answer" and column.kind == "number":  # As true values, which all repeat.
        rows &= np.isin(numbers, SUREST[1:])
    if rows.any():
        codes, numbers = list(map(text_of, np.unique(numbers[rows]).tolist())), numbers[~rows]
        low, high = pd.Series(numbers).agg(["min", "max"])
        beside = f", beside answers from {low:g} to {high:g}" if low <= high else ""
        grid = _asking(grid, column, rows, f"looks like a code{beside}.", codes)
    return _with_scale_asked(grid, column, numbers)


def with_stray_codes_asked(grid: Grid, column: Column) -> Grid:
    """Among answers that are words, a number such as -99 is a code unless others are numbers."""
    cells = grid[column.name].blanked(valid_rows(grid, column))
    numbers = [text for text in cells.texts if re.fullmatch(r"-?[\d.,]*\d", text)]
    if not numbers or not all(map(is_usual_code, numbers)):
        return grid
    why = "looks like a code, beside answers in words."
    return _asking(grid, column, cells.holds(numbers), why, numbers)


def with_ids_asked(grid: Grid, column: Column) -> Grid:
    """Some ids stand for several people, who would be taken for one."""
    for pattern, why in () if grid.choices.as_read else _SHARED_IDS.items():
        texts = grid[column.name].by_text.values
        if found := texts[pd.Index(texts).str.fullmatch(pattern)].tolist():
            remedies: Remedies = {
                "Those rows are to be left out": {"where": {column.name: {"not": found}}},
                "It is one person": {"valid_values": {column.name: found}},
            }
            rows = grid[column.name].holds(found) & ~valid_rows(grid, column)
            grid = grid.with_bad_cells(column.name, rows, why, remedies)
    return grid


def _open_scale(grid: Grid, column: Column) -> str | None:
    """The parameter for the ends of the column's scale, if nothing gives it yet."""
    params = {**grid.choices.params, **grid.implied}
    return None if params.get(column.scale or "") or params.get("sweep") else column.scale


def with_scale_implied(grid: Grid, column: Column, read: Numbers) -> Grid:
    """A scale's ends are known where `recode` lists its labels, or its own labels say so."""
    if not (parameter := _open_scale(grid, column)) or np.isnan(read.values).all():
        return grid
    rules = [rule for _, _, rule in aimed_at(grid, column, grid.choices.recode)]
    sizes = {len(rule) for rule in rules if isinstance(rule, list)}
    rows = [np.nanargmin(read.values), np.nanargmax(read.values)]
    if len(sizes) == 1 and read.values[rows[0]] >= 1 and read.values[rows[1]] <= max(sizes):
        low, high = 1, max(sizes)
    elif read.labels and are_ends(*map(text_of, read.labels[rows].array)):
        low, high = read.values[rows].tolist()
    else:
        return grid
    return replace(grid, implied={**grid.implied, parameter: [low, high]}).noting(
        f"By its labels, the scale runs from {low:g} to {high:g}. If not, set {parameter}."
    )


def _with_scale_asked(grid: Grid, column: Column, numbers: np.ndarray) -> Grid:
    """What `scales.to_percent` would ask next, so that one round settles it too."""
    if not (parameter := _open_scale(grid, column)):
        return grid
    low, high = pd.Series(numbers).agg(["min", "max"])
    if not low < high <= 10:
        return grid
    return grid.with_fault(
        f"The answers in {grid.theirs(column)!r} run from {low:g} to {high:g}, so the scale may "
        "not be 0 to 100. Give its ends.",
        {f"The scale is {low:g} to {high:g}": {parameter: [low, high]}},
        parameter=parameter,
    )


def without_labelled_gaps(grid: Grid, column: Column, labels: Cells, numbers: np.ndarray) -> Grid:
    """Without the codes whose labels call them no answer."""
    labelled = [
        own for own in labels[~valid_rows(grid, column)].unique if isinstance(own, Labelled)
    ]
    clear, unclear = no_answers(labelled, np.unique(numbers[~np.isnan(numbers)]))
    if (gaps := labels.per_row(clear.__contains__)).any():
        grid = grid.noting(
            f"In {grid.theirs(column)!r}, {listing(own.label for own in clear)} counted as no "
            f"answer ({counted(int(gaps.sum()), 'cell')}). To keep it, set valid_values."
        )
    if unclear and column.kind != "choice":
        rows, why = (
            labels.per_row(unclear.__contains__),
            "may be no answer, or a point of the scale.",
        )
        grid, gaps = _asking(grid, column, rows, why, [own.label for own in unclear]), gaps | rows
    return grid.with_cells({column.name: grid[column.name].blanked(gaps)})


def with_order_asked(grid: Grid, column: Column, labels: Cells) -> Grid:
    order = in_another_order([own for own in labels.unique if isinstance(own, Labelled)])
    if not order or valid_rows(grid, column).all():
        return grid
    return grid.with_fault(
        f"The labels of {grid.theirs(column)!r} are not in the order of their codes.",
        {
            "The labels give the order": {"recode": {column.name: order}},
            "The codes give the order": {"valid_values": {column.name: ["all"]}},
        },
        column=column.name,
        values=order,
    )


def without_nones(grid: Grid, column: Column) -> Grid:
    """`None` is an answer beside `Some`, and Python's word for a gap beside yes, no or numbers."""
    cells, items = grid[column.name].map(text_of), _items(grid)
    amounts = np.isin(items, items[cells.per_row(_AMOUNTS.search)])
    gaps = cells.equals("None") & ~valid_rows(grid, column) & ~amounts
    # PsychoPy writes None where no key was pressed.
    unclear = gaps & np.isin(items, items[~cells.per_row(_is_plain)]) & (not grid.tool.screens)
    grid = _asking(grid, column, unclear, "may be an answer, or a gap.", ["None"])
    return grid.with_cells({column.name: grid[column.name].blanked(gaps)})


def _is_plain(text: str) -> bool:
    return text in NO_ANSWER or value_key(text) in WORDS or bool(re.fullmatch(r"-?[\d.]+", text))
