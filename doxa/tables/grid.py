"""A table on its way through the reader, with the notes and the faults found so far."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from doxa.errors import InputError, listing
from doxa.prose import counted
from doxa.tables.cells import Cells, groups_of, text_of
from doxa.tables.checks import Origin, cell_error, source_text
from doxa.tables.choices import Choices
from doxa.tables.columns import Column, header_key
from doxa.tables.faults import Fault, Problem, Remedies, advice
from doxa.tables.tools import ANY_TOOL, Tool

_UNNAMED = re.compile(r"column \d+|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
_REPEATED = re.compile(r" \(column \d+\)$")
_LISTED = 20


@dataclass(frozen=True)
class Part:
    """A file or a sheet. Its row r is row `offset` + r of the whole.

    `label` is its name without the suffix. `point` says that its decimal mark is usually a point.
    """

    name: str = ""
    label: str = ""
    point: bool = True
    offset: int = 0
    header: Sequence[str] = ()


@dataclass(frozen=True)
class Grid:
    """The names of its `cells` are the user's until it is reshaped, and ours from then on."""

    cells: Mapping[str, Cells] = field(default_factory=dict)
    rows: pd.Index = field(default_factory=lambda: pd.RangeIndex(0))  # As a spreadsheet has them.
    table: str = ""
    choices: Choices = field(default_factory=Choices)
    notes: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    # From the source.
    parts: Sequence[Part] = (Part(),)
    remarks: Sequence[str] = ()  # Notes on the source as a whole, and not on one of its files.
    sheets: Sequence[str] = ()
    hidden: Sequence[int] = ()  # The rows that a workbook hides.
    wording: Mapping[str, str] = field(default_factory=dict)  # Each header's question.
    tool: Tool = ANY_TOOL
    unpacked: Sequence[str] = ()  # The columns that were keys in cells of JSON.
    # From the declaration.
    layout: str = "long"
    columns: Sequence[Column] = ()
    names: Mapping[str, str] = field(default_factory=dict)  # These five are as in `Origin`.
    wide: Sequence[str] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    unread: Mapping[str, str] = field(default_factory=dict)
    implied: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Cells:
        return self.cells[name]

    @property
    def height(self) -> int:
        return len(self.rows)

    @cached_property
    def header(self) -> list[str]:
        return list(self.cells)

    @cached_property
    def by_key(self) -> dict[str, list[str]]:
        """The headers that share each `header_key`."""
        found: dict[str, list[str]] = {}
        for name in self.header:
            for key in {header_key(name), header_key(as_typed(name))}:
                found.setdefault(key, []).append(name)
        return found

    @cached_property
    def origin(self) -> Origin:
        files = [(part.name, part.offset) for part in self.parts] if len(self.parts) > 1 else []
        notes = [*self.remarks, *self.notes]
        return Origin(self.names, files, self.wide, self.headers, notes, self.unread, self.implied)

    def theirs(self, column: Column) -> str:
        return self.names.get(column.name, column.name)

    def with_role(self, role: str) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)

    def find(self, name: str) -> str | None:
        """The user's column of this name, in any spelling."""
        if name in self.cells:
            return name
        found = self.by_key.get(header_key(name), [])
        if len({tuple(map(text_of, self[own].array)) for own in found if found[1:]}) > 1:
            raise InputError(
                f"Its columns {listing(found)} are all named {name!r:.200}. Say which to use with "
                "the parameter columns, or rename all but one.",
                column=name,
            )
        return found[0] if found else None

    def either(self, name: str) -> str | None:
        """The user's column that has this name, or else the one that we know by it."""
        ours = {header_key(own): theirs for own, theirs in self.names.items()}
        return self.find(name) or ours.get(header_key(name))

    def part_indices(self) -> np.ndarray:
        """Each row's index in `parts`."""
        return np.searchsorted([part.offset for part in self.parts], self.rows) - 1

    def groups(self, names: Sequence[str]) -> np.ndarray:
        return groups_of(map(self.cells.__getitem__, names), self.height)

    def indices(self, names: Sequence[str]) -> Iterable[np.ndarray]:
        """Those of the rows in each of the `groups`."""
        return pd.Series(groups := self.groups(names)).groupby(groups).indices.values()

    def head(self, count: int) -> list[tuple[str, ...]]:
        """The first rows, as text."""
        columns = (np.asarray(cells[:count].array, object) for cells in self.cells.values())
        return list(zip(*(map(text_of, own) for own in columns), strict=True))

    def first_row(self, rows: np.ndarray) -> str:
        return self.origin.row_text(self.rows[rows.argmax()])

    def with_cells(self, cells: Mapping[str, Cells]) -> Self:
        return replace(self, cells={**self.cells, **cells})

    def only(self, columns: Sequence[Column]) -> Self:
        return replace(self, cells={c.name: self[c.name] for c in columns}, columns=columns)

    def abandoned(self) -> Self:
        """For a fault after which nothing more can be read."""
        return replace(self.only(()), rows=self.rows[:0])

    def keep(self, rows: np.ndarray) -> Self:
        if rows.all():
            return self
        kept = {name: cells[rows] for name, cells in self.cells.items()}
        return replace(self, cells=kept, rows=self.rows[rows])

    def leave_out(self, rows: np.ndarray, why: str) -> Self:
        """Without these rows, and with a note that counts them."""
        if not rows.any():
            return self
        count = f"{counted(int(rows.sum()), 'row')} of {len(rows):,}"
        return self.keep(~rows).noting(f"Left out {count}: {why} (first {self.first_row(rows)}).")

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def with_fault(self, why: str, remedies: Remedies | None = None, **facts: Any) -> Self:
        """With a fault of the table as a whole."""
        detail = f"{source_text(self.table, facts)}: {why}{advice(remedies or {})}"
        error = InputError(detail, **{**facts, "table": self.table})
        return replace(self, faults=(*self.faults, Fault(error, remedies or {})))

    def with_problems(self, name: str, problems: Iterable[Problem]) -> Self:
        return reduce(lambda grid, problem: grid.with_bad_cells(name, *problem), problems, self)

    def with_bad_cells(
        self,
        name: str,
        rows: np.ndarray,
        why: str,
        remedies: Remedies | None = None,
        labels: Sequence[str] = (),
    ) -> Self:
        """With a fault of these rows' cells, if there are any. `why` follows the first's value."""
        if not rows.any():
            return self
        bad, numbers = self[name][rows], self.rows[rows]
        first, *others = map(text_of, bad.unique[:_LISTED])
        starts = numbers[~pd.Index(bad.by_value.codes).duplicated()]
        located = [
            f"{text!r:.100} ({self.origin.row_text(row)})"
            for text, row in zip(others, starts[1:], strict=False)
            if text and not labels
        ]
        why += advice(remedies or {}) + (f" Likewise {', '.join(located)}." if located else "")
        cell = self.origin.cell(self.cells, name, int(rows.argmax()), numbers[0])
        error = cell_error(self.table, cell, first or None, why, len(bad))
        fault = Fault(error, remedies or {}, labels or [first, *others])
        return replace(self, faults=(*self.faults, fault))


def grid_of(header: Sequence[str], columns: Sequence[Cells], first: int = 2) -> Grid:
    """A column with no name is `column 3`, and two of one name are `Q1 (column 3)` and so on.

    `first` is the number of the first row.
    """
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    while len(uses := Counter(names)) < len(names):
        names = [f"{own} (column {n})" if uses[own] > 1 else own for n, own in enumerate(names, 1)]
    height = len(columns[0]) if columns else 0
    return Grid(dict(zip(names, columns, strict=True)), pd.RangeIndex(first, first + height))


def as_typed(name: str) -> str:
    """A header without what `grid_of` adds to a repeated one."""
    return _REPEATED.sub("", name)


def is_unnamed(name: str) -> bool:
    """Whether a header is what we, pandas or R put in an empty one."""
    return _UNNAMED.fullmatch(name) is not None
