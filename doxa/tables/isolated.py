"""Opens a workbook, or an SPSS or Stata file, in a process of its own with capped memory.

A workbook of a few kilobytes can name a cell millions of places from the first, and the native
library would then take gigabytes. This file is run as a script, and imports nothing of doxa.
It takes the file on standard input and writes sheets in MessagePack, with each column packed apart.
"""

import contextlib
import io
import sys
from collections.abc import Iterable
from typing import Any

import msgpack

UNREADABLE, TOO_BIG = 3, 4


def _pack(column: Iterable[Any]) -> bytes:
    return msgpack.packb(column, default=lambda cell: str(getattr(cell, "value", cell)))


def _workbook(file: io.BytesIO) -> list[dict[str, Any]]:
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    book, sheets = CalamineWorkbook.from_filelike(file), []
    for place, about in enumerate(book.sheets_metadata):
        try:
            sheet = book.get_sheet_by_index(place, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # OpenDocument
            sheet, merged = book.get_sheet_by_index(place, load_merged_cells=False), []
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        # A cell that is merged downward stands for each of its rows.
        for (top, left), (bottom, _) in merged:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        columns = list(zip(*rows, strict=True))
        sheets.append(
            {
                "name": about.name,
                "visible": about.visible == SheetVisibleEnum.Visible,
                "rows": len(rows),
                "head": rows[:50],
                "columns": [[_pack(column[:50]), _pack(column[50:])] for column in columns],
            }
        )
    return sheets


def _labelled(file: io.BytesIO, kind: str) -> dict[str, Any]:
    import pyreadstat

    read = pyreadstat.read_sav if kind == "spss" else pyreadstat.read_dta
    columns, about = read(file, output_format="dict")
    return {
        "header": list(columns),
        "rows": len(next(iter(columns.values()), ())),
        "columns": [_pack(column) for column in columns.values()],
        "wording": about.column_labels,
        "labels": [list(about.variable_value_labels.get(name, {}).items()) for name in columns],
    }


def main(kind: str, memory: int) -> None:
    with contextlib.suppress(ImportError, ValueError):  # Windows and macOS have no such cap.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    file = io.BytesIO(sys.stdin.buffer.read())
    try:
        content = _workbook(file) if kind == "workbook" else _labelled(file, kind)
    except MemoryError:
        sys.exit(TOO_BIG)
    except ImportError:
        raise
    except BaseException as error:  # A panic in Rust is not an Exception.
        sys.exit(TOO_BIG if "limit exceeded" in str(error) else UNREADABLE)
    sys.stdout.buffer.write(_pack(content))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
