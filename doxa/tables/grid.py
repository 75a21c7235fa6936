"""A table as its source holds it, before any column has a meaning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Grid:
    """`column` gives a column by position, so that those we do not use are never converted.

    `rows` are the rows' numbers as a spreadsheet shows them. `point` says that the source is of a
    kind whose decimal mark is a point. `notes` are sentences on what was left out.
    """

    header: Sequence[str]
    column: Callable[[int], pa.Array]
    rows: np.ndarray
    point: bool = True
    notes: tuple[str, ...] = ()
    files: Sequence[tuple[str, int]] = field(default=(), repr=False)

    def keep(self, mask: np.ndarray) -> Self:
        if mask.all():
            return self
        chosen = pa.array(mask)
        return replace(self, column=lambda i: self.column(i).filter(chosen), rows=self.rows[mask])
