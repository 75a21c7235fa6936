"""Refusing a reading option that fits nothing, since it is probably mistyped."""

from collections.abc import Sequence
from typing import NoReturn

from doxa.errors import InputError, suggestion
from doxa.tables.cells import text_of
from doxa.tables.choices import NONE, named_by
from doxa.tables.columns import Table, header_key
from doxa.tables.grid import Grid, as_typed


def check_on_headers(grids: Sequence[Grid], tables: Sequence[Table]) -> None:
    """`grids` have the user's columns."""
    wide = {grid.table for grid in grids if grid.wide}
    for grid in {grid.table: grid for grid in grids}.values():
        for ours in grid.choices.columns:
            _check_mapping(grid, ours, grids, tables)
        layout = grid.choices.layout or "long"
        is_expected = not wide or ("layout", layout) in grid.choices.aimed
        if layout != "long" and grid.table not in wide and is_expected:
            raise InputError(
                f"The layout {layout!r} fits no table: each already has a row for each "
                "observation, or can have no other layout. Leave layout out.",
                parameter="layout",
            )
        if grid.choices.value_columns and not wide:
            raise InputError(
                "The parameter 'value_columns' is for wide layouts. Set layout to participant_rows "
                "or participant_columns.",
                parameter="value_columns",
            )
    _check_names(("where", "keep_columns", "value_columns"), grids, {})


def check_on_cells(grids: Sequence[Grid], read: Sequence[Grid]) -> None:
    """These options may also name items, and columns that only the analysis knows."""
    items = {}
    for grid in read:
        own, item = grid.choices, grid.with_role("item")
        if item and (own.recode or own.missing_values or own.valid_values):
            items[grid.table] = list(map(text_of, grid.frame[item.name].unique()))
    _check_names(("recode", "bands", "missing_values", "valid_values"), [*grids, *read], items)
    for grid in read:
        for ours, theirs in grid.choices.columns.items():
            known = [name for own in _fitting(grid, "columns", ours, read) for name in own.header]
            if theirs != [NONE] and header_key(ours) not in map(header_key, known):
                _refuse(grid, "columns", ours, known)


def _fitting(grid: Grid, option: str, name: str, grids: Sequence[Grid]) -> list[Grid]:
    """The grids that an entry of one grid's option is for."""
    return [g for g in grids if g.table == grid.table or (option, name) not in grid.choices.aimed]


def _check_names(
    options: Sequence[str], grids: Sequence[Grid], items: dict[str, list[str]]
) -> None:
    for grid in {grid.table: grid for grid in grids}.values():
        for option, name in [(o, name) for o in options for name in getattr(grid.choices, o)]:
            known = []
            for own in _fitting(grid, option, name, grids):
                known += [*own.header, *map(as_typed, own.header), *own.names, *own.wide]
                known += items.get(own.table, [])
            known = list(dict.fromkeys(known))
            if not named_by(name, known) and not named_by(name.removeprefix("-"), known):
                _refuse(grid, option, name, known)


def _refuse(grid: Grid, option: str, name: str, known: Sequence[str]) -> NoReturn:
    is_aimed = (option, name) in grid.choices.aimed
    where = f"the table {grid.table!r} lacks" if is_aimed else "fits no table"
    raise InputError(
        f"The parameter {option!r} names {name!r:.200}, which {where}. {suggestion(name, known)}",
        parameter=option,
        column=name,
        **({"table": grid.table} if is_aimed else {}),
    )


def _check_mapping(grid: Grid, ours: str, grids: Sequence[Grid], tables: Sequence[Table]) -> None:
    """Says which half of an entry of `columns` is wrong."""
    theirs, grids = grid.choices.columns[ours], _fitting(grid, "columns", ours, grids)
    header = dict.fromkeys(name for own in grids for name in own.header)
    fitting = [table for table in tables if any(own.table == table.name for own in grids)]
    known = dict.fromkeys(name for table in fitting for name in table.names)
    absent = [n for n in theirs if n != NONE and header_key(n) not in map(header_key, header)]
    used = [name for own in grids for name in (*own.names, *own.wide)]
    if not absent and (theirs == [NONE] or header_key(ours) in map(header_key, used)):
        return
    if theirs[0] in known and ours not in known:
        why = f'has the names reversed. Put ours first: {{"{theirs[0]}": "{ours:.200}"}}.'
    elif absent:
        lacking = (
            f"the table {grid.table!r} lacks" if len(fitting) == 1 < len(tables) else "no table has"
        )
        why = f"names {absent[0]!r:.200}, a column that {lacking}. {suggestion(absent[0], header)}"
    else:
        why = f"names {ours!r:.200}, which is not one of ours. {suggestion(ours, known)}"
    facts = {
        "column": (absent or theirs)[0],
        **({"table": grid.table} if len(fitting) == 1 else {}),
    }
    raise InputError(f"The parameter 'columns' {why}", parameter="columns", **facts)
