"""Finding our columns among the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from doxa.errors import listing
from doxa.tables.cells import Cells, cells_of, concatenated
from doxa.tables.choices import NONE
from doxa.tables.columns import Column, Table, header_key
from doxa.tables.grid import Grid, is_unnamed
from doxa.tables.numbers import Marks, read_numbers
from doxa.tables.sources import DATA_SUFFIX

# Columns that any table can be asked for.
FILE, ROW = "file_name", "row_number"
IMPLICIT = FILE, "sheet_name", ROW


def with_implicit(grid: Grid, names: Sequence[str]) -> Grid:
    """With those of the implicit columns that are among `names`."""
    for name in [name for name in IMPLICIT if name in names and not grid.find(name)]:
        labels = [part.label for part in grid.parts]
        if len(set(labels)) < len(labels):
            labels = [DATA_SUFFIX.sub("", part.name) for part in grid.parts]
        files = Cells(cells_of(labels).values, grid.part_indices())
        grid = grid.with_cells({name: Cells(grid.rows.to_numpy()) if name == ROW else files})
    return grid


def with_mapped(grid: Grid, mapping: Mapping[str, Sequence[str]]) -> Grid:
    """Applies the parameter `columns`. Several of theirs that are one of ours fill each other."""
    for ours, wanted in mapping.items():
        grid = with_implicit(grid, wanted)
        found = list(filter(None, map(grid.find, wanted)))
        for other in found[1:]:
            first, second = grid[found[0]], grid[other]
            codes = concatenated([first, second]).by_text.codes.reshape(2, -1)
            if ((codes[0] != codes[1]) & (codes >= 0).all(axis=0)).any():
                why = f"Its columns {found[0]!r} and {other!r} differ, so name one for {ours!r}."
                grid = grid.with_fault(why, parameter="columns")
            grid = grid.with_cells({found[0]: first.replaced(codes[0] < 0, second)})
        if found:
            grid = replace(grid, names={**grid.names, ours: found[0]})
    return grid


def with_matched(grid: Grid, columns: Sequence[Column]) -> Grid:
    """With the columns that have our names. One that the user gave another use is not optional."""
    grid = with_implicit(grid, [column.name for column in columns])
    names, taken = dict(grid.names), set(grid.names.values())
    mapped = {header_key(ours): ours for ours in names}
    for column in columns:
        if ours := mapped.get(header_key(column.name)):
            names.pop(ours, None)
            names[column.name] = grid.names[ours]
        elif grid.choices.columns.get(column.name) != [NONE]:
            found = next(filter(None, map(grid.find, (column.name, *column.aliases))), None)
            if found and (column.required or found not in taken):
                names[column.name] = found
    return replace(grid, names=names)


def with_wanted(grid: Grid, table: Table, more: Sequence[Column]) -> Grid:
    """With all the `columns` to read. One that `more` names again is read as it says there."""
    grid = with_matched(grid, [column for column in more if column.name not in grid.wide])
    optional = [column.name for column in more if column.if_numeric and column.name in grid.names]
    if texts := [name for name in optional if not _has_number(grid[grid.names[name]])]:
        grid = grid.noting(f"Left out, as columns that hold no number: {listing(texts)}.")
    columns = {c.name: c for c in (*table.columns, *more) if c.name not in texts}
    names = {ours: theirs for ours, theirs in grid.names.items() if ours in columns}
    for theirs in map(grid.either, grid.choices.keep_columns):
        if theirs and theirs not in names.values():
            is_ours = header_key(theirs) in map(header_key, columns)
            name = f"{theirs} (as given)" if is_ours else theirs
            columns[name], names[name] = Column(name, "text", "Kept.", blank=True), theirs
    return replace(grid, columns=list(columns.values()), names=names)


def _has_number(cells: Cells) -> bool:
    # The first row spares reading a column that is all numbers.
    if str(cells[:1].array[0]).lstrip("-").replace(".", "", 1).isdigit():
        return True
    return not np.isnan(read_numbers(cells, Marks(".")).values).all()


def header_of(grid: Grid) -> list[str]:
    """The names that an analysis sees: ours where a column is one of ours."""
    ours: dict[str, list[str]] = {}
    for name, theirs in grid.names.items():
        ours.setdefault(theirs, []).append(name)
    taken, header = set(map(header_key, grid.names)), []
    for name in grid.header:
        header += ours.get(name, [] if is_unnamed(name) or header_key(name) in taken else [name])
    return header
