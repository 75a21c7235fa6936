"""Columns that a table lacks, in all of its files or in some."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.cells import Cells, constant
from doxa.tables.choices import NONE
from doxa.tables.columns import Column, Table, header_key
from doxa.tables.faults import Remedies
from doxa.tables.grid import Grid
from doxa.tables.matching import FILE
from doxa.tables.numbers import number_matrix
from doxa.tables.tools import PERSON_HEADERS, POSSIBLE_PERSON_HEADERS

# Other headers for a role, or for a name.
_USUAL = {
    "condition": ("concept", "rule", "task", "problem"),
    "person": (*PERSON_HEADERS, *POSSIBLE_PERSON_HEADERS),
    "item": ("item", "stimulus", "word", "question", "statement"),
    "answer": ("response", "answer", "judgment", "judgement", "guess", "rating", "value"),
}


def with_absent(grid: Grid, source: Grid, table: Table) -> Grid:
    """With each wanted column filled in, or a fault if it is required. `source` has the user's."""
    absent = [column for column in source.columns if column.name not in grid.cells]
    required = [column for column in absent if column.required and not column.is_filled_in]
    grid = _lacking(grid, source, table, required or (absent[:1] if not grid.cells else []))
    for column in absent:
        grid = _filled_in(grid, source, table, column) if column.is_filled_in else grid
    return grid.only([column for column in source.columns if column.name in grid.cells])


def _lookalikes(grid: Grid, column: Column) -> list[str]:
    """The unused headers that may be the column under another name."""
    key, usual = header_key(column.name), _USUAL.get(column.role or column.name, ())
    unused = {name: header_key(name) for name in grid.header if name not in grid.names.values()}
    return [
        name
        for name, own in unused.items()
        if not grid.tool.is_sign(name) and not own.endswith(("duration", "time", "onset", "rt"))
        if own in map(header_key, usual) or key in own or (len(own) > 3 and key.startswith(own))
    ]


def _lacking(grid: Grid, source: Grid, table: Table, columns: Sequence[Column]) -> Grid:
    """With a fault for each. The first also says what may mend them all."""
    for column in columns:
        name, likely = column.name, _lookalikes(source, column)[:3]
        why = f"It has no column {name!r:.200}."
        remedies: Remedies = {f"It is {own}": {"columns": {name: own}} for own in likely}
        if column == columns[0]:
            why += (
                f" Its columns are {listing((own[:60] for own in source.header), most=20)}. Rename "
                f"one, or say which it is with the parameter columns, as in {name:.200}=YOURS."
            )
            if len(source.header) == 1 or re.search("[,;\t|]", "".join(source.header)):
                why += " If the columns are run together, set separator."
            if layout := _likely_layout(source, table):
                remedies = {"The table is wide": {"layout": layout}, **remedies}
            elif table.wide and not source.wide and not {*table.wide} <= {*source.names}:
                why += " If the table is wide, set layout."
        grid = grid.with_fault(why, remedies, column=name)
    return grid


def _likely_layout(grid: Grid, table: Table) -> str | None:
    """A table of several columns that has no column of answers may be wide."""
    if not table.wide or grid.wide or table.wide[1] in grid.names or len(grid.header) < 4:
        return None
    if table.wide[0] not in grid.names:
        is_long = all(_lookalikes(grid, c) for c in table.columns if c.name in table.wide)
        return None if is_long else "participant_rows"
    items = grid[grid.names[table.wide[0]]]
    return "participant_columns" if len(items.unique) == grid.height else None


def _filled_in(grid: Grid, source: Grid, table: Table, column: Column) -> Grid:
    """With the column's default, or the rows' order, unless another column may be this one."""
    is_settled = grid.wide or grid.choices.as_read or column.name in grid.choices.columns
    others = {
        name: source[name][source.rows.get_indexer(grid.rows)]
        for name in ([] if is_settled else _lookalikes(source, column))
    }
    if column.role == "order":
        keys = [c.name for c in table.columns if c.kind == "text" and not c.blank]
        sequences = pd.Series(grid.groups([name for name in keys if name in grid.cells]))
        cells = Cells(sequences.groupby(sequences).cumcount().to_numpy() + 1)
        likely, otherwise = _other_orders(others, sequences), "The rows are in order"
    else:
        cells, otherwise = constant(column.default, len(grid.rows)), "There is none"
        likely = [name for name, own in others.items() if len(own.texts) > 1]
    if likely:
        options = {**{f"It is {name}": name for name in likely}, otherwise: NONE}
        grid = grid.with_fault(
            f"It has no column {column.name!r}, but has {listing(likely)}.",
            {case: {"columns": {column.name: name}} for case, name in options.items()},
            column=column.name,
        )
    return grid.with_cells({column.name: cells})


def _other_orders(columns: dict[str, Cells], sequences: pd.Series) -> list[str]:
    """The columns of numbers, likeliest first, unless each just rises through all the rows."""
    numbers = pd.DataFrame({n: number_matrix([own], True)[0] for n, own in columns.items()})
    if (numbers := numbers.dropna(axis=1, how="all")).empty:
        return []
    falls = numbers.groupby(sequences).diff().min() < 0
    if not falls.any() and numbers.notna().all(axis=None):
        return []
    return sorted(numbers, key=lambda name: (falls[name], -numbers[name].nunique()))


def with_files_compared(grid: Grid) -> Grid:
    """With a fault for each column in use that some files have and others lack."""
    for column in grid.columns if len(grid.parts) > 1 else ():
        name, theirs = column.name, grid.theirs(column)
        has = np.array([theirs in part.header for part in grid.parts])
        is_excused = column.role == "person" or NONE in grid.choices.columns.get(name, ())
        if is_excused or name not in grid.names or has.all() or not has.any():
            continue
        indices = grid.part_indices()
        has[indices[~grid[theirs].is_empty()]] = True
        # An experiment that was ended at its first screens has written few rows and columns.
        sizes = np.bincount(indices, minlength=len(has))
        is_whole = sizes > (np.median(sizes) / 4 if grid.tool.screens else 0)
        if lacking := list(compress(grid.parts, ~has & is_whole)):
            files = [part.name for part in lacking]
            usual = {header for part in compress(grid.parts, has) for header in part.header}
            own = [header for header in lacking[0].header if header not in usual]
            others = _lookalikes(grid, column)[:1] or (own if len(own) == 1 else [])
            cases = {f"They call it {other}": other for other in others}
            remedies: dict[str, dict[str, object]] = {
                case: {"columns": {name: [theirs, other]}}
                for case, other in {**cases, "They have no such data": NONE}.items()
            }
            remedies["They are to be left out"] = {"where": {FILE: {"not": files}}}
            why = f"The column {theirs!r} is not in {listing(files)}."
            grid = grid.with_fault(why, remedies, column=theirs, file=files[0])
    return grid
