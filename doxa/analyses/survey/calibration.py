"""Raking as a convex problem (Deville, Särndal & Sautory, 1993), solved by Newton's method.

X has a column for each category and a last column of ones. A person who answered a variable has
1[their category is c] − share(c) in its column c, and anyone else has 0, so weights w meet the
targets among those who answered exactly when those columns of Xᵀw vanish.

The weights are w = base·exp(Xθ), held within their bounds. The θ that meets the margins minimises
f(θ) = mean(∫w) − θ₀, whose gradient is the margins' misfit. Iterative proportional fitting is
coordinate descent on the same f, which crawls when variables are related. When no weights meet the
margins f has no minimum, and the steps settle on a direction that proves it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from doxa.analyses.survey.indicators import Indicators
from doxa.framework.tasks import Progress, unwatched

_MOST_PASSES, _MOST_HALVINGS = 300, 60
_ROUNDING = 1e-12

State = Literal["met", "conflict", "unfinished"]


@dataclass(frozen=True)
class Problem:
    """`codes`: (variables, people), an index into the variable's `shares`, or -1 for no answer.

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

    @property
    def sizes(self) -> list[int]:
        return [len(shares) for shares in self.shares]


@dataclass(frozen=True)
class Solution:
    """`counts`, `before`, `after` and `direction` have an entry for each category.

    Unless the targets were `met` there are no weights, `after` is the nearest that was found, and
    `direction`, which is otherwise empty, is high for categories whose targets ask too much.
    """

    state: State
    iterations: int
    weights: np.ndarray
    counts: np.ndarray
    before: np.ndarray
    after: np.ndarray
    direction: np.ndarray


@dataclass(frozen=True)
class _Misfit:
    """`shares` are the weighted ones, and `miss` is the furthest that one is from its target.

    `norm` is the length of f's `gradient` relative to `scale`, which is about the Hessian's
    diagonal. `answered` is the weight of those who answered each variable, and `by_cell`
    that of each cell of the indicators.
    """

    shares: np.ndarray
    miss: float
    gradient: np.ndarray
    scale: np.ndarray
    norm: float
    answered: np.ndarray
    by_cell: np.ndarray


# A step that is too long overflows, and is then halved.
@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def calibrate(problem: Problem, progress: Progress = unwatched) -> Solution:
    """Step until the targets are met. Once the gradient shrinks slowly, look for a conflict."""
    search, iteration, last_norm = _Search(problem), 0, math.inf
    nearest, proof, step = search.fit, None, search.theta
    while not search.meets_targets():
        fit = search.fit
        if fit.miss < nearest.miss:
            nearest = fit
        if proof is None and fit.norm > 0.7 * last_norm:
            proof = next(filter(search.proves_conflict, (step, search.theta)), None)
        # Targets among those who answered are met emptily by giving them no weight at all.
        if (fit.answered < 1e-7 * search.before.answered).any():
            proof, last_norm = step, 0
        # A conflict may be smaller than the tolerance, so a proof ends only a search that is stuck.
        stuck = fit.norm > 0.99 * last_norm
        if iteration == problem.max_iterations or (stuck and proof is not None):
            state: State = "unfinished" if proof is None else "conflict"
            direction = (step if proof is None else proof)[:-1]
            return search.solution(state, iteration, np.empty(0), nearest, direction)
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
    """The current θ, f's `value` there, the `weights`, and their `derivatives` in Xθ.

    X is the indicators `z` less their targets. That centring is applied to the short vectors, and
    never to the people.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.z = problem, Indicators(problem.codes, problem.sizes)
        self.targets = np.concatenate(problem.shares)
        self.variable = np.arange(len(problem.sizes)).repeat(problem.sizes)
        self.theta, self.damping = np.zeros(len(self.targets) + 1), 0.01
        self.value, self.weights, self.derivatives = 1.0, problem.base, problem.base
        self.before = self.fit = self._misfit(problem.base)
        if problem.bounded:
            self.value = self._weigh(self.theta)
            self.fit = self._misfit(self.weights)

    def solution(
        self, state: State, iterations: int, weights: np.ndarray, fit: _Misfit, step: np.ndarray
    ) -> Solution:
        counts = self.z.totals(self.z.by_cell(np.ones(len(self.weights))))[:-1]
        return Solution(state, iterations, weights, counts, self.before.shares, fit.shares, step)

    def meets_targets(self) -> bool:
        problem = self.problem
        if self.fit.miss > problem.tolerance:
            return False
        # The mean is to be 1 however loose the tolerance, which under bounds moves the shares.
        weights = self.weights / self.weights.mean()
        if not problem.bounded:
            self.weights = weights
            return True
        for _ in range(1000):
            mean = weights.clip(problem.low, problem.high, out=weights).mean()
            if abs(mean - 1) < _ROUNDING:
                break
            weights /= mean
        fit = self._misfit(weights)
        if met := bool(max(fit.miss, abs(weights.mean() - 1) - _ROUNDING) <= problem.tolerance):
            self.weights, self.fit = weights, fit
        return met

    def proves_conflict(self, step: np.ndarray) -> bool:
        """Whether f falls along `step` for all allowed weights, so that none is its minimum."""
        low, high = self.problem.low, self.problem.high
        rises = self.z.times(self._centred(np.append(step[:-1], 0)))
        # The weights that favour the step most: `high` for the largest rises, and otherwise `low`.
        spare, room = len(rises) * (1 - low), min(high, len(rises)) - low
        lifted = min(int(spare / room), len(rises) - 1) if room else 0
        ordered = -np.partition(-rises, lifted)
        most = room * ordered[:lifted].sum() + (spare - room * lifted) * ordered[lifted]
        return bool(most / len(rises) + low * rises.mean() < -_ROUNDING * np.abs(step).sum())

    def advance(self, accuracy: float) -> np.ndarray:
        """Take a Levenberg-Marquardt step, halved until f falls enough, and return it."""
        step = self._newton_step(accuracy)
        fall, length = -1e-4 * self.fit.gradient.dot(step), 1.0
        for _ in range(_MOST_HALVINGS):
            theta = self.theta + length * step
            value = self._weigh(theta)
            if value - self.value + length * fall <= _ROUNDING * (1 + np.abs(self.theta).max()):
                break
            length /= 2
        self.damping = max(self.damping / 4, 1e-3) if length == 1 else self.damping / length
        self.theta, self.value = theta, value
        self.fit = self._misfit(self.weights)
        return step

    def _newton_step(self, accuracy: float) -> np.ndarray:
        """By conjugate gradients, in units of `scale`. The Hessian is Xᵀ·diag(derivatives)·X/n."""
        # Without bounds the derivatives are the weights, which have just been summed.
        by_cell = self.z.by_cell(self.derivatives) if self.problem.bounded else self.fit.by_cell
        gram = self.z.gram_product(self.derivatives, by_cell)
        root, ridge = np.sqrt(self.fit.scale), self.damping * self.fit.norm

        def hessian_times(vector: np.ndarray) -> np.ndarray:
            totals = gram(self._centred(vector / root)) / len(self.weights)
            totals[:-1] -= self.targets * np.bincount(self.variable, totals[:-1])[self.variable]
            return totals / root + ridge * vector

        hessian = LinearOperator((len(root), len(root)), hessian_times, dtype=float)
        return cg(hessian, -self.fit.gradient / root, rtol=accuracy, maxiter=_MOST_PASSES)[0] / root

    def _weigh(self, theta: np.ndarray) -> float:
        """Set the weights and their derivatives for this θ, and return f(θ)."""
        problem, exponent = self.problem, self.z.times(self._centred(theta))
        self.weights = self.derivatives = free = np.exp(exponent)
        free *= problem.base
        if not problem.bounded:
            return free.mean() - theta[-1]
        self.weights = free.clip(problem.low, problem.high)
        bound = np.flatnonzero(self.weights != free)
        self.derivatives[bound] = 0
        # Past its bound a weight is constant, so its integral goes on in a straight line.
        beyond = exponent[bound] - np.log(self.weights[bound] / problem.base[bound])
        return (self.weights.sum() + self.weights[bound] @ beyond) / len(free) - theta[-1]

    def _centred(self, theta: np.ndarray) -> np.ndarray:
        """The vector whose product with the indicators is Xθ."""
        means = np.bincount(self.variable, self.targets * theta[:-1])
        return theta - np.append(means[self.variable], 0)

    def _misfit(self, weights: np.ndarray) -> _Misfit:
        by_cell = self.z.by_cell(weights)
        totals = self.z.totals(by_cell) / len(weights)
        answered = np.bincount(self.variable, totals[:-1])
        shares = totals[:-1] / answered[self.variable]
        wanted = np.append(self.targets * answered[self.variable], 1)
        gradient, scale = totals - wanted, np.maximum(totals, wanted)
        # fmin, since NaN must not pass for no miss.
        miss = np.fmin(np.abs(shares - self.targets), 1).max()
        norm = math.sqrt(gradient @ (gradient / scale))
        return _Misfit(shares, miss, gradient, scale, norm, answered, by_cell)
