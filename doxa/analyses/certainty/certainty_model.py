"""The `certainty` family: an ideal learner, and one regression of certainty."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from doxa.analyses.certainty.cautions import fit_warnings
from doxa.analyses.certainty.facts import (
    describe_design,
    describe_learner,
    describe_slope,
    describe_spread,
)
from doxa.analyses.certainty.findings import Findings
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import BASELINE, family, needs_responses
from doxa.analyses.certainty.predictors import learner_values, predictor
from doxa.analyses.certainty.ranking import usable
from doxa.analyses.certainty.study import Study, read_study
from doxa.analyses.certainty.trials import Trials, has_responses, read_trials
from doxa.analyses.certainty.work import predictor_seconds
from doxa.errors import InputError, LimitError, listing
from doxa.framework.declarations import Request
from doxa.framework.tasks import unwatched
from doxa.result import Model
from doxa.tables.columns import header_key

_MOST_SECONDS = 10


def fit(request: Request) -> Model:
    study, wanted = read_study(request), request.params["predictor"]
    _refuse_unfittable(study, wanted)
    names = [wanted] if wanted else study.models
    learning = study.work.fitting + study.work.predictors
    if learning + len(names) * study.work.regression > _MOST_SECONDS:
        raise LimitError(
            "These trials are too much work to fit at once. Submit a 'certainty' job, which "
            "lists its fitted model, or give 'predictor', 'alpha' and 'beta'."
        )
    found = Findings()
    if not study.no_learner:
        learner, converged = study.learn(unwatched)
        values = learner_values(study.trials.sequences, learner, study.feedback, unwatched)
        found = Findings(learner, converged, values)
    fits = {name: study.regress(name, study.when_rated(name, found.values)) for name in names}
    best = next(iter(usable(fits)), None)
    if names and not best:
        raise InputError(
            f"The regression on {names[0]!r} has no estimate (flag: {fits[names[0]].flag}). "
            "Choose another 'predictor', or give more trials.",
            parameter="predictor",
        )
    return model_of(study, replace(found, fits=fits), best)


def model_of(study: Study, found: Findings, name: str | None) -> Model:
    """The learner with the regression called `name`, if there is one."""
    summary = describe_design(study) | describe_learner(study, found)
    state: dict[str, Any] = {
        "feedback": study.feedback,
        "learner": asdict(found.learner) if found.learner else None,
        "features": list(study.trials.features),
        "regression": None,
    }
    if name:
        best = found.fits[name]
        numbers = describe_slope(best) | describe_spread(best)
        summary |= {"predictor": name, "aic": best.aic, "intercept": best.coefficients[0]}
        # `beta` is the learner's memory decay here.
        renamed = {"beta": "slope", "se": "slope_se", "p": "slope_p"}
        summary |= {renamed.get(k, k): v for k, v in numbers.items() if np.isfinite(v)}
        summary["flag"] = best.flag
        state["regression"] = _regression_state(study, name, best)
    passed_over = {n: f for n, f in found.fits.items() if n == name or f.flag == "separation"}
    summary["warnings"] = list(fit_warnings(study, found, passed_over))
    return Model("certainty", summary, state)


def predict(model: Model, request: Request) -> pd.DataFrame:
    frame, state = request.tables["rows"], model.state
    regression = state["regression"]
    name = regression["predictor"] if regression else BASELINE
    features = _find_features(frame, state["features"], required=family(name) != "behavioural")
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
    values = learner_values(trials.sequences, learner, state["feedback"]) if learner else {}
    unknown, notes = np.full(len(frame), np.nan), []
    columns = {"certainty": unknown, "model_accuracy": values.get("model_accuracy", unknown)}
    if regression:
        x = predictor(name, trials.sequences, state["feedback"], values)
        columns |= _certainty(regression, trials, x)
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
    if not study.rated.size and (wanted or study.no_learner):
        message = (
            "Table 'trials' has no column 'certainty' to predict. Add it, or name it in 'columns'."
        )
        raise InputError(message, table="trials", column="certainty")
    if wanted and wanted not in study.models:
        why = "it does not exist with simultaneous feedback"
        if study.no_learner and family(wanted) == "learner":
            why = f"there is no ideal learner, since {study.no_learner}"
        raise InputError(
            f"The parameter 'predictor' cannot be {wanted!r}: {why}. "
            f"Choose from {listing(study.models, 40)}.",
            parameter="predictor",
        )


def _regression_state(study: Study, name: str, best: Fit) -> dict[str, Any]:
    slopes = best.coefficients[1:] / best.scales
    groups = {
        factor: {
            "names": [study.trials.names[factor][code] for code in study.groups.levels[factor]],
            "intercepts": intercepts,
        }
        for factor, intercepts in best.intercepts.items()
    }
    return {
        "predictor": name,
        "binary": study.binary,
        "intercept": float(best.coefficients[0] - slopes @ best.centres),
        "slope": float(slopes.sum()),
        "groups": groups,
    }


def _find_features(frame: pd.DataFrame, names: list[str], required: bool) -> list[str]:
    """The rows' columns for the model's features; none if the learner can be done without."""
    columns = {header_key(column): column for column in frame.columns}
    missing = [name for name in [*names, "label"] if header_key(name) not in columns]
    if not missing or not names:
        return [columns[header_key(name)] for name in names]
    if required or len(missing) <= len(names) - ("label" not in missing):
        raise InputError(
            f"Table 'rows' lacks {listing(missing)}, which the model's learner needs. Add what is "
            "missing, or give its name in 'columns'.",
            table="rows",
            column=missing[0],
        )
    return []


def _certainty(regression: Mapping[str, Any], trials: Trials, x: np.ndarray) -> dict[str, Any]:
    """With the intercepts of the participants and conditions that were fitted, and without any."""
    link = expit if regression["binary"] else np.asarray
    typical = regression["intercept"] + regression["slope"] * x
    own, known = typical, {}
    for factor in ("participant", "condition"):
        group = regression["groups"].get(factor, {"names": [], "intercepts": []})
        places = pd.Index(group["names"]).get_indexer(trials.names[factor])[trials.code(factor)]
        own = own + np.append(group["intercepts"], 0)[places]
        known[f"known_{factor}"] = places >= 0
    return {"certainty": link(own), "typical_certainty": link(typical), **known}
