"""A result's tables for reading: each whole, or the rows that matter."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from doxa.typeset.rows import chosen_rows
from doxa.typeset.tables import Column, set_table

# Each table's first rows, or all, and its number of rows.
FirstRows = Mapping[str, tuple[pd.DataFrame, int]]


@dataclass(frozen=True)
class Excerpt:
    name: str
    caption: str
    blocks: list[list[Column]]
    note: str


@dataclass(frozen=True)
class Lengths:
    """A table is cut to `cut` rows if it has more than `whole`, or the main one than `main`.

    `source` says where the whole is, with {} for the table's name.
    """

    main: int
    whole: int
    cut: int
    source: str


_MOST_SEARCHED = 200_000
REPORT = Lengths(150, 40, 12, "{}.csv")
NOTEBOOK = Lengths(10, 5, 5, '.tables["{}"]')


def all_rows(tables: Mapping[str, pd.DataFrame]) -> FirstRows:
    return {name: (table, len(table)) for name, table in tables.items()}


def excerpts(
    tables: FirstRows, captions: Mapping[str, str], finding: str, lengths: Lengths
) -> list[Excerpt]:
    """Of the tables that have rows, in the order of their captions."""
    found: list[Excerpt] = []
    for name in dict.fromkeys([*captions, *tables]):
        if name not in tables or not tables[name][1]:
            continue
        table, total = tables[name]
        if total <= (lengths.whole if found else lengths.main):
            blocks, note = set_table(table, range(total))
        else:
            blocks, note = _shortened(table, total, finding, lengths.cut)
            note += f" The whole is in {lengths.source.format(name)}."
        found.append(Excerpt(name, captions.get(name, ""), blocks, note.strip()))
    return found


def _shortened(
    table: pd.DataFrame, total: int, finding: str, count: int
) -> tuple[list[list[Column]], str]:
    """`count` of a table's `total` rows in at most two blocks, and a note that says which."""
    is_all = len(table) == total
    if is_all and total <= _MOST_SEARCHED:
        rows, which = chosen_rows(table, finding, count)
    else:  # Only a table of people or trials is so long, and its first rows will do.
        rows, which = list(range(count)), "the first"
    blocks, note = set_table(table, rows, is_all)
    columns = " Further columns are left out." if len(blocks) > 2 else ""
    return blocks[:2], f"{note} {len(rows)} of {total:,} rows: {which}.{columns}"
