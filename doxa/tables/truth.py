"""Columns of two values, as true and false."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.tables.cells import distinct, keys_of, spread, texts_of
from doxa.tables.columns import NO_ANSWER, value_key
from doxa.tables.grid import BadCells
from doxa.tables.numbers import Numbers

WORDS = {"1": True, "0": False, "true": True, "false": False, "yes": True, "no": False}
NO_TRUTH = {value_key(text) for text in NO_ANSWER} | {"."}
# A letter counts only beside its partner: f may be one of the keys f and j.
_VOCABULARIES = (WORDS, {"t": True, "f": False}, {"y": True, "n": False})


def read_truth(cells: pd.Series, true_values: Iterable[Any]) -> Numbers:
    """1, 0 or NaN."""
    codes, values = distinct(cells)
    named = {value_key(value) for value in true_values}
    # Labels are tried before their codes, unless it is a code that the user named.
    views = sorted(keys_of(values), key=named.isdisjoint)
    for keys in views:
        if (meaning := _meaning(set(keys) - NO_TRUTH, named)) is not None:
            return Numbers(spread([meaning.get(key, np.nan) for key in keys], codes, np.nan))
    keys = views[0]
    shown = {
        key: text for key, text in zip(keys, texts_of(values), strict=True) if key not in NO_TRUTH
    }
    odd = [key for key in shown if key not in WORDS and key not in named]
    listed = listing(text[:50] for text in shown.values())
    why = f"is not 0/1, true/false or yes/no. Set true_values to whichever of {listed} is true."
    if len(shown) > 2:
        counts = dict(zip(keys, np.bincount(codes[codes >= 0]), strict=True))
        odd = sorted(shown, key=lambda key: (key not in odd, counts[key]))[: len(shown) - 2]
        why = (
            f"is one of {listed}, in a column that takes two values. Correct it, recode it, or "
            "name it in missing_values if it means no answer."
        )
    problem = BadCells(spread(np.isin(keys, odd), codes, False), why)
    return Numbers(np.full(len(cells), np.nan), [problem])


def _meaning(answers: set[str], named: set[str]) -> dict[str, bool] | None:
    others = answers - named
    if others != answers and len(others) <= 1:
        return {answer: answer in named for answer in answers}
    for words in _VOCABULARIES:
        if others <= words.keys():
            return {answer: answer in named or words[answer] for answer in answers}
    return dict.fromkeys(answers, False) if named and len(answers) == 1 else None
