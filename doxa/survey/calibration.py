"""Raking as a convex problem (Deville, Särndal & Sautory, 1993), solved by Newton's method.

The weights are w = base·exp(Xθ), held within their bounds, with X as in `indicators`. The θ that
meets the margins minimises f(θ) = mean(∫w) − θ₀, whose gradient is the margins' misfit. Iterative
proportional fitting is coordinate descent on the same f, which crawls when variables are related.
When no weights meet the margins f has no minimum, and the steps settle on a direction that proves
it.
"""

import math
from collections.abc import Callable

import numpy as np

from doxa.survey.indicators import (
    Indicators,
    cell_values,
    damped_solve,
    indicators,
    totals,
    wanted,
    weigh,
)
from doxa.survey.problem import Problem, Solution, State

_MOST_PASSES, _MOST_HALVINGS = 300, 60
_ROUNDING = 1e-12


def calibrate(problem: Problem, progress: Callable[[float], None] = lambda _: None) -> Solution:
    search, iteration, last_norm = _Search(problem), 0, math.inf
    nearest, least_miss, proof, step = search.sums, math.inf, None, search.theta
    while not search.meets_targets():
        if search.miss < least_miss:
            nearest, least_miss = search.sums, search.miss
        if proof is None and search.norm > 0.7 * last_norm:
            proof = next(filter(search.proves_conflict, (step, search.theta)), None)
        if search.abandons_answerers():
            proof, last_norm = step, 0
        # A conflict may be smaller than the tolerance, so a proof ends only a search that is stuck.
        stuck = search.norm > 0.99 * last_norm
        if iteration == problem.max_iterations or (stuck and proof is not None):
            state: State = "unfinished" if proof is None else "conflict"
            strain = (step if proof is None else proof)[:-1]
            after = search.shares(nearest)
            return Solution(
                state, iteration, np.empty(0), search.counts, search.before, after, strain
            )
        progress(min(max(math.log(least_miss + 1e-300) / math.log(problem.tolerance), 0), 1))
        # Loose steps do while progress is quick; a proof of conflict needs an accurate one.
        accuracy = 1e-8 if stuck else min(max(search.norm / 4, search.enough()), 0.1)
        last_norm, step = search.norm, search.advance(accuracy)
        iteration += 1
    after = search.shares(search.sums)
    return Solution(
        "met", iteration, search.weights, search.counts, search.before, after, np.zeros(len(after))
    )


def design_effect(weights: np.ndarray) -> float:
    """Kish's (1965): the factor by which unequal weights inflate the variance of a mean."""
    return float(len(weights) * (weights @ weights) / weights.sum() ** 2)


class _Search:
    """The current θ and what follows from it. `norm` is the length of the relative misfit."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.x: Indicators = indicators(problem.codes, problem.shares)
        people, least, most = len(problem.base), problem.base.min(), problem.base.max()
        self.weights, self.slopes = problem.base.copy(), problem.base.copy()
        self.theta, self.caution, self.value = np.zeros(len(self.x.shares) + 1), 0.01, 1.0
        self.sums = totals(self.x, problem.base)
        heads = self.sums if least == most else totals(self.x, np.ones(people))
        self.counts = np.rint(people * heads[:-1])
        self.before = self.shares(self.sums)
        self.first_goal = wanted(self.x, self.sums)[:-1]
        if least < problem.low or most > problem.high:
            self.value, self.sums = self._weigh(self.theta)
        self._measure()

    def shares(self, sums: np.ndarray) -> np.ndarray:
        return self.x.shares * sums[:-1] / wanted(self.x, sums)[:-1]

    def enough(self) -> float:
        """An accuracy past which a step would gain nothing that was asked for."""
        return 0.1 * self.problem.tolerance / max(self.miss, 1e-300)

    def meets_targets(self) -> bool:
        problem = self.problem
        if self.miss > problem.tolerance:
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
        miss = max(np.abs(self.shares(sums) - self.x.shares).max(), abs(sums[-1] - 1) - _ROUNDING)
        if miss <= problem.tolerance:
            self.weights, self.sums = weights, sums
        return bool(miss <= problem.tolerance)

    def abandons_answerers(self) -> bool:
        """Targets among those who answered are met emptily by giving them no weight at all."""
        return bool((self.goal[:-1] < 1e-7 * self.first_goal).any())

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
        damping = self.caution * self.norm
        step = damped_solve(
            self.x, self.slopes, self.scale, damping, -self.gradient, accuracy, _MOST_PASSES
        )
        fall, length = 1e-4 * (self.gradient @ step), 1.0
        noise = _ROUNDING * (1 + np.abs(self.theta).max())
        for _ in range(_MOST_HALVINGS):
            theta = self.theta + length * step
            value, self.sums = self._weigh(theta)
            if value <= self.value + length * fall + noise:
                break
            length /= 2
        self.caution = max(self.caution / 4, 1e-3) if length == 1 else self.caution / length
        self.theta, self.value = theta, value
        self._measure()
        return step

    def _weigh(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        base, low, high = self.problem.base, self.problem.low, self.problem.high
        integral, sums = weigh(self.x, theta, base, low, high, self.weights, self.slopes)
        return integral - theta[-1], sums

    def _measure(self) -> None:
        self.goal = wanted(self.x, self.sums)
        self.goal[-1] = 1
        self.gradient = self.sums - self.goal
        self.scale = np.maximum(self.sums, self.goal)
        self.norm = math.sqrt(self.gradient @ (self.gradient / self.scale))
        self.miss = np.abs(self.gradient[:-1] * self.x.shares / self.goal[:-1]).max()
