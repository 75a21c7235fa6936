"""The tables `ratings` and `statements` as arrays, on the scale from 0 to 100."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.frames import columns_of, labels_of
from doxa.analyses.prevalence.beliefs import Beliefs, beliefs_of
from doxa.analyses.prevalence.repeats import Reliability, average_repeats, reliability_of, tidy
from doxa.analyses.survey.names import distinct, key
from doxa.errors import InputError, listing, suggestion
from doxa.prose import counted
from doxa.tables.checks import refuse_rows
from doxa.tables.scales import to_percent

NO_GROUP = "(no group)"


@dataclass(frozen=True)
class Statements:
    """The table `statements`. Only those that were `rated` have a place in the beliefs."""

    names: list[str]
    factual: np.ndarray
    groups: list[str] | None
    texts: list[str | None] | None
    rated: np.ndarray

    def of_rated(self, column: list[str]) -> list[str]:
        return [column[i] for i in np.flatnonzero(self.rated)]


@dataclass(frozen=True)
class Ratings:
    """The mean `rating` and `prediction` (NaN for none) match the beliefs' entries."""

    beliefs: Beliefs
    rating: np.ndarray
    prediction: np.ndarray | None
    reliability: Reliability | None


def read_ratings(
    tables: Mapping[str, pd.DataFrame],
    params: Mapping[str, Any],
    places: np.ndarray,
    warnings: list[str],
) -> tuple[Ratings, Statements]:
    """`places` has each rater's place among the people, or -1 for one who is left out."""
    frame, listed = tables["ratings"], columns_of(tables["statements"])
    names = labels_of(listed["statement"])
    statement, person = (
        _statement_places(frame, names),
        places.take(frame["participant"].array.codes),
    )
    rating = to_percent("ratings", frame, "rating", params["rating_range"], "rating_range")
    rows = (person >= 0) & ~np.isnan(rating)
    if not rows.any():
        raise InputError(
            "No rating is left: all are empty, or are by people who were excluded.", table="ratings"
        )
    if blank := int(np.count_nonzero(person >= 0) - np.count_nonzero(rows)):
        warnings.append(f"The analysis leaves out {counted(blank, 'row')} with no rating.")
    kept = np.s_[:] if rows.all() else rows
    person, statement, rating = person[kept], statement[kept], rating[kept]
    prediction = _predictions(frame, params, warnings)
    if prediction is not None:
        prediction = prediction[kept]
        if blank := int(np.count_nonzero(np.isnan(prediction))):
            warnings.append(f"There is no prediction beside {counted(blank, 'rating')}.")
        prediction = None if blank == len(prediction) else prediction

    found = average_repeats(person, statement, rating, prediction)
    statements = _described(listed, names, np.bincount(found.statement, minlength=len(names)) > 0)
    if not statements.rated.all():
        unrated = listing(names[i] for i in np.flatnonzero(~statements.rated))
        warnings.append(
            f"Nobody who was kept rated {unrated}. Such statements have no prevalence, and are in "
            "no score."
        )
    held = _misinformed(found.rating, statements.factual.take(found.statement), params["threshold"])
    place = (statements.rated.cumsum() - 1).astype(np.int32)
    side = 2 * place.take(found.statement) + held
    beliefs = beliefs_of(found.person, side, int(statements.rated.sum()))
    prediction = None if found.prediction is None else _compact(found.prediction)
    reliability = reliability_of(beliefs, found.repeated, found.reliable)
    return Ratings(beliefs, _compact(found.rating), prediction, reliability), statements


def _misinformed(rating: np.ndarray, factual: np.ndarray, threshold: float) -> np.ndarray:
    return (factual & (rating < tidy(100 - threshold))) | (~factual & (rating > threshold))


def _compact(values: np.ndarray) -> np.ndarray:
    """In half the bytes where that loses nothing, since a study travels to every worker."""
    single = values.astype(np.float32)
    return single if ((single == values) | np.isnan(values)).all() else values


def _statement_places(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    exact = {name: i for i, name in enumerate(names)}
    loose = {key(name): i for i, name in enumerate(names)}
    loose = loose if len(loose) == len(names) else {}
    typed = frame["statement"].array
    known = [exact.get(name, loose.get(key(name), -1)) for name in labels_of(typed)]
    places = np.array(known, np.int32).take(typed.codes)
    if -1 in known:
        why = (
            f"is not in the table 'statements'. {suggestion(typed[np.argmin(places)], names)} "
            "Add it there, or leave its rows out with 'where'."
        )
        refuse_rows("ratings", frame, "statement", places < 0, why)
    return places


def _predictions(
    frame: pd.DataFrame, params: Mapping[str, Any], warnings: list[str]
) -> np.ndarray | None:
    if "prediction" not in frame or frame["prediction"].isna().all():
        return None
    scale, ends, given = params["prediction_range"], params["rating_range"], frame["prediction"]
    if scale is None and params["prediction_kind"] == "mean_rating":
        scale = ends
    elif scale is None and ends and ends[0] <= given.min() and given.max() <= ends[1] <= 10:
        scale = ends
        warnings.append(
            f"The predictions lie from {ends[0]:g} to {ends[1]:g} like the ratings, so those ends "
            "were read as nobody and everybody. If they are not, give 'prediction_range' or "
            "'prediction_kind'."
        )
    return to_percent("ratings", frame, "prediction", scale, "prediction_range")


def _described(columns: Mapping[str, Any], names: list[str], rated: np.ndarray) -> Statements:
    groups = texts = None
    if "group" in columns and (typed := labels_of(columns["group"])):
        spellings = distinct(typed)
        labels = [*(spellings[key(label)] for label in typed), NO_GROUP]
        groups = [labels[code] for code in columns["group"].codes]
    if "text" in columns:
        wordings = [*labels_of(columns["text"]), None]
        texts = [wordings[code] for code in columns["text"].codes]
    return Statements(names, columns["factual"].to_numpy(bool), groups, texts, rated)
