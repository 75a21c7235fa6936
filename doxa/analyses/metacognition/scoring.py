"""Which of a study's answers were right, however it codes them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.errors import InputError, listing
from doxa.numerics.contrasts import in_order
from doxa.prose import percent
from doxa.tables.columns import value_key

_MOST_CHOICES = 12  # With more, the response is an estimate, and rarely equals the stimulus.
_COMMONEST = 30
# The share of rows that a coding must cover. The others are taken as codes for no answer.
_COVERAGE = 0.8
_VERDICTS = {
    **dict.fromkeys(["1", "true", "yes", "correct", "right"], 1.0),
    **dict.fromkeys(["0", "false", "no", "incorrect", "wrong", "error"], 0.0),
}


@dataclass(frozen=True)
class Scoring:
    """`correct`: (rows,) 1, 0, or NaN for no answer. `source` names the columns that say so.

    With two choices, `second` is (rows,): whether the stimulus was the one that sorts last.
    """

    correct: NDArray
    source: str
    second: NDArray | None = None
    note: str = ""


@dataclass(frozen=True)
class _Answers:
    """The commonest `values`, commonest first. `codes`: (rows,) index them, and then any other."""

    values: list[str]
    codes: NDArray

    @property
    def given(self) -> NDArray:
        return self.codes >= 0

    def translated(self, numbers: dict[str, float]) -> NDArray:
        """(rows,), NaN for a value that has no number."""
        known = [numbers.get(value, np.nan) for value in self.values]
        return np.array([*known, np.nan, np.nan])[self.codes]


def score(stimulus: pd.Categorical, response: pd.Categorical, correct: pd.Categorical) -> Scoring:
    """By signal detection if it can be, else by `correct`, else by matching among a few choices."""
    stimuli, responses, verdicts = map(_answers, (stimulus, response, correct))
    matched, marked = _matched(stimuli, responses), _marked(verdicts)
    if matched and marked:
        return _reconciled(matched, marked) if matched.second is not None else marked
    if found := matched or marked:
        return found
    raise InputError(_why_not(stimuli, responses, verdicts))


def _answers(column: pd.Categorical) -> _Answers:
    counts = np.bincount(column.codes[column.codes >= 0])
    commonest = np.argsort(-counts, stable=True)[: min(_COMMONEST, np.count_nonzero(counts))]
    keys = [value_key(value) for value in column.categories.to_numpy()[commonest]]
    values = list(dict.fromkeys(keys))
    index = np.append(np.full(len(counts), len(values)), -1)
    index[commonest] = [values.index(key) for key in keys]
    return _Answers(values, index[column.codes])


def _matched(stimuli: _Answers, responses: _Answers) -> Scoring | None:
    shared = [value for value in stimuli.values if value in responses.values]
    if not 2 <= len(shared) <= _MOST_CHOICES:
        return None
    answered = np.count_nonzero(stimuli.given & responses.given)
    # A third shared value is a real choice, unless it is rare.
    for choices, coverage in ((shared[:2], 0.98), (shared, _COVERAGE)):
        numbers: dict[str, float] = {value: index for index, value in enumerate(in_order(choices))}
        stimulus, response = stimuli.translated(numbers), responses.translated(numbers)
        known = ~np.isnan(stimulus + response)
        if (covered := np.count_nonzero(known)) and covered >= coverage * answered:
            return Scoring(
                np.where(known, stimulus == response, np.nan),
                "stimulus and response",
                stimulus == 1 if len(choices) == 2 else None,
                _strays("stimulus or response", choices, answered - covered),
            )
    return None


def _marked(verdicts: _Answers) -> Scoring | None:
    meaning = _VERDICTS if "0" in verdicts.values else {**_VERDICTS, "-1": 0.0}
    correct, answered = verdicts.translated(meaning), np.count_nonzero(verdicts.given)
    covered = np.count_nonzero(~np.isnan(correct))
    # Without any error, the other values are likelier to mean one than to mean no answer.
    if not covered or covered < (_COVERAGE if (correct == 0).any() else 1) * answered:
        return None
    known = [value for value in verdicts.values if value in meaning]
    return Scoring(correct, "correct", note=_strays("`correct`", known, answered - covered))


def _reconciled(matched: Scoring, marked: Scoring) -> Scoring:
    """Where keys were swapped for some people, `correct` is right and the match is near chance."""
    gain = marked.correct - matched.correct
    gain = gain[~np.isnan(gain)]
    if not gain.size or (disagreement := np.abs(gain).mean()) <= 0.01:
        return matched
    fact = f"`correct` disagrees with stimulus and response in {percent(disagreement, 2)} of rows"
    if gain.mean() > 0.05:
        note = (
            f"{fact}, as if these were coded differently, so `correct` was used and there is no "
            "meta-d′. For that, give them one coding with `recode`."
        )
        return Scoring(marked.correct, marked.source, note=note)
    note = f"{fact}, and was not used. Check which is right. {matched.note}".strip()
    return Scoring(matched.correct, matched.source, matched.second, note)


def _strays(column: str, values: list[str], count: int | np.integer) -> str:
    if not count:
        return ""
    return (
        f"Rows whose {column} is none of {listing(in_order(values))} were taken as unanswered "
        f"({count:,})."
    )


def _why_not(stimuli: _Answers, responses: _Answers, verdicts: _Answers) -> str:
    def shown(answers: _Answers) -> str:
        values = in_order(value[:12] for value in answers.values[:6])
        return listing(values) + (" and more" if len(answers.values) > 6 else "")

    if verdicts.values:
        return (
            f"`correct` holds {shown(verdicts)}, not 1 and 0, and stimulus and response do not "
            "share two values. Name the value that means right in `true_values`."
        )
    if stimuli.values and responses.values:
        return (
            f"The stimulus ({shown(stimuli)}) and the response ({shown(responses)}) are not "
            "choices in one coding, and there is no column `correct`. Give them one coding with "
            "`recode`, or add `correct`. An estimate on a continuum is neither right nor wrong."
        )
    return (
        "Nothing says which answers were right. Give the columns `stimulus` and `response`, or "
        "`correct`, or name yours in `columns`."
    )
