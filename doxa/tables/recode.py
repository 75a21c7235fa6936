"""Changing a column's values as the user says: `missing_values` and `recode`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.cells import Cells, keys_of, text_of
from doxa.tables.choices import EVERY_COLUMN, named_by
from doxa.tables.columns import Column, value_key
from doxa.tables.grid import Grid
from doxa.tables.numbers import Reader
from doxa.tables.truth import NO_TRUTH, WORDS


def aimed_at(
    grid: Grid, column: Column, entries: Mapping[str, Any]
) -> Iterator[tuple[str, np.ndarray, Any]]:
    """Each of an option's entries that names the column or some of its items, with those rows.

    Those for items come first.
    """
    own = [column.name, grid.theirs(column)]
    item = column.role == "answer" and column == grid.with_role("answer") and grid.with_role("item")
    for name, entry in entries.items():
        if item and not named_by(name, own):
            items = grid[item.name]
            headers = {grid.headers.get(text, text): text for text in items.texts}
            found = {headers[header] for header in named_by(name, list(headers))}
            if found := found or set(named_by(name, items.texts)):
                yield name, items.map(text_of).per_row(found.__contains__), entry
    for name, entry in entries.items():
        # A pattern in a wide table is for its answers, and not for its ids.
        is_key = grid.wide and "*" in name and column.role in ("person", "item")
        if named_by(name, own) and not is_key:
            yield name, np.ones(grid.height, bool), entry


def without_missing(grid: Grid, column: Column, read: Reader) -> Grid:
    """Codes that are aimed at no column spare ids, trial numbers, and the 0 that means false."""
    for name, rows, codes in aimed_at(grid, column, grid.choices.missing_values):
        cells = grid[column.name]
        if name == EVERY_COLUMN:
            if not column.blank and (column.kind in ("text", "id") or column.role == "order"):
                continue
            codes = _sparing_truth(cells, codes)
        hits, numeric = cells.holds(codes), [code for code in codes if code[-1:].isdigit()]
        if column.kind not in ("text", "id"):  # -99.000 is -99.
            hits |= Cells(read(cells).values).holds(numeric)
        hits &= rows & ~cells.is_empty()
        if name == EVERY_COLUMN and column.role != "answer" and cells.holds(numeric).any():
            grid = grid.noting(
                f"missing_values emptied {counted(int(hits.sum()), 'cell')} of "
                f"{grid.names.get(column.name)!r}. To spare them, aim it: COLUMN={numeric[0]}."
            )
        grid = grid.with_cells({column.name: cells.blanked(hits)})
    return grid


def _sparing_truth(cells: Cells, codes: Sequence[str]) -> Sequence[str]:
    """The codes, but for 0 and 1 in a column that holds nothing else."""
    others = [code for code in codes if value_key(code) not in ("0", "1")]
    is_truth = len(others) < len(codes) and cells.holds([*WORDS, *NO_TRUTH, *others]).all()
    return others if is_truth else codes


def recoded(grid: Grid, column: Column) -> Grid:
    """A list of labels gives them the numbers from 1 or, in a column of names, their order."""
    typed, done = grid[column.name], np.zeros(grid.height, bool)
    for name, aimed, rule in aimed_at(grid, column, grid.choices.recode):
        if isinstance(rule, tuple):
            continue
        is_order, is_name = isinstance(rule, list), column.kind in ("text", "id", "choice")
        first = 0 if len(rule) == 2 and column.kind in ("boolean", "rating") else 1
        numbered = {text: text if is_name else str(n) for n, text in enumerate(rule, first)}
        pairs = (numbered if is_order else rule).items()
        new = {value_key(old): _typed(to, is_name) for old, to in pairs}
        rows, matched = aimed & ~done, aimed & ~done & typed.holds(rule)
        cells = grid[column.name].replaced(matched, typed.map(partial(_new_value, new)))
        if is_order:
            unlisted = rows & ~matched & ~typed.holds(NO_TRUTH)
            why = f"is not in the order that recode gives for {name!r}. Add it, or name it in"
            grid = grid.with_bad_cells(column.name, unlisted, f"{why} missing_values.")
            cells = cells.blanked(unlisted)
        elif unused := [old for old in rule if not typed.holds([old]).any()]:
            grid = grid.noting(f"No row has {listing(unused)} in {name!r}, which 'recode' names.")
        cells = replace(cells, order=rule if is_order and is_name else ())
        grid, done = grid.with_cells({column.name: cells}), done | matched
    return grid


def _new_value(new: Mapping[str, Any], cell: Any) -> Any:
    by_label, by_code = keys_of(cell)
    return new.get(by_label, new.get(by_code))


def _typed(value: str, is_name: bool) -> str | float | None:
    """A number in an option has a decimal point, whatever the file's have."""
    return float(value) if not is_name and re.fullmatch(r"-?\d+(\.\d+)?", value) else value or None


def reversed_items(grid: Grid, column: Column) -> Grid:
    """The column holds numbers by now."""
    rules, numbers = list(aimed_at(grid, column, grid.choices.recode)), grid[column.name].array
    orders = [(1, len(rule)) for _, _, rule in rules if isinstance(rule, list) and len(rule) > 2]
    known = {**grid.choices.params, **grid.implied}.get(column.scale or "") or [*orders, ()][0]
    for name, rows, own in [rule for rule in rules if isinstance(rule[2], tuple)]:
        is_binary = np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
        if ends := own or known or ((0, 1) if is_binary else None):
            outside = rows & ((numbers < min(ends)) | (numbers > max(ends)))
            grid = grid.with_bad_cells(column.name, outside, "is outside the scale to reverse.")
            result = np.where(rows, sum(ends) - numbers, grid[column.name].array)
            grid = grid.with_cells({column.name: Cells(result)})
        else:
            scale = f"{np.fmin.reduce(numbers):g}-{np.fmax.reduce(numbers):g}"
            remedies = {f"The scale is {scale}": {"recode": {name: f"reverse {scale}"}}}
            why = f"To reverse {name!r}, give the scale's ends."
            grid = grid.with_fault(why, remedies, parameter="recode")
    return grid
