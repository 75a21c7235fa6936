"""The result tables of a `loocv` job. Each is stacked from blocks of rows, for each domain."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation.domains import Estimates
from doxa.analyses.loocv.fits import DomainFit
from doxa.numerics import statistics
from doxa.numerics.contrasts import contrast_table

# Columns by name. Each is an array, or one value for all the block's rows.
Block = Mapping[str, Any]

_TEXT_COLUMNS = {
    *("domain", "verdict", "winner", "influential_item", "scale", "aggregate", "model", "against"),
    *("reason", "level", "measure", "parameter", "item", "matched", "method", "left_out"),
    *("participant", "dimension", "kind", "trained_on"),
}


def tables_of(
    estimates: Estimates, fits: Sequence[DomainFit], summaries: Mapping[str, Mapping[str, Any]]
) -> dict[str, pd.DataFrame]:
    tables = {
        "domains": _domains(summaries),
        "accuracy": _stacked(map(_accuracy, fits)),
        "comparisons": _stacked(block for fit in fits for block in _comparisons(fit)),
        "parameters": _stacked(map(_parameters, fits)),
        "predictions": _stacked(map(_predictions, fits)),
        "participants": _stacked(map(_participants, fits)),
        "items": _stacked(map(_items, fits)),
    }
    if believed := [fit for fit in fits if fit.aggregate.weights.size]:
        tables["weights"] = _stacked(_weights(fit, estimates) for fit in believed)
        tables["transfer"] = _stacked(_transfer(believed))
    scored = [fit.accuracy.tables for fit in fits if fit.accuracy.tables]
    for name in scored[0] if scored else []:
        tables[name] = pd.concat([each[name] for each in scored], ignore_index=True)
    if fits[0].domain.rows.groups:
        rows = [row for fit in fits for row in fit.accuracy.contrasts]
        contrasts = contrast_table(rows, ["domain"], ["domain", "variable", "measure"])
        tables["contrasts"] = contrasts.astype({"domain": "str"})
    return tables


def _stacked(blocks: Iterable[Block]) -> pd.DataFrame:
    parts: dict[str, list[Any]] = {}
    for block in blocks:
        arrays = (np.array(v, object if k in _TEXT_COLUMNS else None) for k, v in block.items())
        for name, values in zip(block, np.broadcast_arrays(*arrays), strict=True):
            parts.setdefault(name, []).append(values.ravel())
    return _frame({name: np.concatenate(values) for name, values in parts.items()})


def _frame(columns: Block) -> pd.DataFrame:
    """A column of text is typed so even if it is empty."""
    return pd.DataFrame(
        {k: pd.array(v, "str") if k in _TEXT_COLUMNS else v for k, v in columns.items()}
    )


def _domains(summaries: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    rows = [{"domain": name, **summary} for name, summary in summaries.items()]
    names = dict.fromkeys(k for row in rows for k, v in row.items() if not isinstance(v, dict))
    return _frame({name: [row.get(name, np.nan) for row in rows] for name in names})


def _accuracy(fit: DomainFit) -> Block:
    (r, r2, rmse), n = fit.aggregate.accuracy.T, fit.domain.size
    r_low, r_high = statistics.correlation_interval(r, n)
    r2_low, r2_high = fit.contest.interval()
    return {
        **{"domain": fit.domain.name, "model": fit.models, "n": n, "r": r, "r2": r2, "rmse": rmse},
        **{"r_low": r_low, "r_high": r_high, "p": statistics.correlation_p(r, n)},
        **{"reason": fit.aggregate.reasons, "r2_low": r2_low, "r2_high": r2_high},
    }


def _comparisons(fit: DomainFit) -> Iterator[Block]:
    """t is for `model` less `against`, so a better model has a negative t on squared errors."""
    errors = np.square(fit.aggregate.predictions - fit.domain.observed[:, None])
    names = np.array(fit.models)
    for level, measure, values, better in (
        ("items", "squared_error", errors, -1),
        ("participants", "r2", fit.people.accuracy[:, :, 1], 1),
        ("participants", "r", fit.people.accuracy[:, :, 0], 1),
    ):
        against, model = np.triu_indices(len(names), 1)
        tested = np.isfinite(values[:, model] - values[:, against]).sum(axis=0) > 1
        against, model = against[tested], model[tested]
        differences = values[:, model] - values[:, against]
        t, df, p = statistics.mean_tests(differences)
        lead, low, high = fit.contest.lead(model, against) if level == "items" else [np.nan] * 3
        yield {
            **{"domain": fit.domain.name, "level": level, "measure": measure},
            **{"model": names[model], "against": names[against], "t": t, "df": df, "p": p},
            "share_better": (better * differences > 0).sum(axis=0) / (df + 1),
            "biased": measure == "r",
            **{"r2_difference": lead, "r2_difference_low": low, "r2_difference_high": high},
        }


def _parameters(fit: DomainFit) -> Block:
    fitted = fit.aggregate.parameters
    return {
        "domain": fit.domain.name,
        "model": [model for model in fitted for _ in fitted[model]],
        "parameter": [name for parameters in fitted.values() for name in parameters],
        "value": [value for parameters in fitted.values() for value in parameters.values()],
    }


def _predictions(fit: DomainFit) -> Block:
    domain = fit.domain
    return {
        "domain": domain.name,
        "item": domain.items,
        "observed": domain.observed,
        "truth": domain.truth if domain.truth.size else np.nan,
        **dict(zip(fit.models, fit.aggregate.predictions.T, strict=True)),
    }


def _participants(fit: DomainFit) -> Block:
    """The arrays broadcast to (people, models)."""
    count, (r, r2, rmse) = len(fit.people.accuracy), np.moveaxis(fit.people.accuracy, -1, 0)
    return {
        "domain": fit.domain.name,
        "participant": np.array(fit.domain.participants, object)[:count, None],
        "model": fit.models,
        "n": np.diff(fit.domain.answers.starts)[:count, None],
        **{"r": r, "r2": r2, "rmse": rmse},
        "reason": np.array(fit.people.reasons, object).reshape(r.shape),
    }


def _items(fit: DomainFit) -> Block:
    columns = ("item", "matched", "method", "left_out")
    return {"domain": fit.domain.name, **{name: fit.domain.listed[name] for name in columns}}


def _weights(fit: DomainFit, estimates: Estimates) -> Block:
    names = [f"{s['name']}:{k + 1}" for s in estimates.spaces for k in range(s["dimensions"])]
    return {
        "domain": fit.domain.name,
        "dimension": estimates.own.columns if estimates.own else names,
        "weight": fit.aggregate.weights,
    }


def _transfer(fits: Sequence[DomainFit]) -> Iterator[Block]:
    """Each domain as the pooled fit predicts it, and then as each other domain's weights do."""
    weights = np.column_stack([fit.aggregate.weights for fit in fits])
    intercepts = np.array([fit.aggregate.parameters["belief"]["intercept"] for fit in fits])
    items = [set(fit.domain.items) for fit in fits]

    def block(fit: DomainFit, source: Block, shared: Any, scores: Any, weight_r: Any) -> Block:
        (r, r2, rmse), n = scores.T, fit.domain.size
        return {
            **{"domain": fit.domain.name, **source, "n": n, "shared_items": shared},
            **{"r": r, "r2": r2, "rmse": rmse, "p": statistics.correlation_p(r, n)},
            **{"weight_r": weight_r, "weight_p": statistics.correlation_p(weight_r, len(weights))},
        }

    for target, fit in enumerate(fits):
        domain, others = fit.domain, [k for k in range(len(fits)) if k != target]
        if fit.pooled is not None and others:
            scores = statistics.accuracy(domain.observed, fit.pooled)
            yield block(fit, {"kind": "pooled", "trained_on": None}, 0, scores, np.nan)
        predicted = domain.vectors @ weights[:, others] + intercepts[others]
        scores = statistics.accuracy(domain.observed[:, None], predicted)
        scores[[fits[k].domain.scale != domain.scale for k in others], 1:] = np.nan
        source = {"kind": "cross", "trained_on": [fits[k].domain.name for k in others]}
        shared = np.array([len(items[target] & items[k]) for k in others], int)
        weight_r = statistics.correlation(weights[:, others], weights[:, [target]])
        yield block(fit, source, shared, scores, weight_r)
