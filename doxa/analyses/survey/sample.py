"""The respondents as codes into their margins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.survey.calibration import Problem
from doxa.analyses.survey.messages import Messages
from doxa.analyses.survey.names import key
from doxa.analyses.survey.parameters import limits
from doxa.analyses.survey.targets import LARGEST, Margin, read_margins
from doxa.errors import InputError, listing, suggestion
from doxa.prose import counted
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import NO_ANSWER

SKIPPED = "skipped a raking variable"


@dataclass(frozen=True)
class Sample:
    """The people who get a weight. `kept` says which respondents they are, or is None for all.

    Without `margins` nothing is raked, and the problem's base weights are the final ones.
    """

    margins: list[Margin]
    problem: Problem
    kept: np.ndarray | None = None
    has_base_weights: bool = False
    min_count: int = 0


def read_sample(
    respondents: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    params: Mapping[str, Any],
    messages: Messages,
) -> Sample:
    """`respondents` are the rows of that table that passed any attention checks."""
    margins = read_margins(tables, params, messages.warnings)
    screened = " who passed the checks" if len(respondents) < len(tables["respondents"]) else ""
    codes = np.array([_codes(respondents, margin, screened, messages) for margin in margins])
    base, kept = base_weights(respondents), None
    if codes.min() < 0:
        complete = codes.min(axis=0) >= 0
        messages.notes.append(_about_missing(margins, codes, complete, params["missing"]))
        if params["missing"] == "drop":
            kept, codes, base = complete, codes.compress(complete, axis=1), base[complete]
            for margin, row in zip(margins, codes, strict=True):
                _refuse_empty(margin, np.flatnonzero(np.bincount(row)), " with complete answers")
    problem = Problem(
        codes,
        [margin.shares for margin in margins],
        base / base.mean(),
        *limits(params["bounds"]),
        params["tolerance"],
        params["max_iterations"],
    )
    return Sample(margins, problem, kept, "base_weight" in respondents, params["min_count"])


def unraked(people: pd.DataFrame, params: Mapping[str, Any], messages: Messages) -> Sample:
    """With no targets: the base weights if there are any."""
    if "base_weight" not in people:
        messages.warnings.append(
            "No targets or weights were given, so the results describe this sample and are not "
            "corrected towards any population. Ready-made weights go in the column 'base_weight' "
            "of 'respondents'."
        )
    return ready_made(base_weights(people), params)


def ready_made(
    weights: np.ndarray, params: Mapping[str, Any], kept: np.ndarray | None = None
) -> Sample:
    for name in ("bounds", "merge", "variables"):
        if params[name]:
            message = f"The parameter {name!r} is for raking. Give 'targets' or 'population' too."
            raise InputError(message, parameter=name)
    no_codes = np.empty((0, len(weights)), np.int16)
    return Sample([], Problem(no_codes, [], weights / weights.mean()), kept)


def without_unused(answers: pd.Categorical) -> pd.Categorical:
    """pandas sorts every cell to find unused categories, so it is asked only if there are some."""
    uses = np.bincount(answers.codes + np.intp(1), minlength=len(answers.categories) + 1)
    return answers if uses[1:].all() else answers.remove_unused_categories()


def base_weights(respondents: pd.DataFrame) -> np.ndarray:
    if "base_weight" not in respondents:
        return np.ones(len(respondents))
    why = "is not a positive weight. Correct it, or remove the row."
    refuse_rows("respondents", respondents, "base_weight", respondents["base_weight"] <= 0, why)
    return relative_weights("respondents", respondents, "base_weight")


def relative_weights(table: str, frame: pd.DataFrame, column: str) -> np.ndarray:
    """A column of positive weights, on a scale where they can be summed."""
    weights = frame[column].to_numpy()
    why = "is too large to add up with the smallest weights, which would be lost. Correct it."
    refuse_rows(table, frame, column, weights / LARGEST > weights.min(), why)
    return weights / weights.max()


def _codes(frame: pd.DataFrame, margin: Margin, which: str, messages: Messages) -> np.ndarray:
    """Each person's index in the margin, or -1. `which` is empty unless people were screened."""
    answers = frame[margin.variable].array
    answers = without_unused(answers) if which else answers
    indices = []
    for code, label in enumerate(answers.categories.tolist()):
        index = margin.indices.get(key(label), -1 if label in NO_ANSWER else None)
        if index is None:
            _refuse_untargeted(frame, margin, label, answers.codes == code)
        if index == -1:
            messages.notes.append(
                f"{label!r} in {margin.variable!r} was read as no answer, since it has no target."
            )
        indices.append(index)
    _refuse_empty(margin, indices, which)
    return np.array([*indices, -1], np.int16).take(answers.codes, mode="wrap")


def _refuse_untargeted(frame: pd.DataFrame, margin: Margin, label: str, rows: np.ndarray) -> None:
    if key(label) in margin.indices:
        why = (
            "has a target of zero, which no weight can meet. Remove these people, or combine the "
            "category with another in the parameter 'merge'."
        )
    else:
        why = (
            f"has no target. {suggestion(label, margin.categories)} Otherwise add its target, "
            "combine it with another category in the parameter 'merge', or name it in "
            "missing_values if it is no answer."
        )
    refuse_rows("respondents", frame, margin.variable, rows, why)


def _refuse_empty(margin: Margin, used: Iterable[Any], which: str) -> None:
    present = set(used)
    if empty := [label for index, label in enumerate(margin.categories) if index not in present]:
        blank = not NO_ANSWER.isdisjoint(empty)
        raise InputError(
            f"The variable {margin.variable!r} has a target for {listing(empty)} but no "
            f"respondents{which} there, so no weights can meet it. Combine it with another "
            "category in the parameter 'merge', or leave it out of the targets."
            + (" If it means no answer, name it in 'missing_values'." if blank else ""),
            variable=margin.variable,
            categories=empty[:100],
            parameter="merge",
        )


def _about_missing(
    margins: list[Margin], codes: np.ndarray, complete: np.ndarray, missing: str
) -> str:
    skipped = zip(margins, (codes < 0).sum(axis=1).tolist(), strict=True)
    counts = ", ".join(f"{margin.variable}: {count:,}" for margin, count in skipped if count)
    fate = {
        "drop": "They were left out.",
        "keep": "They keep a weight, and each variable's targets hold among those who answered it.",
    }
    people = counted(int((~complete).sum()), "person")
    return f"{people} skipped a raking variable ({counts}). {fate[missing]}"
