"""Which of a wide table's columns hold answers, and what their items are called."""

import os
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.choices import named_by
from doxa.tables.columns import header_key, name_key
from doxa.tables.grid import Grid, as_typed, is_unnamed
from doxa.tables.matching import IMPLICIT
from doxa.tables.totals import total_columns
from doxa.tables.unlike import grid_row, unlike_columns

_CODE = re.compile(r"(\d+_)?[A-Za-z]{1,4} ?[\d_.#]+[A-Za-z]?[\d_]*|column \d+")


def answer_columns(grid: Grid, listed: Collection[str]) -> tuple[Grid, list[str]]:
    """`listed` has the `name_key` of each item that another table lists."""
    typed = grid.choices.value_columns
    excluded = [name[1:] for name in typed if name[:1] == "-" and name not in grid.header]
    taken = {*grid.names.values(), *IMPLICIT, *_named(grid, excluded)}
    if included := [name for name in typed if name[1:] not in excluded]:
        return grid, [name for name in _named(grid, included) if name not in taken]
    taken |= {grid.either(name) or "" for name in grid.choices.where}
    names = [name for name in grid.unpacked or grid.header if name not in taken]
    grid, names = _without_clutter(grid, names)
    keys = dict(zip(names, map(name_key, item_names(grid, names, listed)), strict=True))
    unlisted = [name for name in names if keys[name] not in listed]
    if listed and unlisted and set(listed) <= set(keys.values()):
        grid = grid.noting(f"Not read as answers, as no table lists them: {listing(unlisted)}.")
        return grid, [name for name in names if keys[name] in listed]
    unlike = set() if excluded else set(unlike_columns(grid, names)).intersection(unlisted)
    answers = [name for name in names if name not in unlike]
    if repeated := [n for n in answers if n != as_typed(n) and keys[n] == name_key(n)]:
        why = f"Its columns {listing(repeated)} share a name. For a retest, recode them to one."
        grid = _asking(grid, why, {"Each is an item of its own": answers})
    lacking = {n: [p.name for p in grid.parts if p.header and n not in p.header] for n in answers}
    # Files with lists of items of their own are a design, and a few columns that differ a slip.
    if 0 < 2 * len(odd := [n for n in answers if lacking[n] and not grid.unpacked]) < len(answers):
        why = f"Not every file has {listing(odd)}: {odd[0]!r} is not in {listing(lacking[odd[0]])}."
        grid = _asking(grid, f"{why} Name them alike.", {"The files' items differ": answers})
    if others := [name for name in names if name in unlike]:
        why = f"These columns are unlike the answers: {listing(others, 30)}."
        why += " If one holds ids or true values, say so in columns."
        cases = {"They are not answers": answers, "They are answers": names}
        grid = _asking(grid, why, cases, column=others[0])
    return grid, answers


def _asking(grid: Grid, why: str, cases: Mapping[str, Sequence[str]], **facts: str) -> Grid:
    remedies = {
        case: {"value_columns": _as_ranges(own, grid.header)} for case, own in cases.items()
    }
    return grid.with_fault(why, remedies, parameter="value_columns", **facts)


def _named(grid: Grid, typed: Sequence[str]) -> list[str]:
    """The columns that names, ranges and patterns stand for. A repeated name stands for each."""
    found = []
    for name in typed:
        found += named_by(name, grid.header) or grid.by_key.get(header_key(name), [])
    return list(dict.fromkeys(found))


def _without_clutter(grid: Grid, names: Sequence[str]) -> tuple[Grid, list[str]]:
    """Without the tool's own columns, row numbers, empty margins and totals."""
    kept, added = [], []
    for name in names:
        headers = (name, grid.wording.get(name, ""))
        if any(map(grid.tool.owns, headers)):
            added += [] if any(map(grid.tool.is_sign, headers)) else [name]
        elif not (is_unnamed(name) and (name == grid.header[0] or grid[name].is_empty().all())):
            kept.append(name)
    if added:
        grid = grid.noting(
            f"Not read as answers, being {grid.tool.name}'s own: {listing(added, 5)}."
        )
    if totals := total_columns(grid, kept):
        grid = grid.noting(f"Left out, as columns that sum up others: {listing(totals)}.")
    return grid, [name for name in kept if name not in totals]


def _as_ranges(names: Sequence[str], header: Sequence[str]) -> list[str]:
    indices = np.flatnonzero(pd.Index(header).isin(names))
    texts: list[str] = []
    for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1):
        own = [header[index] for index in run]
        texts += [f"{own[0]}:{own[-1]}"] if len(own) > 2 and ":" not in own[0] + own[-1] else own
    return texts


def item_names(grid: Grid, headers: list[str], listed: Collection[str]) -> list[str]:
    """What differs between the headers or, where those are codes such as Q1_1, their wording.

    If another table lists the items, it is whichever of these has the names in that table.
    """
    if not headers:
        return []
    wording = [grid.wording.get(name, name) for name in headers]
    if grid.choices.item_names == "wording":
        options = [wording, headers]
    elif grid.choices.item_names or grid.layout == "participant_columns":
        options = [headers]
    else:
        worded = _differing(wording)
        options = [_differing(headers), headers, worded, wording]
        codes = sum(_CODE.fullmatch(as_typed(name)) is not None for name in headers)
        are_names = all(len(text.split()) <= 3 and "?" not in text for text in wording)
        is_coded = 2 * codes > len(headers) or any(map(is_unnamed, headers))
        if is_coded and (are_names or worded != wording):
            options.insert(0, worded)
    options = [names for names in options if len(set(names)) == len(names) and all(names)]
    return max(options, key=lambda names: sum(name_key(name) in listed for name in names))


def _differing(texts: list[str]) -> list[str]:
    """Without the question around each name. `apple juice` and `orange juice` stay whole."""
    questions, items = zip(*map(grid_row, texts), strict=True)
    asked = list(filter(None, questions))
    if 2 * len(asked) > len(texts) and 2 * len(set(asked)) <= len(asked):
        return list(items)
    whole = texts
    if all(re.match(r"Q?\d+[.):] +\S+ \S", text) for text in texts):
        texts = [text.split(maxsplit=1)[1] for text in texts]
    start = _common_start(texts)
    end = _common_start([text[::-1] for text in texts])[::-1]
    around = f"{start} {end}"
    is_question = len(around.split()) > 2 or re.search(r"\w.*[?:)]|\w (in|of|for)  ", around)
    is_tag = " " not in start + end and (re.search(r"\d", start) or len(texts) > 5)
    short = [re.sub(r"^(an?|the) ", "", text[len(start) : len(text) - len(end)]) for text in texts]
    are_words = all(re.search(r"[^\W\d_]{2}", text) and not _CODE.fullmatch(text) for text in short)
    return (
        short if start + end and len(texts) > 1 and are_words and (is_question or is_tag) else whole
    )


def _common_start(texts: list[str]) -> str:
    """Up to the end of a word."""
    return re.sub(r"[^\W_]*$", "", os.path.commonprefix(texts)[:1000])  # noqa: RUF071
