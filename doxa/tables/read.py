"""The one reader of users' tables: the stages that __init__.py lists, in their order."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from doxa.errors import DoxaError, InputError, listing
from doxa.tables import exports, matching, unfitting
from doxa.tables.absent import with_absent, with_files_compared
from doxa.tables.checks import source_text
from doxa.tables.choices import Choices, choices_for
from doxa.tables.columns import Reading, Table, header_key, name_key
from doxa.tables.convert import converted
from doxa.tables.copies import without_copied_people, without_copies
from doxa.tables.faults import one_error
from doxa.tables.finished import digest, finished
from doxa.tables.formats.files import Opened, open_source
from doxa.tables.formats.headers import Hints
from doxa.tables.grid import Grid
from doxa.tables.long import narrowed
from doxa.tables.people import with_people
from doxa.tables.repeats import without_repeats
from doxa.tables.rows import selected
from doxa.tables.spellings import settled
from doxa.tables.stack import stacked
from doxa.tables.studies import as_one_table, read_each
from doxa.tables.tools import PERSON_HEADERS, POSSIBLE_PERSON_HEADERS
from doxa.tables.wide import lengthened, with_layout


@dataclass(frozen=True)
class Source:
    """A table's rows as they were `found`, and those `selected`, with a grid for each study."""

    table: Table
    found: Grid
    selected: Sequence[Grid]
    sha256: str | None


def read_tables(
    declared: Sequence[Table], sources: Mapping[str, Any], params: Mapping[str, Any]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each given table as `columns.py` describes it, and its SHA-256."""
    for table in declared:
        if table.required and table.name not in sources:
            required = listing(c.name for c in table.columns if c.required and not c.is_filled_in)
            why = f"The table {table.name!r} is missing. Give it, with the columns {required}."
            raise InputError(why, table=table.name)
    opened = open_tables(declared, sources, params)
    grids = read_opened(declared, opened)
    if faults := [fault for grid in grids.values() for fault in grid.faults]:
        raise one_error(faults)
    tables = {name: finished(grid) for name, grid in grids.items()}
    return tables, {name: opened[name].sha256 or digest(grids[name]) for name in grids}


def open_tables(
    declared: Sequence[Table], sources: Mapping[str, Any], params: Mapping[str, Any]
) -> dict[str, Source]:
    """Stages 1 to 3, which need no other table."""
    tables = {}
    for table in [table for table in declared if table.name in sources]:
        choices = choices_for(table, declared, params)
        with _naming(table.name):
            opened = open_source(sources[table.name], _hints(table, choices))
            grids = _found(opened, table, choices)
            several = opened.several and len(grids) == 1
            chosen = [_selected(grid, table, declared, several) for grid in grids]
        tables[table.name] = Source(table, grids[0], chosen, opened.sha256)
    return tables


def read_opened(declared: Sequence[Table], sources: Mapping[str, Source]) -> dict[str, Grid]:
    """Stages 4 to 6: each table as far as its faults allow."""
    tables = [source.table for source in sources.values()]
    chosen = [grid for source in sources.values() for grid in source.selected]
    if all(any(grid.height for grid in source.selected) for source in sources.values()):
        unfitting.check_on_headers(chosen, tables)
    done: dict[str, Grid] = {}
    for index, table in enumerate(tables):
        # `more` may look in the earlier tables, so it has to wait until they can be read.
        earlier = [t for t in declared[: declared.index(table)] if t.required or t.name in done]
        if table.more and not all(t.name in done and not done[t.name].faults for t in earlier):
            grids = sources[table.name].selected
            done[table.name] = as_one_table(grids, table) if grids[0].faults else grids[0]
        else:
            done[table.name] = _read_table(sources[table.name], sources, done)
        if _are_sound(done):
            done = settled(done, tables, {n for later in tables[index + 1 :] for n in later.names})
    if not _are_sound(done):
        return done
    unfitting.check_on_cells(chosen, list(done.values()))
    return {name: _with_people_compared(grid, sources) for name, grid in done.items()}


def _are_sound(grids: Mapping[str, Grid]) -> bool:
    return all(grid.columns and not grid.faults for grid in grids.values())


def _read_table(source: Source, sources: Mapping[str, Source], earlier: Mapping[str, Grid]) -> Grid:
    table, grids = source.table, source.selected
    headers = {name: matching.header_of(other.selected[0]) for name, other in sources.items()}
    frames = {name: finished(grid) for name, grid in earlier.items() if table.more}
    reading = Reading((), headers, frames, grids[0].choices.params)
    with _naming(table.name):
        read = read_each(grids, partial(_read, table=table, reading=reading, sources=sources))
    return as_one_table(read, table)


@contextlib.contextmanager
def _naming(table: str) -> Iterator[None]:
    """Starts an error's message with the table and file, unless it has them."""
    try:
        yield
    except DoxaError as error:
        if "table" in error.facts:
            raise
        detail = f"{source_text(table, error.facts)}: {error.detail}"
        raise type(error)(detail, table=table, **error.facts) from None


def _hints(table: Table, choices: Choices) -> Hints:
    mapped = {header_key(ours): theirs for ours, theirs in choices.columns.items()}
    required = [c.name for c in table.columns if c.required and not c.is_filled_in]
    known = [*table.names, *choices.where, *(name for c in table.columns for name in c.aliases)]
    return Hints(
        table.name,
        frozenset(map(header_key, [*known, *(name for own in mapped.values() for name in own)])),
        frozenset(header_key(mapped.get(header_key(name), [name])[0]) for name in required),
        choices,
    )


def _found(opened: Opened, table: Table, choices: Choices) -> list[Grid]:
    grids = [exports.only_data(replace(grid, choices=choices)) for grid in opened.grids]
    empty = [grid.parts[0].name for grid in grids if not grid.height and not grid.faults]
    if len(empty) == len(grids):
        why = "It has a header and no rows" if grids[0].header else "It is empty"
        return [grids[0].with_fault(f"{why}. Give a header and a row for each observation.")]
    grids = [grid for grid in grids if grid.faults or grid.height]
    if len(grids) > 1 and not _are_studies(grids, table):
        whole, own = stacked(grids), choices.columns.get(table.person, [table.person])
        ids = filter(None, map(whole.find, [*own, *PERSON_HEADERS, *POSSIBLE_PERSON_HEADERS]))
        grids = [without_copies(whole, next(ids, None))]
    notes = [*opened.notes, *([f"Left out, as empty: {listing(empty)}."] if empty else [])]
    answers = [column.name for column in table.columns if column.role == "answer"]
    headers = [theirs for ours in answers for theirs in choices.columns.get(ours, [ours])]
    return [replace(exports.with_json_unpacked(grid, headers), remarks=notes) for grid in grids]


def _are_studies(grids: Sequence[Grid], table: Table) -> bool:
    """Files that each hold one person are one study."""
    if not any(column.role == "study" for column in table.columns):
        return False
    for grid in grids:
        own = _selected(grid, table, [table], several=False)
        theirs = own.names.get(table.person, "")
        if theirs in own.cells and len(own[theirs].texts) > 1:
            return True
    return False


def _selected(grid: Grid, table: Table, declared: Sequence[Table], several: bool) -> Grid:
    if not grid.height:
        return grid
    # An entry of `columns` that is no table's own may be for a column that `more` names.
    own = set(map(header_key, table.names))
    others = {header_key(name) for other in declared for name in other.names} - own
    mapping = {}
    for ours, theirs in grid.choices.columns.items():
        is_free = header_key(ours) not in others or ("columns", ours) in grid.choices.aimed
        if header_key(ours) in own or (table.more and is_free):
            mapping[ours] = theirs
    try:
        grid = matching.with_matched(matching.with_mapped(grid, mapping), table.columns)
        grid = with_layout(grid, table)
        grid = without_copied_people(grid) if grid.layout == "participant_rows" else grid
        for column in table.columns:
            if column.role == "person" and column.name not in grid.wide:
                grid = with_people(grid, column, several)
        return selected(grid)
    except InputError as error:
        return grid.abandoned().with_fault(error.detail, **error.facts)


def _listed(grid: Grid, sources: Mapping[str, Source]) -> set[str]:
    """The `name_key` of each of a wide table's items that a table of such items lists."""
    for source in sources.values() if grid.wide else ():
        other = source.selected[0]
        items = other.cells.get(other.names.get(grid.wide[0], ""))
        if items and not source.table.person:
            return set(map(name_key, items.texts))
    return set()


def _read(grid: Grid, table: Table, reading: Reading, sources: Mapping[str, Source]) -> Grid:
    """From the selected rows to the columns that the analysis gets."""
    if not grid.height:
        return grid
    try:
        reading = replace(reading, header=[*matching.header_of(grid), *grid.wide])
        source = matching.with_wanted(grid, table, list(table.more(reading)) if table.more else [])
    except InputError as error:
        return grid.with_fault(error.detail.removeprefix(f"Table {table.name!r}: "), **error.facts)
    source, listed = with_files_compared(source), _listed(grid, sources)
    grid = lengthened(source, table, listed) if source.wide else narrowed(source, table)
    if not grid.height:
        return grid.abandoned()
    grid = converted(with_absent(grid, source, table))
    for column in grid.columns:
        grid = without_repeats(grid, column) if column.kind == "id" and not grid.faults else grid
    return grid


def _with_people_compared(grid: Grid, sources: Mapping[str, Source]) -> Grid:
    """People who are known only by their rows can be matched only in the same file."""
    person = sources[grid.table].table.person
    if grid.names.get(person) != matching.ROW or person in grid.choices.columns:
        return grid
    tables = [source for source in sources.values() if source.table.person == person]
    ways = {(s.sha256, s.found.height, s.selected[0].names.get(person)) for s in tables}
    if len(ways) == 1:
        return grid
    return grid.with_fault(
        f"It has no column {person!r} to match its people with another table's. Say which it is "
        "in columns.",
        {"The same people are in the same rows": {"columns": {person: matching.ROW}}},
        column=person,
    )
