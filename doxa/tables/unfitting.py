"""Refusing a reading option that fits nothing, since it is probably mistyped."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

from doxa.errors import InputError, suggestion
from doxa.tables.choices import NONE, named_by
from doxa.tables.columns import Table, header_key
from doxa.tables.grid import Grid, as_typed


def check_on_headers(grids: Sequence[Grid], tables: Sequence[Table]) -> None:
    """`grids` have the user's columns."""
    ours = [name for table in tables for name in table.names]
    for grid, name, fitting in _entries("columns", grids):
        theirs, header = grid.choices.columns[name], [n for own in fitting for n in own.header]
        absent = [n for n in theirs if header_key(n) not in map(header_key, [*header, NONE])]
        used = [header_key(n) for own in fitting for n in (*own.names, *own.wide)]
        if not absent and (theirs == [NONE] or header_key(name) in used):
            continue
        if theirs[0] in ours and name not in ours:
            why = f'has the names reversed. Put ours first: {{"{theirs[0]}": "{name:.200}"}}.'
            raise InputError(f"The parameter 'columns' {why}", parameter="columns")
        _refuse("columns", (*absent, name)[0], fitting, header if absent else ours)
    wide = {grid.table for grid in grids if grid.wide}
    for grid in grids:
        layout = grid.choices.layout or "long"
        is_expected = not wide or ("layout", layout) in grid.choices.aimed
        if layout != "long" and grid.table not in wide and is_expected:
            why = "each already has a row for each observation, or can have no other layout"
            raise InputError(
                f"The layout {layout!r} fits no table: {why}. Leave layout out.", parameter="layout"
            )
        if grid.choices.value_columns and not wide:
            why = "is for wide layouts. Set layout to participant_rows or participant_columns."
            raise InputError(f"The parameter 'value_columns' {why}", parameter="value_columns")
    for option in ("where", "keep_columns", "value_columns"):
        _check_names(option, grids)


def check_on_cells(grids: Sequence[Grid], read: Sequence[Grid]) -> None:
    """These options may also name items, and columns that only the analysis knows."""
    for option in ("recode", "bands", "missing_values", "valid_values"):
        _check_names(option, [*grids, *read])
    for grid, name, fitting in _entries("columns", read):
        known = [n for own in fitting for n in own.header]
        if grid.choices.columns[name] != [NONE] and header_key(name) not in map(header_key, known):
            _refuse("columns", name, fitting, known)


def _entries(option: str, grids: Sequence[Grid]) -> Iterator[tuple[Grid, str, list[Grid]]]:
    """Each name in each table's option, with the grids that it is for."""
    for grid in {grid.table: grid for grid in grids}.values():
        for name in getattr(grid.choices, option):
            is_aimed = (option, name) in grid.choices.aimed
            yield grid, name, [own for own in grids if own.table == grid.table or not is_aimed]


def _check_names(option: str, grids: Sequence[Grid]) -> None:
    for _, name, fitting in _entries(option, grids):
        known: list[str] = []
        for own in fitting:
            known += [*own.header, *map(as_typed, own.header), *own.names, *own.wide]
            known += own[item.name].texts if (item := own.with_role("item")) else []
        if not named_by(name, known) and not named_by(name.removeprefix("-"), known):
            _refuse(option, name, fitting, known)


def _refuse(option: str, name: str, grids: Sequence[Grid], known: Sequence[str]) -> NoReturn:
    table, *others = {grid.table for grid in grids}
    where = "fits no table" if others else f"the table {table!r} lacks"
    raise InputError(
        f"The parameter {option!r} names {name!r:.200}, which {where}. "
        + suggestion(name, dict.fromkeys(known)),
        parameter=option,
        column=name,
        **({} if others else {"table": table}),
    )
