"""Nested values, arrays and DataFrames as bytes, with no pickle.

The bytes are the length of a MessagePack head, the head, and then the arrays' buffers, which stand
apart so that they are copied once however deep they lie. An array that occurs twice is stored once,
and is one array again when it is read.
"""

import dataclasses
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import msgpack
import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.errors import ConflictError

# The latest that this version reads. Format 2 is a result whose tables are in several chunks.
FORMAT = 2
_ARRAY, _FRAME, _TUPLE, _DATACLASS, _CATEGORICAL, _ARROW, _BUFFER = range(1, 8)
_LENGTH_BYTES = 8


class Sealed:
    """A value that is stored as its own bytes, and decodes as those, to be decoded if wanted."""

    def __init__(self, value: Any) -> None:
        self.value = value


def encode(value: Any) -> bytes:
    return b"".join(_pieces(value))


def decode(data: bytes | memoryview) -> Any:
    view = memoryview(data)
    end = _LENGTH_BYTES + int.from_bytes(view[:_LENGTH_BYTES], "little")
    return _Reader(lambda start, stop: view[end + start : end + stop]).unpack(
        view[_LENGTH_BYTES:end]
    )


def pack(document: dict[str, Any]) -> bytes:
    return b"".join(packed_pieces(document))


def packed_pieces(document: dict[str, Any]) -> list[memoryview]:
    """A document that is to last, marked with the version of its format unless it has one."""
    return _pieces({"format": 1, **document})


def unpack(data: bytes) -> dict[str, Any]:
    document = decode(data)
    check_format(document.pop("format"))
    return document


def unpack_head(read: Callable[[int, int], bytes]) -> dict[str, Any]:
    """A document with no arrays but `Sealed` ones, each as the offsets that `read` takes for it."""
    end = _LENGTH_BYTES + int.from_bytes(read(0, _LENGTH_BYTES), "little")
    document = _Reader(lambda start, stop: (end + start, end + stop)).unpack(
        read(_LENGTH_BYTES, end)
    )
    check_format(document.pop("format"))
    return document


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ConflictError("This was stored by a later version of doxa. Upgrade to open it.")


def _pieces(value: Any) -> list[memoryview]:
    writer = _Writer()
    head = writer.pack(value)
    length = len(head).to_bytes(_LENGTH_BYTES, "little")
    return [memoryview(length), memoryview(head), *writer.buffers]


class _Writer:
    def __init__(self) -> None:
        self.buffers: list[memoryview] = []
        self._size = 0
        # By id, with the value itself so that its id is not given to another.
        self._written: dict[int, tuple[Any, msgpack.ExtType]] = {}

    def pack(self, value: Any) -> bytes:
        return msgpack.packb(value, default=self._extend, strict_types=True)

    def _extend(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, Sealed):
            return self._set_apart(*_pieces(value.value))
        if id(value) not in self._written:
            code, parts = _take_apart(value, self._set_apart)
            self._written[id(value)] = value, msgpack.ExtType(code, self.pack(parts))
        return self._written[id(value)][1]

    def _set_apart(self, *buffers: memoryview) -> msgpack.ExtType:
        start = self._size
        self.buffers += buffers
        self._size += sum(buffer.nbytes for buffer in buffers)
        return msgpack.ExtType(_BUFFER, msgpack.packb([start, self._size]))


def _take_apart(value: Any, set_apart: Callable[..., Any]) -> tuple[int, list[Any]]:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        # The order in memory is kept, since it decides the order of sums and so their last digits.
        order: Any = "F" if np.isfortran(value) else "C"
        data = set_apart(value.ravel(order).view(np.uint8).data)
        return _ARRAY, [value.dtype.str, list(value.shape), order, data]
    if isinstance(value, pd.DataFrame):
        # Column by column, which is several times quicker than Arrow's conversion of a whole frame.
        columns = [column.values for _, column in value.items()]
        rows = None if value.index.identical(pd.RangeIndex(len(value))) else value.index.to_numpy()
        return _FRAME, [value.columns.tolist(), columns, rows, value.attrs]
    if isinstance(value, pd.Categorical):
        return _CATEGORICAL, [value.codes, value.categories.values, bool(value.ordered)]
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        table, stream = pa.table({"": pa.array(value, from_pandas=True)}), pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        return _ARROW, [str(value.dtype), set_apart(memoryview(stream.getvalue()))]
    if type(value) is tuple:
        return _TUPLE, list(value)
    if dataclasses.is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return _DATACLASS, [f"{type(value).__module__}:{type(value).__qualname__}", members]
    raise TypeError(f"cannot store a {type(value).__name__}")


class _Reader:
    """`buffer` gives what lies between two offsets among the buffers."""

    def __init__(self, buffer: Callable[[int, int], Any]) -> None:
        self._buffer = buffer
        self._arrays: dict[bytes, Any] = {}

    def unpack(self, packed: bytes | memoryview) -> Any:
        return msgpack.unpackb(packed, ext_hook=self._restore, strict_map_key=False)

    def _restore(self, code: int, packed: bytes) -> Any:
        if packed in self._arrays:
            return self._arrays[packed]
        parts = self.unpack(packed)
        value = self._buffer(*parts) if code == _BUFFER else _BUILDERS[code](*parts)
        if code in (_ARRAY, _ARROW):
            self._arrays[packed] = value
        return value


def _array(dtype: str, shape: list[int], order: Any, data: memoryview) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)


def _frame(names: list[str], columns: list[Any], rows: Any, attrs: dict[Any, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), rows, copy=False)
    if names:
        frame.columns = names
    frame.attrs = attrs
    return frame


def _arrow(dtype: str, data: memoryview) -> Any:
    # Copied, since Arrow wants its buffers aligned.
    column = pa.ipc.open_stream(bytes(data)).read_all().column(0)
    if dtype == "object":
        return np.array(column.to_pylist(), dtype=object)
    return pd.api.types.pandas_dtype(dtype).__from_arrow__(column)


def _dataclass(name: str, members: dict[str, Any]) -> Any:
    # Stored bytes may name doxa's own dataclasses, and never any other code to call.
    kind = pkgutil.resolve_name(name) if name.startswith("doxa.") else None
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise TypeError(f"{name} is not one of doxa's dataclasses")
    return kind(**members)


_BUILDERS: dict[int, Any] = {
    _ARRAY: _array,
    _FRAME: _frame,
    _TUPLE: lambda *members: members,
    _DATACLASS: _dataclass,
    _CATEGORICAL: pd.Categorical.from_codes,
    _ARROW: _arrow,
}
