"""A column of cells, held so that each distinct value is read once."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import take

from doxa.tables.columns import NO_ANSWER, tidy, value_key

_EXACT = 2**53  # A float holds every whole number up to here.
_TEXT = pd.StringDtype("pyarrow", np.nan)


@dataclass(frozen=True)
class Labelled:
    """A code and the label that its file gives it, as in SPSS."""

    code: float | str
    label: str


class Coded(NamedTuple):
    """Distinct values in order of first appearance, and each row's index among them."""

    codes: np.ndarray
    values: Any


def _coded(codes: np.ndarray, values: Any) -> Coded:
    """With the narrowest codes that will do, as a large table keeps millions."""
    return Coded(codes.astype(np.min_scalar_type(-len(values) - 1), copy=False), values)


@dataclass(frozen=True, eq=False)
class Cells:
    """Row i holds `values[codes[i]]`, or nothing if that code is -1. No codes means `values[i]`.

    `values` is an array of numbers, text or dates, or a mix of numbers, text and `Labelled` codes.
    `order` has the texts from lowest to highest, if they have an order.
    """

    values: Any
    codes: np.ndarray | None = None
    order: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def __getitem__(self, rows: Any) -> "Cells":
        if self.codes is None:
            return Cells(self.values[rows], None, self.order)
        return Cells(self.values, self.codes[rows], self.order)

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "if"

    @property
    def is_text(self) -> bool:
        return isinstance(self.values.dtype, pd.StringDtype)

    @property
    def array(self) -> Any:
        return self.values if self.codes is None else take(self.values, self.codes, allow_fill=True)

    @cached_property
    def by_value(self) -> Coded:
        """An empty cell is one of the values, as NaN."""
        if self.codes is None:
            return _coded(*pd.factorize(self.values, use_na_sentinel=False))
        codes, used = pd.factorize(self.codes)
        merged, values = Cells(take(self.values, used, allow_fill=True)).by_value
        return _coded(codes if len(values) == len(used) else merged[codes], values)

    @cached_property
    def unique(self) -> list[Any]:
        return np.asarray(self.by_value.values, object).tolist()

    @cached_property
    def by_text(self) -> Coded:
        """An empty cell has the code -1."""
        codes, values = self.by_value
        merged, texts = pd.factorize(texts_of(values))
        return _coded(codes if len(texts) == len(values) else merged[codes], texts)

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts."""
        return np.asarray(self.by_text.values, object).tolist()

    @property
    def keys(self) -> set[str]:
        """The `value_key` of each label and code."""
        return {key for cell in self.unique for key in keys_of(cell)}

    def per_row(self, read: Callable[[Any], Any], dtype: Any = bool) -> np.ndarray:
        """What `read` says of each row's cell."""
        return np.array(list(map(read, self.unique)), dtype)[self.by_value.codes]

    def map(self, change: Callable[[Any], Any]) -> "Cells":
        return Cells(
            cells_of(list(map(change, self.unique))).values, self.by_value.codes, self.order
        )

    def is_null(self) -> np.ndarray:
        return self._by_row(pd.isna(self.values), True)

    def is_empty(self, words: bool = False) -> np.ndarray:
        """Which cells hold nothing or, with `words`, a word such as `NA`."""
        nothing = NO_ANSWER if words else {""}
        if self.is_numeric:
            return self.is_null()
        if not self.is_text:
            return self.per_row(lambda cell: text_of(cell) in nothing)
        texts = pc.utf8_trim_whitespace(pa.array(self.values))
        return self._by_row(np.array(pc.is_in(texts, pa.array([*nothing, None], texts.type))), True)

    def equals(self, text: str) -> np.ndarray:
        return self._by_row(pd.Series(self.values == text).to_numpy(bool, na_value=False), False)

    def holds(self, wanted: Iterable[Any]) -> np.ndarray:
        """Which rows hold one of the values, in any spelling, as a label or as a code."""
        keys = set(map(value_key, wanted))
        if not self.is_numeric:
            return self.per_row(lambda cell: not keys.isdisjoint(keys_of(cell)))
        numbers = pd.to_numeric(np.array(list(keys), object), errors="coerce")
        return np.isin(self.array, numbers) | (self.is_empty() & ("" in keys))

    def repeated(self, rows: np.ndarray) -> "Cells":
        """As `self[rows]`, for rows that repeat: no value is copied."""
        return Cells(self.by_value.values, self.by_value.codes[rows], self.order)

    def blanked(self, rows: np.ndarray) -> "Cells":
        codes = np.arange(len(self)) if self.codes is None else self.codes
        return replace(self, codes=np.where(rows, -1, codes)) if rows.any() else self

    def replaced(self, rows: np.ndarray, other: "Cells") -> "Cells":
        """With the other's cells in these rows."""
        return concatenated([self, other])[np.arange(len(self)) + len(self) * rows]

    def categorical(self) -> pd.Categorical:
        codes, texts = self.by_text
        names = pd.Categorical.from_codes(codes, pd.Index(texts), validate=False)
        if not self.order:
            return names
        in_order = pd.Index([*self.order, *self.texts]).intersection(names.categories, sort=False)
        return names.reorder_categories(in_order, ordered=True)

    def _by_row(self, facts: np.ndarray, if_empty: bool) -> np.ndarray:
        return facts if self.codes is None else np.append(facts, if_empty)[self.codes]


def cells_of(values: Sequence[Any]) -> Cells:
    """From Python values of any types."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        if int not in kinds or max(map(abs, filter(None, values)), default=0) <= _EXACT:
            return Cells(np.array(values, float))
    elif kinds <= {str} and "".join(filter(None, values)).isascii():
        return Cells(text_array(values))
    cells = list(map(_cell, values))
    is_text = all(isinstance(cell, str | None) for cell in cells)
    return Cells(text_array(cells) if is_text else np.array(cells, object))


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


def from_pandas(column: pd.Series) -> Cells:
    if isinstance(dtype := column.dtype, pd.CategoricalDtype):
        values = from_pandas(dtype.categories.to_series()).array
        order = list(texts_of(values)) if dtype.ordered else []
        return Cells(values, column.cat.codes.to_numpy(), order)
    if isinstance(dtype, pd.SparseDtype):
        return from_pandas(column.sparse.to_dense())
    if isinstance(dtype, pd.StringDtype):
        return Cells(column.array.astype(_TEXT, copy=False))
    if dtype.kind == "b":
        return Cells(
            text_array(["False", "True"]), column.astype("Int8").to_numpy(np.int8, na_value=-1)
        )
    if dtype.kind == "f":  # Through text, float32's 0.1 is not 0.10000000149.
        return Cells((column.astype("str") if dtype.itemsize < 8 else column).to_numpy(float))
    if dtype.kind in "iu":
        numbers = column.to_numpy(None if isinstance(dtype, np.dtype) else float)
        if not (numbers >= _EXACT).any() and not (numbers <= -_EXACT).any():
            return Cells(numbers.astype(np.int64) if numbers.dtype.kind == "u" else numbers)
    return Cells(column.array) if dtype.kind in "Mm" else cells_of(column.tolist())


def constant(value: Any, count: int) -> Cells:
    return Cells(cells_of([value]).values, np.zeros(count, np.int8))


def nothing(count: int) -> Cells:
    return Cells(np.empty(0), np.full(count, -1, np.int8))


def concatenated(columns: Sequence[Cells]) -> Cells:
    """End to end."""
    filled = [cells for cells in columns if len(cells.values)]
    order = max((cells.order for cells in columns), key=len)
    if not all(c.order and list(c.order) == [t for t in order if t in c.order] for c in filled):
        order = ()
    if all(cells.is_text for cells in filled):
        arrays = [arrow_array(cells.values) for cells in filled]
        values = text_array(pa.chunked_array(arrays, pa.large_string()))
    elif all(cells.is_numeric for cells in filled):
        values = np.concatenate([cells.values for cells in filled])
    else:
        values = cells_of([cell for cells in columns for cell in cells.unique]).values
        columns = [Cells(cells.by_value.values, cells.by_value.codes) for cells in columns]
    if all(cells.codes is None for cells in columns):
        return Cells(values, None, order)
    codes, start = [], 0
    for cells in columns:
        own = (np.arange(len(cells)) if cells.codes is None else cells.codes).astype(np.int32)
        codes.append(np.where(own < 0, -1, own + start))
        start += len(cells.values)
    return Cells(values, np.concatenate(codes), order)


def groups_of(columns: Iterable[Cells], count: int) -> np.ndarray:
    """A code from 0 for each of `count` rows, the same for rows whose texts agree."""
    groups = np.zeros(count, int)
    for cells in columns:
        codes, texts = cells.by_text
        groups = pd.factorize(groups * (len(texts) + 1) + codes)[0]
        if not count or groups[-1] == count - 1:  # Every row is alone already.
            break
    return groups


def all_empty(columns: Iterable[Cells], count: int, words: bool = False) -> np.ndarray:
    """Which of `count` rows are empty in every column. Most tables show in one that none is."""
    empty = np.ones(count, bool)
    for cells in sorted(columns, key=lambda cells: not cells.is_numeric):
        empty[empty] = (cells if empty.all() else cells[empty]).is_empty(words)
        if not empty.any():
            break
    return empty


def text_array(texts: Any) -> Any:
    """From a list, or from Arrow."""
    texts = pa.array(texts, pa.large_string()) if isinstance(texts, list | tuple) else texts
    return pd.arrays.ArrowStringArray(texts, dtype=_TEXT)


def arrow_array(values: Any) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def text_of(cell: Any) -> str:
    """A cell as a person would type it: the number 7.0 is `7`."""
    if isinstance(cell, Labelled):
        return tidy(cell.label)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return "" if not isinstance(cell, str) and pd.isna(cell) else tidy(str(cell))


def texts_of(values: Any) -> Any:
    """`text_of` each value, with NaN for an empty one."""
    if values.dtype.kind == "i":
        return text_array(pa.array(values).cast(pa.large_string()))
    if Cells(values).is_text and pc.all(pc.string_is_ascii(pa.array(values))).as_py():
        texts = pc.ascii_trim_whitespace(pa.array(values))
        if pc.min(pc.binary_length(texts)).as_py():
            return text_array(texts)
        return text_array(pc.if_else(pc.equal(texts, ""), None, texts))
    return text_array([text_of(cell) or None for cell in np.asarray(values, object).tolist()])


def keys_of(cell: Any) -> tuple[str, str]:
    """A cell's `value_key` by its label, and by its code. They differ only if it has both."""
    key = value_key(text_of(cell))
    return key, value_key(text_of(cell.code)) if isinstance(cell, Labelled) else key
