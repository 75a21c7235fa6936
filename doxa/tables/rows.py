"""Keeping the rows to use: those that `where` asks for, and no previews or hidden ones."""

import operator
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.cells import among, as_names, blanked, distinct, keys_of
from doxa.tables.choices import named_by
from doxa.tables.columns import header_key, value_key
from doxa.tables.grid import Grid
from doxa.tables.matching import FILE, with_implicit
from doxa.tables.numbers import Marks, read_numbers
from doxa.tables.sources import DATA_SUFFIX

_COMPARISONS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
_NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})? ?\.\. ?({_NUMBER})?")
# Qualtrics writes Finished as 1 or as True, by a setting of the export.
_TWINS = {"true": "1", "1": "true", "false": "0", "0": "false"}


def selected(grid: Grid) -> Grid:
    choices = grid.choices
    grid = with_implicit(grid, list(choices.where))
    filtered = set(map(grid.either, choices.where))
    tests = {
        name: values
        for name in grid.header
        for header, values in grid.tool.tests.items()
        if header_key(header) in (header_key(name), header_key(grid.wording.get(name, "")))
    }
    if tests and filtered.isdisjoint(tests):
        rows = np.any([among(grid.frame[name], tests[name]) for name in tests], axis=0)
        grid = grid.leave_out(rows, f"previews and tests, unless where names {listing(tests)}")
    grid = where(grid, grid.header)
    if not len(grid.hidden) or choices.hidden_rows == "keep":
        return grid
    hidden = grid.frame.index.isin(grid.hidden)
    if choices.hidden_rows or not hidden.any():
        return grid.leave_out(hidden, "hidden in the workbook")
    first = grid.origin.row_text(grid.frame.index[hidden.argmax()])
    return grid.failing(
        f"The workbook hides or filters out {counted(int(hidden.sum()), 'row')} of {len(hidden):,} "
        f"(first {first}). Set hidden_rows to drop or keep.",
        {"Leave them out": {"hidden_rows": "drop"}, "Use them": {"hidden_rows": "keep"}},
        parameter="hidden_rows",
    )


def where(grid: Grid, headers: Collection[str]) -> Grid:
    """Applies the conditions of `where` that are on these columns."""
    for name, conditions in grid.choices.where.items():
        header = grid.either(name)
        if header is None or header not in headers or grid.frame.empty:
            continue
        grid, rows = _meeting(grid, header, conditions)
        if not rows.any():
            held = listing(text[:50] for text in as_names(grid.frame[header]).cat.categories[:999])
            grid = grid.failing(
                f"No row is left by the condition on {name!r}. Change the parameter 'where': the "
                f"column holds {held or 'nothing'}.",
                parameter="where",
                column=name,
            )
        grid = grid.keep(rows)
    return grid


def _meeting(
    grid: Grid, header: str, conditions: Mapping[str, Sequence[str]]
) -> tuple[Grid, np.ndarray]:
    """The grid with any notes and faults, and which of its rows meet the conditions."""
    cells, rows = grid.frame[header], np.ones(len(grid.frame), bool)
    numbers, present = np.empty(0), {""}
    typed = [value for values in conditions.values() for value in values]
    if conditions.keys() & _COMPARISONS or any(map(_RANGE.fullmatch, typed)):
        missing = grid.choices.missing_values
        codes = [code for name in missing if named_by(name, [header]) for code in missing[name]]
        marks = Marks(grid.choices.decimal, grid.parts[0].point)
        read = read_numbers(blanked(cells, among(cells, codes)), marks)
        grid, numbers = grid.with_problems(header, read.problems), read.values
    if conditions.keys() - _COMPARISONS:
        present = present.union(*keys_of(distinct(cells)[1]))
    for condition, values in conditions.items():
        if condition in _COMPARISONS:
            if len(values) != 1 or not re.fullmatch(_NUMBER, values[0]):
                why = f"The parameter 'where' compares {header!r} with {listing(values)}."
                return grid.failing(f"{why} Give one number.", parameter="where"), rows
            rows &= _COMPARISONS[condition](numbers, float(values[0]))
            continue
        hits, keys = np.zeros(len(rows), bool), []
        for value in values:
            key = value_key(DATA_SUFFIX.sub("", value) if header == FILE else value)
            if key in present or _TWINS.get(key) in present:
                keys.append(key if key in present else _TWINS[key])
            elif ends := _RANGE.fullmatch(value):
                hits |= (numbers >= float(ends[1] or "-inf")) & (numbers <= float(ends[2] or "inf"))
            else:
                grid = grid.noting(f"No row has {value!r:.100} in {header!r}, which 'where' names.")
        rows &= (hits | among(cells, keys)) == (condition == "is")
    return grid, rows
