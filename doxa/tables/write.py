"""Tables as files."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from doxa.tables.cells import Cells, arrow_array, from_pandas, text_of
from doxa.tables.formats.delimited import FORMULA
from doxa.tables.formats.objects import frame_grid
from doxa.tables.sources import Upload

_BLOCK_CELLS = 100_000
_PLAIN = ("integer", "floating", "mixed-integer-float", "boolean")
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def csv_pieces(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """UTF-8 that a spreadsheet opens without running anything, and that doxa reads back exactly."""
    for number, block in enumerate(_blocks(chunks)):
        header = _defused(pa.array(block.column_names, pa.large_string())).to_pylist()
        table = pa.table([_defused(column) for column in block.columns], names=header)
        sink = pa.BufferOutputStream()
        csv.write_csv(table, sink, csv.WriteOptions(include_header=not number))
        yield sink.getvalue().to_pybytes()


def json_pieces(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """An array of rows, with null for NaN and infinity."""
    for number, block in enumerate(_blocks(chunks)):
        yield (b"," if number else b"[") + orjson.dumps(block.to_pylist())[1:-1]
    yield b"]"


def parquet_pieces(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    from pyarrow import parquet

    tables, sink = map(_table, chunks), io.BytesIO()
    first = next(tables)
    with parquet.ParquetWriter(sink, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))
            yield sink.getvalue()
            # The writer counts its own offsets, so the sink can start again.
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def to_csv(frame: pd.DataFrame) -> bytes:
    return b"".join(csv_pieces([frame]))


def to_json(frame: pd.DataFrame) -> bytes:
    return b"".join(json_pieces([frame]))


def to_upload(name: str, frame: pd.DataFrame) -> Upload:
    """A user's DataFrame as a file that reads just as the frame does."""
    from pyarrow import parquet

    cells, sink = frame_grid(frame).cells, io.BytesIO()
    parquet.write_table(pa.table({name: _exact(column) for name, column in cells.items()}), sink)
    return Upload(f"{name}.parquet", sink.getvalue())


# Each format's media type, and what writes a table's chunks of rows in it, piece by piece.
FORMATS: dict[str, tuple[str, Callable[[Iterable[pd.DataFrame]], Iterator[bytes]]]] = {
    "csv": ("text/csv; charset=utf-8", csv_pieces),
    "json": ("application/json", json_pieces),
    "parquet": ("application/vnd.apache.parquet", parquet_pieces),
}


def _blocks(chunks: Iterable[pd.DataFrame]) -> Iterator[pa.RecordBatch]:
    """A table with no rows has one block, for its header."""
    for chunk in chunks:
        batch = pa.record_batch(_arrays(chunk), names=[str(name) for name in chunk.columns])
        rows = max(_BLOCK_CELLS // (batch.num_columns + 1), 1)
        yield from (batch.slice(start, rows) for start in range(0, max(len(batch), 1), rows))


def _table(frame: pd.DataFrame) -> pa.Table:
    return pa.table(_arrays(frame), names=[str(name) for name in frame.columns])


def _arrays(frame: pd.DataFrame) -> list[pa.Array]:
    """Numbers and booleans as they are, and anything else as text."""
    arrays = []
    for _, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            values, codes = column.cat.categories, column.cat.codes.to_numpy()
            (array,) = _arrays(values.to_frame())
            arrays.append(array.take(pa.array(codes, mask=codes < 0)))
        elif column.dtype == "str" or pd.api.types.infer_dtype(column) in _PLAIN:
            arrays.append(arrow_array(column))
        else:
            texts = from_pandas(column).map(_text).array
            arrays.append(arrow_array(texts).cast(pa.large_string()))
    return arrays


def _text(cell: Any) -> str | None:
    return cell if isinstance(cell, str) else text_of(cell) or None


def _exact(cells: Cells) -> pa.Array:
    """In a column that mixes numbers and text, each cell says which it is."""
    if cells.order:
        return pa.array(cells.categorical())
    if cells.is_numeric:
        return pa.array(cells.array)
    if cells.is_text:
        codes, texts = cells.by_value
        return pa.array(texts).dictionary_encode().take(codes)
    pairs = [{"number": v} if isinstance(v, float) else {"text": _text(v)} for v in cells.unique]
    mixed = pa.struct([("number", pa.float64()), ("text", pa.large_string())])
    return pa.array(pairs, mixed).take(cells.by_value.codes)


def _defused(array: pa.Array) -> pa.Array:
    if not pa.types.is_large_string(array.type):
        return array
    risky = pc.match_substring_regex(array, f"^{FORMULA}")
    if not risky.true_count:
        return array
    risky = pc.and_not(risky, pc.match_substring_regex(array, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(array, 0, 0, "'"), array)
