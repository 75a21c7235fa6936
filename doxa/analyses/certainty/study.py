"""A checked request: the trials, what is to be fitted, and how much work that is."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.certainty.comparison import Comparison, compare
from doxa.analyses.certainty.declaration import feature_names
from doxa.analyses.certainty.learner.fitting import fit_learner
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.groups import Groups, group_rows
from doxa.analyses.certainty.mixed.regression import Fit, Regression
from doxa.analyses.certainty.names import BASELINE, BEHAVIOURAL, LEARNER, SIMULTANEOUS
from doxa.analyses.certainty.predictors import predictor
from doxa.analyses.certainty.ranking import People
from doxa.analyses.certainty.trials import (
    Trials,
    feature_values,
    has_responses,
    read_certainty,
    read_trials,
)
from doxa.analyses.certainty.work import (
    Work,
    fitting_seconds,
    hypothesis_seconds,
    predictor_seconds,
    regression_seconds,
)
from doxa.errors import InputError, LimitError
from doxa.framework.declarations import Request
from doxa.framework.tasks import Progress

# One feature makes the formulas of `simple` infinitely long on average.
_EXACT_FEATURES = {"dnf": range(1, 5), "simple": range(2, 4)}
_MOST_TRIALS_TO_FIT_FOUR = 750_000
_MOST_SECONDS_FOR_PREDICTORS = 600
_MOST_SECONDS_FOR_REGRESSION = 30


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
    def predictors(self) -> list[str]:
        """Those that the design has."""
        names = [*BEHAVIOURAL, *(() if self.no_learner else LEARNER)]
        return [name for name in names if not self.simultaneous or name in SIMULTANEOUS]

    @property
    def models(self) -> list[str]:
        """The names of the regressions."""
        return [*self.predictors, BASELINE] if self.rated.size else []

    @functools.cached_property
    def groups(self) -> Groups:
        """Of the rated trials."""
        return self._group(self.rated)

    @functools.cached_property
    def all_groups(self) -> Groups:
        everything = len(self.rated) == len(self.trials.sequences)
        return self.groups if everything else self._group(slice(None))

    @functools.cached_property
    def regression(self) -> Regression:
        return Regression(self.certainty, self.groups, self.binary)

    @functools.cached_property
    def people(self) -> People:
        return People(self.trials.code("participant")[self.rated], self.certainty, self.binary)

    @functools.cached_property
    def work(self) -> Work:
        sequences, learns = self.trials.sequences, not self.no_learner
        conditions = len(self.trials.names["condition"])
        states = len(sequences.lengths) if self.simultaneous else len(sequences)
        return Work(
            fitting=fitting_seconds(sequences) if self.fits_learner else 0,
            predictors=predictor_seconds(states, sequences.features, self.top),
            hypotheses=hypothesis_seconds(sequences, conditions) if learns else 0,
            accuracy=regression_seconds(self.all_groups, True) if learns else 0,
            regression=regression_seconds(self.groups, self.binary) if self.rated.size else 0,
        )

    def predictor(self, name: str, learned: Mapping[str, np.ndarray]) -> np.ndarray:
        """At every trial. `learned` has the learner's predictors."""
        return predictor(name, self.trials.sequences, self.feedback, learned)

    def of_rated(self, values: np.ndarray) -> np.ndarray:
        """Those of the rated trials, with no copy if all are."""
        return values if len(values) == len(self.rated) else values[self.rated]

    def learn(self, progress: Progress) -> tuple[Learner, bool]:
        """The learner with α and β fitted, and whether their search converged."""
        sequences, given = self.trials.sequences, (self.alpha, self.beta)
        best = fit_learner(sequences, self.grammar, self.simultaneous, given, progress)
        return Learner(self.grammar, best.alpha, best.beta, self.top), best.converged

    def when_rated(self, name: str, learned: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.of_rated(self.predictor(name, learned))

    def regress(self, name: str, rated: np.ndarray) -> Fit:
        return self.regression.fit([] if name == BASELINE else [rated])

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
    rated = np.flatnonzero(~np.isnan(certainty)).astype(np.int32)
    settings = {name: params[name] for name in ("feedback", "grammar", "alpha", "beta", "top")}
    other = request.tables.get("other_trials")
    comparison = None if other is None else compare(trials, certainty, other, simultaneous)
    study = Study(
        trials, rated, certainty[rated], no_learner=no_learner, comparison=comparison, **settings
    )
    _refuse_too_much(study)
    return study


def _refuse_too_much(study: Study) -> None:
    work, trials = study.work, len(study.trials.sequences)
    four = study.trials.sequences.features == 4
    if four and study.fits_learner and trials > _MOST_TRIALS_TO_FIT_FOUR:
        raise LimitError(
            f"Fitting the learner takes at most {_MOST_TRIALS_TO_FIT_FOUR:,} trials of four "
            f"features, and there are {trials:,}. Fit 'alpha' and 'beta' on some of the "
            "participants, then give both."
        )
    if work.predictors > _MOST_SECONDS_FOR_PREDICTORS:
        most = int(trials * _MOST_SECONDS_FOR_PREDICTORS / work.predictors)
        raise LimitError(
            f"With top={study.top} the learner takes at most {most:,} trials of four features, "
            f"and there are {trials:,}. Leave out 'top': the exact learner is much faster.",
            parameter="top",
        )
    if max(work.regression, work.accuracy) > _MOST_SECONDS_FOR_REGRESSION:
        names = study.trials.names
        raise LimitError(
            f"{len(names['participant']):,} participants crossed with {len(names['condition']):,} "
            "conditions are too many for the mixed regressions. Merge conditions, or use 'where' "
            "to analyse some of them at a time."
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
