"""Matching a column's values to the categories that it should have, or to the user's `bands`."""

import json
import re
from dataclasses import replace

import numpy as np

from doxa.errors import InputError, listing
from doxa.tables.bands import band_indices, bands_for, named_bands, parse_band
from doxa.tables.cells import Cells, Labelled, cells_of, keys_of
from doxa.tables.columns import Column, value_key
from doxa.tables.doubts import with_codes_asked
from doxa.tables.grid import Grid
from doxa.tables.labels import says_no_answer
from doxa.tables.numbers import NOT_A_NUMBER, Reader
from doxa.tables.recode import aimed_at

_DATE = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d+|\d\d?[-. ]+[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d|4\d{4}"
)


def with_dates_refused(grid: Grid, column: Column) -> Grid:
    """Excel makes dates of bands such as 1-2, in the table or in its targets."""
    held, wanted = grid[column.name].texts, column.categories
    texts = dict.fromkeys([*wanted, *held])
    ranges = [text for text in texts if re.fullmatch(r"\d\d?-\d\d?", text) and parse_band(text)]
    dates = [t for t in texts if ranges and _DATE.fullmatch(t) and (t in held) != (t in wanted)]
    if not dates:
        return grid
    why = f"Excel makes dates of bands such as {listing(ranges)}. Type them again as text"
    if dates[0] in wanted:
        return grid.with_fault(
            f"The targets of {column.name!r} have dates, {listing(dates)}. {why}."
        )
    why += f", or turn each back with recode: {json.dumps({column.name: {dates[0]: ranges[0]}})}."
    return grid.with_bad_cells(column.name, grid[column.name].holds(dates), f"is a date. {why}")


def by_codes_or_labels(grid: Grid, column: Column) -> Grid:
    """Labelled codes by their codes, if it is those that the column's `categories` name."""
    cells, wanted = grid[column.name], set(map(value_key, column.categories))
    if not any(isinstance(cell, Labelled) for cell in cells.unique):
        return grid
    by_label, by_code = (
        wanted.intersection(own) for own in zip(*map(keys_of, cells.unique), strict=True)
    )
    is_coded = len(by_code) > len(by_label)
    gaps = [c for c in cells.unique if says_no_answer(c) and keys_of(c)[is_coded] not in wanted]
    if gaps:
        said = listing(gap.label for gap in gaps)
        grid = grid.noting(f"In {grid.theirs(column)!r}, {said} counted as no answer.")
    cells = cells.blanked(cells.per_row(gaps.__contains__))
    return grid.with_cells({column.name: cells.map(_code) if is_coded else cells})


def _code(cell: object) -> object:
    return cell.code if isinstance(cell, Labelled) else cell


def banded(grid: Grid, column: Column, read: Reader) -> Grid:
    """Numbers go into the user's `bands`, or into those that the column's categories name."""
    points = next((own for _, _, own in aimed_at(grid, column, grid.choices.bands)), ())
    cells = grid[column.name]
    if not points and (
        not named_bands(column.categories) or {*cells.texts} <= {*column.categories}
    ):
        return grid
    numbers, problems, labelled = read(cells.blanked(cells.holds(column.categories)))
    if labelled and not points:  # A labelled code is no amount, unless it is cut.
        numbers = np.where(labelled.is_empty(), numbers, np.nan)
    if not points and np.isnan(numbers).all():
        return grid
    bands = bands_for(column.categories, points, numbers)
    labels = [band.label for band in bands]
    is_band = cells.holds(labels)
    for rows, why, remedies, _ in problems:
        if points or why != NOT_A_NUMBER:
            grid = grid.with_bad_cells(column.name, rows & ~is_band, why, remedies)
    grid = with_codes_asked(grid, column, numbers)
    try:
        indices = band_indices(numbers, bands)
    except InputError as error:
        return grid.with_fault(f"For {column.name!r}: {error.detail}", column=column.name)
    cells = cells.blanked(~is_band & np.isnan(numbers)) if points else cells
    cells = cells.replaced(indices >= 0, Cells(cells_of(labels).values, indices))
    return grid.with_cells({column.name: replace(cells, order=labels)})
