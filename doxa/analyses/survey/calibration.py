"""Raking as a convex problem (Deville, Särndal & Sautory, 1993), solved by Newton's method.

The weights are w = base·exp(Xθ), held within their bounds, with X as in `indicators`. The θ that
meets the margins minimises f(θ) = mean(∫w) − θ₀, whose gradient is the margins' misfit. Iterative
proportional fitting is coordinate descent on the same f, which crawls when variables are related.
When no weights meet the margins f has no minimum, and the steps settle on a direction that proves
it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from doxa.analyses.survey.indicators import (
    Misfit,
    cell_values,
    damped_solve,
    indicators,
    misfit,
    totals,
    weigh,
)
from doxa.framework.tasks import Progress, unwatched

_MOST_PASSES, _MOST_HALVINGS = 300, 60
_ROUNDING = 1e-12

State = Literal["met", "conflict", "unfinished"]


@dataclass(frozen=True)
class Problem:
    """`codes` is (variables, people): a place in the variable's `shares`, or -1 for no answer.

    `base` has mean 1, and `low` and `high` bound the final weights, whose mean is 1 too.
    """

    codes: np.ndarray
    shares: Sequence[np.ndarray]
    base: np.ndarray
    low: float = 0.0
    high: float = math.inf
    tolerance: float = 1e-9
    max_iterations: int = 100

    @property
    def bounded(self) -> bool:
        return self.low > 0 or self.high < math.inf


@dataclass(frozen=True)
class Solution:
    """`counts`, `before`, `after` and `strain` have an entry for each category of each variable.

    Unless the targets were `met` there are no weights, `after` is the nearest that was found, and
    `strain`, which is otherwise empty, is high for categories whose targets ask too much.
    """

    state: State
    iterations: int
    weights: np.ndarray
    counts: np.ndarray
    before: np.ndarray
    after: np.ndarray
    strain: np.ndarray


def calibrate(problem: Problem, progress: Progress = unwatched) -> Solution:
    search, iteration, last_norm = _Search(problem), 0, math.inf
    nearest, proof, step = search.fit, None, search.theta
    while not search.meets_targets():
        fit = search.fit
        if fit.miss < nearest.miss:
            nearest = fit
        if proof is None and fit.norm > 0.7 * last_norm:
            proof = next(filter(search.proves_conflict, (step, search.theta)), None)
        # Targets among those who answered are met emptily by giving them no weight at all.
        if fit.answerers < 1e-7:
            proof, last_norm = step, 0
        # A conflict may be smaller than the tolerance, so a proof ends only a search that is stuck.
        stuck = fit.norm > 0.99 * last_norm
        if iteration == problem.max_iterations or (stuck and proof is not None):
            state: State = "unfinished" if proof is None else "conflict"
            strain = (step if proof is None else proof)[:-1]
            return search.solution(state, iteration, np.empty(0), nearest, strain)
        progress(min(max(math.log(nearest.miss + 1e-300) / math.log(problem.tolerance), 0), 1))
        # Loose steps do while progress is quick; a proof of conflict needs an accurate one.
        enough = 0.1 * problem.tolerance / max(fit.miss, 1e-300)
        accuracy = 1e-8 if stuck else min(max(fit.norm / 4, enough), 0.1)
        last_norm, step = fit.norm, search.advance(accuracy)
        iteration += 1
    return search.solution("met", iteration, search.weights, search.fit, np.empty(0))


def design_effect(weights: np.ndarray) -> float:
    """Kish's (1965): the factor by which unequal weights inflate the variance of a mean."""
    return float(len(weights) * weights.dot(weights) / weights.sum() ** 2)


class _Search:
    """The current θ and what follows from it."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.x = problem, indicators(problem.codes, problem.shares)
        self.weights, self.slopes = problem.base.copy(), problem.base.copy()
        self.theta, self.caution, self.value = np.zeros(len(self.x.shares) + 1), 0.01, 1.0
        self.first = self.sums = totals(self.x, problem.base)
        self.before = self.fit = misfit(self.x, self.first, self.first)
        if problem.bounded:
            self.value, self.sums = self._weigh(self.theta)
            self.fit = misfit(self.x, self.sums, self.first)

    def solution(
        self, state: State, iterations: int, weights: np.ndarray, fit: Misfit, strain: np.ndarray
    ) -> Solution:
        people = len(self.weights)
        counts = np.rint(people * totals(self.x, np.ones(people))[:-1])
        return Solution(state, iterations, weights, counts, self.before.shares, fit.shares, strain)

    def meets_targets(self) -> bool:
        problem = self.problem
        if self.fit.miss > problem.tolerance:
            return False
        # The mean is to be 1 however loose the tolerance, which under bounds moves the shares.
        if not problem.bounded:
            self.weights /= self.sums[-1]
            return True
        weights = self.weights / self.sums[-1]
        for _ in range(1000):
            mean = weights.clip(problem.low, problem.high, out=weights).mean()
            if abs(mean - 1) < _ROUNDING:
                break
            weights /= mean
        sums = totals(self.x, weights)
        fit = misfit(self.x, sums, self.first)
        if met := bool(max(fit.miss, abs(sums[-1] - 1) - _ROUNDING) <= problem.tolerance):
            self.weights, self.fit = weights, fit
        return met

    def proves_conflict(self, step: np.ndarray) -> bool:
        """Whether f falls along `step` for all allowed weights, so that none can zero its slope."""
        low, high = self.problem.low, self.problem.high
        rises = cell_values(self.x, step)[self.x.cells].sum(axis=1)
        # The weights that favour the step most: `high` for the largest rises, and otherwise `low`.
        spare, room = len(rises) * (1 - low), min(high, len(rises)) - low
        lifted = min(int(spare / room), len(rises) - 1) if room else 0
        ordered = -np.partition(-rises, lifted)
        most = room * ordered[:lifted].sum() + (spare - room * lifted) * ordered[lifted]
        return bool(most / len(rises) + low * rises.mean() < -_ROUNDING * np.abs(step).sum())

    def advance(self, accuracy: float) -> np.ndarray:
        """Take a Levenberg-Marquardt step, halved until f falls enough, and return it."""
        fit, damping = self.fit, self.caution * self.fit.norm
        step = damped_solve(
            self.x, self.slopes, fit.scale, damping, fit.shortfall, accuracy, _MOST_PASSES
        )
        fall, length = 1e-4 * fit.shortfall.dot(step), 1.0
        for _ in range(_MOST_HALVINGS):
            theta = self.theta + length * step
            value, self.sums = self._weigh(theta)
            excess = value - self.value + length * fall
            if excess <= 0 or excess <= _ROUNDING * (1 + np.abs(self.theta).max()):
                break
            length /= 2
        self.caution = max(self.caution / 4, 1e-3) if length == 1 else self.caution / length
        self.theta, self.value, self.fit = theta, value, misfit(self.x, self.sums, self.first)
        return step

    def _weigh(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        base, low, high = self.problem.base, self.problem.low, self.problem.high
        integral, sums = weigh(self.x, theta, base, low, high, self.weights, self.slopes)
        return integral - theta[-1], sums
