"""The tables `ratings` and `statements` as each wave's beliefs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.beliefs import NEITHER, Beliefs
from doxa.analyses.prevalence.repeats import (
    Averaged,
    Reliability,
    average_repeats,
    refuse_waves,
    reliability_of,
)
from doxa.analyses.prevalence.scale import read_prediction, read_rating, rounded
from doxa.analyses.survey.messages import Messages
from doxa.analyses.survey.names import distinct, key
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.prose import counted
from doxa.tables.checks import refuse_rows

NO_GROUP = "(no group)"
MOST_WAVES = 100


@dataclass(frozen=True)
class Wave:
    """Its `beliefs` have a column for every listed statement, whether or not it `has_ratings`.

    `name` is None in a study without waves. `prediction`: (entries,) is NaN where there is none.
    """

    name: str | None
    beliefs: Beliefs
    has_ratings: np.ndarray
    prediction: np.ndarray | None
    reliability: Reliability | None


def read_statements(frame: pd.DataFrame) -> pd.DataFrame:
    """The statements' own columns of the result, with plain dtypes."""
    columns = {"statement": frame["statement"].array, "factual": frame["factual"].to_numpy(bool)}
    if "group" in frame and frame["group"].notna().any():
        typed = frame["group"].cat.categories
        spellings = distinct(typed)
        labels = [*(spellings[key(label)] for label in typed), NO_GROUP]
        columns["group"] = [labels[code] for code in frame["group"].cat.codes]
    if "text" in frame:
        columns["text"] = frame["text"].astype("str").array
    return pd.DataFrame(columns)


def read_waves(
    frame: pd.DataFrame,
    statements: pd.DataFrame,
    person: np.ndarray,
    people: int,
    threshold: float,
    params: Mapping[str, Any],
    messages: Messages,
) -> list[Wave]:
    """`person`: (rows,) is an index among the `people`, or -1 for someone who is left out."""
    names, factual = statements["statement"].tolist(), statements["factual"].to_numpy()
    pair = person * np.int64(len(names)) + _statement_indices(frame, names)
    rating = read_rating(frame, params)
    prediction = read_prediction(frame, params, messages.warnings)
    kept = (person >= 0) & ~np.isnan(rating)
    if not kept.any():
        raise InputError(
            "No rating is left: all are empty, or are by people who were excluded.", table="ratings"
        )
    if blank := int(np.count_nonzero(person >= 0) - np.count_nonzero(kept)):
        messages.notes.append(f"The analysis leaves out {counted(blank, 'row')} with no rating.")
    if prediction is not None and (blank := int(np.count_nonzero(np.isnan(prediction) & kept))):
        messages.notes.append(f"There is no prediction beside {counted(blank, 'rating')}.")

    waves = []
    for name, rows in _rows_by_wave(frame, kept).items():
        predicted = None
        if prediction is not None and not np.isnan(prediction[rows]).all():
            predicted = prediction[rows]
        found = average_repeats(pair[rows], rating[rows], predicted)
        beliefs = _beliefs(found, people, factual, threshold)
        reliability = reliability_of(beliefs, found)
        if reliability and params["repeats"] == "check" and not params.get("as_read"):
            refuse_waves(beliefs, found, names)
        rated = np.bincount(beliefs.statement, minlength=len(names)) > 0
        if not rated.all():
            messages.notes.append(
                f"Nobody who was kept rated {listing(statements['statement'][~rated])}"
                f"{f' in wave {name!r}' if name else ''}. Such statements have no prevalence, and "
                "are in no score."
            )
        waves.append(Wave(name, beliefs, rated, found.prediction, reliability))
    return waves


def _rows_by_wave(frame: pd.DataFrame, kept: np.ndarray) -> dict[str | None, Any]:
    """In the user's order, or else that of appearance."""
    if "wave" not in frame:
        return {None: slice(None) if kept.all() else kept}
    cells, waves = frame["wave"].array, dict[str | None, Any]()
    spellings = distinct(cells.categories if cells.ordered else cells.unique())
    if len(spellings) > MOST_WAVES:
        raise LimitError(
            f"Prevalence takes at most {MOST_WAVES} waves, not {len(spellings):,}. Combine some "
            "with 'recode', or rename the column 'wave' if it means something else.",
            parameter="recode",
        )
    for k, name in spellings.items():
        if (rows := kept & (cells.categories.map(key) == k)[cells.codes]).any():
            waves[name] = rows
    return waves


def _beliefs(found: Averaged, people: int, factual: np.ndarray, threshold: float) -> Beliefs:
    starts = np.searchsorted(found.pair, np.arange(people + 1) * len(factual)).astype(np.int32)
    statement = (found.pair % len(factual)).astype(np.int32)
    above, below = found.rating > threshold, found.rating < rounded(100 - threshold)
    towards_error = np.where(factual, -1, 1).astype(np.int8)
    answer = NEITHER + (above.astype(np.int8) - below) * towards_error[statement]
    return Beliefs(starts, statement, found.rating, answer, factual)


def _statement_indices(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    exact = {name: i for i, name in enumerate(names)}
    loose = {key(name): i for i, name in enumerate(names)}
    loose = loose if len(loose) == len(names) else {}
    typed = frame["statement"].array
    known = [exact.get(name, loose.get(key(name), -1)) for name in typed.categories]
    indices = np.array(known, np.int32).take(typed.codes)
    if -1 in known:
        why = (
            f"is not in the table 'statements'. {suggestion(typed[np.argmin(indices)], names)} "
            "Add it there, or leave its rows out with 'where'."
        )
        refuse_rows("ratings", frame, "statement", indices < 0, why)
    return indices
