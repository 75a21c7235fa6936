"""From the tables of ratings, lists and protocols to words with their associations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.associations import lemmas
from doxa.analyses.associations.scoring import Scorer
from doxa.analyses.estimation.vectors import fold
from doxa.errors import InputError, listing
from doxa.prose import counted
from doxa.tables.checks import refuse_rows


def read_responses(
    tables: Mapping[str, pd.DataFrame], params: Mapping[str, Any], scorer: Scorer
) -> dict[str, pd.DataFrame]:
    """A frame for each table that was given, with a row for each word that a person gave or rated.

    Protocols also make `protocols_without_items`, and `lengths` with each text's count of words.
    """
    responses = {}
    if "ratings" in tables:
        rows = _filled("ratings", tables["ratings"], "rating", scorer.warnings)
        rows = rows.assign(word=_folded(rows["word"]))
        means = rows.groupby(["participant", "word"], observed=True, sort=False)["rating"].mean()
        if repeats := len(rows) - len(means):
            scorer.warnings.append(f"Averaged {counted(repeats, 'repeated rating')} of a word.")
        responses["ratings"] = _scored("ratings", means.reset_index(), scorer)
    if "lists" in tables:
        rows = tables["lists"]
        odd = (rows["position"] % 1 != 0) | ~rows["position"].between(0, 1e6)
        refuse_rows("lists", rows, "position", odd, "is not a place in a list. Count from 1.")
        rows = _by_end(
            "lists", _filled("lists", rows, "word", scorer.warnings), params, scorer.warnings
        )
        rows = rows.assign(word=_folded(rows["word"]), position=rows["position"].astype(int))
        responses["lists"] = _scored("lists", rows, scorer)
    if "protocols" in tables:
        rows = _filled("protocols", tables["protocols"], "text", scorer.warnings)
        responses |= _protocols(_by_end("protocols", rows, params, scorer.warnings), scorer)
    return responses


def _protocols(rows: pd.DataFrame, scorer: Scorer) -> dict[str, pd.DataFrame]:
    texts, who = rows["text"].tolist(), rows[["participant", "end"]]
    said = [lemmas.content_words(text) for text in texts]
    if not any(said):
        raise InputError(
            "Table 'protocols' has no words but stop words and numbers. Check its 'text' column.",
            table="protocols",
            column="text",
        )
    items = lemmas.phrases(scorer.beliefs.judged[0])
    longest = max(map(len, items), default=0)
    every, rest = (
        who.assign(word=words).explode("word").dropna().astype({"word": "str"})
        for words in (said, [lemmas.without(words, items, longest) for words in said])
    )
    every = _scored("protocols", every, scorer)
    scores = every.groupby("word")["association"].first()
    return {
        "protocols": every,
        "protocols_without_items": rest.assign(association=scores[rest["word"]].to_numpy()),
        "lengths": who.assign(words=[len(text.split()) for text in texts]),
    }


def _filled(table: str, rows: pd.DataFrame, column: str, warnings: list[str]) -> pd.DataFrame:
    empty = rows[column].isna()
    if empty.all():
        raise InputError(
            f"Table {table!r}, column {column!r} is empty. Fill it, or leave the table out.",
            table=table,
            column=column,
        )
    if empty.any():
        warnings.append(
            f"Left out {counted(int(empty.sum()), 'row')} of {table!r} with no {column}."
        )
    kept = rows[~empty].reset_index(drop=True)
    kept.attrs = {}
    return kept


def _by_end(
    table: str, rows: pd.DataFrame, params: Mapping[str, Any], warnings: list[str]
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
        warnings.append(
            f"Left out {counted(int(other.sum()), 'row')} of {table!r} in other conditions: "
            f"{listing(rows['condition'][other].unique())}."
        )
    return rows.assign(end=end)[~other]


def _folded(column: pd.Series) -> pd.Series:
    names = np.array([fold(name) for name in column.array.categories], dtype=object)
    return pd.Series(names[column.array.codes], column.index, dtype="str")


def _scored(table: str, rows: pd.DataFrame, scorer: Scorer) -> pd.DataFrame:
    codes, words = pd.factorize(rows["word"])
    return rows.assign(association=scorer.score(table, words.tolist())[codes, 0])
