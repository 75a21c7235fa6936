"""Whose each row is, where no column is named for the person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.cells import as_names, is_empty
from doxa.tables.columns import Column
from doxa.tables.grid import Grid, is_unnamed
from doxa.tables.matching import FILE, ROW, with_implicit, with_mapped
from doxa.tables.tools import NAME_HEADERS, PERSON_HEADERS, POSSIBLE_PERSON_HEADERS


def with_people(grid: Grid, person: Column, several: bool) -> Grid:
    """An id column says who, or else each of `several` files, or each row of a list of people."""
    by_row = person.kind == "id" or (grid.layout == "participant_rows" and not grid.unpacked)
    is_wanted = (person.required or by_row or several) and person.name not in grid.choices.columns
    if person.name not in grid.names and is_wanted:
        grid = _with_id_column(grid, person, by_row, several)
    if person.name not in grid.names and (by_row or several):
        by_file = several and (not by_row or len(grid.frame) == len(grid.parts))
        grid = with_mapped(grid, {person.name: [FILE if by_file else ROW]})
        if not by_file and 1 < len(grid.parts) >= len(grid.frame) / 3 and person.kind != "id":
            grid = _asking(grid, person, "its files have several rows each", [ROW, FILE])
        if by_file and len({part.name for part in grid.parts}) < len(grid.parts):
            why = f"Its files have no column {person.name!r}, and their names repeat."
            grid = grid.failing(f"{why} Add the column, or give each file a name of its own.")
    theirs = grid.names.get(person.name, FILE)
    if theirs == ROW and grid.frame[ROW].dtype.kind == "i":
        numbers = grid.frame[ROW].astype("int64[pyarrow]").astype("str")
        return grid.with_columns({ROW: "row " + numbers})
    lacking = np.array([theirs not in part.header for part in grid.parts])
    if theirs == FILE or lacking.all() or not lacking.any():
        return grid
    # Only some files have the column, and the others are named after their people.
    cells, files = grid.frame[theirs].astype(object), with_implicit(grid, [FILE]).frame[FILE]
    rows = lacking[grid.part_indices()] & is_empty(cells)
    return grid.with_columns({theirs: cells.mask(rows, files.astype(object))})


def _with_id_column(grid: Grid, person: Column, by_row: bool, several: bool) -> Grid:
    sure, possible = (
        _ids(grid, PERSON_HEADERS),
        _ids(grid, POSSIBLE_PERSON_HEADERS + (() if by_row else NAME_HEADERS)),
    )
    otherwise = ROW if by_row else FILE
    if by_row and not sure:
        unnamed = grid.header[:1] if is_unnamed(grid.header[0]) and person.kind != "id" else []
        sure = {name: ids for name, ids in possible.items() if ids.is_unique} or _ids(grid, unnamed)
    if sure:
        (name, first), *others = sure.items()
        if not all(np.array_equal(first.cat.codes, ids.cat.codes) for _, ids in others):
            grid = _asking(grid, person, "its columns of ids disagree", [*sure, otherwise])
        elif len(grid.parts) > 1 and first.nunique() == 1:
            grid = _asking(grid, person, f"every file has the same {name!r}", [otherwise, name])
        grid = replace(grid, names={**grid.names, person.name: name})
        is_plain = is_unnamed(name) or grid.tool.is_sign(name)
        return grid if is_plain else grid.noting(f"The column {name!r} was read as {person.name}.")
    if not (by_row or several):
        return grid  # Nothing can stand in, so the column is asked for like any other.
    for name, ids in possible.items():
        # An id that several files share, each in all its rows, may be one person's sessions.
        files = ids.groupby(grid.part_indices())
        is_shared = (files.nunique() == 1).all() and 1 < ids.nunique() < len(grid.parts)
        # Or each file holds several people, one after another.
        runs = np.count_nonzero(np.diff(ids.cat.codes)) + 1
        if by_row or is_shared or len(grid.parts) < runs <= len(ids) / 4:
            return _asking(grid, person, f"{name!r} repeats", [name, otherwise])
    return grid


def _ids(grid: Grid, headers: Sequence[str]) -> dict[str, pd.Series]:
    found = [name for name in map(grid.find, headers) if name and name not in grid.names.values()]
    columns = {name: as_names(grid.frame[name]) for name in found}
    return {name: ids for name, ids in columns.items() if ids.count()}


def _asking(grid: Grid, person: Column, why: str, headers: Sequence[str]) -> Grid:
    return grid.failing(
        f"It has no column {person.name!r}, and {why}. Say which of {listing(headers)} tells "
        f"people apart, as in columns {person.name}={headers[0]}.",
        {f"{name} tells people apart": {"columns": {person.name: name}} for name in headers},
        column=person.name,
    )
