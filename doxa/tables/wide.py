"""Wide layouts, turned into a row for each answer."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.answers import answer_columns, item_names
from doxa.tables.cells import Cells, all_empty, cells_of, concatenated
from doxa.tables.columns import NO_ANSWER, Table
from doxa.tables.faults import check_size
from doxa.tables.grid import Grid, is_unnamed
from doxa.tables.rows import where


def with_layout(grid: Grid, table: Table) -> Grid:
    """A layout for any table does not fit one that is long already."""
    if table.wide is None:
        return grid
    (item, answer), choices = table.wide, grid.choices
    layout = "participant_rows" if grid.unpacked and item not in grid.names else choices.layout
    if not layout and grid.names.keys().isdisjoint(table.wide) and _has_one_scale(grid):
        layout, grid = "participant_rows", grid.noting("It was read as a row for each person.")
    across = table.person if layout == "participant_columns" else item
    is_long = across in grid.names and answer in grid.names
    if layout in (None, "long") or (is_long and ("layout", layout) not in choices.aimed):
        return replace(grid, unpacked=())
    names = {ours: theirs for ours, theirs in grid.names.items() if ours not in (across, answer)}
    if across == item:  # A row of many items is no one trial, so "trial" is an item there.
        orders = {column.name for column in table.columns if column.is_optional_order}
        names = {ours: theirs for ours, theirs in names.items() if ours not in orders}
    if across != item and is_unnamed(grid.header[0]):
        names.setdefault(item, grid.header[0])
    return replace(grid, layout=str(layout), names=names, wide=(across, answer))


def _has_one_scale(grid: Grid) -> bool:
    """Whether most of several columns hold the same few values, as a long table's never do."""
    values = [frozenset(grid[name][:200].texts) - NO_ANSWER for name in grid.header[:100]]
    scale = max(values, key=values.count)
    sharing = sum(bool(own) and own <= scale for own in values)
    return 1 < len(scale) <= min(11, grid.height / 2) and sharing >= max(4, 2 * len(values) / 3)


def lengthened(grid: Grid, table: Table, listed: Collection[str]) -> Grid:
    """Row by row. A row that is named after a column, such as truth, gives it for each item."""
    (across, answer), carried = grid.wide, dict(grid.names)
    down = carried.get(table.person if across != table.person else (table.wide or "")[0])
    margins = {}
    for name in [c.name for c in grid.columns if down and c.name not in (*carried, *grid.wide)]:
        if (rows := grid[down or ""].holds([name])).sum() == 1:
            margins[name], grid = grid.keep(rows), grid.keep(~rows)
    grid, headers = answer_columns(grid, listed) if grid.height else (grid, [])
    if not headers:
        why = "No column is left to hold the answers. Check layout and value_columns."
        return grid.abandoned().with_fault(why, parameter="value_columns")
    if down and (nameless := grid[down].is_empty() | bool(grid.unpacked)).any():
        unanswered = all_empty((grid[name] for name in headers), grid.height)
        grid = grid if unanswered.all() else grid.leave_out(nameless & unanswered, "no answers")
    names = item_names(grid, headers, listed)
    check_size(grid.height * len(headers), len(carried) + 2)
    row, column = np.divmod(np.arange(grid.height * len(headers)), len(headers))
    cells = {
        across: Cells(cells_of(names).values, column),
        answer: concatenated([grid[name] for name in headers]).repeated(column * grid.height + row),
        **{ours: grid[theirs].repeated(row) for ours, theirs in carried.items()},
        **{
            ours: concatenated([own[n] for n in headers]).repeated(column)
            for ours, own in margins.items()
        },
    }
    items = dict(zip(names, headers, strict=True))
    grid = replace(grid, cells=cells, rows=grid.rows[row], headers=items)
    if renamed := [name for name in names if name != items[name]]:
        note = f"{items[renamed[0]]!r:.200} is the item {renamed[0]!r:.200}, and so on."
        grid = grid.noting(f"{note} To keep the headers whole, set item_names to headers.")
    return where(_without_gaps(grid), grid.wide)


def _without_gaps(grid: Grid) -> Grid:
    """Without the empty cells of other screens' questions, or of an answer that has to be given."""
    across, answer = grid.wide
    if grid.unpacked:
        empty = grid[answer].is_empty()
        grid = grid if empty.all() else grid.keep(~empty)
        repeated = grid[across][pd.Index(grid.groups([*grid.names, across])).duplicated()].texts
        # jsPsych numbers the questions of each screen afresh.
        numbered = [name for name in repeated if re.fullmatch(r"Q\d+", name)]
        if numbered and not grid.choices.value_columns:
            return grid.with_fault(
                f"Several screens have answers named {listing(numbered)}. Keep one screen with "
                "where, or name them in value_columns if they are repeats."
            )
    elif not any(column.name == answer and column.blank for column in grid.columns):
        empty = grid[answer].is_empty(words=True)
        if empty.any() and not empty.all():
            return grid.keep(~empty).noting(f"It has {counted(int(empty.sum()), 'empty cell')}.")
    return grid
