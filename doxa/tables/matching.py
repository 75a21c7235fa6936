"""Finding our columns among the user's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from doxa.errors import listing
from doxa.tables.cells import as_names, from_codes, is_empty
from doxa.tables.choices import NONE
from doxa.tables.columns import Column, Table, header_key
from doxa.tables.grid import Grid, is_unnamed
from doxa.tables.numbers import Marks, read_numbers
from doxa.tables.sources import DATA_SUFFIX
from doxa.tables.tools import PERSON_HEADERS, POSSIBLE_PERSON_HEADERS

# Columns that any table can be asked for.
FILE, ROW = "file_name", "row_number"
IMPLICIT = FILE, "sheet_name", ROW
# Other headers for a role, or for a name.
_USUAL = {
    "condition": ("concept", "rule", "task", "problem"),
    "person": (*PERSON_HEADERS, *POSSIBLE_PERSON_HEADERS),
    "item": ("item", "stimulus", "word", "question", "statement"),
    "answer": ("response", "answer", "judgment", "judgement", "guess", "rating", "value"),
}


def with_implicit(grid: Grid, names: Sequence[str]) -> Grid:
    """With those of the implicit columns that are among `names`."""
    for name in [name for name in IMPLICIT if name in names and not grid.find(name)]:
        labels, rows = [part.label for part in grid.parts], grid.frame.index
        if len(set(labels)) < len(labels):
            labels = [DATA_SUFFIX.sub("", part.name) for part in grid.parts]
        cells = rows.to_series() if name == ROW else from_codes(grid.part_indices(), labels, rows)
        grid = grid.with_columns({name: cells})
    return grid


def with_mapped(grid: Grid, mapping: Mapping[str, Sequence[str]]) -> Grid:
    """Applies the parameter `columns`. Several of theirs that are one of ours fill each other."""
    for ours, wanted in mapping.items():
        grid = with_implicit(grid, wanted)
        found = [name for name in map(grid.find, wanted) if name]
        for other in found[1:]:
            first, second = grid.frame[found[0]].astype(object), grid.frame[other].astype(object)
            both = ~is_empty(first) & ~is_empty(second)
            if as_names(first[both]).tolist() != as_names(second[both]).tolist():
                why = f"Its columns {found[0]!r} and {other!r} differ, so name one for {ours!r}."
                grid = grid.failing(why, parameter="columns")
            grid = grid.with_columns({found[0]: first.mask(is_empty(first), second)})
        if found:
            grid = replace(grid, names={**grid.names, ours: found[0]})
    return grid


def with_matched(grid: Grid, columns: Sequence[Column]) -> Grid:
    """With the columns that have our names. One that the user gave another use is not optional."""
    grid = with_implicit(grid, [column.name for column in columns])
    names, taken = dict(grid.names), set(grid.names.values())
    mapped = {header_key(ours): ours for ours in names}
    for column in columns:
        if ours := mapped.get(header_key(column.name)):
            names.pop(ours, None)
            names[column.name] = grid.names[ours]
        elif grid.choices.columns.get(column.name) != [NONE]:
            found = next(filter(None, map(grid.find, (column.name, *column.aliases))), None)
            if found and (column.required or found not in taken):
                names[column.name] = found
    return replace(grid, names=names)


def with_wanted(grid: Grid, table: Table, more: Sequence[Column]) -> Grid:
    """With all the `columns` to read. One that `more` names again is read as it says there."""
    grid = with_matched(grid, [column for column in more if column.name not in grid.wide])
    cues = [c for c in more if c.if_numeric and c.name in grid.names]
    floats = grid.frame.select_dtypes(float).dropna(axis=1, how="all").columns if cues else ()
    texts = [c.name for c in cues if grid.theirs(c) not in floats and _is_text(grid, c)]
    if texts:
        grid = grid.noting(f"Left out, as columns that hold no number: {listing(texts)}.")
    columns = {c.name: c for c in (*table.columns, *more) if c.name not in texts}
    names = {ours: theirs for ours, theirs in grid.names.items() if ours in columns}
    for theirs in map(grid.either, grid.choices.keep_columns):
        if theirs and theirs not in names.values():
            is_ours = header_key(theirs) in map(header_key, columns)
            name = f"{theirs} (as given)" if is_ours else theirs
            columns[name], names[name] = Column(name, "text", "Kept.", blank=True), theirs
    return replace(grid, columns=list(columns.values()), names=names)


def _is_text(grid: Grid, column: Column) -> bool:
    cells = grid.frame[grid.theirs(column)]
    # The first row spares looking through a column that is all numbers.
    if re.fullmatch(r"-?\d[\d.e+-]*", str(cells.array[0])):
        return False
    return bool(np.isnan(read_numbers(cells, Marks(".")).values).all())


def header_of(grid: Grid) -> list[str]:
    """The names that an analysis sees: ours where a column is one of ours."""
    ours: dict[str, list[str]] = {}
    for name, theirs in grid.names.items():
        ours.setdefault(theirs, []).append(name)
    taken, header = set(map(header_key, grid.names)), []
    for name in grid.header:
        header += ours.get(name, [] if is_unnamed(name) or header_key(name) in taken else [name])
    return header


def lookalikes(grid: Grid, column: Column) -> list[str]:
    """The unused headers that may be the column under another name."""
    key, known = (
        header_key(column.name),
        set(map(header_key, _USUAL.get(column.role or column.name, ()))),
    )
    unused = {name: header_key(name) for name in grid.header if name not in grid.names.values()}
    return [
        name
        for name, own in unused.items()
        if not grid.tool.is_sign(name)
        and not own.endswith(("duration", "time", "onset", "rt"))
        and (own in known or key in own or (len(own) > 3 and key.startswith(own)))
    ]


def lacking_column(grid: Grid, source: Grid, table: Table, column: Column) -> Grid:
    """With the fault that the `source`, which has the user's columns, lacks a required one."""
    name, likely = column.name, lookalikes(source, column)[:3]
    remedies: dict[str, dict[str, object]] = {
        f"It is {own}": {"columns": {name: own}} for own in likely
    }
    why = (
        f"It has no column {name!r:.200}. Its columns are "
        f"{listing((own[:60] for own in source.header), most=20)}. Rename one, or say which it is "
        f'with the parameter columns: {{"{name:.200}": "{(*likely, "your name for it")[0]}"}}.'
    )
    if table.wide and name in table.wide and grid.layout == "long":
        why += " If the table is wide, set layout."
        items = source.frame.get(source.names.get(table.wide[0]))
        is_long = table.wide[1] in grid.names or (items is not None and not items.is_unique)
        if len(source.header) > 3 and not is_long:
            layout = "participant_rows" if items is None else "participant_columns"
            remedies = {"The table is wide": {"layout": layout}, **remedies}
    if len(source.header) == 1 or re.search("[,;\t|]", "".join(source.header)):
        why += " If the columns are run together, set separator."
    return grid.failing(why, remedies, column=name)


def with_files_compared(grid: Grid) -> Grid:
    """With a fault for each column in use that some files have and others lack."""
    for column in grid.columns if len(grid.parts) > 1 else ():
        name, theirs = column.name, grid.theirs(column)
        has = np.array([theirs in part.header for part in grid.parts])
        is_excused = column.role == "person" or NONE in grid.choices.columns.get(name, ())
        if is_excused or name not in grid.names or has.all() or not has.any():
            continue
        indices = grid.part_indices()
        has[indices[~is_empty(grid.frame[theirs])]] = True
        # An experiment that was ended at its first screens has written few rows and columns.
        sizes = np.bincount(indices, minlength=len(has))
        lacking = np.flatnonzero(
            ~has & (sizes > (np.median(sizes) / 4 if grid.tool.screens else 0))
        )
        if files := [grid.parts[index].name for index in lacking.tolist()]:
            others = [*lookalikes(grid, column), *_only_in(grid, lacking, has), NONE][0]
            grid = grid.failing(
                f"The column {theirs!r} is not in {listing(files)}. Give its other name too, as "
                f"in columns {name}={theirs},{others}, or {NONE} if those files have no such data. "
                f"Or leave them out with where {FILE}!=NAME.",
                {
                    f"In those files it is {others}": {"columns": {name: [theirs, others]}},
                    "Leave those files out": {"where": {FILE: {"not": files}}},
                },
                column=theirs,
                file=files[0],
            )
    return grid


def _only_in(grid: Grid, lacking: np.ndarray, has: np.ndarray) -> list[str]:
    """The headers that a file which lacks a column has in its place."""
    usual = {name for index in np.flatnonzero(has).tolist() for name in grid.parts[index].header}
    return [name for name in grid.parts[lacking[0]].header if name not in usual]
