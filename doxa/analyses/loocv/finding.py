"""The finding of a `loocv` job: the verdict, how far people are off, and the contest of models."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.estimation.belief_test import ALPHA
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.text import number
from doxa.analyses.estimation.verdict import PROPORTIONAL, Belief, Exponent, Verdict
from doxa.analyses.loocv.fits import DomainFit
from doxa.errors import listing
from doxa.prose import counted, fixed, in_prose, p_text

_ENOUGH_POWER = 0.8
_MOST_IN_FULL, _MOST_IN_BRIEF, _MOST_CONTRASTS = 3, 10, 4
# Only the first measure is named at Holm's p < .05, or four would share each false alarm.
_SECONDARY_P = 0.005
_VERDICTS = {
    "belief": "people's errors depend on what they believe about the items",
    "scaling": "people distort the true values",
    "both": "people distort the true values, and also err by what they believe about the items",
    "undecided": "these data cannot tell whether people err by belief or by scaling",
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
    fits: Sequence[DomainFit], summaries: Mapping[str, Summary], contrasts: pd.DataFrame | None
) -> str:
    several, sentences = len(fits) > 1, list(_verdicts(summaries))
    # With a comparison in each of several domains, the contest of models would bury it.
    in_full = not several or (len(fits) <= _MOST_IN_FULL and contrasts is None)
    if contrasts is not None:  # Whoever gives `by` ran the study for this comparison.
        sentences += _contrasts(contrasts, several)
        if len(contrasts):
            sentences.append("The other results pool the levels.")
    for fit in fits if len(fits) <= _MOST_IN_BRIEF else []:
        summary = summaries[fit.domain.name]
        text = _evidence(fit.verdict, fit.domain) if fit.verdict else []
        if fit.verdict and not fit.verdict.exponent.of_ratings:
            text += _how_far(summary)
        if in_full:
            text += _contest(fit, summary)
        if text and several:
            text[0] = f"In {fit.domain.name!r}, {text[0][0].lower()}{text[0][1:]}"
        sentences += text
    if not in_full:
        sentences += _winners(summaries)
    beliefs = [fit.verdict.belief for fit in fits if fit.verdict]
    if any(belief.order_unknown and not belief.follows_order for belief in beliefs):
        sentences.append(
            "The test for belief assumes that items came in random orders, which the table does "
            "not show: a drift over one fixed order could pass it too."
        )
    return " ".join(sentences)


def _verdicts(summaries: Mapping[str, Summary]) -> Iterator[str]:
    by_verdict: dict[str | None, list[str]] = {}
    for name, summary in summaries.items():
        by_verdict.setdefault(summary["verdict"], []).append(name)
    lacking = by_verdict.pop(None, [])
    for verdict, names in by_verdict.items():
        where = f" for {_domains(names)}" if len(summaries) > 1 else ""
        named = "both scaling and belief" if verdict == "both" else verdict
        yield f"The verdict{where} is {named}: {_VERDICTS[str(verdict)]}."
    if lacking:
        where = f" for {_domains(lacking)}" if by_verdict else ""
        yield f"Without true values there is no verdict on belief or scaling{where}."
    if by_verdict and len(summaries) > _MOST_IN_FULL:
        yield f"By chance alone, about one domain in {1 / ALPHA:.0f} shows belief."


def _domains(names: list[str]) -> str:
    return listing(names, most=8) if len(names) > 8 else in_prose([repr(name) for name in names])


def _evidence(verdict: Verdict, domain: Domain) -> list[str]:
    scale = domain.verdict_scale.name
    belief = [_belief(verdict.belief, bool(domain.vectors.size))]
    if not math.isnan(sd := verdict.belief.truth_error):
        belief.append(_truth_error(sd, scale))
    scaling = _scaling(verdict.exponent, scale)
    return [scaling, *belief] if verdict.name == "scaling" else [*belief, scaling]


def _belief(belief: Belief, has_vectors: bool) -> str:
    if math.isnan(belief.p):
        why = (
            "too few distinct items are left to compare" if has_vectors else "no vectors were used"
        )
        return f"Belief could not be tested, because {why}."
    p = p_text(belief.p)
    if belief.p <= ALPHA:
        shown = f"What items mean predicts their estimates beyond their true values ({p})"
        drift = ", unless answers drifted: errors also follow the items' order in the table"
        return f"{shown}{drift if belief.follows_order else ''}."
    known = "true values and their order" if belief.follows_order else "true values"
    unshown = f"What items mean was not shown to matter beyond their {known} ({p})"
    if belief.power < _ENOUGH_POWER:
        return (
            f"{unshown}, but these data have too little power to tell: they would show strong "
            f"beliefs {belief.power:.0%} of the time."
        )
    return f"{unshown}."


def _truth_error(sd: float, scale: str) -> str:
    typical = sd * math.sqrt(2 / math.pi)  # The mean size of a normal error.
    size = number(typical) if scale == "raw" else _factor(typical / math.log(10))
    off = f"{size} in odds" if scale == "logit" else size
    return f"That could also arise if the true values were typically wrong by {off} or more."


def _scaling(exponent: Exponent, scale: str) -> str:
    if exponent.of_ratings:
        return (
            "The answers look like ratings and not amounts in the true values' units, so they "
            "cannot show distortion, or how far people are off."
        )
    low, high = exponent.low, exponent.high
    what = {"log": "exponent", "logit": "slope in log-odds", "raw": "slope"}[scale]
    what = f"{_those_bounded(exponent)} {what} from true value to estimate"
    if math.isinf(high):
        return (
            f"{what} has no upper bound, so these data cannot tell whether people distort values."
        )
    least, most = (number(bound, 3 if bound >= 1 else 2) for bound in (low, high))
    bounds = f"{what} is between {least} and {most} (95% bounds)"
    if exponent.shows_scaling:
        return f"{bounds}, so people {'compress' if high < 1 else 'exaggerate'} differences."
    if low >= PROPORTIONAL[0] and high <= PROPORTIONAL[1]:
        return f"{bounds}, so estimates keep in step with the truth."
    if high < 1 or low > 1:
        return f"{bounds}, which leaves open whether any distortion is large enough to count."
    return f"{bounds}, which cannot tell distortion from ignorance."


def _those_bounded(exponent: Exponent) -> str:
    """The start of a sentence about the exponent."""
    if exponent.guessed:
        return f"About {exponent.guessed:.0%} of answers look like guesses. In the rest, the"
    if exponent.careless:
        return f"Without {counted(len(exponent.careless), 'person')} who seemed careless, the"
    return "For the median estimates, the" if exponent.of_medians else "The"


def _how_far(summary: Summary) -> Iterator[str]:
    logs = not math.isnan(summary["ome"])
    name = "signed_error" if logs else "raw_error"
    error, low, high = (summary[name + end] for end in ("", "_low", "_high"))
    if low <= 0 <= high or error == 0:
        bias = "not reliably too high or too low"
        digits = 3 if logs and high - low < 0.05 else 2
        limits = [number(10**end if logs else end, digits) for end in (low, high)]
        unit = " times the truth" if logs else ""
    else:
        sizes, unit = np.abs([error, low, high] if error > 0 else [error, high, low]), ""
        if logs and sizes[0] < math.log10(2):
            sizes, unit = 100 * np.abs(10 ** np.copysign(sizes, error) - 1), "%"
        elif logs:
            sizes, unit = 10**sizes, " times"
        size, *limits = map(number, sizes)
        bias = f"about {size}{unit} too {'high' if error > 0 else 'low'}"
    interval = "" if math.isnan(low) else f" (95% interval {' to '.join(limits)}{unit})"
    typical = _factor(summary["ome"]) if logs else number(summary["absolute_error"])
    yield f"On average estimates were {bias}{interval}."
    yield f"A single estimate was typically off by {typical}."


def _factor(ome: float) -> str:
    return f"a factor of {number(10**ome, 3 if ome < 0.1 else 2)}"


def _contest(fit: DomainFit, summary: Summary) -> Iterator[str]:
    r2, index = summary["r2"], fit.models.index
    if not r2:
        yield "No model could be fitted to these estimates; the warnings say why."
        return
    best, *others = sorted(r2, key=r2.get, reverse=True)
    low, high = (limits[index(best)] for limits in fit.contest.interval())
    score = f"R² = {_r2(r2[best])}, interval {_r2(low)} to {_r2(high)}"
    if (best, summary["scale"]) == ("linear", "log"):
        score = f"a power law, as the scale is logarithmic; {score}"
    if fit.contest.winner is None:
        yield "No model predicted left-out items reliably better than their mean."
    elif not others:
        yield f"The {_named(best)} predicted left-out items ({score})."
    else:
        # The best model of the other kind of error matters more than the runner-up.
        unlike = [m for m in others if (m in SCALING_MODELS) != (best in SCALING_MODELS)]
        rival = (unlike or others)[0]
        _, least_lead, _ = fit.contest.lead(index(best), index(rival))
        how = "clearly ahead of" if least_lead > 0 else "but too close to call against"
        how += f" the {_named(rival)} ({_r2(r2[rival])})"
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
    return "below −10" if r2 < -10 else fixed(r2)


def _named(model: str) -> str:
    return "ensemble 'best'" if model == "best" else f"{model} model"


def _winners(summaries: Mapping[str, Summary]) -> Iterator[str]:
    won = [summary for summary in summaries.values() if summary["winner"]]
    if not won:
        yield "In no domain did a model predict left-out items reliably better than their mean."
        return
    r2 = [summary["highest_r2"] for summary in won]
    (first, count), *others = Counter(summary["winner"] for summary in won).most_common()
    alone = all(len(summary["r2"]) <= 1 for summary in summaries.values())
    yield (
        f"The {_named(first)} predicted the estimates of left-out items "
        f"{'better than their mean' if alone else 'best'} in {count} of {len(summaries)} domains"
        + "".join(f", and the {_named(model)} in {count}" for model, count in others)
        + f" (R² from {min(r2):.2f} to {max(r2):.2f})."
    )
    if close := sum(s["r2_difference_low"] <= 0 <= s["r2_difference_high"] for s in won):
        where = counted(close, "domain")
        yield f"In {where}, the belief model and the best scaling model were too close to call."
    if len(won) < len(summaries):
        yield f"In {counted(len(summaries) - len(won), 'domain')}, no model reliably beat the mean."


def _contrasts(table: pd.DataFrame, several: bool) -> Iterator[str]:
    """For each domain and variable, the clearest pair of levels on the first measure."""
    groups = list(table.groupby(["domain", "variable"], sort=False))
    groups.sort(key=lambda group: np.nan_to_num(group[1]["p_holm"].min(), nan=1))
    for (domain, _), rows in groups[:_MOST_CONTRASTS]:
        measures = [own for _, own in rows.groupby("measure", sort=False)]
        first, *others = (own.sort_values("p").iloc[0] for own in measures)
        text = _contrast(first, len(measures[0]))
        yield f"In {domain!r}, {text}" if several else text[0].upper() + text[1:]
        for row in (row for row in others if row.p_holm < _SECONDARY_P):
            yield (
                f"The {MEASURES[row.measure]} was {number(row.category_mean)} at "
                f"{row.category!r} and {number(row.against_mean)} at {row.against!r} "
                f"(difference {_difference(row)})."
            )
    if len(groups) > _MOST_CONTRASTS:
        yield f"These are the clearest of {len(groups)} comparisons in the table 'contrasts'."


def _contrast(row: pd.Series, pairs: int) -> str:
    measure = MEASURES[row.measure]
    if math.isnan(row.p):
        why = "too few people or items differ"
        return f"the {measure} could not be compared by {row.variable!r}: {why}."
    means = row.category_mean, row.against_mean
    start, what, (first, second) = f"the {measure} was", "difference", map(number, means)
    if row.measure == "ome":
        start, what = "estimates were typically off by", f"difference in {measure}"
        first, second = map(_factor, means)
    doubt = "" if row.p_holm < 0.05 else ", which is not reliably different"
    among = f" by Holm's test, the clearest of {pairs} pairs" if pairs > 1 else ""
    return (
        f"{start} {first} where {row.variable!r} is {row.category!r}, and {second} where it is "
        f"{row.against!r}{doubt} ({what} {_difference(row)}{among})."
    )


def _difference(row: pd.Series) -> str:
    interval = f"95% interval {number(row.low)} to {number(row.high)}"
    return f"{number(row.difference)}, {interval}, {p_text(row.p_holm)}"
