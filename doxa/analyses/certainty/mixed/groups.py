"""How rows fall into the levels of two grouping factors, nested or crossed."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_DENSE = 0.2


@dataclass(frozen=True)
class Cells:
    """The pairs of levels that have rows, sorted by the major factor: the one with more levels.

    Major level a owns the cells from `starts[a]` to `starts[a + 1]`, and cell c owns the sorted
    rows from `rows[c]` to `rows[c + 1]`. A vector over levels holds the major ones first.
    The design is `crossed` unless each major level meets one minor level, and `dense` if it is
    crossed and enough of the pairs have rows that a full matrix is quicker.
    """

    starts: np.ndarray
    rows: np.ndarray
    major: np.ndarray
    minor: np.ndarray
    majors: int
    minors: int
    crossed: bool
    dense: bool

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """Each cell's number of rows."""
        return np.diff(self.rows).astype(float)

    @functools.cached_property
    def indices(self) -> np.ndarray:
        """Each cell's index in a flattened (majors, minors)."""
        return self.major.astype(np.intp) * self.minors + self.minor

    def by_level(self, pair: np.ndarray) -> np.ndarray:
        """Each factor's value, for each of its levels."""
        return pair.repeat((self.majors, self.minors))

    def by_factor(self, values: np.ndarray) -> np.ndarray:
        """The sum over each factor's levels."""
        return np.add.reduceat(values, (0, self.majors))


@dataclass(frozen=True)
class Groups:
    """`factors` names the major factor, then the minor, less those that are `dropped` and why.

    `order` sorts the rows by cell, and `levels` holds the code of each level of each factor.
    """

    factors: tuple[str, ...]
    dropped: dict[str, str]
    levels: dict[str, np.ndarray]
    order: np.ndarray
    cells: Cells


def group_rows(factors: Mapping[str, np.ndarray]) -> Groups:
    """Group by two factors' integer codes, dropping any whose variance the data cannot tell."""
    count = len(next(iter(factors.values())))
    levels, codes, dropped = {}, {}, {}
    for name, given in factors.items():
        used = np.bincount(given) > 0
        if used.sum() == 1:
            dropped[name] = "has one level"
        elif used.sum() == count:
            dropped[name] = "has one row for each level"
        else:
            levels[name], codes[name] = np.flatnonzero(used), (np.cumsum(used) - 1)[given]
    names = sorted(levels, key=lambda name: -len(levels[name]))
    absent = [np.zeros(count, np.int64)] * (2 - len(names))
    order, cells = _sort_into_cells(*(codes[name] for name in names), *absent)
    if len(names) == 2 and cells.majors == cells.minors and not cells.crossed:
        kept = group_rows({names[0]: factors[names[0]]})
        reason = {names[1]: f"groups the rows exactly as {names[0]} does"}
        return Groups(kept.factors, reason, kept.levels, kept.order, kept.cells)
    return Groups(tuple(names), dropped, levels, order, cells)


def _sort_into_cells(major: np.ndarray, minor: np.ndarray) -> tuple[np.ndarray, Cells]:
    majors, minors = int(major.max()) + 1, int(minor.max()) + 1
    key = major * minors + minor
    order = np.argsort(key, kind="stable")
    firsts = np.flatnonzero(np.diff(key[order], prepend=-1))
    # Numba checks signed indices for being negative, at every access.
    major, minor = major[order[firsts]].astype(np.uint32), minor[order[firsts]].astype(np.uint32)
    starts = np.searchsorted(major, np.arange(majors + 1)).astype(np.uint32)
    rows = np.append(firsts, len(key)).astype(np.uint32)
    crossed = len(firsts) > majors
    dense = crossed and len(firsts) > _DENSE * majors * minors
    return order, Cells(starts, rows, major, minor, majors, minors, crossed, dense)
