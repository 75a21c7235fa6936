"""From a view to the DataFrame that an analysis gets."""

import contextlib
import hashlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.errors import InputError
from doxa.prose import counted
from doxa.tables.arrays import MIXED, as_text, decoded, is_number, text_bytes
from doxa.tables.assembly import assemble, column_values, texts_of
from doxa.tables.cells.distinct import FEW, among, distinct, tidy_texts
from doxa.tables.cells.kinds import Cells, empty_cells, empty_in, read_cells
from doxa.tables.cells.numbers import CellError, Marks, marks_shown, read_numbers
from doxa.tables.checks import Origin
from doxa.tables.clutter import logs_every_screen, without_empty_rows
from doxa.tables.columns import Column, tidy
from doxa.tables.view import View, shown_header

_THREADS_FROM = 100_000


@dataclass(frozen=True)
class FrameReader:
    """Reads a view's `columns`, each of which is at a position of its grid."""

    view: View
    columns: Mapping[Column, int]
    decimal: str | None = None
    true_values: Sequence[Any] = ()
    missing_values: Sequence[str] = ()

    def frame(self, hashed: bool) -> tuple[pd.DataFrame, str]:
        """The table and, if it is to be `hashed`, the SHA-256 of its content."""
        # Rows that hold no data are looked for only on a sign of them, as most tables have none.
        if not logs_every_screen(self.view.grid.header):
            with contextlib.suppress(InputError):
                frame, sha256 = self._frame(hashed)
                if not self._holds_own_header(frame):
                    return frame, sha256
        reader = replace(self, view=replace(self.view, grid=without_empty_rows(self.view.grid)))
        return replace(reader, view=reader._without_other_rows())._frame(hashed)

    def _frame(self, hashed: bool) -> tuple[pd.DataFrame, str]:
        rows = self.view.grid.rows
        if not len(rows):
            raise InputError("It has a header and no rows. Add the data below the header.")

        names = tuple(column.name for column in self.columns)
        if len(rows) < _THREADS_FROM:
            columns = list(map(self._read, self.columns, self.columns.values()))
        else:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                columns = list(pool.map(self._read, self.columns, self.columns.values()))
        frame = assemble(names, columns, rows)
        self._origin().attach(frame)
        return frame, _digest(dict(zip(names, columns, strict=True))) if hashed else ""

    def _holds_own_header(self, frame: pd.DataFrame) -> bool:
        cells = column_values(frame, 0)
        if not isinstance(cells, pd.Categorical) or self.view.wide:
            return False
        name = self.view.grid.header[next(iter(self.columns.values()))]
        texts = texts_of(cells)
        return name in texts.to_pylist() if len(texts) <= FEW else texts.index(name).as_py() >= 0

    def _array(self, column: Column, place: int) -> pa.Array:
        array = self.view.grid.column(place)
        if self.missing_values and (column.blank or column.kind not in ("text", "id")):
            missing = among(array, self.missing_values)[0]
            return array.take(pa.array(np.arange(len(array)), mask=missing))
        return array

    def _read(self, column: Column, place: int) -> Cells:
        array, grid = self._array(column, place), self.view.grid
        marks = Marks(self.decimal, grid.point, self._marks_shown)
        try:
            if column.kind == "number" and len({part.point for part in grid.parts}) > 1:
                cells = self._read_file_by_file(array, marks)
            else:
                cells = read_cells(array, column.kind, marks, self.true_values)
            if not column.blank and np.count_nonzero(empty := empty_in(cells)):
                raise CellError(
                    empty, "is not allowed: every row needs a value. Fill it in, or remove the row."
                )
        except CellError as error:
            raise self._refusal(column, error) from None
        return cells

    def _read_file_by_file(self, array: pa.Array, marks: Marks) -> Cells:
        """Files that were saved in different countries each have their own decimal mark."""
        grid, pieces = self.view.grid, []
        starts = np.searchsorted(grid.rows, [part.offset + 1 for part in grid.parts]).tolist()
        for part, start, end in zip(grid.parts, starts, [*starts[1:], len(array)], strict=True):
            own = Marks(None if part.point else marks.stated, part.point)
            try:
                pieces.append(read_numbers(array[start:end], own))
            except CellError as error:
                raise CellError(np.pad(error.bad, (start, 0)), error.why) from None
        return np.concatenate(pieces)

    def _marks_shown(self) -> set[str]:
        arrays = [
            self._array(c, at) for c, at in self.columns.items() if c.kind in ("number", "rating")
        ]
        values = [distinct(array)[1][:10_000] for array in arrays[:20]]
        texts = [v.field("text") if v.type == MIXED else v for v in values if not is_number(v)]
        return marks_shown(text for array in texts for text in tidy_texts(array))

    def _without_other_rows(self) -> View:
        """Without rows that are not observations, such as instruction screens and footnotes."""
        view = self.view
        own = [c for c in self.columns if c.name != "participant" and c in view.table.columns]
        empty = {c: empty_cells(view.grid.column(self.columns[c]), c.kind) for c in own}
        needed = [empty[c] for c in own if not c.blank]
        if logs_every_screen(view.grid.header):
            answers = [empty[c] for c in own if c.blank and c.kind != "text"]
            other = np.any([*needed, *([np.all(answers, axis=0)] if answers else [])], axis=0)
        elif needed and len(own) > 1:
            other = np.all(list(empty.values()), axis=0)
        else:
            other = np.all(
                [empty_cells(view.grid.column(p)) for p in self.columns.values()], axis=0
            )
        if not np.any(other) or np.all(other):
            return view
        first = self._origin().locate(int(view.grid.rows[other.argmax()]))
        place = f"row {first['row']}" + (f" of {first['file']!r}" if "file" in first else "")
        return view.keep(~other).noting(
            f"{counted(int(other.sum()), 'row')} of {len(other):,} held no observation in the "
            f"columns used, and {'was' if other.sum() == 1 else 'were'} left out (first {place})."
        )

    def _origin(self) -> Origin:
        grid = self.view.grid
        header = shown_header(grid)
        names = {c.name: header[at] for c, at in self.columns.items() if header[at] != c.name}
        files = [(part.name, part.offset) for part in grid.parts]
        return Origin(names, files, self.view.wide, grid.notes)

    def _refusal(self, column: Column, error: CellError) -> InputError:
        view, at, origin = self.view, int(error.bad.argmax()), self._origin()

        def text(place: int | None) -> str:
            assert place is not None
            return tidy(as_text(decoded(view.grid.column(place)[at : at + 1]))[0].as_py())

        name = origin.names.get(column.name, column.name)
        if view.wide and column.name in view.wide:
            name = text(view.ours(view.wide[0]))
        row, value = int(view.grid.rows[at]), text(self.columns[column]) or None
        return origin.refusal(view.table.name, name, row, value, error.why, int(error.bad.sum()))


def _digest(columns: Mapping[str, Cells]) -> str:
    """The SHA-256 of a table's content, whatever it was read from."""
    sha = hashlib.sha256()
    for name, cells in columns.items():
        if isinstance(cells, pd.Categorical):
            parts = [*text_bytes(texts_of(cells)), np.ascontiguousarray(cells.codes)]
        elif isinstance(cells, np.ndarray):
            parts = [np.ascontiguousarray(cells)]
        elif isinstance(cells, pd.arrays.BooleanArray):
            parts = [cells.to_numpy(float, na_value=np.nan)]
        else:
            parts = [*text_bytes(texts_of(cells))]
        sha.update(f"{name!r} {len(parts[0])}".encode())
        for part in parts:
            sha.update(part.data)
    return sha.hexdigest()
