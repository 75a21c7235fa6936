"""Files that were each read as a study of its own, joined as one table."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from doxa.errors import InputError, listing
from doxa.tables.cells import as_names, constant, in_order
from doxa.tables.columns import Table
from doxa.tables.grid import Fault, Grid
from doxa.tables.sources import is_readme
from doxa.tables.stack import stacked


def read_each(studies: Sequence[Grid], read: Callable[[Grid], Grid]) -> list[Grid]:
    """Among several studies, what looks like a code for no answer is taken as one, with a note.

    The reader would ask, but an answer holds for every file, and one study's 9 is another's rating.
    """
    return [_read_without_codes(grid, read) if studies[1:] else read(grid) for grid in studies]


def _read_without_codes(study: Grid, read: Callable[[Grid], Grid]) -> Grid:
    grid, missing = read(study), dict(study.choices.missing_values)
    remedies = [remedy for fault in grid.faults for remedy in fault.remedies.values()]
    doubts = [entry for remedy in remedies for entry in remedy.get("valid_values", {}).items()]
    if not doubts:
        return grid
    for column, codes in doubts:
        missing[column] = [*missing.get(column, ()), *codes]
        study = study.noting(
            f"In {column!r}, {listing(codes)} was taken to mean no answer. If it is an answer, "
            "name it in valid_values."
        )
    return read(replace(study, choices=replace(study.choices, missing_values=missing)))


def joined(studies: Sequence[Grid], table: Table) -> Grid:
    """Without the studies that have faults, unless all have."""
    if len(studies) == 1:
        return studies[0]
    labels = [grid.parts[0].label for grid in studies]
    uses = Counter(labels)
    pairs = [
        (label if uses[label] == 1 else grid.parts[0].name, grid)
        for label, grid in zip(labels, studies, strict=True)
    ]
    study = next(column for column in table.columns if column.role == "study")
    sound = [_named(grid, study.name, label) for label, grid in pairs if not grid.faults]
    if not sound:
        return replace(studies[0], faults=tuple(_in_file(f, g) for g in studies for f in g.faults))
    columns = {study.name: study} | {c.name: c for grid in sound for c in grid.columns}
    whole = stacked([replace(grid, frame=grid.frame[[]]) for grid in sound])
    cells = {name: _joined_column(sound, name).array for name in columns}
    failed = [(label, grid) for label, grid in pairs if grid.faults]
    texts = [grid.parts[0].name for _, grid in failed if is_readme(grid.parts[0].name)]
    unread = {label: _reason(grid) for label, grid in failed if grid.parts[0].name not in texts}
    whole = replace(
        whole, frame=pd.DataFrame(cells, whole.frame.index), columns=[*columns.values()]
    )
    notes = [f"Left out the study {label!r}. {why}" for label, why in unread.items()]
    if texts:
        notes.append(f"Not read as data files: {listing(texts, most=5)}.")
    return replace(whole, unread=unread).noting(*notes)


def _reason(grid: Grid) -> str:
    """The first fault, without the table's name, which all the studies share."""
    detail = re.sub(r"^Table '\w+'(, file '.*?')?[:,] ", "", grid.faults[0].error.detail)
    return detail[:1].upper() + detail[1:]


def _named(grid: Grid, study: str, label: str) -> Grid:
    """A file's own studies are named after it too, as another file may also have a study 1."""
    if study not in grid.names:
        return grid.with_columns({study: constant(label, grid.frame.index)})
    return grid.with_columns(
        {study: grid.frame[study].cat.rename_categories(lambda own: f"{label}: {own}")}
    )


def _joined_column(studies: Sequence[Grid], name: str) -> pd.Series:
    """It is of names if it is so in any study."""
    present = [grid.frame[name] for grid in studies if name in grid.frame]
    named = [cells for cells in present if cells.dtype == "category"]
    dtype = (named or present)[0].dtype
    parts = [
        g.frame[name] if name in g.frame else pd.Series(None, g.frame.index, dtype) for g in studies
    ]
    if not named:
        return pd.concat(parts)
    texts = [own if own.dtype == "category" else as_names(own) for own in parts]
    names = pd.Series(pd.api.types.union_categoricals(texts, ignore_order=True))
    orders = sorted((cells.cat.categories for cells in named if cells.cat.ordered), key=len)
    return in_order(names, [text for own in orders[::-1] for text in own]) if orders else names


def _in_file(fault: Fault, grid: Grid) -> Fault:
    name, error = grid.parts[0].name, fault.error
    if "file" in error.facts:
        return fault
    return replace(
        fault, error=InputError(f"In {name!r}: {error.detail}", file=name, **error.facts)
    )
