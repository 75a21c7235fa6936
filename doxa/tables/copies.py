"""Data that is there twice: copied files, exports that overlap, and people pasted in again."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from doxa.prose import counted
from doxa.tables.grid import Grid
from doxa.tables.sources import DATA_SUFFIX

# What browsers, Windows and macOS add to a copy's name.
_COPY = re.compile(r"(?i)^copy of | ?\(\d+\)$|[ _-]+(copy|kopie|copie|copia)( \(?\d+\)?)?$")
_REMEDIES = {"It is a copy": {"copies": "drop"}, "It is other data": {"copies": "keep"}}
_RARE, _CHANCE, _MOST_BLOCKS = 4, 1e-12, 20


def without_copies(grid: Grid, ids: str | None) -> Grid:
    """Without the repeated rows, or with a fault if that is not clear. `ids` names the people."""
    if grid.choices.copies == "keep":
        return grid
    files, stems = grid.part_indices(), [DATA_SUFFIX.sub("", part.name) for part in grid.parts]
    contents = grid.groups(grid.header)
    rows = np.split(contents, np.searchsorted(files, range(1, len(stems))))
    originals, by_stem = _originals(rows, stems), {stem: i for i, stem in enumerate(stems)}
    # Two people may give the same few answers by chance. Neighbouring files show how easily.
    others = [own for index, own in enumerate(rows[:200]) if index not in originals]
    agreed = np.concatenate([np.arange(20) == 0, *map(np.isin, others, others[1:])]).mean()
    copies = []
    for index, stem in enumerate(stems):
        name, is_named = grid.parts[index].name, _COPY.search(stem) is not None
        original = originals.get(index, by_stem.get(_COPY.sub("", stem)) if is_named else None)
        if original is None:
            continue
        is_related = re.match(rf"{re.escape(stems[original])}([\W_]|$)", stem) is not None
        if not (is_named or is_related or agreed ** len(rows[index]) < _CHANCE):
            continue
        copies.append(index)
        other = grid.parts[original].name
        if grid.choices.copies or (is_named and np.array_equal(rows[index], rows[original])):
            grid = grid.noting(f"Left out {name!r}, a copy of {other!r}.")
        else:
            sign = "Its rows are all in" if index in originals else "It is named like a copy of"
            grid = grid.with_fault(f"{sign} {other!r}.", _REMEDIES, file=name, parameter="copies")
    kept = ~np.isin(files, copies)
    return _without_overlap(grid.keep(kept), contents[kept], ids) if ids else grid.keep(kept)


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


def _without_overlap(grid: Grid, contents: np.ndarray, ids: str) -> Grid:
    """A file overlaps an earlier one if just its first or last rows, of several people, are there.

    In a retest, the rows that agree are scattered.
    """
    files, first = grid.part_indices(), np.full(contents.max(initial=0) + 1, len(grid.parts))
    np.minimum.at(first, contents, files)
    repeated, overlap = first[contents] < files, np.zeros(grid.height, bool)
    for rows in np.split(np.arange(grid.height), np.flatnonzero(np.diff(files)) + 1):
        shared = rows[repeated[rows]]
        is_run = np.count_nonzero(np.diff(repeated[rows])) == 1
        overlap[shared] = is_run and len(grid[ids][shared].texts) > 1
    return _without(grid, overlap, "in an earlier file too")


def without_copied_people(grid: Grid) -> Grid:
    """A wide table's row is a copy if it repeats one with several values that no other row has.

    On a short scale no value is that rare, and only a block of rows shows itself to be pasted.
    """
    if grid.choices.copies == "keep" or grid.choices.as_read or len(grid.header) < _RARE:
        return grid
    contents = grid.groups(grid.header)
    repeated, rare = pd.Index(contents).duplicated(), np.zeros(grid.height, int)
    if not repeated.any():
        return grid
    for cells in grid.cells.values() if (~repeated).sum() > 5 else ():
        codes = cells.by_value.codes
        rare += np.bincount(codes, ~repeated)[codes] == 1
    copies = repeated & (rare >= _RARE)
    for _ in range(_MOST_BLOCKS):
        if not (block := _pasted_block(contents[~copies])).size:
            break
        copies[np.flatnonzero(~copies)[block]] = True
    return _without(grid, copies, "the same as an earlier row")


def _pasted_block(contents: np.ndarray) -> np.ndarray:
    """The indices of rows that repeat earlier ones in their order, for longer than chance would."""
    _, firsts, codes = np.unique(contents, return_index=True, return_inverse=True)
    lags = np.arange(len(codes)) - firsts[codes]
    if not (lag := np.bincount(lags, lags > 0).argmax()):
        return np.empty(0, int)
    agree = codes[lag:] == codes[:-lag]
    runs = np.cumsum(~agree)
    block = lag + np.flatnonzero(agree & (runs == np.bincount(runs, agree).argmax()))
    # In a retest, the rows outside the block agree often too.
    by_chance = (agree.sum() - len(block) + 1) / (len(agree) - len(block) + 20)
    return block if by_chance ** len(np.unique(codes[block])) < _CHANCE else block[:0]


def _without(grid: Grid, rows: np.ndarray, why: str) -> Grid:
    if grid.choices.copies or not rows.any():
        return grid.leave_out(rows, why)
    why = f"It has {counted(int(rows.sum()), 'row')} {why} (first {grid.first_row(rows)})."
    return grid.with_fault(why, _REMEDIES, parameter="copies")
