"""From the fits of a `loocv` job to its tables and summary."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation import belief_model, scaling_model
from doxa.analyses.estimation.domains import Estimates
from doxa.analyses.estimation.fitted import settings_of
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.text import by_domain
from doxa.analyses.estimation.vectors import space_name, space_provenance
from doxa.analyses.loocv import contest, transfer
from doxa.analyses.loocv.finding import finding
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.methods import methods
from doxa.analyses.loocv.study import Study
from doxa.analyses.loocv.summaries import TEXT_KEYS, summary_of
from doxa.analyses.loocv.warnings import notes_of, warnings_of
from doxa.numerics import statistics
from doxa.numerics.contrasts import contrast_table
from doxa.result import Model, Result

_COMPARISONS = {
    **dict.fromkeys(["domain", "level", "measure", "model", "against"], "str"),
    **{"t": float, "df": int, "p": float, "share_better": float, "biased": bool},
    **dict.fromkeys(["r2_difference", "r2_difference_low", "r2_difference_high"], float),
}
_TRANSFER = {
    **{"domain": "str", "kind": "str", "trained_on": "str", "n": int, "shared_items": int},
    **dict.fromkeys(["r", "r2", "rmse", "p", "weight_r", "weight_p"], float),
}
_PARAMETERS = {"domain": "str", "model": "str", "parameter": "str", "value": float}


def result_of(study: Study, fits: Sequence[DomainFit]) -> Result:
    estimates, models, params = study.estimates, study.models, study.params
    summaries = {fit.domain.name: summary_of(fit, models) for fit in fits}
    tables = _model_tables(estimates, fits, models, summaries) | _accuracy_tables(fits)
    warnings, noted = list(estimates.warnings), list(estimates.notes)
    for fit in fits:
        name, tuned = fit.domain.name, isinstance(params["penalty"], str)
        warnings += [(name, text) for text in warnings_of(fit, models, summaries[name], tuned)]
        noted += [(name, text) for text in notes_of(fit, models, summaries[name])]
    scales = [fit.domain.scale for fit in fits if fit.weights.size]
    if len(set(scales)) > 1:
        note = "The domains differ in scale, so none are pooled, and 'transfer' across has only r."
        noted.append((None, note))
    elif len(scales) > 1 and all(fit.pooled is None for fit in fits):
        noted.append((None, "The domains together are too large or ill-scaled for a pooled fit."))
    if tables["comparisons"]["t"].isna().any():
        noted.append((None, "Where two models' differences do not vary, there is no t test."))
    return Result(
        finding=finding(fits, summaries, models, tables.get("contrasts")),
        methods=methods(study, fits),
        summary={
            **{key: _common(summaries, key) for key in ("verdict", "winner")},
            "models": models,
            "space": space_name(estimates.spaces),
            **settings_of([fit.domain for fit in fits], params),
            "domains": summaries,
        },
        warnings=by_domain(warnings, len(fits)),
        notes=by_domain(noted, len(fits)),
        tables=tables,
        models=_models(estimates, fits, models, params),
        provenance=space_provenance(estimates.spaces),
    )


def _common(summaries: Mapping[str, Mapping[str, Any]], key: str) -> str | None:
    values = {summary[key] for summary in summaries.values()}
    return values.pop() if len(values) == 1 else None


def _model_tables(
    estimates: Estimates,
    fits: Sequence[DomainFit],
    models: list[str],
    summaries: Mapping[str, Mapping[str, Any]],
) -> dict[str, pd.DataFrame]:
    domains = pd.DataFrame(
        {"domain": name, **{k: v for k, v in summary.items() if not isinstance(v, dict)}}
        for name, summary in summaries.items()
    )
    for key in TEXT_KEYS:
        domains[key] = domains[key].astype("str")
    tables = {
        "domains": domains,
        "accuracy": _stacked(_accuracy(fit, models) for fit in fits),
        "comparisons": _table((r for f in fits for r in _comparisons(f, models)), _COMPARISONS),
        "parameters": _table(_parameters(fits), _PARAMETERS),
        "predictions": _stacked(_predictions(fit, models) for fit in fits),
        "participants": _stacked(_participants(fit, models) for fit in fits),
        "items": _stacked(_items(fit) for fit in fits),
    }
    if believed := [fit for fit in fits if fit.weights.size]:
        tables["weights"] = _stacked(_weights(fit, estimates) for fit in believed)
        tables["transfer"] = _table(_transfer(believed), _TRANSFER)
    return tables


def _accuracy_tables(fits: Sequence[DomainFit]) -> dict[str, pd.DataFrame]:
    scored = [fit.accuracy.tables for fit in fits if fit.accuracy.tables]
    tables = {
        name: pd.concat([each[name] for each in scored], ignore_index=True)
        for name in (scored[0] if scored else [])
    }
    if fits[0].domain.rows.groups:
        rows = [row for fit in fits for row in fit.accuracy.contrasts]
        tables["contrasts"] = contrast_table(rows, ["domain"], ["domain", "variable", "measure"])
        tables["contrasts"] = tables["contrasts"].astype({"domain": "str"})
    return tables


def _table(rows: Iterable[tuple[Any, ...]], types: Mapping[str, Any]) -> pd.DataFrame:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    pairs = zip(types.items(), columns, strict=True)
    return pd.DataFrame({name: pd.array(values, dtype) for (name, dtype), values in pairs})


def _stacked(blocks: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.concat(map(pd.DataFrame, blocks), ignore_index=True)


def _accuracy(fit: DomainFit, models: list[str]) -> dict[str, Any]:
    (r, r2, rmse), n = fit.scores.T, fit.domain.size
    r_low, r_high = statistics.correlation_interval(r, n)
    r2_low, r2_high = contest.interval(r2, fit.contest.resampled_r2)
    return {
        **{"domain": fit.domain.name, "model": models, "n": n, "r": r, "r2": r2, "rmse": rmse},
        **{"r_low": r_low, "r_high": r_high, "p": statistics.correlation_p(r, n)},
        "reason": pd.array(fit.reasons, "str"),
        **{"r2_low": r2_low, "r2_high": np.minimum(r2_high, 1)},
    }


def _predictions(fit: DomainFit, models: list[str]) -> dict[str, Any]:
    domain = fit.domain
    return {
        "domain": domain.name,
        "item": domain.items,
        "observed": domain.observed,
        "truth": domain.truth if domain.truth.size else np.nan,
        **dict(zip(models, fit.aggregate.predictions.T, strict=True)),
    }


def _participants(fit: DomainFit, models: list[str]) -> dict[str, Any]:
    count = len(fit.people.accuracy)
    r, r2, rmse = fit.people.accuracy.reshape(-1, 3).T
    return {
        "domain": fit.domain.name,
        "participant": pd.array(fit.domain.participants[:count], "str").repeat(len(models)),
        "model": pd.array(models * count, "str"),
        "n": np.repeat(np.diff(fit.domain.answers.starts)[:count], len(models)),
        **{"r": r, "r2": r2, "rmse": rmse},
        "reason": pd.array([reason for row in fit.people.reasons for reason in row], "str"),
    }


def _items(fit: DomainFit) -> dict[str, Any]:
    columns = ("item", "matched", "method", "left_out")
    return {"domain": fit.domain.name, **{c: fit.domain.listed[c].array for c in columns}}


def _parameters(fits: Iterable[DomainFit]) -> Iterator[tuple[Any, ...]]:
    for fit in fits:
        for model, parameters in fit.aggregate.parameters.items():
            for name, value in parameters.items():
                yield fit.domain.name, model, name, value


def _weights(fit: DomainFit, estimates: Estimates) -> dict[str, Any]:
    names = [f"{s['name']}:{k + 1}" for s in estimates.spaces for k in range(s["dimensions"])]
    return {
        "domain": fit.domain.name,
        "dimension": estimates.own.columns if estimates.own else names,
        "weight": fit.weights,
    }


def _comparisons(fit: DomainFit, models: list[str]) -> Iterator[tuple[Any, ...]]:
    """t is for `model` less `against`, so a better model has a negative t on squared errors."""
    errors = (fit.aggregate.predictions - fit.domain.observed[:, None]) ** 2
    pairs = list(itertools.combinations(range(len(models)), 2))
    against, model = np.array(pairs, dtype=int).reshape(-1, 2).T
    people, r2, resampled = (
        fit.people.accuracy[:, :, [1, 0]],
        fit.scores[:, 1],
        fit.contest.resampled_r2,
    )
    leads = r2[model] - r2[against]
    leads = np.column_stack(
        [leads, *contest.interval(leads, resampled[:, model] - resampled[:, against])]
    )
    for level, measures, values, better in (
        ("items", ["squared_error"], errors[:, :, None], -1),
        ("participants", ["r2", "r"], people, 1),
    ):
        differences = (values[:, model] - values[:, against]).mT
        differences = differences.reshape(len(values), len(measures) * len(pairs))
        numbers = (better * differences > 0).sum(axis=0), *statistics.mean_tests(differences)
        tests = zip(*(column.tolist() for column in numbers), strict=True)
        for measure, (pair, (first, second)) in itertools.product(measures, enumerate(pairs)):
            won, t, df, p = next(tests)
            if df > 0:
                names = fit.domain.name, level, measure, models[second], models[first]
                lead = leads[pair] if level == "items" else [np.nan] * 3
                yield *names, t, df, p, won / (df + 1), measure == "r", *lead


def _transfer(fits: Sequence[DomainFit]) -> Iterator[tuple[Any, ...]]:
    if len(fits) < 2:
        return
    domains = [fit.domain for fit in fits]
    weights = np.column_stack([fit.weights for fit in fits])
    intercepts = np.array([fit.aggregate.parameters["belief"]["intercept"] for fit in fits])
    weight_r, weight_p = transfer.weight_correlations(weights)
    items = [set(domain.items) for domain in domains]
    for target, scores in enumerate(transfer.cross_domain(domains, weights, intercepts)):
        domain, n = domains[target], len(items[target])
        if (pooled := fits[target].pooled) is not None:
            together = statistics.accuracy(domain.observed, pooled)
            p = statistics.correlation_p(together[0], n)
            yield domain.name, "pooled", None, n, 0, *together, p, np.nan, np.nan
        scores[[other.scale != domain.scale for other in domains], 1:] = np.nan
        p = statistics.correlation_p(scores[:, 0], n)
        numbers = np.column_stack([scores, p, weight_r[target], weight_p[target]]).tolist()
        for source in (source for source in range(len(fits)) if source != target):
            shared = len(items[target] & items[source])
            yield domain.name, "cross", domains[source].name, n, shared, *numbers[source]


def _models(
    estimates: Estimates, fits: Sequence[DomainFit], names: list[str], params: Mapping[str, Any]
) -> dict[str, Model]:
    """A fitted model for each of the four basic ones, over the domains in which it ran."""
    models = {}
    for function in SCALING_MODELS:
        scalings = [
            scaling_model.Scaling(fit.domain, curve, fit.aggregate.parameters[function], r2)
            for fit in fits
            if function in fit.aggregate.curves
            for curve, r2 in [fit.aggregate.curves[function]]
        ]
        if scalings:
            models[function] = scaling_model.model_of(scalings, function, params)
    beliefs = [
        belief_model.Belief(
            fit.domain,
            fit.weights,
            fit.aggregate.predictions[:, names.index("belief")],
            fit.scores[names.index("belief")],
            **fit.aggregate.parameters["belief"],
        )
        for fit in fits
        if "belief" in fit.aggregate.parameters
    ]
    if beliefs:
        models["belief"] = belief_model.model_of(beliefs, estimates.own, params)
    return models
