"""The `scaling` family: the estimate from the true value."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation.combining import combined
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.fitted import (
    FORMAT,
    passed_through,
    predicts,
    predicts_nothing,
    rows_by_domain,
    scale_of,
    settings_of,
    state_of,
)
from doxa.analyses.estimation.models.polynomial import Polynomial
from doxa.analyses.estimation.models.power import Power, at_bound
from doxa.analyses.estimation.models.scaling import Curve, scaling_regression
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.reading import read_estimates
from doxa.analyses.estimation.text import by_domain, within
from doxa.errors import InputError
from doxa.framework.declarations import Request
from doxa.numerics.statistics import accuracy, explained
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
    function, warnings, scalings = (
        request.params["function"],
        [*estimates.warnings, *estimates.notes],
        [],
    )
    for unfitted in estimates.domains:
        domain, chosen = combined(unfitted, warnings), function
        is_named = request.params["scale"] in ("raw", "log")
        if function == "power" and not is_named and _is_transformed_below_zero(domain):
            chosen, scale = "linear", domain.scale.name
            warnings.append((domain.name, f"The function is a straight line on the {scale} scale."))
        scalings.append(_fit_domain(domain, chosen))
        warnings += [(domain.name, warning) for warning in _warnings(scalings[-1], chosen)]
    model = model_of(scalings, function, request.params)
    said = by_domain(warnings, len(estimates.domains))
    return replace(model, summary={**model.summary, "warnings": said})


def model_of(scalings: Sequence[Scaling], function: str, params: Mapping[str, Any]) -> Model:
    settings: dict[str, Any] = settings_of([fitted.domain for fitted in scalings], params)
    settings |= {"participant": params.get("participant"), "function": function}
    summaries, states = {}, {}
    for fitted in scalings:
        domain = fitted.domain
        summaries[domain.name] = {
            "n": domain.size,
            "parameters": dict(fitted.parameters),
            "fitted_r2": fitted.r2,
            "scale": domain.scale.name,
            "aggregate": domain.rule,
        }
        states[domain.name] = {
            "curve": vars(fitted.curve),
            "range": [float(domain.truth.min()), float(domain.truth.max())],
            "scale": domain.scale.name,
            "top": domain.scale.top,
            "had_ends": domain.scale.ends(domain.rows.truth[domain.kept]) > 0,
        }
    return Model(
        "scaling",
        {**settings, "domains": summaries},
        {"format": FORMAT, **settings, "domains": states},
    )


def predict(model: Model, request: Request) -> pd.DataFrame:
    state, rows = state_of(model), request.tables["rows"]
    truth = rows["truth"].to_numpy()
    estimate, outside = np.empty(len(truth)), np.empty(len(truth), dtype=bool)
    for name, positions in rows_by_domain(rows, list(state["domains"])):
        domain, scale = state["domains"][name], scale_of(state, name)
        z = scale.forward(truth[positions])
        if domain.get("had_ends"):  # A true value of 0 is moved as the fitted ones were.
            z = np.where(np.isinf(z), z.clip(*domain["range"]), z)
        why = f"is off the {scale.name} scale, on which the model was fitted. Remove the row."
        refuse_rows("rows", rows.iloc[positions], "truth", ~np.isfinite(z), why)
        curve = (Power if "delta" in domain["curve"] else Polynomial)(**domain["curve"])
        with np.errstate(over="ignore", invalid="ignore"):
            estimate[positions] = scale.inverse(curve(z)[:, 0])
        outside[positions] = z != z.clip(*domain["range"])
    why = f"is a value at which this {state['function']} function is not defined. Remove the row."
    refuse_rows("rows", rows, "truth", ~np.isfinite(estimate), why)
    return pd.DataFrame(
        {**passed_through(rows), "truth": truth, "estimate": estimate, "extrapolated": outside}
    )


def _is_transformed_below_zero(domain: Domain) -> bool:
    return domain.scale.name != "raw" and domain.truth.min() < 0


def _warnings(fitted: Scaling, function: str) -> Iterator[str]:
    if at_bound(delta := fitted.parameters.get("delta", np.nan)):
        yield f"δ is at its bound of {delta:g}."
    domain = fitted.domain
    with contextlib.suppress(UnfitError):
        predicted = scaling_regression(function, domain.truth).left_out(domain.observed[:, None])
        r, r2, _ = accuracy(domain.observed, predicted[:, 0])
        if not predicts(r, r2, domain.size):
            yield predicts_nothing(r2)


def _fit_domain(domain: Domain, function: str) -> Scaling:
    try:
        curve = scaling_regression(function, domain.truth).fit(domain.observed[:, None]).of(0)
    except UnfitError as error:
        raise InputError(
            f"No {function} function can be fitted{within(domain.name)}, because {error}. "
            "Choose another function.",
            parameter="function",
        ) from None
    r2 = float(explained(domain.observed, curve(domain.truth)[:, 0]))
    return Scaling(domain, curve, curve.parameters(), r2)
