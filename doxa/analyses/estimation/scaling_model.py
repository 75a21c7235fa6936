"""The `scaling` family: the estimate from the true value."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation.combining import aggregate_warnings, combined
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.fitted import (
    FORMAT,
    accuracy_warnings,
    passed_through,
    rows_by_domain,
    scale_of,
    settings_of,
    state_of,
    with_warnings,
)
from doxa.analyses.estimation.models.polynomial import Polynomial
from doxa.analyses.estimation.models.power import Power, at_bound
from doxa.analyses.estimation.models.scaling import Curve, scaling_regression
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.reading import read_estimates
from doxa.analyses.estimation.text import within
from doxa.errors import InputError
from doxa.framework.declarations import Request
from doxa.numerics.statistics import explained
from doxa.result import Model
from doxa.tables.checks import refuse_rows


def fit(request: Request) -> Model:
    estimates, params = read_estimates(request, vectors=0, truth="yes"), request.params
    warnings, curves = [*estimates.warnings, *estimates.notes], []
    for domain in map(combined, estimates.domains):
        function, scale = params["function"], domain.scale.name
        texts = list(aggregate_warnings(domain))
        # A power needs positive values, which logarithms and log-odds need not be.
        is_named = params["scale"] in ("raw", "log")
        if function == "power" and not is_named and scale != "raw" and domain.truth.min() < 0:
            function = "linear"
            texts.append(f"The function is a straight line on the {scale} scale.")
        curves.append((domain, _fit_domain(domain, function, texts)))
        warnings += [(domain.name, text) for text in texts]
    return with_warnings(model_of(curves, params["function"], params), warnings)


def model_of(
    curves: Sequence[tuple[Domain, Curve]], function: str, params: Mapping[str, Any]
) -> Model:
    settings: dict[str, Any] = settings_of([domain for domain, _ in curves], params)
    settings |= {"participant": params.get("participant"), "function": function}
    summaries, states = {}, {}
    for domain, curve in curves:
        summaries[domain.name] = {
            "n": domain.size,
            "parameters": curve.parameters(),
            "fitted_r2": float(explained(domain.observed, curve(domain.truth)[:, 0])),
            "scale": domain.scale.name,
            "aggregate": domain.rule,
        }
        states[domain.name] = {
            "curve": vars(curve),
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


def _fit_domain(domain: Domain, function: str, warnings: list[str]) -> Curve:
    y = domain.observed[:, None]
    try:
        regression = scaling_regression(function, domain.truth)
    except UnfitError as error:
        raise InputError(
            f"No {function} function can be fitted{within(domain.name)}, because {error}. "
            "Choose another function.",
            parameter="function",
        ) from None
    curve = regression.fit(y).of(0)
    if at_bound(delta := curve.parameters().get("delta", np.nan)):
        warnings.append(f"δ is at its bound of {delta:g}.")
    with contextlib.suppress(UnfitError):
        warnings += accuracy_warnings(domain.observed, regression.left_out(y)[:, 0])
    return curve
