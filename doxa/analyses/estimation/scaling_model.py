"""The `scaling` family: the estimate from the true value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation.domains import Domain, read_estimates
from doxa.analyses.estimation.fitted import FORMAT, passed_through, rows_by_domain, state_of
from doxa.analyses.estimation.models.polynomial import Polynomial
from doxa.analyses.estimation.models.power import Power, at_bound
from doxa.analyses.estimation.models.scaling import Curve, scaling_regression
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.wording import by_domain
from doxa.errors import InputError
from doxa.framework.declarations import Request
from doxa.numerics.statistics import explained
from doxa.result import Model
from doxa.tables.checks import refuse_rows


@dataclass(frozen=True)
class Scaling:
    """A domain's curve, and the share of the variance that it explains in those same items."""

    domain: Domain
    curve: Curve
    parameters: dict[str, float]
    r2: float


def fit(request: Request) -> Model:
    estimates = read_estimates(request, vectors=0, truth="yes")
    function = request.params["function"]
    scalings = [_fit_domain(domain, function) for domain in estimates.domains]
    model = model_of(scalings, function, request.params)
    warnings = list(estimates.warnings)
    for name, summary in model.summary["domains"].items():
        if at_bound(delta := summary["parameters"].get("delta")):
            warnings.append((name, f"δ is at its bound of {delta:g}."))
    said = by_domain(warnings, len(estimates.domains))
    return replace(model, summary={**model.summary, "warnings": said})


def model_of(scalings: Sequence[Scaling], function: str, params: Mapping[str, Any]) -> Model:
    settings = {key: params.get(key) for key in ("aggregate", "scale", "participant")}
    settings["function"] = function
    summaries, states = {}, {}
    for fitted in scalings:
        domain = fitted.domain
        summaries[domain.name] = {
            "n": len(domain.items),
            "parameters": dict(fitted.parameters),
            "fitted_r2": fitted.r2,
        }
        limits = [float(domain.truth.min()), float(domain.truth.max())]
        states[domain.name] = {"curve": vars(fitted.curve), "range": limits}
    return Model(
        "scaling",
        {**settings, "domains": summaries},
        {"format": FORMAT, **settings, "domains": states},
    )


def predict(model: Model, request: Request) -> pd.DataFrame:
    state, rows = state_of(model), request.tables["rows"]
    truth, logged = rows["truth"].to_numpy(), state["scale"] == "log"
    if logged:
        why = "has no logarithm, and the model was fitted on the log scale. Remove the row."
        refuse_rows("rows", rows, "truth", truth <= 0, why)
    z = np.log(truth) if logged else truth
    estimate, outside = np.empty(len(z)), np.empty(len(z), dtype=bool)
    with np.errstate(over="ignore", invalid="ignore"):
        for name, positions in rows_by_domain(rows, list(state["domains"])):
            domain = state["domains"][name]
            curve = (Power if state["function"] == "power" else Polynomial)(**domain["curve"])
            estimate[positions] = curve(z[positions])[:, 0]
            outside[positions] = z[positions] != z[positions].clip(*domain["range"])
        estimate = np.exp(estimate) if logged else estimate
    why = f"is a value at which this {state['function']} function is not defined. Remove the row."
    refuse_rows("rows", rows, "truth", ~np.isfinite(estimate), why)
    return pd.DataFrame(
        {**passed_through(rows), "truth": truth, "estimate": estimate, "extrapolated": outside}
    )


def _fit_domain(domain: Domain, function: str) -> Scaling:
    try:
        curve = scaling_regression(function, domain.truth).fit(domain.observed[:, None]).of(0)
    except UnfitError as error:
        raise InputError(
            f"No {function} function can be fitted to {domain.name!r}, because {error}. "
            "Choose another function.",
            parameter="function",
        ) from None
    r2 = float(explained(domain.observed, curve(domain.truth)[:, 0]))
    return Scaling(domain, curve, curve.parameters(), r2)
