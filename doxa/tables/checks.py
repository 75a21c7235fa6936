"""Refusing a table's cells by name, and saying what the reader left out."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.errors import InputError
from doxa.jsonvalues import plain


class _Shared(dict[str, Any]):
    """Never changed, and so spared the deep copy that pandas makes of `attrs` at each step."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(frozen=True)
class Origin:
    """How a table that was read leads back to the user's own.

    `names` has the user's header for each of our columns. `files` has each of several files' names
    and what was added to its rows' numbers. `wide` names the columns that a wide layout's headers
    and cells became, and `headers` has each item's header. `unread` has why each study that was
    left out could not be read, and `implied` the parameters that the table itself gives.
    """

    names: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[tuple[str, int]] = ()
    wide: Sequence[str] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    unread: Mapping[str, str] = field(default_factory=dict)
    implied: Mapping[str, Any] = field(default_factory=dict)

    def attached(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs = {"origin": _Shared(vars(self))}
        return frame

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Origin":
        return cls(**frame.attrs.get("origin", {}))

    def locate(self, row: int) -> dict[str, Any]:
        """The row's number in its own file, and the file where there are several."""
        if not self.files:
            return {"row": int(row)}
        name, offset = self.files[bisect.bisect_left(self.files, row, key=lambda f: f[1]) - 1]
        return {"file": name, "row": int(row - offset)}

    def row_text(self, row: int) -> str:
        where = self.locate(row)
        return f"row {where['row']}" + (f" of {where['file']!r:.200}" if "file" in where else "")

    def cell(self, columns: Any, name: str, index: int, row: int) -> dict[str, Any]:
        """The user's column, row and file for the cell at `index` among a table's `columns`."""
        header = self.names.get(name, name)
        if name in self.wide and self.wide[0] in columns:
            header = columns[self.wide[0]].array[index]
            header = self.headers.get(header, header)
        return {"column": header, **self.locate(row)}


def source_text(table: str, facts: Mapping[str, Any]) -> str:
    """How a message names a table, and its file if the `facts` have one."""
    return f"Table {table!r}" + (f", file {facts['file']!r:.200}" if "file" in facts else "")


def cell_error(table: str, cell: Mapping[str, Any], value: Any, why: str, count: int) -> InputError:
    """`cell` is from `Origin.cell`, and `count` is the number of rows with the fault."""
    where = f"{source_text(table, cell)}, column {cell['column']!r:.200}, row {cell['row']}"
    shown = "an empty cell" if value is None else f"{value!r:.200}"
    others = f" {count:,} rows have this fault." if count > 1 else ""
    value = value[:200] if isinstance(value, str) else value
    return InputError(f"{where}: {shown} {why}{others}", table=table, value=value, **cell)


def refuse_rows(table: str, frame: pd.DataFrame, column: str, bad: ArrayLike, why: str) -> None:
    """Raise for the first row where `bad` holds. `why` follows the value, and gives the remedy."""
    rows = np.flatnonzero(bad)
    if rows.size:
        value = frame[column].iloc[rows[0]]
        cell = Origin.of(frame).cell(frame, column, rows[0], frame.index[rows[0]])
        raise cell_error(table, cell, None if pd.isna(value) else plain(value), why, rows.size)


def reading_notes(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Warnings on what the reader left out or assumed."""
    return [f"Table {name!r}: {note}" for name in tables for note in Origin.of(tables[name]).notes]


def implied_params(tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    return {
        name: own for table in tables.values() for name, own in Origin.of(table).implied.items()
    }


def unread_files(frame: pd.DataFrame) -> Mapping[str, str]:
    """Among files that are separate studies, each one that could not be read, with the reason."""
    return Origin.of(frame).unread
