"""The `belief` family: the estimate of any item from its vector, with a prediction interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation.combining import aggregate_warnings, combined
from doxa.analyses.estimation.domains import Domain, Estimates
from doxa.analyses.estimation.exclusions import LEAST_COVERAGE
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
from doxa.analyses.estimation.models.catalogue import ridge_seconds
from doxa.analyses.estimation.models.ridge import Ridge
from doxa.analyses.estimation.models.tuning import candidate_penalties, left_out_errors
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.reading import read_estimates
from doxa.analyses.estimation.text import within
from doxa.analyses.estimation.vectors import (
    Found,
    OwnVectors,
    look_up_again,
    read_vectors,
    space_provenance,
)
from doxa.errors import InputError, LimitError, listing
from doxa.framework.declarations import Request
from doxa.numerics.statistics import accuracy
from doxa.result import Model

MOST_SECONDS = 10
MOST_ITEMS = 50_000


@dataclass(frozen=True)
class Belief:
    """A domain's fit to all items, and each item's left-out prediction."""

    domain: Domain
    weights: NDArray
    left_out: NDArray
    intercept: float
    penalty: float


def fit(request: Request) -> Model:
    estimates = read_estimates(request, vectors=LEAST_COVERAGE, truth="no")
    refuse_too_many(estimates, request.params["penalty"])
    beliefs = [fit_domain(combined(d), request.params["penalty"]) for d in estimates.domains]
    warnings = [*estimates.warnings, *estimates.notes]
    for belief in beliefs:
        domain = belief.domain
        texts = *aggregate_warnings(domain), *accuracy_warnings(domain.observed, belief.left_out)
        warnings += [(domain.name, text) for text in texts]
    return with_warnings(model_of(beliefs, estimates.own, request.params), warnings)


def refuse_too_many(estimates: Estimates, penalty: float | str) -> None:
    seconds = sum(
        ridge_seconds(*domain.vectors.shape) * (5 if domain.penalty(penalty) is None else 1)
        for domain in estimates.domains
    )
    if seconds > MOST_SECONDS:
        raise LimitError(
            "These estimates are too many to fit at once. Give a fixed penalty, or run a 'loocv' "
            "job, whose result lists its fitted belief model."
        )


def model_of(beliefs: Sequence[Belief], own: OwnVectors | None, params: Mapping[str, Any]) -> Model:
    settings: dict[str, Any] = settings_of([belief.domain for belief in beliefs], params)
    settings["participant"] = params.get("participant")
    summaries, states = {}, {}
    for belief in beliefs:
        domain = belief.domain
        r, r2, rmse = accuracy(domain.observed, belief.left_out)
        fitted = {"intercept": float(belief.intercept), "penalty": float(belief.penalty)}
        summaries[domain.name] = {
            **{"n": domain.size, "r": r, "r2": r2, "rmse": rmse, **fitted},
            **{"scale": domain.scale.name, "aggregate": domain.rule},
        }
        states[domain.name] = {
            "scale": domain.scale.name,
            "top": domain.scale.top,
            "items": domain.items,
            "texts": domain.texts,
            "spaces": domain.spaces,
            "vectors": domain.vectors,
            "weights": belief.weights,
            "errors": domain.observed - belief.left_out,
            **fitted,
        }
    space = space_provenance(beliefs[0].domain.spaces).get("space")
    return Model(
        "belief",
        {"space": space, **settings, "domains": summaries},
        {"format": FORMAT, **settings, "domains": states, "own": vars(own) if own else None},
    )


def predict(model: Model, request: Request) -> pd.DataFrame:
    """An item with no vector gets nulls, and the method "missing"."""
    state, rows = state_of(model), request.tables["rows"]
    texts = rows["item"].astype("str")
    if "lookup" in rows:
        texts = rows["lookup"].astype("str").fillna(texts)
    if texts.nunique() > MOST_ITEMS:
        message = f"One request takes {MOST_ITEMS:,} different items. Send them in parts."
        raise LimitError(message, table="rows")
    own = own_vectors(state, request)
    values = np.full((len(rows), 3), np.nan)
    matched, method = np.full(len(rows), None), np.full(len(rows), None)
    for name, positions in rows_by_domain(rows, list(state["domains"])):
        which, distinct = texts.iloc[positions].factorize()
        domain, asked = state["domains"][name], distinct.tolist()
        found = own.find(asked) if own else look_up_again(request.spaces, domain["spaces"], asked)
        predicted = _with_interval(domain, found, request.params["level"])
        values[positions] = scale_of(state, name).inverse(predicted)[which]
        matched[positions] = np.array(found.matched, object)[which]
        method[positions] = np.array(found.method, object)[which]
    estimate, low, high = values.T
    return pd.DataFrame(
        {
            **passed_through(rows),
            **{"estimate": estimate, "low": low, "high": high},
            "matched": pd.array(matched, dtype="str"),
            "method": pd.array(method, dtype="str"),
        }
    )


def own_vectors(state: Mapping[str, Any], request: Request) -> OwnVectors | None:
    """The table that a model was fitted with, and over it any that came with this request."""
    kept = OwnVectors(**state["own"]) if state["own"] else None
    if "vectors" not in request.tables:
        return kept
    if kept is None:
        raise InputError(
            "This model was fitted in a space, and looks items up there. Leave out 'vectors'.",
            table="vectors",
        )
    new = read_vectors(request.tables["vectors"])
    if lacking := [name for name in kept.columns if name not in new.columns]:
        raise InputError(
            f"Table 'vectors' lacks columns that the model was fitted with: {listing(lacking)}.",
            table="vectors",
            column=lacking[0],
        )
    values = new.values[:, [new.columns.index(name) for name in kept.columns]]
    return OwnVectors([*kept.items, *new.items], kept.columns, np.vstack([kept.values, values]))


def fit_domain(domain: Domain, asked: float | str) -> Belief:
    y, penalty = domain.observed[:, None], domain.penalty(asked)
    try:
        if np.ptp(y) == 0:
            raise UnfitError("the estimates are all the same")
        if penalty is None:
            candidates = candidate_penalties(domain.vectors)
            penalty = float(candidates[left_out_errors(domain.vectors, y, candidates).argmin()])
        fitted = Ridge(domain.vectors, penalty).fit(y)
    except UnfitError as error:
        raise InputError(
            f"No belief model can be fitted{within(domain.name)}, because {error}.",
            table="estimates",
        ) from None
    return Belief(domain, fitted.weights[:, 0], fitted.left_out[:, 0], fitted.intercept[0], penalty)


def _with_interval(domain: Mapping[str, Any], found: Found, level: float) -> NDArray:
    """A jackknife interval: a quantile of the left-out errors, wider for unusual vectors."""
    n = len(domain["errors"])
    rank = math.ceil((n + 1) * level - 1e-9)
    if rank > n:
        raise InputError(
            f"A model of {n} items cannot support an interval at the level {level:g}. Use "
            f"{math.floor(1000 * n / (n + 1)) / 1000:g} or less.",
            parameter="level",
        )
    ridge = Ridge(domain["vectors"], domain["penalty"])
    scores = np.sort(np.abs(domain["errors"]) * np.sqrt(ridge.diagonal))
    estimate = found.vectors @ domain["weights"] + domain["intercept"]
    half = scores[rank - 1] * ridge.spread(found.vectors)
    return np.column_stack([estimate, estimate - half, estimate + half])
