"""A checked request: the trials, what is to be fitted, and how much work that is."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analysis import Request
from doxa.certainty.comparison import Comparison, compare
from doxa.certainty.declaration import feature_names
from doxa.certainty.mixed.groups import Groups, group_rows
from doxa.certainty.names import BASELINE, BEHAVIOURAL, LEARNER, SIMULTANEOUS
from doxa.certainty.trials import Trials, feature_values, has_responses, read_certainty, read_trials
from doxa.certainty.work import Work, estimate_work
from doxa.errors import InputError

# One feature makes the formulas of `simple` infinitely long on average.
_EXACT_FEATURES = {"dnf": range(1, 5), "simple": range(2, 4)}


@dataclass(frozen=True)
class Study:
    """`certainty` has the rating of each trial in `rated`. `alpha` and `beta` are None to fit.

    `no_learner` says why there is none, and is empty if there is one.
    """

    trials: Trials
    rated: np.ndarray
    certainty: np.ndarray
    feedback: str
    grammar: str
    alpha: float | None
    beta: float | None
    top: int | None
    no_learner: str
    comparison: Comparison | None

    @property
    def simultaneous(self) -> bool:
        return self.feedback == "simultaneous"

    @property
    def fits_learner(self) -> bool:
        return not self.no_learner and None in (self.alpha, self.beta)

    @functools.cached_property
    def binary(self) -> bool:
        return bool(((self.certainty == 0) | (self.certainty == 1)).all())

    @property
    def models(self) -> list[str]:
        """The names of the regressions."""
        names = [*BEHAVIOURAL, *(() if self.no_learner else LEARNER)]
        names = [name for name in names if not self.simultaneous or name in SIMULTANEOUS]
        return [*names, BASELINE] if self.rated.size else []

    @functools.cached_property
    def groups(self) -> Groups:
        """Of the rated trials."""
        return self._group(self.rated)

    @functools.cached_property
    def all_groups(self) -> Groups:
        everything = len(self.rated) == len(self.trials.sequences)
        return self.groups if everything else self._group(slice(None))

    @functools.cached_property
    def work(self) -> Work:
        return estimate_work(self)

    def when_rated(self, values: np.ndarray) -> np.ndarray:
        """Those of the rated trials, with no copy if all are."""
        return values if len(values) == len(self.rated) else values[self.rated]

    def _group(self, rows: np.ndarray | slice) -> Groups:
        return group_rows(
            {key: self.trials.code(key)[rows] for key in ("participant", "condition")}
        )


def read_study(request: Request) -> Study:
    frame, params = request.tables["trials"], request.params
    if not has_responses(frame):
        raise InputError(
            "Table 'trials' needs the column 'correct', or both 'label' and 'response'. "
            "If they have other names, give those in 'columns'.",
            table="trials",
            column="response" if "label" in frame else "correct",
        )
    features = feature_names(frame.columns, params["features"])
    no_learner = _why_no_learner(frame, features, params["grammar"])
    trials = read_trials("trials", frame, [] if no_learner else features)
    certainty, simultaneous = np.full(len(frame), np.nan), params["feedback"] == "simultaneous"
    if "certainty" in frame:
        certainty = read_certainty("trials", frame, trials, simultaneous)
    if not trials.answered.any():
        column = "response" if "response" in frame else "correct"
        message = (
            f"Table 'trials', column {column!r} is empty: no trial has a response. Fill it in."
        )
        raise InputError(message, table="trials", column=column)
    rated = np.flatnonzero(~np.isnan(certainty))
    settings = {name: params[name] for name in ("feedback", "grammar", "alpha", "beta", "top")}
    other = request.tables.get("other_trials")
    comparison = None if other is None else compare(trials, certainty, other, simultaneous)
    return Study(
        trials, rated, certainty[rated], no_learner=no_learner, comparison=comparison, **settings
    )


def _why_no_learner(frame: pd.DataFrame, features: list[str], grammar: str) -> str:
    if not features:
        return "it needs the objects' features, in columns named feature… or listed in 'features'"
    if "label" not in frame:
        return "it needs each object's true category, in the column 'label'"
    if len(features) in (exact := _EXACT_FEATURES[grammar]):
        return ""
    for name in features:
        feature_values("trials", frame, name)
    remedy = " (the dnf grammar takes them)" if len(features) in _EXACT_FEATURES["dnf"] else ""
    return (
        f"under the {grammar} grammar it is exact for {exact[0]} to {exact[-1]} features, "
        f"and these objects have {len(features)}{remedy}"
    )
