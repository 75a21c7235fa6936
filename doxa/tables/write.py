"""Tables as files."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from doxa.tables.arrays import as_text, decoded, from_pandas, is_number, is_text
from doxa.tables.formats.delimited import FORMULA
from doxa.tables.formats.objects import frame_grid
from doxa.tables.sources import Upload

_BLOCK_CELLS = 100_000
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
    grid = frame_grid(frame)
    columns = [decoded(grid.column(index)) for index in range(len(grid.header))]
    return Upload(f"{name}.parquet", _parquet(pa.table(columns, names=list(grid.header))))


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
    arrays = [decoded(from_pandas(column.array)) for _, column in frame.items()]
    return [a if is_number(a) or pa.types.is_boolean(a.type) else as_text(a) for a in arrays]


def _defused(array: pa.Array) -> pa.Array:
    if not is_text(array):
        return array
    risky = pc.match_substring_regex(array, f"^{FORMULA}")
    if not risky.true_count:
        return array
    risky = pc.and_not(risky, pc.match_substring_regex(array, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(array, 0, 0, "'"), array)


def _parquet(table: pa.Table) -> bytes:
    from pyarrow import parquet

    sink = pa.BufferOutputStream()
    parquet.write_table(table, sink)
    return sink.getvalue().to_pybytes()
