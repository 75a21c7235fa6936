"""The finding of a `loocv` job: the verdict, how far people are off, and the contest of models."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation.belief_test import ALPHA
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.verdict import PROPORTIONAL, Verdict, shows_scaling
from doxa.analyses.estimation.wording import number
from doxa.analyses.loocv import contest
from doxa.analyses.loocv.fits import DomainFit
from doxa.errors import listing
from doxa.prose import in_prose, p_text

_ENOUGH_POWER = 0.8
_MOST_IN_FULL, _MOST_IN_BRIEF, _MOST_CONTRASTS = 3, 10, 4
# Only the first measure is named at Holm's p < .05, or four would share each false alarm.
_SECONDARY_P = 0.005
_VERDICTS = {
    "belief": "people's errors depend on what they believe about the items",
    "scaling": "people distort the true values",
    "both": "people distort the true values, and also err by what they believe about the items",
    "undecided": "these data show neither errors of belief nor errors of scaling",
}
MEASURES = {
    "ome": "order-of-magnitude error",
    "signed_error": "signed error (log₁₀)",
    "rank_correlation": "rank correlation with the truth",
    "exponent": "exponent",
    "absolute_error": "absolute error",
    "raw_error": "signed error",
    "slope": "slope on the truth",
    "estimate": "mean estimate",
    "log_estimate": "mean estimate (log₁₀)",
}
Summary = Mapping[str, Any]


def finding(
    fits: Sequence[DomainFit],
    summaries: Mapping[str, Summary],
    models: list[str],
    contrasts: pd.DataFrame | None,
) -> str:
    several, sentences = len(fits) > 1, [_lead(summaries)]
    for fit in fits if len(fits) <= _MOST_IN_BRIEF else []:
        summary = summaries[fit.domain.name]
        said = [*_evidence(fit), *_how_far(summary)] if fit.verdict else []
        if len(fits) <= _MOST_IN_FULL:
            said += _contest(fit, summary, models)
        if said and several:
            said[0] = f"In {fit.domain.name!r}, {said[0][0].lower()}{said[0][1:]}"
        sentences += said
    if len(fits) > _MOST_IN_FULL:
        sentences.append(_winners(summaries))
    if contrasts is not None:
        sentences += _contrasts(contrasts, several)
    return " ".join(sentences)


def _lead(summaries: Mapping[str, Summary]) -> str:
    by_verdict: dict[str | None, list[str]] = {}
    for name, summary in summaries.items():
        by_verdict.setdefault(summary["verdict"], []).append(name)
    lacking = by_verdict.pop(None, [])
    if not by_verdict:
        return "Without true values there is no verdict on belief or scaling."
    if len(summaries) == 1:
        (verdict,) = by_verdict
        return f"The verdict is {verdict}: {_VERDICTS[str(verdict)]}."
    verdicts = [
        f"{verdict} in {listing(names, most=8)} ({_VERDICTS[str(verdict)]})"
        for verdict, names in by_verdict.items()
    ]
    return (
        f"The verdict is {', and '.join(verdicts)}."
        + (f" Without true values there is none in {listing(lacking, most=8)}." if lacking else "")
        + (
            f" By chance alone, about one domain in {1 / ALPHA:.0f} shows belief."
            if len(summaries) > _MOST_IN_FULL
            else ""
        )
    )


def _evidence(fit: DomainFit) -> list[str]:
    verdict, scale = fit.verdict, fit.domain.verdict_scale.name
    assert verdict is not None
    belief, scaling = _belief(verdict, bool(fit.domain.vectors.size)), _scaling(verdict, scale)
    return [scaling, belief] if verdict.name == "scaling" else [belief, scaling]


def _belief(verdict: Verdict, has_vectors: bool) -> str:
    p, power = verdict.belief_p, verdict.belief_power
    if math.isnan(p):
        why = "too few items differ in their vectors" if has_vectors else "no vectors were used"
        return f"Belief could not be tested, because {why}."
    if p <= ALPHA:
        return f"What items mean predicts their estimates beyond their true values ({p_text(p)})."
    unshown = f"What items mean was not shown to matter beyond their true values ({p_text(p)})"
    if power < _ENOUGH_POWER:
        return (
            f"{unshown}, but these data have too little power to tell: they would show strong "
            f"beliefs {power:.0%} of the time."
        )
    return f"{unshown}."


def _scaling(verdict: Verdict, scale: str) -> str:
    low, high = verdict.exponent_low, verdict.exponent_high
    what = {"log": "exponent", "logit": "slope in log-odds", "raw": "slope"}[scale]
    what = f"The {what} from true value to estimate"
    if math.isinf(high):
        return (
            f"{what} has no upper bound, so these data cannot tell whether people distort values."
        )
    bounds = f"{what} is from {number(low)} to {number(high)} (95% bounds)"
    if shows_scaling(low, high):
        return f"{bounds}, so people {'compress' if high < 1 else 'exaggerate'} differences."
    if low >= PROPORTIONAL[0] and high <= PROPORTIONAL[1]:
        return f"{bounds}, so estimates keep in step with the truth."
    return f"{bounds}, which cannot tell distortion from ignorance."


def _how_far(summary: Summary) -> Iterator[str]:
    logs = not math.isnan(summary["ome"])
    name = "signed_error" if logs else "raw_error"
    error, low, high = (summary[name + end] for end in ("", "_low", "_high"))
    if logs:
        limits = f"{number(10**low)} to {number(10**high)} times the truth"
        typical = f"a factor of {number(10 ** summary['ome'], 3 if summary['ome'] < 0.1 else 2)}"
        size = f"{number(10 ** abs(error))} times"
        if abs(error) < math.log10(2):
            size = f"{number(100 * abs(10**error - 1))}%"
    else:
        limits = f"{number(low)} to {number(high)}"
        typical, size = number(summary["absolute_error"]), number(abs(error))
    bias = f"about {size} too {'high' if error > 0 else 'low'}"
    if low <= 0 <= high or error == 0:
        bias = "not reliably too high or too low"
    interval = "" if math.isnan(low) else f" (95% interval {limits})"
    yield f"On average estimates were {bias}{interval}."
    yield f"A single estimate was typically off by {typical}."


def _contest(fit: DomainFit, summary: Summary, models: list[str]) -> Iterator[str]:
    r2, winner, resampled = summary["r2"], summary["winner"], fit.contest.resampled_r2
    if not r2:
        yield "No model could be fitted to these estimates; the warnings say why."
        return
    best, *others = sorted(r2, key=r2.get, reverse=True)
    low, high = contest.interval(r2[best], resampled[:, models.index(best)])
    score = f"R² = {_r2(r2[best])}, interval {_r2(float(low))} to {_r2(min(float(high), 1))}"
    if (best, summary["scale"]) == ("linear", "log"):
        score = f"a power law, as the scale is logarithmic; {score}"
    if winner is None:
        yield "No model predicted left-out items reliably better than their mean."
    elif not others:
        yield f"The {_named(best)} predicted left-out items ({score})."
    else:
        # The best model of the other kind of error matters more than the runner-up.
        unlike = [m for m in others if (m in SCALING_MODELS) != (best in SCALING_MODELS)]
        rival = (unlike or others)[0]
        lead = resampled[:, models.index(best)] - resampled[:, models.index(rival)]
        is_clear = contest.interval(r2[best] - r2[rival], lead)[0] > 0
        against = f"the {_named(rival)} ({_r2(r2[rival])})"
        how = (
            f"clearly ahead of {against}"
            if is_clear
            else f"but too close to call against {against}"
        )
        yield f"The {_named(best)} predicted left-out items best ({score}), {how}."
    if (item := summary["influential_item"]) is not None:
        yield f"One item, {item!r}, decides which kind of model wins."
    if not math.isnan(summary["belief_share"]) and summary["participants"] > 1:
        belief, scaling = summary["belief_share"], summary["scaling_share"]
        rest = "; neither predicted the rest" if belief + scaling < 0.995 else ""
        yield (
            f"The belief model fitted {belief:.0%} of people better, and a scaling model "
            f"{scaling:.0%}{rest}."
        )


def _r2(r2: float) -> str:
    """One wild prediction can make it a number of forty digits."""
    return "below −10" if r2 < -10 else f"{round(r2, 2) + 0:.2f}".replace("-", "−")


def _named(model: str) -> str:
    return "ensemble 'best'" if model == "best" else f"{model} model"


def _winners(summaries: Mapping[str, Summary]) -> str:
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


def _contrasts(table: pd.DataFrame, several: bool) -> Iterator[str]:
    """For each domain and variable, the clearest pair of levels on the first measure."""
    groups = list(table.groupby(["domain", "variable"], sort=False))
    groups.sort(key=lambda group: np.nan_to_num(group[1]["p_holm"].min(), nan=1))
    for (domain, variable), rows in groups[:_MOST_CONTRASTS]:
        first = rows["measure"] == rows["measure"].iloc[0]
        row, where = (
            rows[first].sort_values("p").iloc[0],
            f"In {domain!r}, the" if several else "The",
        )
        start = f"{where} {MEASURES[row.measure]}"
        if math.isnan(row.p):
            yield f"{start} could not be compared by {variable!r}: it needs more people and items."
            continue
        shown = f"a difference of {number(row.difference)}"
        if row.p_holm >= 0.05:
            shown = f"not reliably different: {number(row.difference)}"
        among = "" if first.sum() == 1 else f", the clearest of {first.sum()} pairs by Holm's test"
        yield (
            f"{start} was {number(row.category_mean)} where {variable!r} is {row.category!r} and "
            f"{number(row.against_mean)} where it is {row.against!r}, {shown} (95% interval "
            f"{number(row.low)} to {number(row.high)}, {p_text(row.p_holm)}{among})."
        )
        if others := rows[~first & (rows["p_holm"] < _SECONDARY_P)]["measure"].unique().tolist():
            yield f"The levels differed in {in_prose([MEASURES[m] for m in others])}."
    if len(groups) > _MOST_CONTRASTS:
        yield f"These are the clearest of {len(groups)} comparisons in the table 'contrasts'."
