"""Several files or sheets as one grid."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.columns import header_key
from doxa.tables.grid import Grid, check_size
from doxa.tables.sources import DATA_SUFFIX

# What browsers, Windows and macOS add to a copy's name.
_COPY = re.compile(r"(?i)^copy of | ?\(\d+\)$|[ _-]+(copy|kopie|copie|copia)( \(?\d+\)?)?$")


def stacked(grids: Sequence[Grid]) -> Grid:
    """Columns are joined by their names, in any spelling."""
    spellings: dict[str, str] = {}
    frames, parts, offset = [], [], 0
    for grid in grids:
        alone = (name for name in grid.header if len(grid.by_key[header_key(name)]) == 1)
        names = {name: spellings.setdefault(header_key(name), name) for name in alone}
        header = [names.get(name, name) for name in grid.header]
        frames.append(grid.frame.set_axis(header, axis=1).set_axis(grid.frame.index + offset))
        parts.append(replace(grid.parts[0], offset=offset, header=header))
        offset += int(grid.frame.index[-1]) if len(grid.frame.index) else 0
    check_size(sum(map(len, frames)), len({name for part in parts for name in part.header}))
    noted: dict[str, list[str]] = {}
    for grid in grids:
        for note in grid.notes:
            noted.setdefault(note, []).append(grid.parts[0].name)
    return replace(
        max(grids, key=lambda grid: len(grid.tool.signs)),
        frame=pd.concat(frames),
        parts=parts,
        notes=tuple(f"{note} ({listing(files, most=3)})" for note, files in noted.items()),
        faults=tuple(fault for grid in grids for fault in grid.faults),
        hidden=[row + p.offset for g, p in zip(grids, parts, strict=True) for row in g.hidden],
        wording={name: text for grid in grids for name, text in grid.wording.items()},
    )


def without_copies(grids: Sequence[Grid]) -> list[Grid]:
    """Without files that copy another. The other has a note or, if it is not clear, a fault."""
    choice = grids[0].choices.copies
    kept: dict[int, Grid] = {}
    seen: dict[str, int] = {}
    # A copy's name is the longer.
    for index in np.argsort([len(grid.parts[0].name) for grid in grids], stable=True).tolist():
        grid, part = grids[index], grids[index].parts[0]
        path = DATA_SUFFIX.sub("", part.name)
        by_name = seen.get(_COPY.sub("", path)) if _COPY.search(path) else None
        by_content = seen.get(part.sha256) if part.sha256 else None
        original = by_name if by_content is None else by_content
        if original is None or choice == "keep":
            kept[index] = grid
            seen |= {path: index, part.sha256: index}
        elif choice or (by_content is not None and _COPY.search(path)):
            kept[original] = kept[original].noting(
                f"Left out {part.name!r}, a copy of another file."
            )
        else:
            sign = "is named like a copy of" if by_content is None else "is the same as"
            kept[original] = kept[original].failing(
                f"It {sign} {kept[original].parts[0].name!r}. Set copies to drop to leave it out, "
                "or to keep if it is other data.",
                {"It is a copy": {"copies": "drop"}, "It is other data": {"copies": "keep"}},
                file=part.name,
                parameter="copies",
            )
    return [kept[index] for index in sorted(kept)]
