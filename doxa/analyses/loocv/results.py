"""From the fits of a `loocv` job to its tables and summary."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from doxa.analyses.estimation import belief_model, scaling_model
from doxa.analyses.estimation.domains import Estimates
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.vectors import space_name, space_provenance
from doxa.analyses.estimation.wording import by_domain
from doxa.analyses.frames import from_blocks, from_rows
from doxa.analyses.loocv import transfer, wording
from doxa.analyses.loocv.cautions import cautions
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.study import Study
from doxa.numerics import statistics
from doxa.result import Model, Result

# One data set of pure noise in six gives some model an r2 above 0. With this test of r, one in 70.
WINNER_P = 0.005

_COMPARISONS = {
    **dict.fromkeys(["domain", "level", "measure", "model", "against"], str),
    **{"t": float, "df": int, "p": float, "share_better": float, "biased": bool},
}
_TRANSFER = {
    **{"domain": str, "kind": str, "trained_on": str, "n": int, "shared_items": int},
    **dict.fromkeys(["r", "r2", "rmse", "p", "weight_r", "weight_p"], float),
}


def result_of(study: Study, fits: Sequence[DomainFit]) -> Result:
    estimates, models, params = study.estimates, study.models, study.params
    summaries = {fit.domain.name: _summary(fit, models) for fit in fits}
    comparisons = [row for fit in fits for row in _comparisons(fit, models)]
    believed = [fit for fit in fits if fit.weights.size]
    tables = {
        "accuracy": from_blocks(_accuracy(fit, models) for fit in fits),
        "comparisons": from_rows(comparisons, _COMPARISONS),
        "domains": from_blocks(
            {"domain": [name], **{k: v for k, v in summary.items() if not isinstance(v, dict)}}
            for name, summary in summaries.items()
        ),
        "parameters": from_rows(
            _parameters(fits), {"domain": str, "model": str, "parameter": str, "value": float}
        ),
        "predictions": from_blocks(_predictions(fit, models) for fit in fits),
        "participants": from_blocks(_participants(fit, models) for fit in fits),
        "items": from_blocks({"domain": fit.domain.name, **fit.domain.given} for fit in fits),
    }
    if believed:
        tables["weights"] = from_blocks(_weights(fit, estimates) for fit in believed)
        tables["transfer"] = from_rows(_transfer(believed), _TRANSFER)

    warnings, pooled = list(estimates.warnings), fits[0].pooled is not None
    for fit in fits:
        said = cautions(fit, models, summaries[fit.domain.name], params["penalty"] == "auto")
        warnings += [(fit.domain.name, warning) for warning in said]
    if len(believed) > 1 and not pooled:
        warnings.append(
            (None, "The domains together are too large or ill-scaled for a pooled fit.")
        )
    if any(math.isnan(t) for *_, t, _, _, _, _ in comparisons):
        warnings.append((None, "Where two models' differences do not vary, there is no t test."))
    winners = {summary["winner"] for summary in summaries.values()}
    ran = [model for model in models if any(model in fit.aggregate.parameters for fit in fits)]
    return Result(
        finding=wording.finding(summaries, comparisons),
        methods=wording.methods(estimates, ran, params, pooled),
        summary={
            "winner": winners.pop() if len(winners) == 1 else None,
            "models": models,
            "space": space_name(estimates.spaces),
            "scale": params["scale"],
            "aggregate": params["aggregate"],
            "domains": summaries,
        },
        warnings=by_domain(warnings, len(fits)),
        tables=tables,
        models=_models(estimates, fits, models, params),
        provenance=space_provenance(estimates.spaces),
    )


def _summary(fit: DomainFit, models: list[str]) -> dict[str, Any]:
    domain, weights, n = fit.domain, fit.weights, len(fit.domain.items)
    top = int(np.fmax(fit.scores[:, 1], -np.inf).argmax())
    r, r2, _ = fit.scores[top]
    wins = r2 > 0 and statistics.correlation_p(r, n) / 2 < WINNER_P
    error, error_se, rank = np.nan, np.nan, np.nan
    if domain.truth.size:
        errors = domain.observed - domain.truth
        errors -= (error := errors.sum() / n)
        error_se = math.sqrt(errors @ errors / (n - 1) / n)
        rank = statistics.rank_correlation(domain.observed, domain.truth)
    mean_r, negative = transfer.agreement_of_weights(fit.people.weights)
    return {
        "items": n,
        "items_left_out": len(domain.given["item"]) - n,
        "participants": len(domain.participants),
        "winner": models[top] if wins else None,
        "highest_r2": r2,
        "noise_ceiling": fit.ceiling,
        "mean_signed_error": error,
        "mean_signed_error_se": error_se,
        "rank_correlation": rank,
        "rank_correlation_p": float(statistics.correlation_p(rank, n)),
        "truth_from_vectors_r": fit.aggregate.truth_from_vectors[0],
        "truth_from_vectors_r2": fit.aggregate.truth_from_vectors[1],
        "weights_sd": weights.std() if weights.size else np.nan,
        "weights_gini": statistics.gini(weights) if weights.size else np.nan,
        "weight_correlation_mean": mean_r,
        "weight_correlation_negative_share": negative,
        "r2": {m: s for m, s in zip(models, fit.scores[:, 1], strict=True) if not np.isnan(s)},
        "mimicry": fit.aggregate.mimicry,
    }


def _accuracy(fit: DomainFit, models: list[str]) -> dict[str, Any]:
    (r, r2, rmse), n = fit.scores.T, len(fit.domain.items)
    low, high = statistics.correlation_interval(r, n)
    return {
        **{"domain": fit.domain.name, "model": models, "n": n, "r": r, "r2": r2, "rmse": rmse},
        **{"r_low": low, "r_high": high, "p": statistics.correlation_p(r, n)},
        "reason": fit.reasons,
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
        "participant": [person for person in fit.domain.participants[:count] for _ in models],
        "model": models * count,
        "n": np.repeat(np.diff(fit.domain.answers.starts)[:count], len(models)),
        **{"r": r, "r2": r2, "rmse": rmse},
        "reason": [reason for reasons in fit.people.reasons for reason in reasons],
    }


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
    people = fit.people.accuracy[:, :, [1, 0]]
    for level, measures, values, better in (
        ("items", ["squared_error"], errors[:, :, None], -1),
        ("participants", ["r2", "r"], people, 1),
    ):
        differences = (values[:, model] - values[:, against]).mT
        differences = differences.reshape(len(values), len(measures) * len(pairs))
        numbers = (better * differences > 0).sum(axis=0), *statistics.mean_tests(differences)
        tests = zip(*(column.tolist() for column in numbers), strict=True)
        for measure, (first, second) in itertools.product(measures, pairs):
            won, t, df, p = next(tests)
            if df > 0:
                names = fit.domain.name, level, measure, models[second], models[first]
                yield *names, t, df, p, won / (df + 1), measure == "r"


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
