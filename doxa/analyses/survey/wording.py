"""What the methods paragraph of either kind says about the weights."""

import math
from collections.abc import Mapping
from typing import Any

from doxa.analyses.survey.sample import Sample
from doxa.prose import counted, in_prose, scientific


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


def _about_spread(summary: Mapping[str, Any]) -> str:
    return (
        f"The weights, scaled to a mean of 1, ranged from {summary['weight_min']:.3g} to "
        f"{summary['weight_max']:.3g}, for a design effect (Kish, 1965) of "
        f"{summary['design_effect']:.2f} and an effective sample size of "
        f"{summary['effective_n']:,.0f}."
    )
