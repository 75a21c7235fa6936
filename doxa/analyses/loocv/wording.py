"""What a `loocv` job says in words: its finding and its methods."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from doxa.analyses.estimation.domains import Estimates
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.wording import describe_series, describe_vectors
from doxa.prose import counted, p_text, scientific

_DEFINITIONS = {
    "linear": "a linear function of the true value",
    "cubic": "a cubic polynomial in the true value",
    "power": "a power function of the true value with a constant, at its global least-squares "
    "optimum for exponents from −5 to 5",
    "belief": "a belief model, which is a ridge regression on the items' vectors",
    "joint_cubic": "the belief model followed by a cubic polynomial",
    "joint_power": "the belief model followed by a power function",
    "joint": "a belief model with a power-law (Box–Cox) response, fitted simultaneously",
    "exemplar": "an exemplar model, which is a similarity-weighted mean of the other items' "
    "estimates with its width tuned within each fold",
    "mapping": "a mapping model (von Helversen and Rieskamp's, as cited there), which is the "
    "median estimate of items with a like number of favourable cues",
    "best": "an average of kernel ridge regressions on the vectors and on any true values, "
    "weighted within each fold",
}


def finding(summaries: Mapping[str, Mapping[str, Any]], comparisons: Sequence[Any]) -> str:
    if len(summaries) > 1:
        return _finding_across(summaries)
    (summary,) = summaries.values()
    winner, r2 = summary["winner"], summary["highest_r2"]
    if math.isnan(r2):
        return "No model could be fitted to these estimates; the warnings say why."
    if winner is None:
        nearest = _named(max(summary["r2"], key=summary["r2"].get))
        return (
            "No model predicted the estimates of left-out items reliably better than their mean, "
            f"so none is named the winner. The {nearest} had the highest R², {_r2(r2)}."
        )
    tests = [
        (against if model == winner else model, t, df, p)
        for _, level, _, model, against, t, df, p, *_ in comparisons
        if level == "items" and winner in (model, against)
    ]
    if not tests:
        return (
            f"The {_named(winner)} explained {r2:.0%} of the variance in left-out items' estimates."
        )
    # The runner-up matters, and so does the best model of the other kind of error.
    tests.sort(key=lambda test: -summary["r2"][test[0]])
    scaling = winner in SCALING_MODELS
    other = [test for test in tests if (test[0] in SCALING_MODELS) != scaling]
    verdicts = [
        f"It was {'' if p < 0.05 else 'not '}reliably better than the {_named(rival)} "
        f"(R² = {_r2(summary['r2'][rival])}"
        + (")." if math.isnan(t) else f"; t({df}) = {abs(t):.2f}, {p_text(p)}).")
        for rival, t, df, p in dict.fromkeys([tests[0], *other[:1]])
    ]
    best = f"The {_named(winner)} predicted the estimates of left-out items best (R² = {r2:.2f})."
    return " ".join([best, *verdicts])


def _r2(r2: float) -> str:
    """One wild prediction can make it a number of forty digits."""
    return f"{r2:.2f}" if r2 > -1000 else scientific(float(f"{r2:.1e}"))


def _named(model: str) -> str:
    return "ensemble 'best'" if model == "best" else f"{model} model"


def _finding_across(summaries: Mapping[str, Mapping[str, Any]]) -> str:
    wins = Counter(summary["winner"] for summary in summaries.values())
    undecided = wins.pop(None, 0)
    if not wins:
        return "In no domain did a model predict left-out items reliably better than their mean."
    r2 = [summary["highest_r2"] for summary in summaries.values() if summary["winner"]]
    (first, count), *others = wins.most_common()
    alone = all(len(summary["r2"]) <= 1 for summary in summaries.values())
    return (
        f"The {_named(first)} predicted the estimates of left-out items "
        f"{'better than their mean' if alone else 'best'} in {count} of {len(summaries)} domains"
        + "".join(f", and the {_named(model)} in {count}" for model, count in others)
        + f" (R² from {min(r2):.2f} to {max(r2):.2f})."
        + (f" In {undecided}, no model reliably beat the mean." if undecided else "")
    )


def methods(
    estimates: Estimates, models: Sequence[str], params: Mapping[str, Any], pooled: bool
) -> str:
    domains = estimates.domains
    people = len({person for domain in domains for person in domain.participants})
    items = sum(len(domain.items) for domain in domains)
    left_out = sum(len(domain.given["item"]) for domain in domains) - items
    apart = f" in {len(domains)} separately analysed domains" if len(domains) > 1 else ""
    sentences = [
        f"Following Zou and Bhatia (2021), we modelled the estimates that "
        f"{counted(people, 'participant')} gave for {items:,} items{apart}.",
        describe_series(params["aggregate"], params["scale"]),
    ]
    if left_out:
        sentences.append(
            f"We excluded from all models a further {counted(left_out, 'item')} without a vector, "
            "a true value or an estimate."
        )
    if dimensions := domains[0].vectors.shape[1]:
        sentences.append(describe_vectors(estimates.spaces, dimensions))
    if models:
        sentences.append(f"We fitted {'; '.join(_DEFINITIONS[model] for model in models)}.")
    if "power" in models and any((domain.truth == 0).any() for domain in domains):
        sentences.append("Where a true value was 0, the exponent was at least 0.01.")
    if any(model.startswith(("belief", "joint")) for model in models):
        sentences.append(
            "The ridge penalty was chosen by an inner leave-one-out loop within each fold."
            if params["penalty"] == "auto"
            else f"The ridge penalty was {params['penalty']:g}, and spared the intercept."
        )
    each = " and for each participant with at least 10 items" if params["individuals"] else ""
    sentences.append(
        f"Accuracy was assessed by leave-one-out cross-validation over items, for the aggregate"
        f"{each}, as Pearson's r, R² (1 − SSE/SST) and the root mean squared error."
    )
    if len(models) > 1:
        each = ", and on participants' R²" if params["individuals"] and people > 1 else ""
        sentences.append(
            f"Models were compared by two-sided paired t tests on items' squared errors{each}, "
            "without correction for multiple tests."
        )
    if pooled:
        sentences.append(
            "We also predicted each domain from every other domain's weights, and from one belief "
            "model pooled over domains, from all of which the predicted item was left out."
        )
    if people > 1:
        sentences.append(
            "The noise ceiling is the Spearman–Brown split-half reliability over 50 random splits."
        )
    return " ".join(sentences)
