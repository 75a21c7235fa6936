"""Several files or sheets as one grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.cells import concatenated, nothing
from doxa.tables.columns import header_key
from doxa.tables.faults import check_size
from doxa.tables.grid import Grid


def stacked(grids: Sequence[Grid]) -> Grid:
    """Columns are joined by their names, in any spelling."""
    spellings: dict[str, str] = {}
    noted: dict[str, list[str]] = {}
    files, parts, offset = [], [], 0
    for grid in grids:
        alone = (name for name in grid.header if len(grid.by_key[header_key(name)]) == 1)
        names = {name: spellings.setdefault(header_key(name), name) for name in alone}
        files.append({names.get(name, name): cells for name, cells in grid.cells.items()})
        parts.append(replace(grid.parts[0], offset=offset, header=list(files[-1])))
        offset += int(grid.rows[-1]) if grid.height else 0
        for note in grid.notes:
            noted.setdefault(note, []).append(grid.parts[0].name)
    header = dict.fromkeys(name for part in parts for name in part.header)
    check_size(sum(grid.height for grid in grids), len(header))
    pairs, blanks = list(zip(grids, parts, strict=True)), [nothing(grid.height) for grid in grids]
    return replace(
        max(grids, key=lambda grid: len(grid.tool.signs)),
        cells={
            n: concatenated([f.get(n, b) for f, b in zip(files, blanks, strict=True)])
            for n in header
        },
        rows=pd.Index(np.concatenate([g.rows.to_numpy() + part.offset for g, part in pairs])),
        parts=parts,
        notes=tuple(f"{note} ({listing(names, most=3)})" for note, names in noted.items()),
        faults=tuple(fault for grid in grids for fault in grid.faults),
        hidden=[row + part.offset for grid, part in pairs for row in grid.hidden],
        wording={name: text for grid in grids for name, text in grid.wording.items()},
    )
