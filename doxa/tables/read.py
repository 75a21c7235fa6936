"""The one reader of users' tables."""

import hashlib
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from doxa.errors import InputError
from doxa.tables.arrays import as_text
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import Column, Reading, Table
from doxa.tables.frames import frame_grid, json_grid
from doxa.tables.grid import Grid
from doxa.tables.sources import JsonTable, Upload

_MISSING = ["na", "n/a", "nan", "null", "none"]
_TRUE, _FALSE = ["1", "1.0", "true", "yes"], ["0", "0.0", "false", "no"]


def read_tables(
    declared: Sequence[Table], sources: Mapping[str, Any], params: Mapping[str, Any]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each given table as `columns.py` describes it, and its SHA-256."""
    grids = {name: _grid(source) for name, source in sources.items()}
    headers = {name: list(grid.header) for name, grid in grids.items()}
    tables: dict[str, pd.DataFrame] = {}
    for table in declared:
        if table.name not in grids:
            if table.required:
                raise InputError(f"The table {table.name!r} is missing.", table=table.name)
            continue
        grid, header = grids[table.name], headers[table.name]
        more = table.more(Reading(header, headers, tables, params)) if table.more else ()
        frame = pd.DataFrame(index=grid.rows)
        for column in [*table.columns, *more]:
            if column.name in header:
                cells = as_text(grid.column(header.index(column.name))).to_pandas()
                frame[column.name] = cells.str.strip().replace("", None).array
                frame[column.name] = _typed(table.name, frame, column, params)
            elif column.required:
                message = f"Table {table.name!r} has no column {column.name!r}."
                raise InputError(message, table=table.name, column=column.name)
        tables[table.name] = frame
    return tables, {n: hashlib.sha256(t.to_csv().encode()).hexdigest() for n, t in tables.items()}


def _grid(source: Any) -> Grid:
    if isinstance(source, str | os.PathLike):
        source = Upload(Path(source).name, Path(source).read_bytes())
    if isinstance(source, Upload):
        file = io.BytesIO(source.data)
        if source.data.startswith(b"PAR1"):
            return frame_grid(pd.read_parquet(file))
        return frame_grid(pd.read_csv(file, dtype=str, keep_default_na=False))
    if isinstance(source, pd.DataFrame):
        return frame_grid(source)
    return json_grid(source.value if isinstance(source, JsonTable) else source)


def _typed(table: str, frame: pd.DataFrame, column: Column, params: Mapping[str, Any]) -> Any:
    cells = frame[column.name]
    if column.kind != "text":
        cells = cells.mask(cells.str.lower().isin(_MISSING))
    if not column.blank:
        refuse_rows(table, frame, column.name, cells.isna(), "is not allowed. Fill it in.")
    if column.kind in ("text", "choice"):
        return pd.Categorical.from_codes(*pd.factorize(cells))
    lower = cells.str.lower()
    true = lower.isin(_TRUE + [str(value).lower() for value in params.get("true_values") or ()])
    known = true | lower.isin(_FALSE) | cells.isna() | bool(params.get("true_values"))
    if column.kind == "boolean" or (column.kind == "rating" and cells.nunique() <= 2):
        refuse_rows(table, frame, column.name, ~known, "is not true or false. Set true_values.")
        truth = true.astype("boolean").mask(cells.isna())
        return truth if column.kind == "boolean" else truth.astype(float)
    bad = ~np.isfinite(pd.to_numeric(cells, errors="coerce").astype(float)) & cells.notna()
    refuse_rows(table, frame, column.name, bad, "is not a number.")
    return cells.astype(float)
