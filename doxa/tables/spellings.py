"""One spelling for each name, in all the tables of a request.

`p001` and `P001` are one person typed twice, unless the data shows that they are two.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.prose import counted
from doxa.tables.cells import Cells, text_of
from doxa.tables.columns import Column, Table, name_key
from doxa.tables.grid import Grid

# Capitals often carry the meaning of a code this short, as in the conditions Ab and aB.
_CODE_LETTERS = 2
_REMEDIES = {"They are one": {"spellings": "merge"}, "They are two": {"spellings": "keep"}}


@dataclass(frozen=True)
class _Names:
    """One table's column of names."""

    table: Table
    grid: Grid
    column: Column

    @property
    def cells(self) -> Cells:
        return self.grid[self.column.name]

    @property
    def keys(self) -> list[str]:
        """The declared columns that say what a row is about."""
        own = (c for c in self.grid.columns if c.name in self.table.names and not c.blank)
        return [c.name for c in own if c.kind in ("text", "id") or c.role == "order"]

    @property
    def is_list(self) -> bool:
        """Whether the table has a row for each name, so that two rows are two names."""
        required = [c for c in self.table.columns if c.required and c.kind in ("text", "id")]
        return self.column.kind == "id" or required == [self.column]


def settled(
    grids: Mapping[str, Grid], tables: Sequence[Table], later: Collection[str]
) -> dict[str, Grid]:
    """The grids read so far, with one spelling in the last one's columns that no `later` has."""
    grids = dict(grids)
    *_, last = grids.values()
    option = last.choices.params.get("spellings")
    table_of = {table.name: table for table in tables}
    texts = [column.name for column in last.columns if column.kind in ("text", "id")]
    for name in dict.fromkeys([*table_of[last.table].names, *texts]):
        group = [
            _Names(table_of[table], grid, column)
            for table, grid in grids.items()
            for column in grid.columns
            if column.name == name
            and column.kind in ("text", "id")
            and (column.is_name or not column.blank)
        ]
        is_alone = all(names.is_list for names in group) and len(group) < 2
        if option != "keep" and name not in later and not is_alone and (twins := _twins(group)):
            grids |= _settle(group, twins, merge=option == "merge")
    return grids


def _twins(group: Sequence[_Names]) -> list[list[str]]:
    """The spellings of each name that has several."""
    texts = [text for names in group for text in names.cells.texts]
    # Ids by the million are usually of one case, with nothing else to differ in.
    joined = "\0".join(texts)
    one_case = joined.isascii() and joined in (joined.lower(), joined.upper())
    both_gaps = "_" in joined and " " in joined
    if one_case and not both_gaps and not any(sign in joined for sign in (".", "  ", "\t", "\n")):
        return []
    found: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        found.setdefault(name_key(text), []).append(text)
    return [twins for twins in found.values() if len(twins) > 1]


def _settle(group: Sequence[_Names], found: Sequence[list[str]], merge: bool) -> dict[str, Grid]:
    counts = [_counts(names.cells) for names in group]
    total = sum(counts, Counter())
    lists = [own for names, own in zip(group, counts, strict=True) if names.is_list]
    crowding = [] if merge else [_crowding(names) for names in group if not names.is_list]
    traits = [] if merge else [values for names in group for values in _traits(names)]
    respelled: dict[str, str] = {}
    apart, unclear = [], []
    for twins in found:
        shares = [max((of.get(text, 0) for of in crowding), default=0) for text in twins]
        listed = max((sum(text in own for text in twins) for own in lists), default=0)
        key = name_key(twins[0])
        is_code = key.isalpha() and key.isascii() and len(key) <= _CODE_LETTERS and not merge
        usual = max(twins, key=lambda text: (total[text], text.isascii(), -len(text)))
        others = [text for text in twins if text != usual]
        unlike = [
            any({usual, t} <= of.keys() and of[usual].isdisjoint(of[t]) for of in traits)
            for t in others
        ]
        if (
            listed > 1
            or all(unlike)
            or min(shares) > 0.5
            or (is_code and len(total) == len(twins) == 2)
        ):
            apart.append(twins)
        elif (
            any(shares)
            or any(unlike)
            or (is_code and not listed and all(n.column.name in n.keys for n in group))
        ):
            unclear.append((min(others, key=total.__getitem__), usual))
        else:
            respelled |= dict.fromkeys(others, usual)
    grids = {}
    for names, own in zip(group, counts, strict=True):
        grid = _respelled(names, {text: usual for text, usual in respelled.items() if text in own})
        for rare, usual in unclear[:20]:
            why = (
                f"is nearly the same as {usual!r:.200}, and the data does not show if they differ."
            )
            rows = names.cells.map(text_of).equals(rare)
            grid = grid.with_bad_cells(names.column.name, rows, why, _REMEDIES)
        both = [twins for twins in apart if sum(text in own for text in twins) > 1]
        if both and not names.is_list:
            grid = grid.noting(
                f"In {names.column.name!r}, {both[0][0]!r:.100} and {both[0][1]!r:.100} are "
                f"different names, as the data tells them apart{_others(len(both))}. If they are "
                "one, spell them alike."
            )
        grids[grid.table] = grid
    return grids


def _counts(cells: Cells) -> Counter[str]:
    return Counter(
        dict(zip(cells.texts, np.bincount(cells.by_text.codes + 1)[1:].tolist(), strict=True))
    )


def _crowding(names: _Names) -> dict[str, float]:
    """For each spelling of an item, the share of people who have it as well as another spelling.

    A slip takes the row of the right spelling, whereas a second name gives a person more rows than
    a name usually has. Likewise for the spellings of a person, over the items.
    """
    others = [key for key in names.keys if key != names.column.name]
    if not others or names.column.name not in names.keys:
        return {}
    codes, texts, context = names.cells.by_text.codes, names.cells.texts, names.grid.groups(others)
    pairs, rows = np.unique(context * len(texts) + codes, return_counts=True)
    context, spelling = np.divmod(pairs, len(texts))
    name_of = pd.Index(map(name_key, texts)).factorize()[0]
    joint, index = np.unique(context * len(texts) + name_of[spelling], return_inverse=True)
    crowded = (np.bincount(index) > 1) & (np.bincount(index, rows) > np.median(rows))
    shares = np.bincount(spelling, crowded[index]) / np.bincount(joint % len(texts))[name_of]
    return dict(zip(texts, shares.tolist(), strict=True))


def _traits(names: _Names) -> list[dict[str, set[object]]]:
    """For each column that describes the names, the values that each spelling has there."""
    traits, grid = [], names.grid
    for trait in filter(grid.cells.__contains__, names.column.told_apart_by):
        values: dict[str, set[object]] = {}
        traits.append(values)
        rows = np.unique(grid.groups([names.column.name, trait]), return_index=True)[1]
        for text, value in zip(names.cells[rows].array, grid[trait][rows].array, strict=True):
            if text_of(value):
                values.setdefault(text_of(text), set()).add(name_key(text_of(value)))
    return traits


def _respelled(names: _Names, usual: Mapping[str, str]) -> Grid:
    if not usual:
        return names.grid
    cells = names.cells.map(lambda cell: usual.get(text_of(cell), text_of(cell)))
    typed, meant = next(iter(usual.items()))
    return names.grid.with_cells({names.column.name: cells}).noting(
        f"In {names.column.name!r}, {typed!r:.100} was read as {meant!r:.100}"
        f"{_others(len(usual))}. If they are different names, set spellings to keep."
    )


def _others(count: int) -> str:
    return f" (and likewise {counted(count - 1, 'other')})" if count > 1 else ""
