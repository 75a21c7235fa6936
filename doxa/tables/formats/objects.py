"""DataFrames and JSON."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError
from doxa.jsonvalues import parse_json
from doxa.tables.cells import Cells, cells_of, constant, from_pandas
from doxa.tables.columns import header_key, label
from doxa.tables.faults import check_size
from doxa.tables.formats.headers import Hints
from doxa.tables.grid import Grid, grid_of

_FEW_COLUMNS = 99
_SEQUENCES = (list, tuple, range, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def frame_grid(frame: pd.DataFrame) -> Grid:
    """An index is a column too if it has a name, or holds text."""
    check_size(*frame.shape)
    names = frame.columns
    while names.nlevels > 1 and len(names.unique(0)) == 1:
        names = names.droplevel(0)
    header = [label(name) for name in names.tolist()]
    if len(floats := frame.select_dtypes(np.floating).columns) > _FEW_COLUMNS and names.is_unique:
        # These are vectors, which are taken at once, and which nobody typed as 0.1.
        vectors = dict(zip(floats, map(Cells, frame[floats].to_numpy(float).T), strict=True))
        columns = [vectors.get(name) or from_pandas(frame[name]) for name in frame]
    else:
        columns = [from_pandas(column) for _, column in frame.items()]
    for level, name in reversed(list(enumerate(frame.index.names))):
        index = frame.index.get_level_values(level)
        if (name is not None or index.dtype.kind == "O") and label(name) not in header:
            header.insert(0, label(name))
            columns.insert(0, from_pandas(index.to_series()))
    return grid_of(header, columns)


def parse_json_file(text: bytes) -> Any:
    """One document, or one on each line."""
    if len(text) > limits.JSON_BYTES:
        raise LimitError(
            f"JSON files may have {limits.JSON_BYTES // 2**20} MB. Save it as CSV or Parquet."
        )
    first, _, rest = text.strip().partition(b"\n")
    if rest and first.rstrip().endswith((b"}", b"]")) and rest.lstrip().startswith((b"{", b"[")):
        lines = enumerate(text.splitlines(), 1)
        return [parse_json(f"Line {number}", line) for number, line in lines if line.strip()]
    return parse_json("It", text)


def json_grid(value: Any, hints: Hints) -> Grid:
    """Rows, or columns, in the forms that JavaScript, R and pandas write."""
    if isinstance(value, Mapping):
        return _from_object(value, hints)
    if _all_are(value, list | tuple) and any(map(_is_rows, value)):  # A list for each person.
        value = list(itertools.chain.from_iterable(value))
    if _all_are(value, Mapping):
        return _from_rows(value)
    if _all_are(value, list | tuple):
        return _from_lists(*value)
    if len(hints.required) == 1 and _all_are(value, str | int | float | np.generic | None):
        return _from_columns(dict.fromkeys(hints.required, value))
    raise InputError(
        'Give an array of rows, as in [{"item": "apple"}], or an object of columns, as in '
        '{"item": ["apple"]}, or send a file.'
    )


def _all_are(values: Any, kind: Any) -> bool:
    is_list = isinstance(values, list | tuple)
    return is_list and all(issubclass(own, kind) for own in set(map(type, values)))


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], Mapping)


def _from_object(value: Mapping[Any, Any], hints: Hints) -> Grid:
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return json_grid([value["columns"], *value["data"]], hints)
    tables = [name for name, member in value.items() if _is_rows(member)]
    tables = [hints.table] if hints.table in tables else tables
    if len(tables) == 1 and hints.names.isdisjoint(header_key(label(name)) for name in value):
        return json_grid(value[tables[0]], hints)
    if value and _all_are(list(value.values()), Mapping):
        rows = dict.fromkeys(itertools.chain.from_iterable(value.values()))
        check_size(len(rows), len(value))
        value = {name: [column.get(row) for row in rows] for name, column in value.items()}
    return _from_columns(value)


def _from_lists(header: Sequence[Any], *rows: Sequence[Any]) -> Grid:
    for number, row in enumerate(rows, 2):
        if len(row) != len(header):
            why = f"Row {number} has {len(row)} cells, and the header has {len(header)}."
            raise InputError(f"{why} Give null for an empty cell.", row=number)
    check_size(len(rows), len(header))
    columns = [cells_of([row[index] for row in rows]) for index in range(len(header))]
    return grid_of(list(map(label, header)), columns)


def _from_rows(rows: Sequence[Mapping[Any, Any]]) -> Grid:
    """Rows may spell one name differently. Two spellings in one row are two columns."""
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    check_size(len(rows), len(names))
    columns: dict[Any, list[Any]] = {}
    spellings: dict[str, Any] = {}
    for name in names:
        first = spellings.setdefault(header_key(label(name)), name)
        if first == name or any(first in row and name in row for row in rows):
            columns[name] = [row.get(name) for row in rows]
        else:
            columns[first] = [r.get(name, c) for r, c in zip(rows, columns[first], strict=True)]
    return _from_columns(columns)


def _from_columns(columns: Mapping[Any, Any]) -> Grid:
    """A scalar stands for every row, as R sends a column of one."""
    lengths = {name: len(cells) for name, cells in columns.items() if isinstance(cells, _SEQUENCES)}
    count = max(lengths.values(), default=1 if columns else 0)
    check_size(count, len(columns))
    for name in [name for name in lengths if lengths[name] != count]:
        why = (
            f"The column {label(name)!r:.100} has {lengths[name]:,} values, and another {count:,}."
        )
        raise InputError(f"{why} Give null for an empty cell.", column=label(name))
    cells = [
        cells_of(values.tolist() if hasattr(values, "tolist") else list(values))
        if name in lengths
        else constant(values, count)
        for name, values in columns.items()
    ]
    return grid_of([label(name) for name in columns], cells)
