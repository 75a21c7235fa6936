"""What a job's result and a fitted model both say of the design, the learner and a regression."""

from dataclasses import asdict
from typing import Any

import numpy as np

from doxa.analyses.certainty.findings import Findings
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.study import Study


def describe_design(study: Study) -> dict[str, Any]:
    trials = study.trials
    facts = {
        "participants": len(trials.names["participant"]),
        "conditions": len(trials.names["condition"]),
        "trials": len(trials.sequences),
        "ratings": len(study.rated),
        "feedback": study.feedback,
    }
    if study.rated.size:
        facts["regression"] = "logistic" if study.binary else "linear"
        facts["random_intercepts"] = sorted(study.groups.factors, reverse=True)
        if len(study.groups.factors) == 2:
            facts["design"] = "crossed" if study.groups.cells.crossed else "nested"
    return facts


def describe_learner(study: Study, found: Findings) -> dict[str, Any]:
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


def describe_slope(fit: Fit) -> dict[str, float]:
    """Of a regression on one predictor, or on none."""
    columns = {"beta": fit.coefficients, "se": fit.errors, "p": fit.p}
    return {name: column[1] if len(column) > 1 else np.nan for name, column in columns.items()}


def describe_spread(fit: Fit) -> dict[str, float]:
    return {f"sd_{name}": fit.sd.get(name, np.nan) for name in ("participant", "condition")}
