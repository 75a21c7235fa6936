"""Each domain's entry in the summary, which is also its row of the table `domains`."""

import math
from typing import Any

import numpy as np

from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.verdict import Belief, Exponent
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.transfer import agreement_of_weights
from doxa.numerics import statistics

_ERROR_KEYS = ["ome", "signed_error", "signed_error_low", "signed_error_high"]


def summary_of(fit: DomainFit) -> dict[str, Any]:
    domain, weights, verdict, contest = fit.domain, fit.aggregate.weights, fit.verdict, fit.contest
    mean_r, negative = agreement_of_weights(fit.people.weights)
    influential = None if contest.influential is None else domain.items[contest.influential]
    belief, exponent = (verdict.belief, verdict.exponent) if verdict else (Belief(), Exponent())
    return {
        "verdict": verdict.name if verdict else None,
        "belief_p": belief.p,
        "belief_power": belief.power,
        "mimicking_truth_error": belief.truth_error,
        "exponent_low": exponent.low if math.isfinite(exponent.low) else np.nan,
        "exponent_high": exponent.high if math.isfinite(exponent.high) else np.nan,
        **(dict.fromkeys(_ERROR_KEYS, np.nan) | fit.accuracy.overall),
        "items": domain.size,
        "items_left_out": len(domain.kept) - domain.size,
        "participants": len(domain.participants),
        "scale": domain.scale.name,
        **({"logit_top": domain.scale.top} if domain.scale.name == "logit" else {}),
        "aggregate": domain.rule,
        "winner": contest.winner,
        "highest_r2": np.fmax.reduce(contest.r2),
        **_belief_against_scaling(fit),
        "influential_item": influential,
        "noise_ceiling": fit.noise_ceiling,
        **_aggregate_against_truth(fit),
        "weights_sd": weights.std() if weights.size else np.nan,
        "weights_gini": statistics.gini(weights) if weights.size else np.nan,
        "weight_correlation_mean": mean_r,
        "weight_correlation_negative_share": negative,
        "r2": fit.r2,
        "mimicry": fit.aggregate.mimicry,
    }


def _belief_against_scaling(fit: DomainFit) -> dict[str, Any]:
    """The belief model against one scaling model, since the best of three would be flattered."""
    keys = "r2_difference", "r2_difference_low", "r2_difference_high"
    summary: dict[str, Any] = dict.fromkeys([*keys, "belief_share", "scaling_share"], np.nan)
    scaling = [fit.models.index(model) for model in fit.r2 if model in SCALING_MODELS]
    if not scaling or "belief" not in fit.r2:
        return summary
    belief, best = fit.models.index("belief"), max(scaling, key=fit.contest.r2.__getitem__)
    summary |= zip(keys, fit.contest.lead(belief, best), strict=True)
    people = fit.people.accuracy[:, [belief, *scaling], 1]
    people = people[~np.isnan(people[:, 0]) & ~np.isnan(people[:, 1:]).all(axis=1)]
    if len(people):
        people = np.nan_to_num(people, nan=-np.inf)
        own, rival = people[:, 0], people[:, 1 + np.median(people[:, 1:], axis=0).argmax()]
        summary["belief_share"] = np.mean(own > np.maximum(rival, 0))
        summary["scaling_share"] = np.mean(rival > np.maximum(own, 0))
    return summary


def _aggregate_against_truth(fit: DomainFit) -> dict[str, float]:
    domain, error, error_se, rank = fit.domain, np.nan, np.nan, np.nan
    if domain.truth.size:
        errors = domain.observed - domain.truth
        error, error_se = errors.mean(), errors.std(ddof=1) / math.sqrt(domain.size)
        rank = statistics.rank_correlation(domain.observed, domain.truth)
    return {
        "mean_signed_error": error,
        "mean_signed_error_se": error_se,
        "rank_correlation": rank,
        "rank_correlation_p": float(statistics.correlation_p(rank, domain.size)),
        "truth_from_vectors_r": fit.aggregate.truth_from_vectors[0],
        "truth_from_vectors_r2": fit.aggregate.truth_from_vectors[1],
    }
