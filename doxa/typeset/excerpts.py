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
            is_all = len(table) == total
            # Only a table of people or trials is stored in chunks, and its first rows will do.
            is_long = not is_all or total > _MOST_SEARCHED
            rows, which = (
                (range(lengths.cut), "the first")
                if is_long
                else chosen_rows(table, finding, lengths.cut)
            )
            blocks, note = set_table(table, rows, is_all)
            columns = " Further columns are left out." if len(blocks) > 2 else ""
            note += f" {len(rows)} of {total:,} rows: {which}.{columns}"
            blocks, note = blocks[:2], f"{note} The whole is in {lengths.source.format(name)}."
        found.append(Excerpt(name, captions.get(name, ""), blocks, note.strip()))
    return found
