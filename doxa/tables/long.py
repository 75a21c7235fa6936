"""A long table's rows as observations: one row for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from doxa.prose import counted
from doxa.tables.cells import all_empty
from doxa.tables.columns import Column, Table
from doxa.tables.grid import Grid


def narrowed(grid: Grid, table: Table) -> Grid:
    """Our columns only, without rows such as instruction screens and footnotes."""
    columns = [column for column in grid.columns if column.name in grid.names]
    grid = replace(grid, cells={c.name: grid[grid.theirs(c)] for c in columns}, columns=columns)
    if grid.choices.as_read or not columns:
        return grid
    own = [column for column in columns if column.role != "person" and column.name in table.names]
    own = [column for column in own if not column.is_optional_order]  # Any screen has a number.
    grid, needed = _with_trials_joined(grid, table), [c for c in own if not c.blank]
    if grid.tool.screens and own:
        answers = [column for column in own if column.blank and column.kind != "text"]
        other = np.any([_empty(grid, answers or own), *(_empty(grid, [c]) for c in needed)], axis=0)
    else:
        other = _empty(grid, own if needed and len(own) > 1 else columns)
    return grid if other.all() else grid.leave_out(other, "no observation in the columns used")


def _empty(grid: Grid, columns: Sequence[Column]) -> np.ndarray:
    words = all(column.kind not in ("text", "id") for column in columns)
    return all_empty((grid[column.name] for column in columns), grid.height, words)


def _with_trials_joined(grid: Grid, table: Table) -> Grid:
    """Where one answer is given on a screen of its own, its row joins that of the other answers."""
    answers = [c for c in grid.columns if c.role == "answer" and c.name in table.names]
    filled = {column: ~_empty(grid, [column]) for column in answers if len(answers) > 1}
    given = np.sum(list(filled.values()), axis=0, dtype=np.int16)
    for answer, own in filled.items():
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
        cells, second = {}, np.arange(len(main)) + np.roll(follows, -1)
        for column in grid.columns:
            unused = ~lone if column == answer else _empty(trials, [column])
            first = trials[column.name].blanked(unused)
            cells[column.name] = first.replaced(unused, first[second])
        joined = trials.with_cells(cells).keep(~follows & main if is_shared else ~follows)
        return joined.noting(
            f"Joined {counted(int(follows.sum()), 'row')} to the row before, as two screens of "
            f"one trial (first {trials.first_row(follows)})."
        )
    return grid


def _second_rows(grid: Grid, table: Table, main: np.ndarray, main_first: bool) -> np.ndarray:
    """The rows that follow one of the other kind, and agree with it on person, trial and so on."""
    keys = [column for column in grid.columns if not column.blank and column.name in table.names]
    changes = {
        c: (np.diff(grid[c.name].by_value.codes, prepend=-1) != 0) & ~_empty(grid, [c])
        for c in keys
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
