"""Changing a column's values: `missing_values`, `recode`, and targets' categories."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.prose import counted
from doxa.tables.bands import parse_band
from doxa.tables.cells import (
    Labelled,
    among,
    as_names,
    blanked,
    distinct,
    from_codes,
    keys_of,
    replaced,
    spread,
    text_of,
)
from doxa.tables.choices import EVERY_COLUMN, named_by
from doxa.tables.columns import Column, value_key
from doxa.tables.grid import Grid
from doxa.tables.labels import says_no_answer
from doxa.tables.truth import NO_TRUTH, WORDS

_KEYS = ("person", "item")
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d+|\d\d?[-. ]+[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d|4\d{4}"
)


def aimed_at(
    grid: Grid, column: Column, entries: Mapping[str, Any]
) -> Iterator[tuple[str, np.ndarray, Any]]:
    """Each of an option's entries that names the column or some of its items, with those rows.

    Those for items come first.
    """
    own, item = [column.name, grid.theirs(column)], grid.with_role("item")
    for name, entry in entries.items():
        if item and column == grid.with_role("answer") and not named_by(name, own):
            items = as_names(grid.frame[item.name])
            headers = {grid.headers.get(text, text): text for text in items.cat.categories}
            found = [headers[header] for header in named_by(name, list(headers))]
            if found := found or named_by(name, list(headers.values())):
                yield name, items.isin(found).to_numpy(), entry
    for name, entry in entries.items():
        # A pattern in a wide table is for its answers, and not for its ids.
        if named_by(name, own) and not (grid.wide and "*" in name and column.role in _KEYS):
            yield name, np.ones(len(grid.frame), bool), entry


def without_missing(grid: Grid, column: Column) -> Grid:
    """Codes that are aimed at no column spare ids, trial numbers, and the 0 that means false."""
    cells = grid.frame[column.name]
    for name, rows, codes in aimed_at(grid, column, grid.choices.missing_values):
        if name == EVERY_COLUMN:
            if not column.blank and (column.kind in ("text", "id") or column.role == "order"):
                continue
            codes = _sparing_truth(cells, codes)
        hits = rows & among(cells, codes) & cells.notna().to_numpy()
        numeric = [code for code in codes if code[-1:].isdigit()]
        if name == EVERY_COLUMN and column.role != "answer" and among(cells, numeric).any():
            grid = grid.noting(
                f"missing_values emptied {counted(int(hits.sum()), 'cell')} of "
                f"{grid.names.get(column.name)!r}. To spare them, aim it: COLUMN={numeric[0]}."
            )
        cells = blanked(cells, hits)
    return grid.with_columns({column.name: cells}) if grid.choices.missing_values else grid


def _sparing_truth(cells: pd.Series, codes: Sequence[str]) -> list[str]:
    """The codes, but for 0 and 1 in a column that holds nothing else."""
    others = [code for code in codes if value_key(code) not in ("0", "1")]
    if len(others) == len(codes):
        return others
    held = set(keys_of(distinct(cells)[1])[1]) - NO_TRUTH - set(map(value_key, others))
    return others if held <= WORDS.keys() else list(codes)


def recoded(grid: Grid, column: Column) -> Grid:
    """A list of labels gives them the numbers from 1 or, in a column of names, their order."""
    cells, done = grid.frame[column.name], np.zeros(len(grid.frame), bool)
    for name, aimed, rule in aimed_at(grid, column, grid.choices.recode):
        if isinstance(rule, tuple):
            continue
        rows, (codes, values) = aimed & ~done, distinct(cells)
        is_order, is_name = isinstance(rule, list), column.kind in ("text", "id", "choice")
        first = 0 if len(rule) == 2 and column.kind in ("boolean", "rating") else 1
        numbered = {text: text if is_name else float(n) for n, text in enumerate(rule, first)}
        new = {
            value_key(old): _typed(to, is_name)
            for old, to in (numbered if is_order else rule).items()
        }
        keys = [
            label if label in new else code for label, code in zip(*keys_of(values), strict=True)
        ]
        matched = rows & spread([key in new for key in keys], codes, False)
        if is_order:
            unlisted = rows & ~matched & spread([key not in NO_TRUTH for key in keys], codes, False)
            why = f"is not in the order that recode gives for {name!r}. Add it, or name it in"
            grid = grid.refusing(column.name, unlisted, f"{why} missing_values.")
            cells = blanked(cells, unlisted)
        elif unused := [old for old in rule if value_key(old) not in keys]:
            grid = grid.noting(f"No row has {listing(unused)} in {name!r}, which 'recode' names.")
        indices = np.where(
            matched, spread(pd.Index(list(new)).get_indexer(pd.Index(keys)), codes, -1), -1
        )
        cells, done = (
            replaced(cells, indices, [*new.values()], is_order and is_name),
            done | matched,
        )
        grid = grid.with_columns({column.name: cells})
    return grid


def _typed(value: str | float, is_name: bool) -> str | float | None:
    """A number in an option has a decimal point, whatever the file's have."""
    if isinstance(value, str) and not is_name and re.fullmatch(r"-?\d+(\.\d+)?", value):
        return float(value)
    return None if value == "" else value


def reversed_items(grid: Grid, column: Column, numbers: np.ndarray) -> tuple[Grid, np.ndarray]:
    rules = list(aimed_at(grid, column, grid.choices.recode))
    orders = [(1, len(rule)) for _, _, rule in rules if isinstance(rule, list) and len(rule) > 2]
    known = grid.choices.params.get(column.scale or "") or next(iter(orders), None)
    result = numbers
    for name, rows, own in [rule for rule in rules if isinstance(rule[2], tuple)]:
        is_binary = np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
        if ends := own or known or ((0, 1) if is_binary else None):
            outside = rows & ((numbers < min(ends)) | (numbers > max(ends)))
            grid = grid.refusing(column.name, outside, "is outside the scale to reverse.")
            result = np.where(rows, sum(ends) - numbers, result)
        else:
            scale = f"{np.fmin.reduce(numbers):g}-{np.fmax.reduce(numbers):g}"
            why = f"To reverse {name!r}, give the scale's ends: recode {name}='reverse {scale}'."
            remedies = {f"The scale is {scale}": {"recode": {name: f"reverse {scale}"}}}
            grid = grid.failing(why, remedies, parameter="recode")
    return grid, result


def as_categories(grid: Grid, column: Column) -> Grid:
    """Labelled codes by their codes, if it is those that the column's `categories` name."""
    cells, wanted = grid.frame[column.name], set(map(value_key, column.categories))
    codes, values = distinct(cells)
    by_label, by_code = keys_of(values)
    held = list(map(text_of, values))
    texts = [*column.categories, *held]
    ranges = [t for t in dict.fromkeys(texts) if re.fullmatch(r"\d\d?-\d\d?", t) and parse_band(t)]
    if ranges and (
        spoilt := [t for t in column.categories if _DATE.fullmatch(t) and t not in held]
    ):
        why = f"The targets of {column.name!r} have dates, {listing(spoilt)}. Excel makes dates of"
        return grid.failing(f"{why} bands such as {listing(ranges)}. Type them again as text.")
    dates = [text for text in held if ranges and _DATE.fullmatch(text)]
    if dates := [text for text in dates if value_key(text) not in wanted]:
        example = json.dumps({column.name: {dates[0]: ranges[0]}})
        why = (
            f"is a date. Excel makes dates of bands such as {listing(ranges)}. Type them again in "
            f"cells formatted as text, or turn each back with recode, as in {example}."
        )
        return grid.refusing(column.name, among(cells, dates), why)
    if not any(isinstance(value, Labelled) for value in values):
        return grid
    is_coded = len(wanted.intersection(by_code)) > len(wanted.intersection(by_label))
    keys = by_code if is_coded else by_label
    gaps = [
        v for v, key in zip(values, keys, strict=True) if says_no_answer(v) and key not in wanted
    ]
    if gaps:
        said = listing(gap.label for gap in gaps)
        grid = grid.noting(f"In {grid.theirs(column)!r}, {said} counted as no answer.")
    kept = [None if v in gaps else getattr(v, "code", v) if is_coded else v for v in values]
    return grid.with_columns({column.name: from_codes(codes, kept, cells.index)})
