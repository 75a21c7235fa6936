"""From the tables of ratings, lists and protocols to words with their associations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.associations import lemmas
from doxa.analyses.associations.words import Lexicon
from doxa.analyses.estimation.vectors import fold
from doxa.errors import InputError, listing
from doxa.prose import counted
from doxa.tables.checks import refuse_rows


def read_responses(
    tables: Mapping[str, pd.DataFrame],
    params: Mapping[str, Any],
    lexicon: Lexicon,
    notes: list[str],
) -> dict[str, pd.DataFrame]:
    """The usable rows of each table that was given, with any condition as `end`."""
    responses = {}
    if "ratings" in tables:
        responses["ratings"] = _filled("ratings", tables["ratings"], "rating", notes)
    if "lists" in tables:
        rows = tables["lists"]
        odd = (rows["position"] % 1 != 0) | ~rows["position"].between(0, 1e6)
        refuse_rows("lists", rows, "position", odd, "is not a position in a list. Count from 1.")
        responses["lists"] = _by_end("lists", _filled("lists", rows, "word", notes), params, notes)
    for name, rows in responses.items():
        lexicon.require_some(name, _folded(rows["word"]).unique())
    if "protocols" in tables:
        rows = _filled("protocols", tables["protocols"], "text", notes)
        responses["protocols"] = rows = _by_end("protocols", rows, params, notes)
        if not lexicon.has_any(w for text in rows["text"] for w in lemmas.content_words(text)):
            raise InputError(
                "Table 'protocols' has no words with a vector but stop words and numbers. Check "
                "its 'text' column.",
                table="protocols",
                column="text",
            )
    return responses


def score_responses(
    usable: Mapping[str, pd.DataFrame],
    weights: NDArray,
    judged: Sequence[str],
    lexicon: Lexicon,
    notes: list[str],
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """For each table, a row for each word that a person gave or rated, and the vectors by word.

    Protocols also make `protocols_without_items`, and `lengths` with each text's count of words.
    """
    by_word = {}

    def scored(table: str, rows: pd.DataFrame) -> pd.DataFrame:
        codes, words = pd.factorize(rows["word"])
        vectors = lexicon.vectors(table, words.tolist(), notes)
        by_word[table] = pd.DataFrame(vectors, words, copy=False)
        return rows.assign(association=(vectors @ weights)[codes])

    responses = {}
    if (rows := usable.get("ratings")) is not None:
        rows = rows.assign(word=_folded(rows["word"]))
        means = rows.groupby(["participant", "word"], observed=True, sort=False)["rating"].mean()
        if repeats := len(rows) - len(means):
            notes.append(f"Averaged {counted(repeats, 'repeated rating')} of a word.")
        responses["ratings"] = scored("ratings", means.reset_index())
    if (rows := usable.get("lists")) is not None:
        rows = rows.assign(word=_folded(rows["word"]), position=rows["position"].astype(int))
        responses["lists"] = scored("lists", rows)
    if (rows := usable.get("protocols")) is not None:
        every, rest, responses["lengths"] = _protocols(rows, judged)
        responses["protocols"] = every = scored("protocols", every)
        scores = every.groupby("word")["association"].first()
        rest = rest.assign(association=scores[rest["word"]].to_numpy())
        responses["protocols_without_items"] = rest
        by_word["protocols_without_items"] = by_word["protocols"]
    return responses, by_word


def _protocols(rows: pd.DataFrame, judged: Sequence[str]) -> tuple[pd.DataFrame, ...]:
    """The words, the words that name no judged item, and the texts' lengths."""
    texts, who = rows["text"].tolist(), rows[["participant", "end"]]
    spoken = [lemmas.content_words(text) for text in texts]
    items = lemmas.phrases(judged)
    longest = max(map(len, items), default=0)
    every, rest = (
        who.assign(word=words).explode("word").dropna().astype({"word": "str"})
        for words in (spoken, [lemmas.without(words, items, longest) for words in spoken])
    )
    return every, rest, who.assign(words=[len(text.split()) for text in texts])


def _filled(table: str, rows: pd.DataFrame, column: str, notes: list[str]) -> pd.DataFrame:
    empty = rows[column].isna()
    if empty.all():
        raise InputError(
            f"Table {table!r}, column {column!r} is empty. Fill it, or leave the table out.",
            table=table,
            column=column,
        )
    if empty.any():
        notes.append(f"Left out {counted(int(empty.sum()), 'row')} of {table!r} with no {column}.")
    kept = rows[~empty].reset_index(drop=True)
    kept.attrs = {}
    return kept


def _by_end(
    table: str, rows: pd.DataFrame, params: Mapping[str, Any], notes: list[str]
) -> pd.DataFrame:
    if fold(params["high"]) == fold(params["low"]):
        raise InputError("'high' and 'low' must name two different conditions.", parameter="low")
    conditions, end = _folded(rows["condition"]), np.full(len(rows), "", dtype="U4")
    for name in ("high", "low"):
        chosen = conditions == fold(params[name])
        if not chosen.any():
            raise InputError(
                f"Table {table!r} has no condition {params[name]!r}. Set the parameters 'high' "
                f"and 'low' to two of {listing(rows['condition'].unique())}.",
                table=table,
                column="condition",
                parameter=name,
            )
        end[chosen] = name
    if (other := end == "").any():
        notes.append(
            f"Left out {counted(int(other.sum()), 'row')} of {table!r} in other conditions: "
            f"{listing(rows['condition'][other].unique())}."
        )
    return rows.assign(end=end)[~other]


def _folded(column: pd.Series) -> pd.Series:
    names = np.array([fold(name) for name in column.array.categories], dtype=object)
    return pd.Series(names[column.array.codes], column.index, dtype="str")
