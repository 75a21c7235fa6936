"""Refusing a table's cells by name, and saying what the reader left out."""

import bisect
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.errors import InputError
from doxa.jsonvalues import plain

_ORIGIN = "doxa"


@dataclass(frozen=True)
class Origin:
    """How a table that was read leads back to the user's own.

    `names` has the user's name for each of our columns where it differs. `files` has each file's
    name and what was added to its rows' numbers. `wide` is as in `View`.
    """

    names: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[tuple[str, int]] = ()
    wide: tuple[str, str] | None = None
    notes: Sequence[str] = ()

    def attach(self, frame: pd.DataFrame) -> None:
        # As text, since pandas deep-copies a frame's attrs at every operation.
        if self.names or self.files or self.wide or self.notes:
            frame.attrs[_ORIGIN] = json.dumps(asdict(self))

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Origin":
        return cls(**json.loads(frame.attrs.get(_ORIGIN, "{}")))

    def locate(self, row: int) -> dict[str, Any]:
        """The row's number in its own file, and the file where there are several."""
        if not self.files:
            return {"row": row}
        name, offset = self.files[bisect.bisect_left(self.files, row, key=lambda f: f[1]) - 1]
        return {"file": name, "row": row - offset}

    def refusal(
        self, table: str, column: str, row: int, value: Any, why: str, count: int
    ) -> InputError:
        """`column` is the user's name for it."""
        place = self.locate(row)
        file = f", file {place['file']!r:.200}" if "file" in place else ""
        shown = "an empty cell" if value is None else f"{value!r:.200}"
        others = f" {count:,} rows have this fault." if count > 1 else ""
        return InputError(
            f"Table {table!r}{file}, column {column!r:.200}, row {place['row']}: "
            f"{shown} {why}{others}",
            table=table,
            column=column,
            value=value[:200] if isinstance(value, str) else value,
            **place,
        )


def refuse_rows(table: str, frame: pd.DataFrame, column: str, bad: ArrayLike, why: str) -> None:
    """Raise for the first row where `bad` holds. `why` follows the value, and gives the remedy."""
    rows = np.flatnonzero(bad)
    if rows.size == 0:
        return
    origin, cell = Origin.of(frame), frame[column].iloc[rows[0]]
    name = origin.names.get(column, column)
    if origin.wide and column in origin.wide and origin.wide[0] in frame:
        name = frame[origin.wide[0]].iloc[rows[0]]
    value = None if pd.isna(cell) else plain(cell)
    raise origin.refusal(table, name, plain(frame.index[rows[0]]), value, why, rows.size)


def reading_notes(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Warnings on what the reader left out or assumed."""
    noted = {name: Origin.of(frame).notes for name, frame in tables.items() if frame.attrs}
    return [f"Table {name!r}: {note}" for name, notes in noted.items() for note in notes]
