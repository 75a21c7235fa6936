"""Keeping the rows to use: those that `where` asks for, and no previews or hidden ones."""

import operator
import re
from collections.abc import Collection, Sequence

import numpy as np

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.choices import named_by
from doxa.tables.columns import header_key, value_key
from doxa.tables.grid import Grid
from doxa.tables.matching import FILE, with_implicit
from doxa.tables.numbers import Marks, Numbers, read_numbers
from doxa.tables.sources import DATA_SUFFIX

_COMPARISONS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
_NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})? ?\.\. ?({_NUMBER})?")
# Qualtrics writes Finished as 1 or as True, by a setting of the export.
_TWINS = {"true": "1", "1": "true", "false": "0", "0": "false"}


def selected(grid: Grid) -> Grid:
    grid = with_implicit(grid, list(grid.choices.where))
    grid = where(_without_previews(grid), grid.header)
    choice = grid.choices.hidden_rows
    if choice == "keep" or not grid.hidden or not (hidden := grid.rows.isin(grid.hidden)).any():
        return grid
    if choice == "drop":
        return grid.leave_out(hidden, "hidden in the workbook")
    return grid.with_fault(
        f"The workbook hides or filters out {counted(int(hidden.sum()), 'row')} of {len(hidden):,} "
        f"(first {grid.first_row(hidden)}).",
        {"They are not data": {"hidden_rows": "drop"}, "They are data": {"hidden_rows": "keep"}},
        parameter="hidden_rows",
    )


def _without_previews(grid: Grid) -> Grid:
    named = {header_key(text): name for name, text in grid.wording.items()}
    tests = {grid.find(h) or named.get(header_key(h)): own for h, own in grid.tool.tests.items()}
    found = [name for name in tests if name and name in grid.cells]
    if not found or any(grid.either(name) in found for name in grid.choices.where):
        return grid
    rows = np.any([grid[name].holds(tests[name]) for name in found], axis=0)
    if rows.all():
        remedy = {"They are data": {"where": {found[0]: grid[found[0]].texts}}}
        return grid.with_fault("Every row is a preview or a test.", remedy, parameter="where")
    return grid.leave_out(rows, f"previews and tests, unless where names {listing(found)}")


def where(grid: Grid, headers: Collection[str]) -> Grid:
    """Applies the conditions of `where` that are on these columns."""
    for name, conditions in grid.choices.where.items():
        header = grid.either(name)
        if header is None or header not in headers or not grid.height:
            continue
        unfiltered = grid[header]
        for condition, values in conditions.items():
            grid = _meeting(grid, header, condition, values) if grid.height else grid
        if not grid.height:
            held = listing(text[:50] for text in unfiltered[:10_000].texts)
            why = f"No row is left by the condition on {name!r}. Change the parameter 'where'"
            why += f": the column holds {held or 'nothing'}."
            grid = grid.with_fault(why, parameter="where", column=name)
    return grid


def _meeting(grid: Grid, header: str, condition: str, values: Sequence[str]) -> Grid:
    cells, read = grid[header], Numbers(np.empty(0))
    if condition in _COMPARISONS or any(map(_RANGE.fullmatch, values)):
        missing = grid.choices.missing_values
        codes = [code for name in missing if named_by(name, [header]) for code in missing[name]]
        marks = Marks(grid.choices.decimal, grid.parts[0].point)
        read = read_numbers(cells.blanked(cells.holds(codes)), marks)
        grid = grid.with_problems(header, read.problems)
    if condition in _COMPARISONS:
        if len(values) != 1 or not re.fullmatch(_NUMBER, values[0]):
            why = f"The parameter 'where' compares {header!r} with {listing(values)}."
            return grid.with_fault(f"{why} Give one number.", parameter="where")
        return grid.keep(_COMPARISONS[condition](read.values, float(values[0])))
    present, keys, hits = cells.keys | {""}, [], np.zeros(grid.height, bool)
    for value in values:
        key = value_key(DATA_SUFFIX.sub("", value) if header == FILE else value)
        if key in present or _TWINS.get(key) in present:
            keys.append(key if key in present else _TWINS[key])
        elif ends := _RANGE.fullmatch(value):
            low, high = float(ends[1] or "-inf"), float(ends[2] or "inf")
            hits |= (read.values >= low) & (read.values <= high)
        else:
            grid = grid.noting(f"No row has {value!r:.100} in {header!r}, which 'where' names.")
    return grid.keep((hits | cells.holds(keys)) == (condition == "is"))
