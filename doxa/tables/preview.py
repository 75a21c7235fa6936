"""How tables are read, for `doxa inspect` and the page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from doxa.errors import InputError
from doxa.tables.columns import Table
from doxa.tables.faults import Fault
from doxa.tables.grid import Grid
from doxa.tables.read import Source, open_tables, read_opened

_ROWS, _VALUES, _CHARACTERS = 10, 30, 200


def preview(
    declared: Sequence[Table], sources: Mapping[str, Any], params: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """For each given table, how it stands in its file and how it is read, as docs/files.md says."""
    opened = open_tables(declared, sources, params)
    try:
        grids = read_opened(declared, opened)
    except InputError as error:  # An option fits nothing, and the headers are needed to mend it.
        grids = {name: source.selected[0] for name, source in opened.items()}
        name = error.facts.get("table", next(iter(grids)))
        grids[name] = replace(grids[name], faults=(*grids[name].faults, Fault(error)))
    return {
        name: {
            **_as_found(source.found),
            **_as_read(grids[name]),
            "later_columns": _later_columns(source),
            "takes_more_columns": bool(source.table.more),
        }
        for name, source in opened.items()
    }


def _as_found(grid: Grid) -> dict[str, Any]:
    values = {}
    for name, cells in grid.cells.items():
        is_short = len(cells[:1000].texts) <= _VALUES and len(cells.by_text.values) <= _VALUES
        if is_short and all(len(text) <= _CHARACTERS for text in cells.texts):
            values[name] = cells.texts
    unchosen = [name for fault in grid.faults for name in fault.error.facts.get("sheets", ())]
    return {
        "header": grid.header,
        "rows": [[text[:_CHARACTERS] for text in row] for row in grid.head(_ROWS)],
        "row_count": grid.height,
        "values": values,
        "labels": {name: text[:_CHARACTERS] for name, text in grid.wording.items()},
        "sheets": list(grid.sheets or unchosen),
    }


def _later_columns(source: Source) -> list[str] | None:
    """Of files that are each a study, the first is shown. These are the others' own columns."""
    later = dict.fromkeys(name for grid in source.selected[1:] for name in grid.header)
    return [name for name in later if not source.found.find(name)] if later else None


def _as_read(grid: Grid) -> dict[str, Any]:
    roles = {column.role: column.name for column in grid.columns}
    texts = {r: grid[roles[r]].texts for r in ("study", "person", "item") if r in roles}
    counts = {role: len(own) for role, own in texts.items()}
    if {"study", "person"} <= counts.keys():
        counts["person"] = int(grid.groups([roles["study"], roles["person"]]).max()) + 1
    return {
        "studies": texts.get("study", []),
        "matches": dict(grid.names),
        "layout": grid.layout,
        "answers": list(grid.headers.values()),
        "counts": {"observation": grid.height, **counts} if grid.columns else {},
        "items": texts.get("item", [])[:_ROWS],
        "notes": list(grid.origin.notes),
        "faults": list({fault.error.detail: fault.described() for fault in grid.faults}.values()),
    }
