"""Columns of cells, and their distinct values, so that each value is read once.

A cell is text, a number, a date or a `Labelled` code. One column may mix them, as a workbook's do.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.tables.columns import NO_ANSWER, tidy, value_key

_EXACT = 2**53  # A float holds every whole number up to here.


@dataclass(frozen=True)
class Labelled:
    """A code and the label that its file gives it, as in SPSS."""

    code: float | str
    label: str


def column_of(values: Sequence[Any]) -> pd.Series:
    """Python values of any types as cells."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} and kinds:
        if int not in kinds or max(map(abs, filter(None, values)), default=0) <= _EXACT:
            return pd.Series(np.array(values, float))
    elif kinds <= {str} and "".join(filter(None, values)).isascii():
        return pd.Series(values, dtype="str")
    cells = list(map(_cell, values))
    is_text = all(isinstance(cell, str | None) for cell in cells)
    return pd.Series(cells, dtype="str" if is_text else object)


def _cell(value: Any) -> str | float | Labelled | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]  # R sends a scalar as a list of one.
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value, default=str, skipkeys=True) if len(value) else None
    if value is None or (not isinstance(value, str) and pd.isna(value) is True):
        return None
    if isinstance(value, float) or (type(value) is int and abs(value) <= _EXACT):
        return float(value)
    return value if isinstance(value, Labelled) else str(value).encode(errors="replace").decode()


def as_cells(column: pd.Series) -> pd.Series:
    """A column of any of pandas' types as cells."""
    if (dtype := column.dtype) == np.float64:
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        values = as_cells(dtype.categories.to_series())
        return from_codes(column.cat.codes.to_numpy(), values, column.index, dtype.ordered)
    if dtype.kind == "b":
        codes = column.to_numpy(np.int8, na_value=-1)
        return from_codes(codes, pd.Index(["False", "True"]), column.index)
    if dtype.kind == "f":  # Through text, float32's 0.1 is not 0.10000000149.
        return (column.astype("str") if dtype.itemsize < 8 else column).astype(float)
    if dtype.kind in "iu" and not (np.abs(column.agg(["min", "max"]).astype(float)) > _EXACT).any():
        return column.astype(float if column.hasnans else np.int64)
    if dtype.kind in "Mm":
        return column
    if isinstance(dtype, pd.StringDtype):
        return column.astype("str")
    return column_of(column.tolist()).set_axis(column.index)


def distinct(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A code for each row, or -1, and the values in use in order of first appearance."""
    codes, values = cells.factorize()
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    return codes, values


def spread(facts: Any, codes: np.ndarray, empty: Any) -> np.ndarray:
    """A fact about each distinct value, for each row."""
    return np.append(np.asarray(facts, type(empty)), empty)[codes]


def from_codes(codes: np.ndarray, values: Any, index: pd.Index, ordered: bool = False) -> pd.Series:
    """A categorical column of `values[codes]`. The values may repeat, and be missing."""
    merged, categories = (column_of(values) if isinstance(values, list) else values).factorize()
    if len(categories) < len(merged):
        codes = spread(merged, codes, -1)
    return pd.Series(pd.Categorical.from_codes(codes, categories, ordered, validate=False), index)


def replaced(cells: pd.Series, indices: np.ndarray, new: list[Any], ordered: bool) -> pd.Series:
    """With `new[indices]` in place of the cells, except where an index is -1."""
    codes, values = distinct(cells)
    codes = np.where(indices >= 0, indices, np.where(codes < 0, -1, codes + len(new)))
    return from_codes(codes, [*new, *values], cells.index, ordered)


def constant(text: str, index: pd.Index) -> pd.Series:
    return from_codes(np.zeros(len(index), np.int8), [text], index)


def text_of(cell: Any) -> str:
    """A cell as a person would type it: the number 7.0 is `7`."""
    if isinstance(cell, Labelled):
        return tidy(cell.label)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return "" if not isinstance(cell, str) and pd.isna(cell) else tidy(str(cell))


def texts_of(values: pd.Index) -> pd.Index:
    """`text_of` each value."""
    if values.dtype.kind == "i":
        return values.astype("int64[pyarrow]").astype("str")
    if values.dtype == "str" and values.str.isascii().all():
        return values.str.strip()
    return pd.Index(list(map(text_of, values.tolist())), dtype="str")


def as_names(cells: pd.Series) -> pd.Series:
    """A categorical column of text, whose categories are in order of first appearance."""
    codes, values = distinct(cells)
    texts = texts_of(values)
    return from_codes(codes, texts.where(texts != "") if "" in texts else texts, cells.index)


def in_order(names: pd.Series, order: Iterable[str]) -> pd.Series:
    """With its categories in this order, and then any others."""
    used = dict.fromkeys(names.cat.categories)
    texts = [text for text in dict.fromkeys([*order, *used]) if text in used]
    return names.cat.reorder_categories(texts, ordered=True)


def is_empty(cells: pd.Series, words: bool = False) -> np.ndarray:
    """Which cells hold nothing or, with `words`, a word such as `NA`."""
    if cells.dtype.kind in "ifMm":
        return cells.isna().to_numpy()
    nothing = NO_ANSWER if words else [""]
    if cells.dtype == "str":
        texts = cells.str.strip()
        return (cells.isna() | (texts.isin(nothing) if words else texts == "")).to_numpy()
    codes, values = distinct(cells)
    return spread(texts_of(values).isin(nothing), codes, True)


def all_empty(columns: Iterable[pd.Series], count: int, words: bool = False) -> np.ndarray:
    """Which of `count` rows are empty in every column. Most tables show in one that none is."""
    empty = np.ones(count, bool)
    for cells in columns:
        empty[empty] = is_empty(cells if empty.all() else cells[empty], words)
        if not empty.any():
            break
    return empty


def keys_of(values: pd.Index) -> tuple[list[str], list[str]]:
    """Each value's `value_key` by its label, and by its code. They differ only if it has both."""
    cells = values.tolist()
    by_label = [value_key(text_of(cell)) for cell in cells]
    by_code = [
        value_key(text_of(cell.code)) if isinstance(cell, Labelled) else key
        for cell, key in zip(cells, by_label, strict=True)
    ]
    return by_label, by_code


def among(cells: pd.Series, wanted: Iterable[Any]) -> np.ndarray:
    """Which rows hold one of the values, in any spelling, as a label or as a code."""
    keys = set(map(value_key, wanted))
    if cells.dtype.kind in "if":
        numbers = pd.to_numeric(pd.Series(list(keys), dtype=object), errors="coerce").dropna()
        return np.isin(cells, numbers) | (cells.isna().to_numpy() & ("" in keys))
    codes, values = distinct(cells)
    hits = [not keys.isdisjoint(pair) for pair in zip(*keys_of(values), strict=True)]
    return spread(hits, codes, "" in keys)


def blanked(cells: pd.Series, rows: np.ndarray) -> pd.Series:
    return cells.mask(rows) if rows.any() else cells
