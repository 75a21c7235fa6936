"""Raking a sample, and what both kinds of job report about weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.common.frames import frame_of
from doxa.common.prose import counted, in_prose, scientific
from doxa.errors import listing
from doxa.survey.calibration import calibrate, design_effect
from doxa.survey.conflicts import explain
from doxa.survey.problem import Solution
from doxa.survey.sample import Sample
from doxa.survey.targets import Margin


@dataclass(frozen=True)
class Weighting:
    """Weights whose mean is 1, and their part of a result."""

    weights: np.ndarray
    summary: dict[str, Any]
    warnings: list[str]
    methods: str
    tables: dict[str, pd.DataFrame]


def rake(sample: Sample, progress: Callable[[float], None]) -> Weighting:
    """Raises an `InputError` that names the conflict if the targets cannot be met."""
    problem, margins = sample.problem, sample.margins
    solution = calibrate(problem, progress)
    if solution.state != "met":
        raise explain(problem, margins, solution, lambda _: progress(1))
    targets = np.concatenate(problem.shares)
    spread, warnings = _spread(solution.weights)
    summary = {
        **spread,
        "variables": [margin.variable for margin in margins],
        "converged": True,
        "iterations": solution.iterations,
        "largest_miss": np.abs(solution.after - targets).max(),
    }
    if problem.bounded:
        summary["at_lower_bound"] = np.sum(solution.weights <= problem.low * (1 + 1e-7))
        summary["at_upper_bound"] = np.sum(solution.weights >= problem.high * (1 - 1e-7))
    if solution.counts.min() < sample.min_count:
        summary["proposed_merge"], warning = _small_categories(sample, solution)
        warnings.append(warning)
    table = {
        "variable": [margin.variable for margin in margins for _ in margin.categories],
        "category": [label for margin in margins for label in margin.categories],
        "n": solution.counts.astype(int),
        "target": targets,
        "before": solution.before,
        "after": solution.after,
    }
    tables = {"margins": frame_of(table)}
    return Weighting(solution.weights, summary, warnings, _methods(sample, summary), tables)


def as_given(weights: np.ndarray) -> Weighting:
    summary, warnings = _spread(weights)
    methods = "Everyone had the same weight."
    if weights.min() < weights.max():
        methods = f"People were weighted with the weights supplied. {_about_spread(summary)}"
    return Weighting(weights, summary, warnings, methods, {})


def _spread(weights: np.ndarray) -> tuple[dict[str, Any], list[str]]:
    effect, people, low, high = design_effect(weights), len(weights), weights.min(), weights.max()
    summary = {
        "n": people,
        "design_effect": effect,
        "effective_n": people / effect,
        "weight_min": low,
        "weight_max": high,
    }
    warnings = []
    if effect > 3:
        warnings.append(
            f"The weights are very unequal (the largest is {high:.3g}), so {people:,} people count "
            f"as {people / effect:,.0f}. Consider bounding them or combining small categories."
        )
    if low < 1e-4:
        warnings.append(
            f"The weights of {counted(int((weights < 1e-4).sum()), 'person')} are under 0.0001, "
            "which in effect leaves them out. Their kind has next to no room in the population "
            "that the weights describe."
        )
    return summary, warnings


def _small_categories(sample: Sample, solution: Solution) -> tuple[dict[str, Any], str]:
    """A value for the parameter `merge` that leaves no small category, and a warning."""
    ends = np.cumsum([len(margin.categories) for margin in sample.margins])
    proposal, small = {}, []
    for margin, counts in zip(sample.margins, np.split(solution.counts, ends[:-1]), strict=True):
        few = [margin.categories[i] for i in np.flatnonzero(counts < sample.min_count)]
        if few:
            small.append(f"{listing(few, most=5)} of {margin.variable!r}")
        if groups := _merge_neighbours(margin, counts.tolist(), sample.min_count):
            proposal[margin.variable] = groups
    return proposal, (
        f"Fewer than {sample.min_count:,} respondents are in {'; '.join(small)}, so a few people "
        "stand for many. The summary's 'proposed_merge' joins each to a neighbour in the targets' "
        "order: if that makes sense for the variable, give it as 'merge'."
    )


def _merge_neighbours(margin: Margin, counts: list[float], least: int) -> dict[str, list[str]]:
    runs: list[list[str]] = []
    size = float(least)
    for category, count in zip(margin.categories, counts, strict=True):
        if size >= least:
            runs.append([])
            size = 0
        runs[-1].append(category)
        size += count
    if size < least and len(runs) > 1:
        runs[-2:] = [runs[-2] + runs[-1]]
    groups = {}
    for run in runs:
        if len(run) > 1 or run[0] in margin.merged:
            groups[" + ".join(run)] = [old for new in run for old in margin.merged.get(new, [new])]
    return groups


def _methods(sample: Sample, summary: dict[str, Any]) -> str:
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


def _about_spread(summary: dict[str, Any]) -> str:
    return (
        f"The weights, scaled to a mean of 1, ranged from {summary['weight_min']:.3g} to "
        f"{summary['weight_max']:.3g}, for a design effect (Kish, 1965) of "
        f"{summary['design_effect']:.2f} and an effective sample size of "
        f"{summary['effective_n']:,.0f}."
    )
