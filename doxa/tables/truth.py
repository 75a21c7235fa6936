"""Columns of two values, as true and false."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from doxa.errors import listing
from doxa.tables.cells import Cells, keys_of, text_of
from doxa.tables.columns import NO_ANSWER, value_key
from doxa.tables.faults import Problem
from doxa.tables.numbers import Numbers

WORDS = {"1": True, "0": False, "true": True, "false": False, "yes": True, "no": False}
NO_TRUTH = {value_key(text) for text in NO_ANSWER} | {"."}
# A letter counts only beside its partner: f may be one of the keys f and j.
_VOCABULARIES = (WORDS, {"t": True, "f": False}, {"y": True, "n": False})


def read_truth(cells: Cells, true_values: Iterable[Any]) -> Numbers:
    """1, 0 or NaN."""
    codes, named = cells.by_value.codes, set(map(value_key, true_values))
    # Labels are tried before their codes, unless it is a code that the user named.
    views = sorted(zip(*map(keys_of, cells.unique), strict=True), key=named.isdisjoint)
    for keys in views:
        if (meaning := _meaning(set(keys) - NO_TRUTH, named)) is not None:
            return Numbers(np.array([meaning.get(key, np.nan) for key in keys], float)[codes])
    keys = views[0]
    shown = {
        k: text_of(c)[:50] for k, c in zip(keys, cells.unique, strict=True) if k not in NO_TRUTH
    }
    odd, listed = shown.keys() - WORDS.keys() - named, listing(shown.values())
    why = f"is not 0/1, true/false or yes/no. Set true_values to whichever of {listed} is true."
    if len(shown) > 2:
        counts = dict(zip(keys, np.bincount(codes), strict=True))
        odd = set(sorted(shown, key=lambda key: (key not in odd, counts[key]))[:-2])
        why = (
            f"is one of {listed}, in a column that takes two values. Correct it, recode it, or "
            "name it in missing_values if it means no answer."
        )
    return Numbers(np.full(len(cells), np.nan), [Problem(np.isin(keys, [*odd])[codes], why)])


def _meaning(answers: set[str], named: set[str]) -> dict[str, bool] | None:
    others = answers - named
    if others != answers and len(others) <= 1:
        return {answer: answer in named for answer in answers}
    for words in _VOCABULARIES:
        if others <= words.keys():
            return {answer: answer in named or words[answer] for answer in answers}
    return dict.fromkeys(answers, False) if named and len(answers) == 1 else None
