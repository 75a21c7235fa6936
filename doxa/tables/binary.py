"""Parquet, workbooks, SPSS and Stata."""

import functools
import os
import subprocess
import sys
import threading
from dataclasses import replace
from typing import Any

import msgpack
import pyarrow as pa
import pyarrow.compute as pc

from doxa import limits
from doxa.errors import InputError, LimitError, listing
from doxa.tables import isolated
from doxa.tables.arrays import MIXED, as_text, from_values, is_number, mixed, whole
from doxa.tables.columns import header_key
from doxa.tables.frames import label
from doxa.tables.grid import Grid, Hints, check_size, numbered
from doxa.tables.headers import below_header, find_header, matches
from doxa.tables.totals import without_totals

_DAMAGED = "It is damaged, cut short or protected by a password. Save it again."


def parquet_grid(data: bytes) -> tuple[Grid, int]:
    """The grid, and its size unpacked. Nothing is unpacked until a column is asked for."""
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(pa.BufferReader(data))
        check_size(about.num_rows, about.num_columns)
        groups = [about.row_group(place) for place in range(about.num_row_groups)]
        check_size(sum(group.num_rows for group in groups), about.num_columns)
        leaves = [about.schema.column(place) for place in range(about.num_columns)]
        # Text stays encoded, as it may be long and repeated in every row.
        texts = [i for i, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
        file = parquet.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=texts)
        schema = file.schema_arrow
    except (pa.ArrowException, OSError, ValueError):
        raise InputError(_DAMAGED) from None
    size = sum(group.total_byte_size for group in groups)
    size += about.num_rows * sum(max(leaf.length, 0) for leaf in leaves)
    lock = threading.Lock()

    def column(place: int) -> pa.Array:
        kind = schema.field(place).type
        is_mixed = pa.types.is_struct(kind) and kind.names == MIXED.names
        if pa.types.is_nested(kind) and not is_mixed:
            return pa.repeat(pa.scalar("(nested values)").cast(_ENCODED), about.num_rows)
        try:
            with lock:
                cells = whole(file.reader.read_column(place))
            cells.validate(full=True)
            if len(cells) != about.num_rows:
                raise InputError(_DAMAGED)
            if is_mixed:
                numbers, words = cells.flatten()
                return mixed(numbers.cast(pa.float64()), as_text(words))
        except (pa.ArrowException, OSError):
            raise InputError(_DAMAGED) from None
        return cells

    return Grid([label(name) for name in schema.names], column, numbered(about.num_rows)), size


_ENCODED = pa.dictionary(pa.int8(), pa.string())


def workbook_grid(data: bytes, hints: Hints) -> Grid:
    sheets = _isolated("workbook", data)
    for sheet in sheets:
        sheet["head"] = [[label(cell) for cell in row] for row in sheet["head"]]
    sheet = _choose_sheet(sheets, hints)
    check_size(sheet["rows"] - 1, len(sheet["columns"]))
    place = find_header(sheet["head"], hints)

    @functools.cache
    def column(index: int) -> pa.Array:
        head, rest = map(msgpack.unpackb, sheet["columns"][index])
        return from_values([None] * (place + 1) + head[place + 1 :] + rest)

    cells = Grid([""] * len(sheet["columns"]), column, numbered(sheet["rows"], first=1))
    # A number that is held as text may have either decimal mark.
    cells = replace(cells, point=False, sheets=[s["name"] for s in sheets if s["rows"]])
    return without_totals(below_header(cells, sheet["head"], place))


def _choose_sheet(sheets: list[dict[str, Any]], hints: Hints) -> dict[str, Any]:
    filled = [sheet for sheet in sheets if sheet["rows"]]
    if not filled:
        raise InputError("It is empty. Give a header and a row for each observation.")
    wanted = header_key(hints.sheet or hints.table)
    if named := [sheet for sheet in filled if header_key(sheet["name"]) == wanted]:
        return named[0]
    if hints.sheet:
        for number, sheet in enumerate(sheets, 1):
            if str(number) == wanted and sheet["rows"]:
                return sheet
        raise InputError(
            f"It has no sheet {hints.sheet!r:.100} with data. "
            f"Set sheet to one of {listing(sheet['name'] for sheet in filled)}.",
            parameter="sheet",
        )
    shown = [sheet for sheet in filled if sheet["visible"]] or filled
    found = [max(len(matches(row, hints) & hints.required) for row in s["head"]) for s in shown]
    best = [sheet for sheet, count in zip(shown, found, strict=True) if count == max(found)]
    if len(best) > 1 and hints.table:
        raise InputError(
            "More than one of its sheets could hold the table. "
            f"Set sheet to one of {listing(sheet['name'] for sheet in best)}.",
            parameter="sheet",
        )
    return best[0]


def labelled_grid(data: bytes, kind: str) -> Grid:
    """An SPSS or Stata file. Its declared missing values are empty, and codes have their labels."""
    content = _isolated(kind, data)
    check_size(content["rows"], len(content["header"]))

    def column(place: int) -> pa.Array:
        cells = from_values(msgpack.unpackb(content["columns"][place]))
        pairs = [
            pair
            for pair in content["labels"][place]
            if isinstance(pair[0], str) != is_number(cells)
        ]
        if not pairs:
            return cells
        codes, labels = (as_text(from_values(values)) for values in zip(*pairs, strict=True))
        texts = labels.take(pc.index_in(as_text(cells), codes))
        if is_number(cells):
            return mixed(cells.cast(pa.float64(), safe=False), texts)
        return pc.coalesce(texts, as_text(cells))

    rows, wording = numbered(content["rows"]), content["wording"]
    return Grid(content["header"], column, rows, labels=lambda place: wording[place] or "")


def _isolated(kind: str, data: bytes) -> Any:
    memory = min(limits.OPENING_BYTES, 2**28 + 200 * len(data))
    too_big = LimitError(
        f"Opening it takes more than {memory // 2**20:,} MB of memory or {limits.OPENING_SECONDS} "
        "seconds. Clear any stray cells far from the table, or save it as CSV."
    )
    try:
        child = subprocess.run(
            [sys.executable, "-P", isolated.__file__, kind, str(memory)],
            input=data,
            capture_output=True,
            timeout=limits.OPENING_SECONDS,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"},
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise too_big from None
    if child.returncode == isolated.UNREADABLE:
        raise InputError(_DAMAGED)
    if child.returncode == 1:
        raise RuntimeError(child.stderr.decode(errors="replace"))
    if child.returncode:
        raise too_big
    return msgpack.unpackb(child.stdout)
