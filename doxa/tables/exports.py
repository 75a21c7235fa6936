"""What surrounds the data in a file: rows of wording, empty rows, and JSON in cells."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from doxa.tables.cells import Cells, all_empty, cells_of, text_of
from doxa.tables.columns import NO_ANSWER, header_key
from doxa.tables.faults import check_size
from doxa.tables.grid import Grid, as_typed, is_unnamed
from doxa.tables.tools import tool_of
from doxa.tables.totals import without_total_rows

_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_NUMBER = re.compile(r"[-+\d.,]+")


def only_data(grid: Grid) -> Grid:
    if grid.choices.as_read or not grid.height:
        return grid
    return without_total_rows(_without_empty_rows(_without_wording(grid)))


def _without_wording(grid: Grid) -> Grid:
    """Below any second header, which becomes the grid's `wording`. It also tells the tool."""
    grid = replace(grid, tool=tool_of(grid.header))
    rows = grid.head(2)
    count = next((n for n, row in enumerate(rows, 1) if any(map(_IMPORT_ID.match, row))), 0)
    if (named_below := tool_of(rows[0])).wording:  # Qualtrics once had V1 above ResponseID.
        grid, count = replace(grid, tool=named_below), count or 1
    elif not count and grid.tool.wording and not rows[0][0]:
        count = 1
    elif not count and not any(map(_NUMBER.fullmatch, rows[0])) and _is_wording(*grid.head(200)):
        grid, count = grid.noting(f"Row {grid.rows[0]} was read as a second header."), 1
    if not count:
        return grid
    pairs = zip(grid.header, rows[0], strict=True)
    wording = {name: text for name, text in pairs if text[:1] not in "{" and text != "Response"}
    return replace(grid.keep(np.arange(grid.height) >= count), wording=wording)


def _is_wording(row: Sequence[str], *rest: Sequence[str]) -> bool:
    """Whether the row has words of its own above each column of numbers or of a few answers."""
    found, is_wide = [], len(set(row)) > 5
    for text, *cells in zip(row, *rest, strict=True):
        below = [own for own in cells if own not in NO_ANSWER]
        is_question = is_wide or re.search(r"\?| .* ", text)
        if text in NO_ANSWER:
            continue
        if 2 * len(list(filter(_NUMBER.fullmatch, below))) > len(below):
            found.append(text if text[0].isalpha() else "")
        elif 2 * len(set(below)) < len(below) and (text in below or is_question):
            found.append("" if text in below else text)
    return len(set(found)) > max(1, len(found) / 2) and all(found)


def _without_empty_rows(grid: Grid) -> Grid:
    """Without rows that hold nothing, or repeat the header where files were pasted together."""
    grid = grid.keep(~all_empty(grid.cells.values(), grid.height))
    named = {name: cells for name, cells in grid.cells.items() if not is_unnamed(name)}
    if len(grid.cells) < 2 or not named or any(cells.is_numeric for cells in named.values()):
        return grid
    headers = np.ones(grid.height, bool)
    for name, cells in named.items():
        if headers.any():
            headers[headers] = (cells if headers.all() else cells[headers]).equals(as_typed(name))
    return grid.keep(~headers)


def with_json_unpacked(grid: Grid, headers: Sequence[str]) -> Grid:
    """An object of one answer in a cell is that answer, and each key is a column too.

    jsPsych's survey screens write such cells. `headers` are those of the answers.
    """
    wanted = () if grid.choices.as_read else {"response", "responses", *map(header_key, headers)}
    for name in [name for name in grid.header if header_key(name) in wanted]:
        cells = grid[name]
        if not any(map(_object, (cells if grid.tool.screens else cells[:20]).unique)):
            continue
        objects = list(map(_object, cells.unique))
        keys = list(dict.fromkeys(key for found in objects for key in found))
        check_size(grid.height, len(grid.header) + len(keys))
        answers = {f"{name}.{k}" if grid.find(k) else k: [o.get(k) for o in objects] for k in keys}
        grid = replace(grid, unpacked=[*grid.unpacked, *answers])
        pairs = zip(objects, cells.unique, strict=True)
        answers[name] = [next(iter(own.values())) if len(own) == 1 else cell for own, cell in pairs]
        codes = cells.by_value.codes
        grid = grid.with_cells({n: Cells(cells_of(a).values, codes) for n, a in answers.items()})
    return grid


def _object(cell: Any) -> dict[str, Any]:
    try:
        return json.loads(cell) if text_of(cell).startswith('{"') else {}
    except (ValueError, TypeError, RecursionError):
        return {}
