"""CSV and its relatives."""

import codecs
import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from doxa.errors import InputError, LimitError
from doxa.prose import counted
from doxa.tables.cells import Cells, all_empty, from_pandas, text_array
from doxa.tables.faults import check_size
from doxa.tables.formats.headers import HEAD_ROWS, Hints, below_header, find_header
from doxa.tables.grid import Grid, Part
from doxa.tables.options import SEPARATORS

# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. We write
# one before any such text, even if it has apostrophes already, and so can always take one off.
FORMULA = r"'*[=+\-@\t\r]"
_DEFUSED = re.compile(f"'{FORMULA}".encode())
_HEAD_BYTES = 2**19
_BLOCK_BYTES = 2**22  # A row has to fit in a block.
_STATED_SEPARATOR = re.compile(rb'"?sep=([,;\t| ])"?[,;\t]*\r?\n')
_QUOTED = r'"(?:[^"]++|"")*+"'
_DIGITS = re.compile("(?<![0-9:/-])[0-9]++(?![:/-])")  # Not those of a date or a time.
# What spreadsheets write. Among fewer rivals, a few accented letters are judged better.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("mac-roman", "cp932", "cp949", "gb18030", "big5"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The text in UTF-8, and a note if its encoding is a guess."""
    name = encoding or _encoding(data)
    try:
        decoded = data.decode(name)
        text = data if name in ("ascii", "utf-8") else decoded.encode()
    except UnicodeError:
        raise InputError(
            f"It is not {name} text, nor another kind of file that doxa reads. Save it as CSV in "
            "UTF-8, or set encoding.",
            parameter="encoding",
        ) from None
    sure = encoding or name.lower().startswith(("utf", "ascii"))
    note = f"It was read as {name}. If accented letters look wrong, set encoding."
    return text.removeprefix(codecs.BOM_UTF8), () if sure else (note,)


def _encoding(data: bytes) -> str:
    import chardet

    # All of the file is judged, as its first accent may be in its last row.
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"


def delimited_grid(data: bytes, hints: Hints) -> Grid:
    """`data` is UTF-8."""
    if stated := _STATED_SEPARATOR.match(data):
        data = data[stated.end() :]
    if not data.endswith(b"\n") or data[-3:].count(b"\n") > 1:
        data = data.rstrip(b"\r\n") + b"\n"
    sample = io.StringIO(data[:_HEAD_BYTES].decode(errors="ignore"), newline="")
    lines = list(itertools.islice(sample, 4 * HEAD_ROWS))
    separator = hints.choices.separator or (stated[1].decode() if stated else _separator(lines))
    index = find_header(_rows(lines, separator), hints)
    head = list(itertools.islice(_rows(lines, separator), index + 2)) or [[""]]
    if f'{separator} "'.encode() in data[:_HEAD_BYTES]:
        spaced = rf'({_QUOTED})|({re.escape(separator)}) +(?=")'
        data = re.sub(spaced.encode(), rb"\1\2", data)
    table = _parse(data, separator, max(1, *map(len, head)), _repetitive(data, lines, separator))
    columns = [_cells(column[index + 1 :]) for column in table.columns]
    del table
    pa.default_memory_pool().release_unused()  # Or the parser's memory stays taken during checks.
    if b"'" in data and _DEFUSED.search(data):
        head[index] = list(map(_restored, head[index]))
        columns = [cells.map(_restored) for cells in columns]
    if _has_row_names(columns, len(head[index])):
        head[index].insert(0, "")
    notes = _check_widths(columns, head[index], index + 2)
    point = separator == "," or (separator == SEPARATORS["none"] and b"," not in data)
    return replace(below_header(columns, head, index), parts=[Part(point=point)]).noting(*notes)


def _repetitive(data: bytes, lines: list[str], separator: str) -> list[int]:
    """A large file's columns that repeat their values, and take a tenth of the memory as codes."""
    columns = itertools.zip_longest(*_rows(lines, separator)) if len(data) > _BLOCK_BYTES else ()
    return [index for index, own in enumerate(columns) if 2 * len(set(own)) < len(own)]


def _cells(column: pa.ChunkedArray) -> Cells:
    is_coded = pa.types.is_dictionary(column.type)
    return from_pandas(column.to_pandas()) if is_coded else Cells(text_array(column))


def _restored(cell: Any) -> Any:
    return re.sub(f"^'({FORMULA})", r"\1", cell) if isinstance(cell, str) else cell


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    with contextlib.suppress(csv.Error):  # A huge cell ends the sample.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        yield from itertools.islice(reader, HEAD_ROWS)


def _separator(lines: list[str]) -> str:
    from clevercsv import Detector

    # What is in quotes says nothing of the separator, and the library takes no NUL.
    sample = re.sub(f"{_QUOTED}|\0", "x", "".join(lines)).splitlines(keepends=True)
    # Nor do a number's digits, and the library's time goes on judging each distinct cell.
    text = _DIGITS.sub("1", "".join(sample[:20])[:8000])
    dialect = Detector().detect(text, delimiters=",;\t|", method="consistency")
    return (dialect.delimiter or SEPARATORS["none"]) if dialect else ","


def _parse(data: bytes, separator: str, width: int, coded: list[int]) -> pa.Table:
    """Every row as text, the empty ones too. Cells that a short row lacks are null."""
    lines = max(data.count(b"\n"), data.count(b"\r"))
    check_size(lines - 1, width)
    if lines * width > max(2**24, 16 * len(data)):
        raise LimitError(
            f"Its widest row has {width:,} cells and most have far fewer, so that it would take "
            "too much memory. Remove the stray cells or the empty rows."
        )
    names, quoted = [str(index) for index in range(width)], b'"' in data
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                pad_short_rows=True,
            ),
            arrow_csv.ConvertOptions(
                column_types={str(n): pa.dictionary(pa.int32(), pa.large_string()) for n in coded},
                default_column_type=pa.large_string(),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        found = re.search(r"Expected \d+ columns, got (\d+)", str(error))
        if found and int(found[1]) > width:
            return _parse(data, separator, max(int(found[1]), width + width // 2), coded)
        _check_quotes(data, separator)
        raise InputError("It cannot be read as rows and columns. Save it again as CSV.") from None
    if quoted and table.num_rows < lines:
        _check_quotes(data, separator)
    return table


def _check_quotes(data: bytes, separator: str) -> None:
    """A quote that is never closed would swallow the rows after it."""
    edge = re.escape(separator) + r"\r\n"
    sound = rf'(?:[^"]++|(?<=[^{edge}])"|{_QUOTED}(?= *[{edge}])|"[^"\r\n]*+")*+'
    found = re.match(sound.encode(), data)
    if found and found.end() < len(data):
        row = re.sub(_QUOTED.encode(), b"", data[: found.end()]).count(b"\n") + 1
        raise InputError(
            f'Row {row} opens a quotation mark (") that is not closed. Close it, or remove it.',
            row=row,
        )


def _check_widths(columns: list[Cells], header: list[str], first: int) -> list[str]:
    """Rows that are longer or shorter than the header may have their cells in the wrong columns."""
    width = len(header)
    for cells in columns[width:]:
        if (extra := np.flatnonzero(~cells.is_empty())).size:
            row, value = first + int(extra[0]), cells.array[extra[0]]
            raise InputError(
                f"Row {row} has more cells than the header's {width}, such as {value!r:.200}. Put "
                "quotation marks around a cell that holds the separator, name every column, or set "
                "separator.",
                row=row,
                value=value[:200],
                parameter="separator",
            )
    if width < 2 or not header[-1].strip():
        return []
    short = np.flatnonzero(columns[width - 1].is_null())
    rows = short[~all_empty((cells[short] for cells in columns), len(short))] if short.size else []
    return [
        f"The header has more cells than {counted(len(rows), 'row')}, first row {first + row}. "
        "The last cells there were taken to be empty."
        for row in rows[:1]
    ]


def _has_row_names(columns: list[Cells], width: int) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    if not len(columns) == width + 1 > 2 or columns[width].is_empty().any():
        return False
    return columns[0].texts == [str(row) for row in range(1, len(columns[0]) + 1)]
