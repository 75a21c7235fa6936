"""Whose each row is, where no column is named for the person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from doxa.tables.cells import Cells, texts_of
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
        by_file = several and (not by_row or grid.height == len(grid.parts))
        grid = with_mapped(grid, {person.name: [FILE if by_file else ROW]})
        if not by_file and 1 < len(grid.parts) >= grid.height / 3 and person.kind != "id":
            grid = _asking(grid, person, "its files have several rows each", [ROW, FILE])
        if by_file and len({part.name for part in grid.parts}) < len(grid.parts):
            why = f"Its files have no column {person.name!r}, and their names repeat."
            grid = grid.with_fault(f"{why} Add the column, or give each file a name of its own.")
    theirs = grid.names.get(person.name, FILE)
    if theirs == ROW and grid[ROW].is_numeric:
        return grid.with_cells({ROW: Cells("row " + texts_of(grid[ROW].array))})
    lacking = np.array([theirs not in part.header for part in grid.parts])
    if theirs == FILE or lacking.all() or not lacking.any():
        return grid
    # Only some files have the column, and the others are named after their people.
    rows = lacking[grid.part_indices()] & grid[theirs].is_empty()
    return grid.with_cells({theirs: grid[theirs].replaced(rows, with_implicit(grid, [FILE])[FILE])})


def _with_id_column(grid: Grid, person: Column, by_row: bool, several: bool) -> Grid:
    sure, otherwise = _ids(grid, PERSON_HEADERS), ROW if by_row else FILE
    possible = _ids(grid, POSSIBLE_PERSON_HEADERS + (() if by_row else NAME_HEADERS))
    if by_row and not sure:
        unnamed = grid.header[:1] if is_unnamed(grid.header[0]) and person.kind != "id" else []
        sure = [h for h in possible if len(grid[h].unique) == grid.height] or _ids(grid, unnamed)
    if sure:
        name, first = sure[0], grid[sure[0]]
        if not all(
            np.array_equal(first.by_text.codes, grid[other].by_text.codes) for other in sure
        ):
            grid = _asking(grid, person, "its columns of ids disagree", [*sure, otherwise])
        elif len(grid.parts) > 1 and len(first.texts) == 1:
            grid = _asking(grid, person, f"every file has the same {name!r}", [otherwise, name])
        grid = replace(grid, names={**grid.names, person.name: name})
        is_plain = is_unnamed(name) or grid.tool.is_sign(name)
        return grid if is_plain else grid.noting(f"The column {name!r} was read as {person.name}.")
    # With one long file nothing can stand in, so the column is asked for like any other.
    for name in possible if by_row or several else ():
        (codes, texts), files = grid[name].by_text, len(grid.parts)
        changes = np.flatnonzero(np.diff(codes))
        # An id that several files share, each in all its rows, may be one person's sessions.
        is_shared = np.diff(grid.part_indices())[changes].all() and 1 < len(texts) < files
        # Or each file holds several people, one after another.
        if by_row or is_shared or files <= len(changes) < grid.height / 4:
            return _asking(grid, person, f"{name!r} repeats", [name, otherwise])
    return grid


def _ids(grid: Grid, headers: Sequence[str]) -> list[str]:
    found = [name for name in map(grid.find, headers) if name and name not in grid.names.values()]
    return [name for name in found if not grid[name].is_empty().all()]


def _asking(grid: Grid, person: Column, why: str, headers: Sequence[str]) -> Grid:
    cases = {ROW: "Each row is a person", FILE: "Each file is a person"}
    return grid.with_fault(
        f"It has no column {person.name!r}, and {why}.",
        {cases.get(name, f"It is {name}"): {"columns": {person.name: name}} for name in headers},
        column=person.name,
    )
