"""A long table's rows as observations: one row for each, with every column that is required."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.cells import all_empty, constant, distinct, is_empty
from doxa.tables.choices import NONE
from doxa.tables.columns import Column, Table
from doxa.tables.grid import Grid
from doxa.tables.matching import lacking_column, lookalikes
from doxa.tables.numbers import Marks, read_numbers


def narrowed(grid: Grid, table: Table) -> Grid:
    """Our columns only, without rows such as instruction screens and footnotes."""
    columns = [column for column in grid.columns if column.name in grid.names]
    frame = grid.frame[list(map(grid.theirs, columns))].set_axis([c.name for c in columns], axis=1)
    grid = replace(grid, frame=frame, columns=columns)
    if grid.choices.as_read or not columns:
        return grid
    grid = _with_trials_joined(grid, table)
    own = [column for column in columns if column.role != "person" and column.name in table.names]
    own = [column for column in own if not column.is_optional_order]  # Any screen has a number.
    needed = [column for column in own if not column.blank]
    if grid.tool.screens and own:
        answers = [column for column in own if column.blank and column.kind != "text"]
        other = np.any([_empty(grid, answers or own), *(_empty(grid, [c]) for c in needed)], axis=0)
    else:
        other = _empty(grid, [*needed, *own] if needed and len(own) > 1 else columns)
    return grid if other.all() else grid.leave_out(other, "no observation in the columns used")


def _empty(grid: Grid, columns: Sequence[Column]) -> np.ndarray:
    words = all(column.kind not in ("text", "id") for column in columns)
    return all_empty((grid.frame[column.name] for column in columns), len(grid.frame), words)


def _with_trials_joined(grid: Grid, table: Table) -> Grid:
    """Where one answer is given on a screen of its own, its row joins that of the other answers."""
    answers = [column for column in grid.columns if column.role == "answer"]
    filled = {column.name: ~_empty(grid, [column]) for column in answers if len(answers) > 1}
    given = np.sum(list(filled.values()), axis=0, dtype=np.int16)
    for name, own in filled.items():
        main = given > own
        lone = own & ~main
        # jsPsych has both screens' answers in one column, of which the second is wanted.
        is_shared = (own & main).any()
        if not lone.any() or not main.any() or (is_shared and lone.sum() < 0.8 * main.sum()):
            continue
        trials, main, lone = grid.keep(main | lone), main[main | lone], lone[main | lone]
        follows = _second_rows(trials, table, main, main_first=is_shared)
        if 2 * follows.sum() <= lone.sum():
            continue
        cells = trials.frame.astype(object)
        cells = cells.mask(np.column_stack([_empty(trials, [column]) for column in grid.columns]))
        cells[name] = cells[name].where(lone)
        joined = cells.groupby(np.cumsum(~follows)).first().set_axis(cells.index[~follows])
        first = grid.origin.row_text(cells.index[follows.argmax()])
        return replace(grid, frame=joined[main[~follows]] if is_shared else joined).noting(
            f"Joined {counted(int(follows.sum()), 'row')} to the row before, as two screens of "
            f"one trial (first {first})."
        )
    return grid


def _second_rows(grid: Grid, table: Table, main: np.ndarray, main_first: bool) -> np.ndarray:
    """The rows that follow one of the other kind, and agree with it on person, trial and so on."""
    keys = [column for column in grid.columns if not column.blank and column.name in table.names]
    changes = {
        column: (np.diff(distinct(grid.frame[column.name])[0], prepend=-2) != 0)
        & ~_empty(grid, [column])
        for column in keys
    }
    starts = np.arange(len(main)) == 0
    starts = next((rows for column, rows in changes.items() if column.role == "person"), starts)
    # The kind of row that starts most people's data is a trial's first.
    leads = main if main_first or 2 * main[starts].sum() >= starts.sum() else ~main
    follows = ~leads & np.roll(leads, 1) & ~starts
    for column, changed in changes.items():
        # A count of screens, such as jsPsych's trial_index, changes within every trial.
        if column.role != "order" or not changed[follows].all():
            follows &= ~changed
    return follows


def with_absent(grid: Grid, source: Grid, table: Table) -> Grid:
    """With each wanted column that the `source` lacks filled in, or a fault if it is required."""
    for column in [column for column in source.columns if column.name not in grid.frame]:
        if column.is_filled_in:
            grid = _filled_in(grid, source, table, column)
        elif column.required or (not grid.header and column == source.columns[0]):
            grid = lacking_column(grid, source, table, column)
    columns = [column for column in source.columns if column.name in grid.frame]
    return replace(grid, frame=grid.frame[[column.name for column in columns]], columns=columns)


def _filled_in(grid: Grid, source: Grid, table: Table, column: Column) -> Grid:
    """With the column's default, or the rows' order, unless another column may be this one."""
    is_settled = grid.wide or grid.choices.as_read or column.name in grid.choices.columns
    others = (
        {}
        if is_settled
        else {name: source.frame[name].loc[grid.frame.index] for name in lookalikes(source, column)}
    )
    if column.role == "order":
        keys = [
            c.name
            for c in table.columns
            if c.kind == "text" and not c.blank and c.name in grid.frame
        ]
        sequences = [distinct(grid.frame[name])[0] for name in keys] or np.zeros(len(grid.frame))
        cells, otherwise = grid.frame.groupby(sequences).cumcount() + 1, "Use the rows' order"
        likely = _other_orders(others, sequences)
    else:
        cells, otherwise = constant(column.default or "", grid.frame.index), "Do without it"
        likely = [name for name, own in others.items() if own[~is_empty(own)].nunique() > 1]
    if likely:
        options = {**{f"It is {name}": name for name in likely}, otherwise: NONE}
        grid = grid.failing(
            f"It has no column {column.name!r}, but has {listing(likely)}. Say which it is, as in "
            f"columns {column.name}={likely[0]}, or {column.name}={NONE} to {otherwise.lower()}.",
            {label: {"columns": {column.name: name}} for label, name in options.items()},
            column=column.name,
        )
    return grid.with_columns({column.name: cells})


def _other_orders(columns: Mapping[str, pd.Series], sequences: Any) -> list[str]:
    """The columns of numbers, likeliest first, unless each just rises through all the rows."""
    numbers = pd.DataFrame({n: read_numbers(own, Marks()).values for n, own in columns.items()})
    numbers = numbers.dropna(axis=1, how="all")
    if numbers.empty:
        return []
    falls = numbers.groupby(sequences).diff().min() < 0
    if not falls.any() and numbers.notna().all(axis=None):
        return []
    return sorted(numbers, key=lambda name: (falls[name], -numbers[name].nunique()))
