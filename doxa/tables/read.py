"""The one reader of users' tables.

A source becomes a grid (files.py), the user's options make a view of it (view.py, layout.py), and
the columns that the analysis declares are then read as their kinds (typed.py). Last, each name
gets one spelling in all tables (names.py).
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from doxa.errors import DoxaError, InputError, listing, suggestion
from doxa.tables.choices import Choices, sort_choices
from doxa.tables.columns import Column, Reading, Table, header_key
from doxa.tables.files import load
from doxa.tables.grid import Grid, Hints
from doxa.tables.layout import lengthen
from doxa.tables.names import Spellings
from doxa.tables.numbers import has_number
from doxa.tables.options import SEPARATORS
from doxa.tables.typed import Typist
from doxa.tables.view import View, map_columns, missing_column, select_rows, shown_header

_MARKS = {"point": ".", "comma": ","}


def read_tables(
    declared: Sequence[Table], sources: Mapping[str, Any], params: Mapping[str, Any]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each given table as `columns.py` describes it, and its SHA-256."""
    for table in declared:
        if table.required and table.name not in sources:
            required = listing(column.name for column in table.columns if column.required)
            raise InputError(
                f"The table {table.name!r} is missing. Give it, with the columns {required}.",
                table=table.name,
            )
    choices = sort_choices(params, [table.name for table in declared])
    views, file_hashes = _open_views(declared, sources, choices)
    headers = {}
    for name, view in views.items():
        with naming(name):
            headers[name] = view.header()
    tables: dict[str, pd.DataFrame] = {}
    hashes: dict[str, str] = {}
    spellings = Spellings([view.table for view in views.values()], params.get("spellings"))
    for name, view in views.items():
        more = view.table.more
        extra = list(more(Reading(headers[name], headers, tables, params))) if more else []
        with naming(name):
            decimal = choices.one("decimal", name)
            view, extra = _without_labels(view, extra)
            typist = Typist(
                view,
                _find_columns(view, extra, choices),
                _MARKS.get(decimal or "", decimal),
                params.get("true_values") or (),
                list(choices.of("missing_values", name)),
            )
            tables[name], content_hash = typist.frame(hashed=file_hashes[name] is None)
        hashes[name] = file_hashes[name] or content_hash
        spellings.unify(tables[name], typist.columns)
    if "columns" in choices.entries:
        choices.refuse_unused("columns", {name: list(frame) for name, frame in tables.items()})
    choices.refuse_unused("keep_columns", headers)
    return tables, hashes


def open_grid(table: Table, source: Any, choices: Choices) -> tuple[Grid, str | None]:
    """The source's grid, found with the help of the names that the table should have."""
    theirs = {header_key(ours): name for ours, (name,) in choices.of("columns", table.name).items()}
    names = {c.name: theirs.get(header_key(c.name), c.name) for c in table.columns}
    separator = choices.one("separator", table.name)
    hints = Hints(
        table.name,
        frozenset(map(header_key, [*names, *theirs.values(), *choices.of("where", table.name)])),
        frozenset(header_key(names[c.name]) for c in table.columns if c.required),
        choices.one("sheet", table.name),
        choices.one("encoding", table.name),
        SEPARATORS.get(separator or "", separator),
    )
    by_column = choices.one("layout", table.name) == "participant_columns" and table.wide
    return load(source, hints, None if by_column else names.get("participant"))


@contextlib.contextmanager
def naming(table: str) -> Iterator[None]:
    """Starts an error's message with the table and file, unless it has them."""
    try:
        yield
    except DoxaError as error:
        if "table" in error.facts:
            raise
        file = f", file {error.facts['file']!r:.200}" if "file" in error.facts else ""
        detail = f"Table {table!r}{file}: {error.detail}"
        raise type(error)(detail, table=table, **error.facts) from None


def _open_views(
    declared: Sequence[Table], sources: Mapping[str, Any], choices: Choices
) -> tuple[dict[str, View], dict[str, str | None]]:
    views, hashes = {}, {}
    for table in declared:
        if table.name in sources:
            with naming(table.name):
                grid, hashes[table.name] = open_grid(table, sources[table.name], choices)
                if not grid.header:
                    raise InputError("It is empty. Give a header and a row for each observation.")
                views[table.name] = map_columns(View.of(table, grid), choices, declared)
    if not choices.entries:
        return views, hashes
    _check_mapping(views, choices)
    known = {name: shown_header(view.grid) for name, view in views.items()}
    for name, view in views.items():
        with naming(name):
            views[name] = lengthen(select_rows(view, choices), choices)
            if views[name].wide:
                views[name] = select_rows(views[name], choices, only=views[name].wide)
    choices.refuse_unused("where", known)
    _check_layout(views, choices)
    choices.refuse_unused("value_columns", known)
    return views, hashes


def _check_mapping(views: Mapping[str, View], choices: Choices) -> None:
    """Refuse an entry of `columns` that no table took, and say which half of it is wrong."""
    for table, pairs in choices.entries.get("columns", {}).items():
        fitting = [view for name, view in views.items() if table in (name, None)]
        for ours, (theirs,) in pairs.items():
            if not fitting or any(
                header_key(ours) in map(header_key, view.mapped) for view in fitting
            ):
                continue
            own = dict.fromkeys(column.name for view in fitting for column in view.table.columns)
            header = dict.fromkeys(name for view in fitting for name in shown_header(view.grid))
            if theirs in own and ours not in own:
                why = f"has the names reversed. Put ours first: {{{theirs!r}: {ours!r:.200}}}."
                why = why.replace("'", '"')
            elif header_key(theirs) in map(header_key, header):
                why = f"names {ours!r:.200}, which is not one of ours. {suggestion(ours, own)}"
            else:
                lacking = f"the table {table!r} lacks" if table else "no table has"
                why = (
                    f"names {theirs!r:.200}, a column that {lacking}. {suggestion(theirs, header)}"
                )
            facts = {"table": fitting[0].table.name} if len(fitting) == 1 else {}
            raise InputError(
                f"The parameter 'columns' {why}", parameter="columns", column=theirs, **facts
            )


def _check_layout(views: Mapping[str, View], choices: Choices) -> None:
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


def _without_labels(view: View, more: list[Column]) -> tuple[View, list[Column]]:
    """Without the columns that are wanted `if_numeric`, and hold no number."""
    places = {column.name: view.ours(column.name) for column in more if column.if_numeric}
    labels = [
        n for n, at in places.items() if at is not None and not has_number(view.grid.column(at))
    ]
    if labels:
        view = view.noting(f"Left out, as columns that hold no number: {listing(labels)}.")
    return view, [column for column in more if column.name not in labels]


def _find_columns(view: View, more: Sequence[Column], choices: Choices) -> dict[Column, int]:
    table = view.table
    found: dict[str, tuple[Column, int]] = {}
    # A column that `more` names again is read as it says there.
    for column in {column.name: column for column in (*table.columns, *more)}.values():
        place = view.ours(column.name)
        if place is not None:
            found[column.name] = column, place
        if column.required:
            _check_present(view, column.name, place)
    for name in choices.of("columns", table.name):
        if header_key(name) in map(header_key, view.mapped) and header_key(name) in map(
            header_key, found
        ):
            choices.use("columns", table.name, name)
    for name in choices.of("keep_columns", table.name):
        if (place := view.either(name)) is None:
            continue
        choices.use("keep_columns", table.name, name)
        theirs = shown_header(view.grid)[place]
        if all(place != at for _, at in found.values()):
            theirs += " (as given)" if header_key(theirs) in map(header_key, found) else ""
            found[theirs] = Column(theirs, "text", "Kept for reruns.", blank=True), place
    if not found:
        raise missing_column(view, table.columns[0].name, view.header())
    return dict(found.values())


def _check_present(view: View, name: str, place: int | None) -> None:
    if place is None:
        raise missing_column(view, name, shown_header(view.grid))
    for part in () if view.wide else view.grid.parts:
        if header_key(view.grid.header[place]) not in map(header_key, part.header):
            raise missing_column(view, view.grid.header[place], part.header, file=part.name)
