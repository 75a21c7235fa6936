"""Raking a sample, and what both kinds of job report about weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.survey import text
from doxa.analyses.survey.calibration import calibrate, design_effect
from doxa.analyses.survey.conflicts import explain
from doxa.analyses.survey.sample import Sample
from doxa.analyses.survey.targets import Margin
from doxa.analyses.survey.warnings import about_small_categories, about_spread
from doxa.framework.tasks import Progress


@dataclass(frozen=True)
class Weighting:
    """Weights whose mean is 1, and their part of a result."""

    weights: np.ndarray
    summary: dict[str, Any]
    warnings: list[str]
    methods: str
    tables: dict[str, pd.DataFrame]


def weigh(sample: Sample, progress: Progress) -> Weighting:
    """Raises an `InputError` that names the conflict if the targets cannot be met."""
    problem, margins = sample.problem, sample.margins
    if not margins:
        summary = _spread(problem.base)
        warnings = list(about_spread(problem.base, summary))
        return Weighting(problem.base, summary, warnings, text.about_given(summary), {})
    solution = calibrate(problem, progress)
    if solution.state != "met":
        raise explain(problem, margins, solution, lambda _: progress(1))
    targets = np.concatenate(problem.shares)
    summary = {
        **_spread(solution.weights),
        "variables": [margin.variable for margin in margins],
        "converged": True,
        "iterations": solution.iterations,
        "largest_miss": np.abs(solution.after - targets).max(),
    }
    warnings = list(about_spread(solution.weights, summary))
    if problem.bounded:
        summary["at_lower_bound"] = np.sum(solution.weights <= problem.low * (1 + 1e-7))
        summary["at_upper_bound"] = np.sum(solution.weights >= problem.high * (1 - 1e-7))
    if solution.counts.min() < sample.min_count:
        counts = np.split(solution.counts, np.cumsum(problem.sizes)[:-1])
        summary["proposed_merge"] = {
            margin.variable: groups
            for margin, own in zip(margins, counts, strict=True)
            if (groups := _merge_neighbours(margin, own.tolist(), sample.min_count))
        }
        warnings.append(about_small_categories(sample, counts))
    table = {
        "variable": [margin.variable for margin in margins for _ in margin.categories],
        "category": [label for margin in margins for label in margin.categories],
        "n": solution.counts.astype(int),
        "target": targets,
        "before": solution.before,
        "after": solution.after,
    }
    methods = text.about_raking(sample, summary)
    return Weighting(solution.weights, summary, warnings, methods, {"margins": pd.DataFrame(table)})


def _spread(weights: np.ndarray) -> dict[str, Any]:
    effect = design_effect(weights)
    return {
        "n": len(weights),
        "design_effect": effect,
        "effective_n": len(weights) / effect,
        "weight_min": float(weights.min()),
        "weight_max": float(weights.max()),
    }


def _merge_neighbours(margin: Margin, counts: list[float], least: int) -> dict[str, list[str]]:
    """A variable's value in the parameter `merge` that leaves it no small category."""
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
