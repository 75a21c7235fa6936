"""A checked request: the trials, what is to be fitted, and how much work that is."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.certainty.comparison import Comparison, compare
from doxa.analyses.certainty.covariates import count_terms
from doxa.analyses.certainty.declaration import feature_names
from doxa.analyses.certainty.learner.fitting import fit_learner
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.names import BASELINE, FACTORS, predictor_names
from doxa.analyses.certainty.ratings import Ratings, read_ratings
from doxa.analyses.certainty.regressions import Regressions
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
    """`alpha` and `beta` are None to fit. `no_learner` says why there is none, if so.

    `factors` have random intercepts in the ranking, and `model_factors` in the model that predicts.
    """

    trials: Trials
    ratings: Ratings
    factors: list[str]
    model_factors: list[str]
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

    @property
    def predictors(self) -> list[str]:
        return predictor_names(self.feedback, not self.no_learner)

    @property
    def models(self) -> list[str]:
        """The names of the regressions."""
        return [*self.predictors, BASELINE] if self.ratings else []

    @functools.cached_property
    def regressions(self) -> Regressions:
        return Regressions(self.trials, self.ratings, self.factors, self.feedback)

    @functools.cached_property
    def model_regressions(self) -> Regressions:
        """By default without sequences' intercepts, which say nothing of a new sequence."""
        if self.model_factors == self.factors:
            return self.regressions
        return Regressions(self.trials, self.ratings, self.model_factors, self.feedback)

    @functools.cached_property
    def work(self) -> Work:
        sequences, learns = self.trials.sequences, not self.no_learner
        conditions = len(self.trials.names["condition"])
        states = len(sequences.lengths) if self.simultaneous else len(sequences)
        ranked, kept = (
            {name: self.trials.codes[name] for name in factors}
            for factors in (self.factors, self.model_factors)
        )
        sizes = len(self.ratings), self.ratings.binary, count_terms(self.ratings.covariates)
        return Work(
            fitting=fitting_seconds(sequences) if self.fits_learner else 0,
            predictors=predictor_seconds(states, sequences.features, self.top),
            hypotheses=hypothesis_seconds(sequences, conditions) if learns else 0,
            accuracy=regression_seconds(ranked, len(sequences), True) if learns else 0,
            regression=regression_seconds(ranked, *sizes) if self.ratings else 0,
            model=regression_seconds(kept, *sizes) if self.ratings else 0,
        )

    def learn(self, progress: Progress) -> tuple[Learner, bool]:
        """The learner with α and β fitted, and whether their search converged."""
        sequences, given = self.trials.sequences, (self.alpha, self.beta)
        alpha, beta, converged = fit_learner(
            sequences, self.grammar, self.simultaneous, given, progress
        )
        return Learner(self.grammar, alpha, beta, self.top), converged


def read_study(request: Request) -> Study:
    frame, params = request.tables["trials"], request.params
    if not has_responses(frame):
        raise InputError(
            "Table 'trials' needs the column 'correct', or both 'label' and 'response'. "
            "If they have other names, give those in 'columns'.",
            table="trials",
            column="response" if "label" in frame else "correct",
        )
    features = feature_names(frame.columns, params)
    no_learner = _why_no_learner(frame, features, params)
    trials = read_trials("trials", frame, [] if no_learner else features)
    simultaneous = params["feedback"] == "simultaneous"
    if "certainty" in frame:
        certainty = read_certainty("trials", frame, trials, simultaneous)
    else:
        certainty = np.full(len(frame), np.nan)
    if not trials.answered.any():
        column = "response" if "response" in frame else "correct"
        message = (
            f"Table 'trials', column {column!r} is empty: no trial has a response. Fill it in."
        )
        raise InputError(message, table="trials", column=column)
    ratings = read_ratings(frame, trials, certainty, params["covariates"] or [], simultaneous)
    named = [name for name in FACTORS if name in (params["random_intercepts"] or [])]
    usual = ["participant", "condition"] if len(trials.names["condition"]) > 1 else ["participant"]
    several = not simultaneous and _has_several_sequences(trials, ratings)
    other = request.tables.get("other_trials")
    study = Study(
        trials,
        ratings,
        factors=named or (["participant", "sequence"] if several else usual),
        model_factors=named or usual,
        no_learner=no_learner,
        comparison=None if other is None else compare(trials, certainty, other, simultaneous),
        **{name: params[name] for name in ("feedback", "grammar", "alpha", "beta", "top")},
    )
    _refuse_too_much(study)
    return study


def _has_several_sequences(trials: Trials, ratings: Ratings) -> bool:
    """Whether anyone has, and their intercepts can be told from the single ratings' noise."""
    bounds = trials.sequences.bounds.astype(ratings.rows.dtype)
    rows = np.diff(np.searchsorted(ratings.rows, bounds) if ratings else bounds)
    return bool(np.bincount(trials.codes["participant"], rows > 0).max() > 1 and rows.max() > 1)


def _refuse_too_much(study: Study) -> None:
    work, trials = study.work, len(study.trials.sequences)
    four = study.trials.sequences.features == 4
    if four and study.fits_learner and trials > _MOST_TRIALS_TO_FIT_FOUR:
        raise LimitError(
            f"Fitting the learner takes at most {_MOST_TRIALS_TO_FIT_FOUR:,} trials of four "
            f"features, and there are {trials:,}. Fit 'alpha' and 'beta' on some of the "
            "participants, then give both.",
            parameter="alpha",
        )
    if work.predictors > _MOST_SECONDS_FOR_PREDICTORS:
        most = int(trials * _MOST_SECONDS_FOR_PREDICTORS / work.predictors)
        raise LimitError(
            f"With top={study.top} the learner takes at most {most:,} trials of four features, "
            f"and there are {trials:,}. Leave out 'top': the exact learner is much faster.",
            parameter="top",
        )
    if max(work.regression, work.accuracy, work.model) > _MOST_SECONDS_FOR_REGRESSION:
        if study.ratings.covariates:
            raise LimitError(
                f"{len(study.ratings):,} ratings with these groups and covariates are too many for "
                "the mixed regressions. Give fewer covariates, or use 'where' to take fewer rows.",
                parameter="covariates",
            )
        names = study.trials.names
        raise LimitError(
            f"{len(names['participant']):,} participants crossed with {len(names['condition']):,} "
            "conditions are too many for the mixed regressions. Merge conditions, or use 'where' "
            "to analyse some of them at a time.",
            parameter="where",
        )


def _why_no_learner(frame: pd.DataFrame, features: list[str], params: Mapping[str, Any]) -> str:
    grammar = params["grammar"]
    if params["feedback"] == "none":
        return "without feedback it has nothing to learn from"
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
