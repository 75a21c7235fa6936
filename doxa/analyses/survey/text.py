"""What the finding and the methods paragraph of either kind say alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from doxa.analyses.survey.sample import Sample
from doxa.analyses.survey.sampling import Sampling
from doxa.analyses.survey.subgroups import Subgroups, count_numbers
from doxa.prose import counted, in_prose, interval_text, scientific, with_interval

# More numbers than this are a measurement, such as age, rather than the points of a scale.
_MOST_POINTS = 12


def about_raking(sample: Sample, summary: Mapping[str, Any]) -> str:
    problem = sample.problem
    start = "design weights" if sample.has_base_weights else "equal weights"
    sentences = [
        f"The sample of {counted(summary['n'], 'person')} was raked (Deming & Stephan, 1940) from "
        f"{start} to population margins for {in_prose(summary['variables'])}, by solving the "
        "calibration equations (Deville, Särndal & Sautory, 1993) until every share was within "
        f"{scientific(problem.tolerance)} of its target "
        f"({counted(summary['iterations'], 'iteration')})."
    ]
    merges = [
        f"{in_prose(members)} ({margin.variable})"
        for margin in sample.margins
        for members in margin.merged.values()
    ]
    if merges:
        sentences.append(f"These categories were first combined: {'; '.join(merges)}.")
    if problem.bounded:
        upper = f" and at most {problem.high:g}" if problem.high < math.inf else ""
        sentences.append(f"Weights were constrained to be at least {problem.low:g}{upper}.")
    if sample.kept is not None:
        dropped = counted(int((~sample.kept).sum()), "person")
        sentences.append(f"We had left out {dropped} who skipped a raking variable.")
    elif problem.codes.min() < 0:
        sentences.append("Each variable's targets were met among those who answered it.")
    return " ".join([*sentences, _about_spread(summary)])


def about_given(summary: Mapping[str, Any]) -> str:
    if summary["weight_min"] == summary["weight_max"]:
        return "Everyone had the same weight."
    return f"People were weighted with the weights supplied. {_about_spread(summary)}"


def setting(summary: Mapping[str, Any]) -> str:
    unweighted = summary["weight_min"] == summary["weight_max"] and "variables" not in summary
    return "In this unweighted sample" if unweighted else "After weighting"


def about_errors(sampling: Sampling, raked: bool) -> str:
    allowed = ["the weights", "the raking"] if raked else ["the weights"]
    if design := sampling.in_words():
        allowed.append(f"the sample's {design}")
    return f"Standard errors were found by linearisation, allowing for {in_prose(allowed)}."


def share_text(share: float) -> str:
    """Nearly all is not rounded to all, nor a few to none."""
    if 0.999 < share < 1 - 1e-12:
        return "over 99.9%"
    return "under 0.1%" if 1e-12 < share < 0.001 else f"{share:.1%}"


def share_with_interval(share: float, low: float, high: float) -> str:
    if math.isnan(low):
        return share_text(share)
    return interval_text(share_text(share), share_text(low), share_text(high))


def about_trends(subgroups: Sequence[Subgroups], contrasts: pd.DataFrame | None) -> Iterator[str]:
    """Pairs of single ages hold few people, so finding no difference in them says little."""
    clear = set() if contrasts is None else set(contrasts["variable"][contrasts["clear"]].unique())
    for by in subgroups:
        numbers = count_numbers(by.categories)
        if numbers > _MOST_POINTS and by.variable not in clear:
            yield (
                f"With its {numbers:,} values taken one by one, this analysis cannot tell whether "
                f"there is a trend with {by.variable!r}: cut it into ranges with 'bands'."
            )


def clearest(contrasts: pd.DataFrame) -> pd.Series | None:
    """The clear row with the least p."""
    p = contrasts["p"][contrasts["clear"]]
    return contrasts.loc[p.idxmin()] if len(p) else None


def higher_or_lower(row: pd.Series, unit: str = "", scale: float = 1) -> str:
    """A row of `contrasts`, as the size and direction of its difference."""
    factor = math.copysign(scale, row.difference)
    low, high = sorted([factor * row.low, factor * row.high])
    size = with_interval(factor * row.difference, low, high, unit)
    return f"{size} {'higher' if row.difference > 0 else 'lower'}"


def signed_difference(row: pd.Series, unit: str = "", scale: float = 1) -> str:
    size = with_interval(scale * row.difference, scale * row.low, scale * row.high, unit)
    return f"{row.category!r} less {row.against!r} is {size}"


def _about_spread(summary: Mapping[str, Any]) -> str:
    return (
        f"The weights, scaled to a mean of 1, ranged from {summary['weight_min']:.3g} to "
        f"{summary['weight_max']:.3g}, for a design effect (Kish, 1965) of "
        f"{summary['design_effect']:.2f} and an effective sample size of "
        f"{summary['effective_n']:,.0f}."
    )
