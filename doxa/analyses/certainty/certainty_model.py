"""The `certainty` family: an ideal learner, and one regression of certainty."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.learner.learner import Learner, learner_predictors
from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.mixed.regression import UNUSABLE, Fit
from doxa.analyses.certainty.names import BASELINE, LEARNER, needs_responses
from doxa.analyses.certainty.notes import fit_notes
from doxa.analyses.certainty.predictors import predictor
from doxa.analyses.certainty.ranking import rank
from doxa.analyses.certainty.study import Study, read_study
from doxa.analyses.certainty.summary import (
    describe_design,
    describe_learner,
    describe_slope,
    describe_spread,
)
from doxa.analyses.certainty.trials import Trials, has_responses, read_trials
from doxa.analyses.certainty.warnings import fit_warnings
from doxa.analyses.certainty.work import predictor_seconds
from doxa.errors import InputError, LimitError, listing
from doxa.framework.declarations import Request
from doxa.framework.tasks import unwatched
from doxa.result import Model
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import NO_ANSWER, header_key, value_key

_MOST_SECONDS = 10


def fit(request: Request) -> Model:
    study, wanted = read_study(request), request.params["predictor"]
    _refuse_unfittable(study, wanted)
    ranked, work = [] if wanted else study.models, study.work
    if work.fitting + work.predictors + len(ranked) * work.regression + work.model > _MOST_SECONDS:
        raise LimitError(
            "These trials are too much work to fit at once. Submit a 'certainty' job, which "
            "lists its fitted model, or give 'predictor', 'alpha' and 'beta'."
        )
    found = Fitted()
    if not study.no_learner:
        learner, converged = study.learn(unwatched)
        values = learner_predictors(learner, study.trials.sequences, study.feedback)
        found = Fitted(learner, converged, values)
    if ranked:
        ranking = rank({name: study.regressions.assess(name, found.values) for name in ranked})
        if ranking.needs_test_of_trends:
            arguments = ranking.first, ranking.fits[ranking.first].direction, found.values
            ranking = ranking.given_trends(study.regressions.p_beyond_trends(*arguments))
        found.ranking, wanted = ranking, ranking.default_predictor
    if wanted:
        found.predictor, found.model = wanted, study.model_regressions.fit([wanted], found.values)
        if found.model.flag in UNUSABLE:
            raise InputError(
                f"The regression on {wanted!r} has no estimate (flag: {found.model.flag}). "
                "Choose another 'predictor', or give more trials.",
                parameter="predictor",
            )
    return model_of(study, found)


def model_of(study: Study, found: Fitted) -> Model:
    """The learner with the regression of certainty, if there is one."""
    groups = study.model_regressions.groups if found.model else None
    summary = describe_design(study, groups) | describe_learner(study, found)
    state: dict[str, Any] = {
        "feedback": study.feedback,
        "learner": asdict(found.learner) if found.learner else None,
        "features": list(study.trials.features),
        "regression": None,
    }
    if found.model:
        summary |= _describe_regression(found.predictor, found.model)
        state["regression"] = _regression_state(study, found.predictor, found.model)
    if found.ranking:
        summary["best_predictor"] = found.ranking.winner
    summary["warnings"] = list(_warnings(study, found, groups))
    return Model("certainty", summary, state)


def _warnings(study: Study, found: Fitted, groups: Groups | None) -> Iterator[str]:
    fits = {name: fit for name, fit in found.fits.items() if fit.flag == "separation"}
    if found.model:
        fits[found.predictor] = found.model
    if found.model and found.predictor == BASELINE and found.ranking:
        yield (
            "No predictor with a finite slope can be named best, so the model holds none. A "
            "'certainty' job says why. To fit one all the same, give 'predictor'; the lowest AIC "
            f"was that of {found.ranking.first!r}."
        )
    yield from fit_warnings(study, found, fits)
    yield from fit_notes(study, fits, groups)


def _describe_regression(name: str, fit: Fit) -> dict[str, Any]:
    wald, robust = describe_slope(fit, robust=False), describe_slope(fit, robust=True)
    numbers = {
        "aic": fit.aic,
        "intercept": fit.coefficients[0],
        # `beta` is the learner's memory decay here.
        "slope": wald["beta"],
        "slope_se": wald["se"],
        "slope_p": wald["p"],
        "slope_se_robust": robust["se"],
        "slope_p_robust": robust["p"],
        **describe_spread(fit),
    }
    known = {key: value for key, value in numbers.items() if np.isfinite(value)}
    return {"predictor": name, **known, "flag": fit.flag}


def predict(model: Model, request: Request) -> pd.DataFrame:
    frame, state = request.tables["rows"], model.state
    regression = state["regression"]
    name = regression["predictor"] if regression else BASELINE
    features = _find_features(frame, state["features"], required=name in LEARNER)
    if needs_responses(name) and not has_responses(frame):
        raise InputError(
            f"The model's predictor {name!r} needs people's responses: give table 'rows' the "
            "column 'correct', or both 'label' and 'response'.",
            table="rows",
        )
    learner = Learner(**state["learner"]) if features else None
    if learner and predictor_seconds(len(frame), len(features), learner.top) > _MOST_SECONDS:
        raise LimitError("These rows are too many to predict at once. Send fewer sequences.")
    trials = read_trials("rows", frame, features)
    values = learner_predictors(learner, trials.sequences, state["feedback"]) if learner else {}
    unknown, notes = np.full(len(frame), np.nan), []
    columns = {"certainty": unknown, "model_accuracy": values.get("model_accuracy", unknown)}
    if regression:
        x = predictor(name, trials.sequences, state["feedback"], values)
        shift = _covariate_effects(regression, frame)[trials.order]
        columns |= _certainty(regression, trials, regression["slope"] * x + shift)
        if np.isnan(shift).any():
            notes.append("certainty is empty where a covariate is.")
    else:
        notes.append("The model has no regression of certainty.")
    if not learner:
        notes.append("model_accuracy needs features and labels, both in the fit and in the rows.")
    rows = np.argsort(trials.order)
    keys = {key: text for key, text in trials.keys(rows).items() if key in frame}
    predictions = {column: numbers[rows] for column, numbers in columns.items()}
    return pd.DataFrame(
        {**keys, "trial": trials.numbers[rows], **predictions, "note": " ".join(notes)}
    )


def _refuse_unfittable(study: Study, wanted: str | None) -> None:
    if not study.ratings and (wanted or study.no_learner):
        message = (
            "Table 'trials' has no column 'certainty' to predict. Add it, or name it in 'columns'."
        )
        raise InputError(message, table="trials", column="certainty")
    if wanted and wanted not in study.models:
        why = f"it does not exist when 'feedback' is {study.feedback!r}"
        if study.no_learner and wanted in LEARNER:
            why = f"there is no ideal learner, since {study.no_learner}"
        raise InputError(
            f"The parameter 'predictor' cannot be {wanted!r}: {why}. "
            f"Choose from {listing(study.models, 40)}.",
            parameter="predictor",
        )


def _regression_state(study: Study, name: str, fit: Fit) -> dict[str, Any]:
    """In the predictor's and the covariates' own units."""
    terms, count = study.model_regressions.terms, len(fit.centres)
    slopes = fit.coefficients[1:] / np.append(fit.scales, [term.scale for term in terms])
    centres = np.append(fit.centres, [term.centre for term in terms])
    effects = {
        (t.covariate, t.level): s for t, s in zip(terms, slopes[count:].tolist(), strict=True)
    }
    covariates = [
        {
            "name": own.name,
            "slope": effects.get((own.name, None), 0.0),
            "levels": {level: effects.get((own.name, level), 0.0) for level in own.levels},
        }
        for own in study.ratings.covariates
    ]
    levels = study.model_regressions.groups.levels
    groups = {
        factor: {
            "names": [study.trials.names[factor][code] for code in levels[factor]],
            "intercepts": intercepts,
        }
        for factor, intercepts in fit.intercepts.items()
        if factor != "sequence"
    }
    return {
        "predictor": name,
        "binary": study.ratings.binary,
        "intercept": float(fit.coefficients[0] - slopes @ centres),
        "slope": float(slopes[:count].sum()),
        "covariates": covariates,
        "groups": groups,
    }


def _find_features(frame: pd.DataFrame, names: list[str], required: bool) -> list[str]:
    """The rows' columns for the model's features; none if the learner can be done without."""
    columns = {header_key(column): column for column in frame.columns}
    missing = [name for name in [*names, "label"] if header_key(name) not in columns]
    if not missing or not names:
        return [columns[header_key(name)] for name in names]
    if required or not set(names) <= set(missing):
        raise InputError(
            f"Table 'rows' lacks {listing(missing)}, which the model's learner needs. Add what is "
            "missing, or give its name in 'columns'.",
            table="rows",
            column=missing[0],
        )
    return []


def _covariate_effects(regression: Mapping[str, Any], frame: pd.DataFrame) -> np.ndarray:
    """What the covariates add in each row, or NaN where one is empty."""
    columns, total = {header_key(column): column for column in frame}, np.zeros(len(frame))
    for covariate in regression.get("covariates", []):
        if (name := columns.get(header_key(covariate["name"]))) is None:
            raise InputError(
                f"Table 'rows' lacks the model's covariate {covariate['name']!r}. Add it, or give "
                "its name in 'columns'.",
                table="rows",
                column=covariate["name"],
            )
        # The rows are read before the model is known, so its covariates arrive as text.
        cells = frame[name].astype(object).where(~frame[name].isin(NO_ANSWER - {"None"}))
        if levels := covariate["levels"]:
            by_key = {value_key(level): effect for level, effect in levels.items()}
            effects = cells.map({cell: by_key.get(value_key(cell)) for cell in cells.unique()})
            why = f"is none of the categories that were fitted: {listing(levels)}."
        else:
            effects = covariate["slope"] * pd.to_numeric(cells, errors="coerce")
            why = "is not a number, as this covariate was in the fit. Write it like 0.5."
        refuse_rows("rows", frame, name, cells.notna() & effects.isna(), why)
        total += effects.to_numpy(float, na_value=np.nan)
    return total


def _certainty(
    regression: Mapping[str, Any], trials: Trials, effects: np.ndarray
) -> dict[str, Any]:
    """With the intercepts of the participants and conditions that were fitted, and without any."""
    link = expit if regression["binary"] else np.asarray
    typical = regression["intercept"] + effects
    own, known = typical, {}
    for factor in ("participant", "condition"):
        group = regression["groups"].get(factor, {"names": [], "intercepts": []})
        indices = pd.Index(group["names"]).get_indexer(trials.names[factor])[trials.code(factor)]
        own = own + np.append(group["intercepts"], 0)[indices]
        known[f"known_{factor}"] = indices >= 0
    return {"certainty": link(own), "typical_certainty": link(typical), **known}
