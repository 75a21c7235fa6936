"""One spelling for each name, in all the tables of a request.

`p001` and `P001` are one person typed twice, unless the data shows that they are two.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.prose import counted
from doxa.tables.arrays import from_texts, text_bytes
from doxa.tables.assembly import categorical, column_values, strings, texts_of
from doxa.tables.cells.distinct import regroup
from doxa.tables.checks import Origin, refuse_rows
from doxa.tables.columns import Column, Table, name_key

_ORDINALS = ("trial", "position")
# Capitals often carry the meaning of a code this short, as in the conditions Ab and aB.
_CODE_LETTERS = 2
_SIGNS_OF_SLIPS = (b".", b"  ", b"\t", b"\n", b"\r")


@dataclass(frozen=True)
class _Names:
    """A column of names. `keys` are the declared columns that say what a row is about."""

    table: Table
    frame: pd.DataFrame
    column: Column
    keys: Sequence[str]

    @property
    def cells(self) -> pd.Categorical | pd.arrays.ArrowStringArray:
        return column_values(self.frame, self.frame.columns.get_loc(self.column.name))

    @property
    def is_list(self) -> bool:
        """Whether the table has a row for each name, so that two rows are two names."""
        required = [c for c in self.table.columns if c.required and c.kind in ("text", "id")]
        return self.column.kind == "id" or required == [self.column]

    def counts(self) -> dict[str, int]:
        cells = self.cells
        texts = texts_of(cells).to_pylist()
        if isinstance(cells, pd.Categorical):
            return dict(
                zip(texts, np.bincount(cells.codes[cells.codes >= 0]).tolist(), strict=True)
            )
        return dict.fromkeys(texts, 1)

    def note(self, note: str) -> None:
        origin = Origin.of(self.frame)
        name = origin.names.get(self.column.name, self.column.name)
        replace(origin, notes=[*origin.notes, f"In the column {name!r}, {note}"]).attach(self.frame)


@dataclass(frozen=True)
class Spellings:
    """`unread` are the tables still to come, and `option` is the parameter `spellings`."""

    unread: list[Table]
    option: str | None
    waiting: dict[str, list[_Names]] = field(default_factory=dict)

    def unify(self, frame: pd.DataFrame, columns: Iterable[Column]) -> None:
        """Takes the next table, and respells in place the columns that no later one has."""
        table = self.unread.pop(0)
        if self.option == "keep":
            return
        used = [c for c in columns if not c.blank or c.is_name]
        named = [c for c in used if c.kind in ("text", "id")]
        keys = [c.name for c in named if not c.blank and c in table.columns]
        keys += [c.name for c in used if c.name in _ORDINALS and c.kind == "number"]
        for column in named:
            self.waiting.setdefault(column.name, []).append(_Names(table, frame, column, keys))
        later = {column.name for table in self.unread for column in table.columns}
        for name in [name for name in self.waiting if name not in later]:
            group = self.waiting.pop(name)
            if (len(group) > 1 or not group[0].is_list) and (twins := _twins(group)):
                _settle(group, twins, merge=self.option == "merge")


def _twins(group: Sequence[_Names]) -> list[list[str]]:
    """The spellings of each name that has several."""
    texts = [texts_of(names.cells) for names in group]
    # Ids by the million are usually of one case, with nothing else to differ in.
    raw = b"".join(text_bytes(part)[1].tobytes() for part in texts)
    one_case = raw.isascii() and (raw == raw.lower() or raw == raw.upper())
    both_gaps = b"_" in raw and b" " in raw
    if one_case and not both_gaps and not any(sign in raw for sign in _SIGNS_OF_SLIPS):
        return []
    spellings = (pa.concat_arrays(texts).unique() if len(texts) > 1 else texts[0]).to_pylist()
    keys = list(map(name_key, spellings))
    if len(set(keys)) == len(keys):
        return []
    found: dict[str, list[str]] = {}
    for key, spelling in zip(keys, spellings, strict=True):
        found.setdefault(key, []).append(spelling)
    return [twins for twins in found.values() if len(twins) > 1]


def _settle(group: Sequence[_Names], found: Sequence[list[str]], merge: bool) -> None:
    counts = [names.counts() for names in group]
    lists = [own for names, own in zip(group, counts, strict=True) if names.is_list]
    crowding = [] if merge else [_crowding(names) for names in group if not names.is_list]
    traits = [] if merge else [values for names in group for values in _traits(names)]
    total: Counter[str] = Counter()
    for own in counts:
        total.update(own)
    respelled: dict[str, str] = {}
    apart = []
    for twins in found:
        shares = [max((of.get(text, 0) for of in crowding), default=0) for text in twins]
        listed = max((sum(text in own for text in twins) for own in lists), default=0)
        key = name_key(twins[0])
        is_code = key.isalpha() and key.isascii() and len(key) <= _CODE_LETTERS and not merge
        usual = max(twins, key=lambda text: (total[text], text.isascii(), -len(text)))
        unlike = [_differ(traits, usual, text) for text in twins if text != usual]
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
            _refuse(group, sorted(twins, key=total.__getitem__))
        else:
            respelled |= {text: usual for text in twins if text != usual}
    for names, own in zip(group, counts, strict=True):
        _respell(names, {text: usual for text, usual in respelled.items() if text in own})
        both = [twins for twins in apart if sum(text in own for text in twins) > 1]
        if both and not names.is_list:
            names.note(
                f"{both[0][0]!r:.100} and {both[0][1]!r:.100} are different names, as the data "
                f"tells them apart{_others(len(both))}. If they are one, spell them alike."
            )


def _crowding(names: _Names) -> dict[str, float]:
    """For each spelling, the share of its name's places where it adds to another spelling.

    A place is, for an item, a person. A slip takes the row of the right spelling there, whereas a
    second name brings more rows than a name usually has.
    """
    cells, others = names.cells, [key for key in names.keys if key != names.column.name]
    if not others or names.column.name not in names.keys:
        return {}
    texts = texts_of(cells).to_pylist()
    place = names.frame.groupby(others, observed=True, sort=False).ngroup().to_numpy()
    pairs, rows = np.unique(place * len(texts) + cells.codes, return_counts=True)
    place, spelling = np.divmod(pairs, len(texts))
    name_of, _ = regroup(np.arange(len(texts)), texts, name_key)
    joint, at = np.unique(place * len(texts) + name_of[spelling], return_inverse=True)
    crowded = (np.bincount(at) > 1) & (np.bincount(at, rows) > np.median(rows))
    shares = np.bincount(spelling, crowded[at]) / np.bincount(joint % len(texts))[name_of]
    return dict(zip(texts, shares.tolist(), strict=True))


def _traits(names: _Names) -> Iterator[dict[str, set[object]]]:
    """For each column that describes the names, the values that each spelling has there."""
    for trait in filter(names.frame.__contains__, names.column.told_apart_by):
        values: dict[str, set[object]] = {}
        pairs = names.frame[[names.column.name, trait]].dropna().drop_duplicates()
        for text, value in pairs.itertuples(index=False):
            values.setdefault(text, set()).add(name_key(value) if isinstance(value, str) else value)
        yield values


def _differ(traits: Sequence[Mapping[str, set[object]]], one: str, other: str) -> bool:
    return any(one in of and other in of and of[one].isdisjoint(of[other]) for of in traits)


def _refuse(group: Sequence[_Names], twins: Sequence[str]) -> None:
    """`twins` start with the rarest."""
    why = (
        f"is nearly the same as {twins[-1]!r:.200}, and the data does not show whether they are "
        "one name or two. Spell them alike, or set spellings to merge or keep."
    )
    for names in group:
        name = names.column.name
        refuse_rows(names.table.name, names.frame, name, names.frame[name] == twins[0], why)


def _respell(names: _Names, usual: Mapping[str, str]) -> None:
    if not usual:
        return
    cells = names.cells
    texts = [usual.get(text, text) for text in texts_of(cells).to_pylist()]
    if isinstance(cells, pd.Categorical):
        codes, texts = regroup(cells.codes, texts)
        cells = categorical(codes, from_texts(texts))
    else:
        cells = strings(pa.array(texts, pa.large_string()))
    names.frame[names.column.name] = cells
    typed, meant = next(iter(usual.items()))
    names.note(
        f"{typed!r:.100} was read as {meant!r:.100}{_others(len(usual))}. If they are different "
        "names, set spellings to keep."
    )


def _others(count: int) -> str:
    return f" (and likewise {counted(count - 1, 'other')})" if count > 1 else ""
