"""A table on its way through the reader, with the notes and the faults found so far."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError, listing
from doxa.prose import counted
from doxa.tables.cells import text_of
from doxa.tables.checks import Origin, cell_error
from doxa.tables.choices import Choices
from doxa.tables.columns import Column, header_key
from doxa.tables.tools import ANY_TOOL, Tool

_UNNAMED = re.compile(r"column \d+|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
_REPEATED = re.compile(r" \(column \d+\)$")
_LISTED_VALUES, _LISTED_FAULTS = 20, 50

Remedies = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Fault:
    """A reason to stop. `remedies` has the parameters of each way to settle it, likeliest first."""

    error: InputError
    remedies: Remedies = field(default_factory=dict)
    values: Sequence[str] = ()

    def described(self) -> dict[str, Any]:
        remedies = [{"label": label, "params": own} for label, own in self.remedies.items()]
        own = {"detail": self.error.detail, "values": list(self.values), "remedies": remedies}
        return own | self.error.facts


def one_error(faults: Iterable[Fault]) -> InputError:
    """With the first fault's facts and, if that leaves anything out, all of them as `faults`."""
    first, *others = {fault.error.detail: fault for fault in faults}.values()
    if not others and not first.remedies:
        return first.error
    listed = [fault.described() for fault in [first, *others][:_LISTED_FAULTS]]
    lines = "".join(f"\n- {fault['detail']}" for fault in listed)
    detail = (
        f"There are {len(others) + 1:,} things to settle.{lines}" if others else first.error.detail
    )
    return InputError(detail, **first.error.facts, faults=listed)


@dataclass(frozen=True)
class BadCells:
    """The rows of a column that have one fault. `why` follows the value, and gives the remedy."""

    rows: np.ndarray
    why: str
    remedies: Remedies = field(default_factory=dict)
    labels: Sequence[str] = ()  # All of the column's, if `why` lists them.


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
    """`frame` holds cells (cells.py), and its index the rows' numbers as a spreadsheet shows them.

    Its columns are the user's until it is reshaped, and ours from then on.
    """

    frame: pd.DataFrame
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
    names: Mapping[str, str] = field(default_factory=dict)  # Their header for each of ours.
    columns: Sequence[Column] = ()
    marks: Callable[[], set[str]] = set  # The decimal marks that its numbers show.
    wide: Sequence[str] = ()  # These three are as in `Origin`.
    headers: Mapping[str, str] = field(default_factory=dict)
    unread: Mapping[str, str] = field(default_factory=dict)

    @functools.cached_property
    def header(self) -> list[str]:
        return self.frame.columns.tolist()

    @functools.cached_property
    def by_key(self) -> dict[str, list[str]]:
        """The headers that share each `header_key`."""
        found: dict[str, list[str]] = {}
        for name in self.header:
            for key in {header_key(name), header_key(as_typed(name))}:
                found.setdefault(key, []).append(name)
        return found

    @functools.cached_property
    def origin(self) -> Origin:
        files = [(part.name, part.offset) for part in self.parts] if len(self.parts) > 1 else []
        notes = [*self.remarks, *self.notes]
        return Origin(self.names, files, self.wide, self.headers, notes, self.unread)

    @functools.cached_property
    def finished(self) -> pd.DataFrame:
        """The frame as an analysis gets it."""
        return self.origin.attached(self.frame)

    def theirs(self, column: Column) -> str:
        return self.names.get(column.name, column.name)

    def with_role(self, role: str) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)

    def find(self, name: str) -> str | None:
        """The user's column of this name, in any spelling."""
        found = self.by_key.get(header_key(name), [])
        if name in found or not found:
            return name if found else None
        if not all(self.frame[found[0]].equals(self.frame[other]) for other in found):
            raise InputError(
                f"Its columns {listing(found)} are all named {name!r:.200}. Say which to use with "
                "the parameter columns, or rename all but one.",
                column=name,
            )
        return found[0]

    def either(self, name: str) -> str | None:
        """The user's column that has this name, or else the one that we know by it."""
        ours = {header_key(own): theirs for own, theirs in self.names.items()}
        return self.find(name) or ours.get(header_key(name))

    def part_indices(self) -> np.ndarray:
        """Each row's index in `parts`."""
        return np.searchsorted([part.offset for part in self.parts], self.frame.index) - 1

    def with_columns(self, columns: Mapping[str, pd.Series]) -> Self:
        frame = self.frame.copy(deep=False)
        for name, cells in columns.items():
            frame[name] = cells.array
        return replace(self, frame=frame)

    def keep(self, rows: np.ndarray) -> Self:
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def leave_out(self, rows: np.ndarray, why: str) -> Self:
        """Without these rows, and with a note that counts them."""
        if not rows.any():
            return self
        first = self.origin.row_text(self.frame.index[rows.argmax()])
        return self.keep(~rows).noting(
            f"Left out {counted(int(rows.sum()), 'row')} of {len(rows):,}: {why} (first {first})."
        )

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def failing(self, why: str, remedies: Remedies | None = None, **facts: Any) -> Self:
        """With a fault of the table as a whole."""
        file = f", file {facts['file']!r:.200}" if "file" in facts else ""
        error = InputError(f"Table {self.table!r}{file}: {why}", **{**facts, "table": self.table})
        return self.with_faults([Fault(error, remedies or {})])

    def refusing(
        self, column: str, rows: np.ndarray, why: str, remedies: Remedies | None = None
    ) -> Self:
        """With a fault of these rows' cells, if there are any."""
        return self.with_problems(column, [BadCells(rows, why, remedies or {})])

    def with_problems(self, column: str, problems: Iterable[BadCells]) -> Self:
        return self.with_faults([self._fault(column, bad) for bad in problems if bad.rows.any()])

    def with_faults(self, faults: Sequence[Fault]) -> Self:
        return replace(self, faults=(*self.faults, *faults)) if faults else self

    def _fault(self, column: str, bad: BadCells) -> Fault:
        cells = self.frame[column][bad.rows].drop_duplicates()
        first, *others = map(text_of, cells.iloc[:_LISTED_VALUES])
        located = [
            f"{text!r:.100} ({self.origin.row_text(row)})"
            for text, row in zip(others, cells.index[1:], strict=False)
            if text and not bad.labels
        ]
        why = f"{bad.why} Likewise {', '.join(located)}." if located else bad.why
        cell = self.origin.cell(self.frame, column, int(bad.rows.argmax()))
        error = cell_error(self.table, cell, first or None, why, int(bad.rows.sum()))
        return Fault(error, bad.remedies, bad.labels or [first, *others])


def frame_of(header: Sequence[str], columns: Sequence[pd.Series], first: int = 2) -> pd.DataFrame:
    """Columns of cells under distinct names, from the row numbered `first`."""
    frame = pd.DataFrame({index: cells.array for index, cells in enumerate(columns)}, copy=False)
    return frame.set_axis(range(first, first + len(frame))).set_axis(unique_names(header), axis=1)


def unique_names(header: Sequence[str]) -> list[str]:
    """A column with no name is `column 3`, and two of one name are `Q1 (column 3)` and so on."""
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    while (repeated := pd.Index(names, dtype=object).duplicated(keep=False)).any():
        names = [f"{n} (column {i + 1})" if repeated[i] else n for i, n in enumerate(names)]
    return names


def as_typed(name: str) -> str:
    """A header without what `unique_names` adds to a repeated one."""
    return _REPEATED.sub("", name)


def is_unnamed(name: str) -> bool:
    """Whether a header is what we, pandas or R put in an empty one."""
    return _UNNAMED.fullmatch(name) is not None


def check_size(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, limits.TABLE_ROWS, "rows"),
        (columns, limits.TABLE_COLUMNS, "columns"),
        (rows * columns, limits.TABLE_CELLS, "cells"),
    ):
        if count > most:
            raise LimitError(
                f"It has {count:,} {what}, and the limit is {most:,}. "
                "Split it, or leave out what the analysis does not use.",
                limit=most,
            )


def damaged() -> InputError:
    return InputError("It is damaged, cut short or protected by a password. Save it again.")
