"""A job's summary, and the parts that a fitted model's shares with it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import FACTORS, family
from doxa.analyses.certainty.study import Study


def job_summary(
    study: Study, found: Fitted, groups: Groups | None, tables: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    trials, ranking = study.trials, found.ranking
    facts: dict[str, Any] = {}
    if ranking:
        facts["best_predictor"] = ranking.winner
        facts["best_family"] = ranking.winner and family(ranking.winner, study.feedback)
        facts["best_set"] = ranking.best_set
        facts["verdict"] = ranking.verdict(study.feedback) if found.learner else None
        if ranking.p_beyond_trends is not None:
            facts["p_beyond_trends"] = ranking.p_beyond_trends
    facts |= describe_design(study, groups)
    facts["sequences"] = len(trials.sequences.lengths)
    facts["unanswered"] = (~trials.answered).sum()
    facts["accuracy"] = trials.sequences.correct.mean()
    facts |= describe_learner(study, found)
    if found.learner:
        chances = found.values["model_accuracy"][trials.answered]
        right = trials.sequences.correct[trials.answered]
        facts["learner_log_likelihood"] = np.log(np.where(right, chances, 1 - chances)).sum()
        facts["model_accuracy"] = found.values["model_accuracy"].mean()
    if found.accuracy:
        test = tables["accuracy"].iloc[0]
        facts |= {f"accuracy_{name}": test[name] for name in ("beta", "p", "p_within", "r2")}
    if ranking:
        facts["certainty_range"] = [study.ratings.certainty.min(), study.ratings.certainty.max()]
        if np.isfinite(r2 := tables["ranking"]["r2"][0]):
            facts["best_r2"] = r2
        ranked = tables["ranking"].dropna(subset="aic").drop_duplicates("family")
        firsts = dict(zip(ranked["family"], ranked["predictor"], strict=True))
        facts |= {f"best_{k}": firsts[k] for k in ("behavioural", "learner") if k in firsts}
    if study.comparison:
        facts |= {name: r2 for name, r2 in study.comparison.r2().items() if np.isfinite(r2)}
    return facts


def describe_design(study: Study, groups: Groups | None) -> dict[str, Any]:
    """`groups` are those of the regressions of certainty, if there are any."""
    trials = study.trials
    facts: dict[str, Any] = {
        "participants": len(trials.names["participant"]),
        "conditions": len(trials.names["condition"]),
        "trials": len(trials.sequences),
        "ratings": len(study.ratings),
        "feedback": study.feedback,
    }
    if groups:
        facts["regression"] = "logistic" if study.ratings.binary else "linear"
        facts["random_intercepts"] = [name for name in FACTORS if name in groups.factors]
        if len(groups.factors) == 2:
            facts["design"] = "crossed" if groups.cells.crossed else "nested"
    if study.ratings.covariates:
        facts["covariates"] = [covariate.name for covariate in study.ratings.covariates]
    return facts


def describe_learner(study: Study, found: Fitted) -> dict[str, Any]:
    if found.learner is None:
        return {}
    settings = {name: value for name, value in asdict(found.learner).items() if value is not None}
    fitted = [name for name in ("alpha", "beta") if getattr(study, name) is None]
    features, converged = list(study.trials.features), found.converged
    return settings | {"features": features, "fitted": fitted, "learner_converged": converged}


def describe_slope(fit: Fit, robust: bool) -> dict[str, float]:
    """Of a regression on one predictor, or on none."""
    columns = fit.tests(robust) | {"se_model": fit.model_errors}
    return {name: column[1] if fit.centres.size else np.nan for name, column in columns.items()}


def describe_spread(fit: Fit) -> dict[str, float]:
    return {f"sd_{name}": fit.sd.get(name, np.nan) for name in FACTORS}
