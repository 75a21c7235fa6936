"""How rows fall into the levels of two grouping factors, nested or crossed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

# A full matrix is quicker than a sparse one if it is this small, or has this share of its cells.
_SMALL, _DENSE = 20_000, 0.1


class Cells:
    """The pairs of levels that have rows, sorted by the major factor: the one with more levels.

    `major`, `minor`: (cells,), each one's levels. Cell c owns the sorted rows from `bounds[c]` to
    `bounds[c + 1]`. A vector over levels holds the major ones first. The design is `crossed` unless
    each major level meets one minor level.
    """

    def __init__(self, major: np.ndarray, minor: np.ndarray, bounds: np.ndarray) -> None:
        self.major, self.minor, self.bounds, self.counts = major, minor, bounds, np.diff(bounds)
        self.majors, self.minors = int(major.max()) + 1, int(minor.max()) + 1
        self.crossed = len(major) > self.majors
        self.dense = self.majors * self.minors < max(_SMALL, len(major) / _DENSE)
        self.flat = major * self.minors + minor
        self._major_bounds = np.searchsorted(major, np.arange(self.majors + 1))
        self._minor_order = np.argsort(minor, kind="stable")
        self._minor_starts = np.searchsorted(minor[self._minor_order], np.arange(self.minors))

    def by_major(self, values: np.ndarray) -> np.ndarray:
        """Sums (..., cells) to (..., majors)."""
        return np.add.reduceat(values, self._major_bounds[:-1], axis=-1) if self.crossed else values

    def by_minor(self, values: np.ndarray) -> np.ndarray:
        """Sums (..., cells) to (..., minors)."""
        return np.add.reduceat(values.take(self._minor_order, axis=-1), self._minor_starts, axis=-1)

    def by_level(self, values: np.ndarray) -> np.ndarray:
        """Sums (..., cells) to (..., levels), as Z' does."""
        return np.concatenate([self.by_major(values), self.by_minor(values)], axis=-1)

    def by_factor(self, values: np.ndarray) -> np.ndarray:
        """Sums (levels,) to (2,)."""
        return np.add.reduceat(values, (0, self.majors))

    def at_cells(self, values: np.ndarray) -> np.ndarray:
        """From (levels,) to each cell's sum of its two, as Z does."""
        upper, lower = self.split(values)
        return upper.take(self.major) + lower.take(self.minor)

    def at_levels(self, pair: np.ndarray) -> np.ndarray:
        """From (2,) to (levels,)."""
        return pair.repeat((self.majors, self.minors))

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., levels) as (..., majors) and (..., minors)."""
        return values[..., : self.majors], values[..., self.majors :]

    def matrix(self, values: np.ndarray) -> np.ndarray | sparse.csr_array:
        """(cells,) as (majors, minors)."""
        if self.dense:
            return np.bincount(self.flat, values, self.majors * self.minors).reshape(
                self.majors, -1
            )
        return sparse.csr_array((values, self.minor, self._major_bounds))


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
    major, minor = [codes[name] for name in names] + [np.zeros(count, int)] * (2 - len(names))
    key = major * (minor.max() + 1) + minor
    order = np.argsort(key, kind="stable")
    firsts = np.flatnonzero(np.diff(key[order], prepend=-1))
    cells = Cells(major[order[firsts]], minor[order[firsts]], np.append(firsts, count))
    if len(names) == 2 and cells.majors == cells.minors and not cells.crossed:
        alone = group_rows({names[0]: factors[names[0]]})
        return replace(alone, dropped={names[1]: f"groups the rows exactly as {names[0]} does"})
    return Groups(tuple(names), dropped, levels, order, cells)
