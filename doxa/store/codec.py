"""Nested values, arrays and DataFrames as bytes, with no pickle: MessagePack, NPY and Arrow."""

import dataclasses
import io
import pkgutil
from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.errors import ConflictError

FORMAT = 1
_ARRAY, _FRAME, _TUPLE, _DATACLASS = 1, 2, 3, 4


def encode(value: Any) -> bytes:
    return msgpack.packb(value, default=_extend, strict_types=True)


def decode(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_restore, strict_map_key=False)


def pack(document: dict[str, Any]) -> bytes:
    """A document that is to last, marked with the version of its format."""
    return encode({"format": FORMAT, **document})


def unpack(data: bytes) -> dict[str, Any]:
    document = decode(data)
    check_format(document.pop("format"))
    return document


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ConflictError("This was stored by a later version of doxa. Upgrade to open it.")


def _extend(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return msgpack.ExtType(_ARRAY, file.getvalue())
    if isinstance(value, pd.DataFrame):
        table, sink = pa.Table.from_pandas(value, nthreads=1), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return msgpack.ExtType(_FRAME, sink.getvalue().to_pybytes())
    if type(value) is tuple:
        return msgpack.ExtType(_TUPLE, encode(list(value)))
    if dataclasses.is_dataclass(value):
        name = f"{type(value).__module__}:{type(value).__qualname__}"
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return msgpack.ExtType(_DATACLASS, encode([name, members]))
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"cannot store a {type(value).__name__}")


def _restore(code: int, data: bytes) -> Any:
    if code == _ARRAY:
        return np.load(io.BytesIO(data), allow_pickle=False)
    if code == _FRAME:
        return pa.ipc.open_stream(data).read_all().to_pandas(use_threads=False)
    if code == _TUPLE:
        return tuple(decode(data))
    name, members = decode(data)
    # Stored bytes may name doxa's own dataclasses, and never any other code to call.
    kind = pkgutil.resolve_name(name) if name.startswith("doxa.") else None
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise TypeError(f"{name} is not one of doxa's dataclasses")
    return kind(**members)
