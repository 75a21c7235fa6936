"""What a job's result and a fitted model both say of the design, the learner and a regression."""

from dataclasses import asdict
from typing import Any

import numpy as np

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import FACTORS, family
from doxa.analyses.certainty.study import Study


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
    features = list(study.trials.features)
    return {
        **settings,
        "features": features,
        "fitted": fitted,
        "learner_converged": found.converged,
    }


def describe_ranking(study: Study, found: Fitted) -> dict[str, Any]:
    if (ranking := found.ranking) is None:
        return {}
    facts: dict[str, Any] = {
        "best_predictor": ranking.winner,
        "best_family": ranking.winner and family(ranking.winner, study.feedback),
        "best_set": ranking.best_set,
        "verdict": ranking.verdict(study.feedback) if found.learner else None,
    }
    if ranking.p_beyond_trends is not None:
        facts["p_beyond_trends"] = ranking.p_beyond_trends
    return facts


def describe_slope(fit: Fit, robust: bool) -> dict[str, float]:
    """Of a regression on one predictor, or on none."""
    columns = fit.tests(robust) | {"se_model": fit.model_errors}
    return {name: column[1] if fit.centres.size else np.nan for name, column in columns.items()}


def describe_spread(fit: Fit) -> dict[str, float]:
    return {f"sd_{name}": fit.sd.get(name, np.nan) for name in FACTORS}
