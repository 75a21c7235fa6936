"""Files that were each read as a study of its own, joined as one table."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from doxa.errors import InputError, listing
from doxa.tables.cells import constant, text_of
from doxa.tables.columns import Table
from doxa.tables.faults import Fault
from doxa.tables.grid import Grid
from doxa.tables.sources import is_readme
from doxa.tables.stack import stacked


def read_each(studies: Sequence[Grid], read: Callable[[Grid], Grid]) -> list[Grid]:
    """Among several studies, what looks like a code for no answer is taken as one, with a note.

    The reader would ask, but an answer holds for every file, and one study's 9 is another's rating.
    """
    return [_read_without_codes(grid, read) if studies[1:] else read(grid) for grid in studies]


def _read_without_codes(study: Grid, read: Callable[[Grid], Grid]) -> Grid:
    grid, missing = read(study), dict(study.choices.missing_values)
    questions = [fault.remedies for fault in grid.faults if len(fault.remedies) > 1]
    remedies = [remedy for question in questions for remedy in question.values()]
    doubts = [entry for remedy in remedies for entry in remedy.get("missing_values", {}).items()]
    if not doubts:
        return grid
    for column, codes in doubts:
        missing[column] = [*missing.get(column, ()), *codes]
        study = study.noting(
            f"In {column!r}, {listing(codes)} was taken to mean no answer. If it is an answer, "
            "name it in valid_values."
        )
    return read(replace(study, choices=replace(study.choices, missing_values=missing)))


def as_one_table(studies: Sequence[Grid], table: Table) -> Grid:
    """Without the studies that have faults, unless all have."""
    if len(studies) == 1:
        return studies[0]
    uses = Counter(grid.parts[0].label for grid in studies)
    study = next(column for column in table.columns if column.role == "study")
    sound, unread, texts = [], {}, []
    for grid in studies:
        (file,) = grid.parts
        label = file.label if uses[file.label] == 1 else file.name
        if not grid.faults:
            sound.append(_named(grid, study.name, label))
        elif is_readme(file.name):
            texts.append(file.name)
        else:
            unread[label] = _reason(grid)
    if not sound:
        return replace(studies[0], faults=tuple(_in_file(f, g) for g in studies for f in g.faults))
    # A column is of names if it is so in any study.
    columns = {study.name: study} | {c.name: c for grid in sound for c in grid.columns}
    columns |= {c.name: c for grid in sound for c in grid.columns if c.kind in ("text", "choice")}
    notes = [f"Left out the study {label!r}. {why}" for label, why in unread.items()]
    notes += [f"Not read as data files: {listing(texts, most=5)}."] if texts else []
    whole = replace(stacked(sound), unread=unread).noting(*notes)
    return whole.only([column for column in columns.values() if column.name in whole.cells])


def _reason(grid: Grid) -> str:
    """The first fault, without the table's name, which all the studies share."""
    detail = re.sub(r"^Table '\w+'(, file '.*?')?[:,] ", "", grid.faults[0].error.detail)
    return detail[:1].upper() + detail[1:]


def _named(grid: Grid, study: str, label: str) -> Grid:
    """A file's own studies are named after it too, as another file may also have a study 1."""
    if study not in grid.names:
        return grid.with_cells({study: constant(label, grid.height)})
    return grid.with_cells({study: grid[study].map(lambda own: f"{label}: {text_of(own)}")})


def _in_file(fault: Fault, grid: Grid) -> Fault:
    name, error = grid.parts[0].name, fault.error
    named = InputError(f"In {name!r}: {error.detail}", **{"file": name, **error.facts})
    return fault if "file" in error.facts else replace(fault, error=named)
