"""Why no weights were found: the fewest margins that cannot be met together, in words."""

import math
from dataclasses import replace

import numpy as np

from doxa.analyses.survey.calibration import Problem, Solution, calibrate
from doxa.analyses.survey.targets import Margin
from doxa.errors import InputError, listing
from doxa.framework.tasks import Progress
from doxa.prose import in_prose, percent


def explain(
    problem: Problem, margins: list[Margin], solution: Solution, progress: Progress
) -> InputError:
    if solution.state == "unfinished":
        return InputError(
            f"Raking had not met the targets by iteration {solution.iterations:,}. "
            f"{_misses(margins, solution)} Raise 'max_iterations' or 'tolerance', or combine "
            "small categories with 'merge'.",
            parameter="max_iterations",
        )
    unbounded, free = replace(problem, low=0.0, high=math.inf), solution
    if problem.bounded:
        free = calibrate(unbounded, progress)
    if free.state == "conflict":
        problem, margins, solution = _fewest(unbounded, margins, free, progress)
        return _between_margins(problem, margins, solution)
    return _with_bounds(*_fewest(problem, margins, solution, progress), free)


def _fewest(
    problem: Problem, margins: list[Margin], solution: Solution, progress: Progress
) -> tuple[Problem, list[Margin], Solution]:
    """Leave out each variable in turn, for good if the others still conflict."""
    for margin in list(margins):
        others = [i for i, other in enumerate(margins) if other is not margin]
        if not others:
            break
        shares = [problem.shares[i] for i in others]
        smaller = replace(problem, codes=problem.codes[others], shares=shares)
        attempt = calibrate(smaller, progress)
        if attempt.state == "conflict":
            problem, margins, solution = smaller, [margins[i] for i in others], attempt
    return problem, margins, solution


def _between_margins(problem: Problem, margins: list[Margin], solution: Solution) -> InputError:
    names = [margin.variable for margin in margins]
    return InputError(
        f"The targets of {in_prose([repr(name) for name in names])} conflict: no weights can meet "
        f"them together. {_squeezed(problem, margins, solution)}{_misses(margins, solution)} "
        "Leave one of these variables out, combine categories with 'merge', or recruit the kinds "
        "of people that the sample lacks.",
        variables=names,
        parameter="merge",
    )


def _with_bounds(
    problem: Problem, margins: list[Margin], solution: Solution, free: Solution
) -> InputError:
    names, low, high = [margin.variable for margin in margins], problem.low, problem.high
    within = f"from {low:g} to {high:g}" if high < math.inf else f"of {low:g} or more"
    cause = _misses(margins, solution)
    if len(margins) == 1:
        needed = margins[0].shares * solution.counts.sum() / solution.counts
        worst = np.maximum(needed / high, low / needed).argmax()
        cause = (
            f"The category {margins[0].categories[worst]!r} has {solution.counts[worst]:,.0f} of "
            f"{solution.counts.sum():,.0f} respondents and a target of "
            f"{percent(margins[0].shares[worst])}, which takes a mean weight "
            f"of {needed[worst]:.4g}."
        )
    if free.state == "met":
        cause += f" Without bounds the weights run from {free.weights.min():.3g}"
        cause += f" to {free.weights.max():.3g}."
    return InputError(
        f"The targets of {in_prose([repr(name) for name in names])} conflict with the bounds: no "
        f"weights {within} can meet them. {cause} Widen 'bounds', or combine categories with "
        "'merge'.",
        variables=names,
        parameter="bounds",
    )


def _squeezed(problem: Problem, margins: list[Margin], solution: Solution) -> str:
    """For two variables: categories of one whose people all lie in too little of the other."""
    if len(margins) != 2 or problem.codes.min() < 0:
        return ""
    directions, found = np.split(solution.direction, [len(margins[0].shares)]), []
    for a, b in ((0, 1), (1, 0)):
        order = np.argsort(-directions[a])
        # Taking a's categories in that order, `reached` is when each of b's first has a person.
        reached = np.full(len(margins[b].shares), len(order))
        np.minimum.at(reached, problem.codes[b], np.argsort(order)[problem.codes[a]])
        asked = margins[a].shares[order].cumsum()
        allowed = np.bincount(reached, margins[b].shares, len(order)).cumsum()
        for last in np.flatnonzero(asked > allowed + problem.tolerance)[:1]:
            inner = [margins[a].categories[i] for i in order[: last + 1]]
            outer = [margins[b].categories[i] for i in np.flatnonzero(reached <= last)]
            sentence = (
                f"Everyone whose {margins[a].variable!r} is {_any_of(inner)} (target "
                f"{percent(asked[last], 6)}) has {margins[b].variable!r} {_any_of(outer)} (target "
                f"only {percent(allowed[last], 6)}). "
            )
            found.append((len(inner) + len(outer), sentence))
    return min(found)[1] if found else ""


def _any_of(categories: list[str]) -> str:
    return listing(categories) if len(categories) == 1 else f"one of {listing(categories)}"


def _misses(margins: list[Margin], solution: Solution) -> str:
    names = [(margin.variable, category) for margin in margins for category in margin.categories]
    targets = np.concatenate([margin.shares for margin in margins])
    gaps = np.abs(solution.after - targets)
    digits = int(np.clip(1 - np.log10(gaps.max() + 1e-15), 3, 12))
    misses = [
        f"{names[i][0]!r} {names[i][1]!r} at {percent(solution.after[i], digits)} for a target of "
        f"{percent(targets[i], digits)}"
        for i in np.argsort(-gaps, kind="stable")[:3]
        if gaps[i] >= gaps.max() / 10
    ]
    return f"The nearest weights found miss a share by {gaps.max():.2g}, with {in_prose(misses)}."
