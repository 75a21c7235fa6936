"""Wide layouts, turned into a row for each answer."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from doxa.errors import InputError
from doxa.prose import counted
from doxa.tables.arrays import from_texts, joined
from doxa.tables.cells.distinct import among, repeated
from doxa.tables.cells.kinds import empty_cells
from doxa.tables.clutter import (
    QUALTRICS,
    is_qualtrics,
    total_columns,
    without_empty_rows,
    without_total_rows,
)
from doxa.tables.columns import header_key
from doxa.tables.grid import Grid, check_size
from doxa.tables.options import Choices
from doxa.tables.view import View, is_unnamed, missing_column, shown_header


def lengthen(view: View, choices: Choices) -> View:
    """The view in the long layout. A layout for any table does not fit one that is long already."""
    table = view.table
    layout = choices.one("layout", table.name) or "long"
    if layout == "long" or table.wide is None:
        return view
    thing, answer = table.wide
    down, across = (thing, "participant") if "columns" in layout else ("participant", thing)
    is_long = all(view.ours(name) is not None for name in (across, answer))
    if is_long and not choices.is_for("layout", table.name, layout):
        return view
    choices.use("layout", table.name, layout)
    if view.ours(down) is None and is_unnamed(view.grid.header[0]):
        view = replace(view, mapped={**view.mapped, down: 0})
    if view.ours(down) is None and any(c.name == down and c.required for c in table.columns):
        raise missing_column(replace(view, wide=(across, answer)), down, shown_header(view.grid))
    view = replace(view, grid=without_total_rows(without_empty_rows(view.grid)))
    named = [c.name for c in table.columns if c.name not in (across, answer)]
    carried = {name: place for name in named if (place := view.ours(name)) is not None}
    for name in choices.of("keep_columns", table.name):
        if (place := view.either(name)) is not None and place not in carried.values():
            carried[view.grid.header[place]] = place
    places = _value_columns(view, choices, list(carried.values()))
    if not choices.of("value_columns", table.name):
        totals, notes = total_columns(view.grid, places)
        view, places = view.noting(*notes), [place for place in places if place not in totals]
    check_size(len(view.grid.rows) * len(places), len(carried) + 2)
    # A row named truth, among the people, gives that column for each item.
    margins = [c.name for c in table.columns if not c.required and c.name not in carried]
    grid = _melt(view, carried, places, (down, across, answer), margins)
    long = replace(View.of(table, grid), wide=(across, answer))
    long = replace(long, mapped={name: i for i, name in enumerate(carried) if name in named})
    blank = any(column.name == answer and column.blank for column in table.columns)
    if not blank and (empty := empty_cells(grid.column(len(carried) + 1), "number")).any():
        return long.keep(~empty).noting(
            f"It has {counted(int(empty.sum()), 'cell')} with no answer."
        )
    return long


def check_layout(views: Mapping[str, View], choices: Choices) -> None:
    for table, layouts in choices.entries.get("layout", {}).items():
        for layout in layouts.keys() - {"long"}:
            if ("layout", table, layout) not in choices.used and table in (None, *views):
                raise InputError(
                    f"The layout {layout!r} fits no table: each already has a row for each "
                    "observation, or can have no other layout. Leave layout out.",
                    parameter="layout",
                )
    if choices.entries.get("value_columns") and not any(view.wide for view in views.values()):
        raise InputError(
            "The parameter 'value_columns' is for wide layouts. Set layout to participant_rows or "
            "participant_columns.",
            parameter="value_columns",
        )


def _value_columns(view: View, choices: Choices, carried: Sequence[int]) -> list[int]:
    table, header = view.table.name, view.grid.header
    places: list[int] = []
    for name in choices.of("value_columns", table):
        if found := _named(view, name):
            choices.use("value_columns", table, name)
            places += found
    if not choices.of("value_columns", table):
        filters = {view.either(name) for name in choices.of("where", table)}
        own = QUALTRICS if is_qualtrics(header) else ()
        places = [
            place
            for place, name in enumerate(header)
            if place not in filters
            and header_key(name) not in own
            and not (is_unnamed(name) and (not place or empty_cells(view.grid.column(place)).all()))
        ]
    places = [place for place in dict.fromkeys(places) if place not in carried]
    if not places:
        choices.refuse_unused("value_columns", {table: shown_header(view.grid)})
        raise InputError(
            "No column is left to hold the answers. Check layout and value_columns.",
            parameter="value_columns",
        )
    return places


def _named(view: View, name: str) -> list[int]:
    """The columns of a name, a range such as a:z, or a pattern such as Q1_*."""
    header = view.grid.header
    if places := view.places.get(header_key(name)):
        return [place for place in places if header[place] == name] or places
    if name.count(":") == 1:
        first, last = (view.theirs(end.strip()) for end in name.split(":"))
        if first is not None and last is not None:
            return list(range(min(first, last), max(first, last) + 1))
    pattern = name.casefold().replace("[", "[[]")
    return [i for i, own in enumerate(header) if fnmatch.fnmatchcase(own.casefold(), pattern)]


def _melt(
    view: View,
    carried: dict[str, int],
    places: Sequence[int],
    names: tuple[str, str, str],
    margins: Sequence[str],
) -> Grid:
    """Row by row. What repeats is stored once, so that long names cost no more than short ones."""
    grid, (down, across, answer) = view.grid, names
    height, shown = len(grid.rows), shown_header(grid)
    cells = joined(map(grid.column, places))
    body, found = np.ones(height, bool), {}
    for name in margins if down in carried else ():
        if (rows := among(grid.column(carried[down]), [name])[0]).sum() == 1:
            found[name] = cells.take(np.arange(len(places)) * height + rows.argmax())
            body &= ~rows
    row = np.repeat(np.flatnonzero(body).astype(np.int32), len(places))
    column = np.tile(np.arange(len(places), dtype=np.int32), body.sum())
    arrays = [
        *(repeated(grid.column(place), row) for place in carried.values()),
        repeated(from_texts(shown[place] for place in places), column),
        cells.take(column * height + row),
        *(repeated(values, column) for values in found.values()),
    ]
    header = [*(shown[place] for place in carried.values()), across, answer, *found]
    return replace(grid, header=header, column=arrays.__getitem__, rows=grid.rows[row])
