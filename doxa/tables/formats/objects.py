"""DataFrames and JSON."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError
from doxa.jsonvalues import parse_json
from doxa.tables.cells import as_cells, column_of
from doxa.tables.columns import header_key, label
from doxa.tables.formats.headers import Hints
from doxa.tables.grid import Grid, check_size, frame_of

_SEQUENCES = (list, tuple, range, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def frame_grid(frame: pd.DataFrame) -> Grid:
    """An index is a column too if it has a name, or holds text."""
    check_size(*frame.shape)
    names = frame.columns
    while names.nlevels > 1 and len(names.unique(0)) == 1:
        names = names.droplevel(0)
    header = [label(name) for name in names.tolist()]
    columns = [column for _, column in frame.items()]
    for level, name in reversed(list(enumerate(frame.index.names))):
        index = frame.index.get_level_values(level)
        if (name is not None or index.dtype.kind == "O") and label(name) not in header:
            header.insert(0, label(name))
            columns.insert(0, index.to_series())
    return Grid(frame_of(header, list(map(as_cells, columns))))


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
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))
        if all(issubclass(kind, Mapping) for kind in kinds):
            return _from_rows(value)
        if all(issubclass(kind, list | tuple) for kind in kinds):
            return _from_lists(value, hints)
        if len(hints.required) == 1 and not any(isinstance(v, Mapping | list) for v in value):
            return _from_columns(dict.fromkeys(hints.required, value))
    raise InputError(
        'Give an array of rows, as in [{"item": "apple"}], or an object of columns, as in '
        '{"item": ["apple"]}, or send a file.'
    )


def _from_object(value: Mapping[Any, Any], hints: Hints) -> Grid:
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return json_grid([value["columns"], *value["data"]], hints)
    tables = [name for name, member in value.items() if _is_rows(member)]
    if tables and hints.names.isdisjoint(header_key(label(name)) for name in value):
        tables = [hints.table] if hints.table in tables else tables
        if len(tables) == 1:
            return json_grid(value[tables[0]], hints)
    if value and all(isinstance(column, Mapping) for column in value.values()):
        rows = dict.fromkeys(itertools.chain.from_iterable(value.values()))
        check_size(len(rows), len(value))
        value = {name: [column.get(row) for row in rows] for name, column in value.items()}
    return _from_columns(value)


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], Mapping)


def _from_lists(rows: Sequence[Sequence[Any]], hints: Hints) -> Grid:
    if any(map(_is_rows, rows)):
        flat = list(itertools.chain.from_iterable(rows))
        return (
            _from_rows(flat) if all(isinstance(r, Mapping) for r in flat) else json_grid(0, hints)
        )
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"Row {number} has {len(row)} cells, and the header has {len(rows[0])}. "
                "Give null for an empty cell.",
                row=number,
            )
    check_size(len(rows) - 1, len(rows[0]))
    header = [label(name) for name in rows[0]]
    return Grid(frame_of(header, [column_of([r[i] for r in rows[1:]]) for i in range(len(header))]))


def _from_rows(rows: Sequence[Mapping[Any, Any]]) -> Grid:
    names = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
    check_size(len(rows), len(names))
    # Rows may spell one name differently. Two spellings in one row are two columns.
    alike: dict[str, list[Any]] = {}
    for name in names:
        alike.setdefault(header_key(label(name)), []).append(name)
    groups: list[list[Any]] = []
    for group in alike.values():
        apart = len(group) > 1 and any(sum(name in row for name in group) > 1 for row in rows)
        groups += [[name] for name in group] if apart else [group]
    columns = []
    for first, *others in groups:
        cells = [row.get(first) for row in rows]
        for name in others:
            cells = [row.get(name, cell) for row, cell in zip(rows, cells, strict=True)]
        columns.append(column_of(cells))
    return Grid(frame_of([label(group[0]) for group in groups], columns))


def _from_columns(columns: Mapping[Any, Any]) -> Grid:
    """A scalar stands for every row, as R sends a column of one."""
    lengths = {name: len(cells) for name, cells in columns.items() if isinstance(cells, _SEQUENCES)}
    count = max(lengths.values(), default=1 if columns else 0)
    check_size(count, len(columns))
    for name, length in lengths.items():
        if length != count:
            raise InputError(
                f"The column {label(name)!r:.100} has {length:,} values, and another has "
                f"{count:,}. Give null for an empty cell.",
                column=label(name),
            )
    cells = [
        column_of(values.tolist() if hasattr(values, "tolist") else list(values))
        if isinstance(values, _SEQUENCES)
        else column_of([values]).astype("category").repeat(count)
        for values in columns.values()
    ]
    return Grid(frame_of([label(name) for name in columns], cells))
