"""CSV and its relatives."""

import codecs
import contextlib
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from doxa.errors import InputError, LimitError
from doxa.tables.arrays import flags, whole
from doxa.tables.cells import empty_cells
from doxa.tables.grid import Grid, Hints, check_size, counted, numbered
from doxa.tables.headers import HEAD_ROWS, below_header, find_header, matches

# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. We write
# one before any such text, even if it has apostrophes already, and so can always take one off.
FORMULA = r"'*[=+\-@\t\r]"
_DEFUSED = re.compile(f"'{FORMULA}".encode())
_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"
_HEAD_BYTES = 2**19
_BLOCK_BYTES = 2**23  # A row has to fit in a block.
_STATED_SEPARATOR = re.compile(rb'"?sep=([,;\t| ])"?[,;\t]*\r?\n')
_QUOTED = r'"(?:[^"]++|"")*+"'
# What spreadsheets write. Among fewer rivals, a few accented letters are judged better.
_ENCODINGS = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "cp932", "cp949", "gb18030"),
    *("big5", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The text in UTF-8, and a note if its encoding had to be guessed."""
    notes: tuple[str, ...] = ()
    if encoding is None:
        if b"\0" not in data[:4] and (data.isascii() or _is_utf8(data)):
            return data.removeprefix(codecs.BOM_UTF8), notes
        encoding = _detect_encoding(data)
        if not encoding.lower().startswith("utf"):
            notes = (f"It was read as {encoding}. If accented letters look wrong, set encoding.",)
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), notes
    except UnicodeError:
        raise InputError(
            f"It is not valid {encoding} text. Save it as UTF-8, or set encoding."
        ) from None


def _is_utf8(data: bytes) -> bool:
    try:
        _as_one_cell(data).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def _as_one_cell(data: bytes) -> pa.Array:
    ends = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(data)])


def _detect_encoding(data: bytes) -> str:
    import chardet

    # A table is mostly digits and plain words, which drown the few that tell its encoding.
    words = (word[0] for word in re.finditer(rb"[A-Za-z ]{0,20}+[\x80-\xff][ -+@-\xff]*", data))
    telling = itertools.chain(re.findall(rb"[A-Za-z]+", data[:50]), itertools.islice(words, 2000))
    sample = data if b"\0" in data[:1000] else b" ".join(telling)
    found = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(
            "It is not a kind of file that doxa reads. Save it as CSV, Excel, SPSS, Stata, "
            "Parquet or JSON."
        )
    return found


def delimited_grid(data: bytes, hints: Hints) -> Grid:
    """`data` is UTF-8."""
    if stated := _STATED_SEPARATOR.match(data):
        data = data[stated.end() :]
    if not data.endswith(b"\n") or data[-3:].count(b"\n") > 1:
        data = data.rstrip(b"\r\n") + b"\n"
    sample = io.StringIO(data[:_HEAD_BYTES].decode(errors="ignore"), newline="")
    lines = list(itertools.islice(sample, 4 * HEAD_ROWS))
    separator = stated[1].decode() if stated else _find_separator(lines, hints)
    place = find_header(_rows(lines, separator), hints)
    head = list(itertools.islice(_rows(lines, separator), place + 2)) or [[""]]
    if f'{separator} "'.encode() in data[:_HEAD_BYTES]:
        spaced = rf'({_QUOTED})|({re.escape(separator)}) +(?=")'
        data = re.sub(spaced.encode(), rb"\1\2", data)
    table = _parse(data, separator, max(1, *map(len, head)))
    defused = b"'" in data and _DEFUSED.search(data) is not None
    if defused:
        head[place] = [re.sub(f"^'({FORMULA})", r"\1", cell) for cell in head[place]]

    @functools.cache
    def column(index: int) -> pa.Array:
        cells = whole(table.column(index))
        return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1") if defused else cells

    point = separator == "," or (separator == _ONE_COLUMN and b"," not in data)
    cells = Grid([""] * table.num_columns, column, numbered(table.num_rows, first=1), point)
    return _check_widths(below_header(cells, head, place), len(head[place]))


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    with contextlib.suppress(csv.Error):  # A huge cell ends the sample.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        yield from itertools.islice(reader, HEAD_ROWS)


def _find_separator(lines: list[str], hints: Hints) -> str:
    """The one that gives the names we expect, if one does."""
    first = lines[0].strip()
    present = [separator for separator in _SEPARATORS if separator in first]
    if len(present) == 1 and len(matches(next(_rows(lines, present[0]), []), hints)) > 1:
        return present[0]
    if not present and len(hints.required) == 1 and matches([first.strip('"')], hints):
        return _ONE_COLUMN
    sample = re.sub(_QUOTED, "x", "".join(lines))
    present = [separator for separator in _SEPARATORS if separator in sample]
    if len(present) == 1:
        return present[0]
    found = {
        separator: max((len(matches(row, hints)) for row in _rows(lines, separator)), default=0)
        for separator in present or " "
    }
    if not present:
        return " " if found[" "] > 1 else _ONE_COLUMN
    best = [separator for separator in present if found[separator] == max(found.values())]
    if len(best) == 1:
        return best[0]
    from clevercsv import Detector

    dialect = Detector().detect(sample[: 2**15].replace("\0", ""), delimiters=best)
    return (dialect and dialect.delimiter) or best[0]


def _parse(data: bytes, separator: str, width: int) -> pa.Table:
    """Every row as text, the empty ones too. Cells that a short row lacks are null."""
    lines = max(_count(data, "\n"), _count(data, "\r") if b"\r" in data else 0)
    check_size(lines - 1, width)
    if lines * width > max(2**24, 16 * len(data)):
        raise LimitError(
            f"Its widest row has {width:,} cells and most have far fewer, so that it would take "
            "too much memory. Remove the stray cells or the empty rows."
        )
    names, quoted = [str(place) for place in range(width)], b'"' in data
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=names, use_threads=len(data) > _BLOCK_BYTES, block_size=_BLOCK_BYTES
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                pad_short_rows=True,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid as error:
        found = re.search(r"Expected \d+ columns, got (\d+)", str(error))
        if found and int(found[1]) > width:
            return _parse(data, separator, max(int(found[1]), width + width // 2))
        _check_quotes(data, separator)
        raise InputError("It cannot be read as rows and columns. Save it again as CSV.") from None
    if quoted and table.num_rows < lines:
        _check_quotes(data, separator)
    return table


def _count(data: bytes, character: str) -> int:
    view, step = np.frombuffer(data, np.uint8), 2**20
    blocks = (view[start : start + step] for start in range(0, len(view), step))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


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


def _check_widths(grid: Grid, width: int) -> Grid:
    """Rows that are longer or shorter than the header may have their cells in the wrong columns."""
    for place in range(width, len(grid.header)):
        extra = ~empty_cells(grid.column(place))
        if not extra.any():
            continue
        if extra.all() and len(grid.header) == width + 1 and _has_row_names(grid):
            return replace(grid, header=["", *grid.header[:-1]])
        row, value = int(grid.rows[extra.argmax()]), grid.column(place)[extra.argmax()].as_py()
        raise InputError(
            f"Row {row} has more cells than the header's {width}, such as {value!r:.200}. Put "
            "quotation marks around a cell that holds the separator, or name every column.",
            row=row,
            value=value[:200],
        )
    if width > 1 and grid.header[width - 1] and (last := grid.column(width - 1)).null_count:
        short = grid.keep(flags(last.is_null()))
        if (
            rows := short.rows[~(empty_cells(short.column(0)) & empty_cells(short.column(1)))]
        ).size:
            return grid.noting(
                f"The header has more cells than {counted(rows.size, 'row')}, first row {rows[0]}. "
                "The last cells there were taken to be empty."
            )
    return grid


def _has_row_names(grid: Grid) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    return grid.column(0).to_pylist() == [str(row) for row in range(1, len(grid.rows) + 1)]
