"""Several files or sheets as one grid."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.cells import as_names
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


def without_copies(grid: Grid) -> Grid:
    """Without the files whose rows are another's, or with a fault if that is not clear."""
    if grid.choices.copies == "keep":
        return grid
    files, stems = grid.part_indices(), [DATA_SUFFIX.sub("", part.name) for part in grid.parts]
    contents = np.zeros(len(files), np.uint64)
    for _, cells in grid.frame.items():
        codes = as_names(cells).cat.codes.to_numpy(np.int64)
        contents = pd.util.hash_array(contents + codes.astype(np.uint64))
    contents = pd.factorize(contents)[0]
    rows = np.split(contents, np.searchsorted(files, range(1, len(stems))))
    originals, by_stem = _originals(rows, stems), {stem: i for i, stem in enumerate(stems)}
    # Two people may give the same few answers by chance. Neighbouring files show how easily.
    others = [own for index, own in enumerate(rows[:200]) if index not in originals]
    agreed = np.concatenate([np.arange(20) == 0, *map(np.isin, others, others[1:])]).mean()
    for index, stem in enumerate(stems):
        name, is_named = grid.parts[index].name, _COPY.search(stem) is not None
        original = originals.get(index, by_stem.get(_COPY.sub("", stem)) if is_named else None)
        if original is None:
            continue
        is_related = re.match(rf"{re.escape(stems[original])}([\W_]|$)", stem) is not None
        if not (is_named or is_related or agreed ** len(rows[index]) < 1e-12):
            continue
        other = grid.parts[original].name
        if grid.choices.copies or (is_named and np.array_equal(rows[index], rows[original])):
            grid = grid.keep(grid.part_indices() != index)
            grid = grid.noting(f"Left out {name!r}, a copy of {other!r}.")
        else:
            sign = "Its rows are all in" if index in originals else "It is named like a copy of"
            grid = grid.failing(
                f"{sign} {other!r}. Set copies to drop to leave it out, or to keep if it is other "
                "data.",
                {"It is a copy": {"copies": "drop"}, "It is other data": {"copies": "keep"}},
                file=name,
                parameter="copies",
            )
    return grid


def _originals(rows: Sequence[np.ndarray], names: Sequence[str]) -> dict[int, int]:
    """For each file that another holds all of, that other. Rows that are alike have one number."""
    holders = np.full(sum(map(len, rows)), -1)
    seen: dict[bytes, int] = {}
    originals = {}
    # A copy has no more rows than its original, and the longer name.
    for index in sorted(range(len(rows)), key=lambda index: (-len(rows[index]), len(names[index]))):
        own, same = holders[rows[index]], seen.setdefault(rows[index].tobytes(), index)
        if same != index or (own.size and own.min() == own.max() >= 0):
            originals[index] = same if same != index else int(own[0])
        holders[rows[index][own < 0]] = index
    return originals
