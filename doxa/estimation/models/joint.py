"""Beliefs and their scaling, fitted at once.

With t = y/ȳ, η = w₀ + w·x and g = (1 + δη)^(1/δ), we minimise Σ(t − g)² + λ‖w‖² over
θ = (w₀, w, δ), for δ in [−2, 2]. A weak signal often has an optimum at each end, so three ranges of
δ are searched apart. Where an optimum lies on the edge 1 + δη = 0, a logarithmic barrier of
shrinking height leads to it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.estimation.models.newton import Newton, Problem, off_zero
from doxa.estimation.models.tuning import usual_penalty
from doxa.estimation.models.unfit import UnfitError

BOUND = 2.0
_SPLIT = 0.7
_RANGES = ((-BOUND, -_SPLIT), (-_SPLIT, _SPLIT), (_SPLIT, BOUND))
_ROUGH_BARRIERS = np.array([1e-2, 1e-3])
_FINE_BARRIERS = 10.0 ** -np.arange(4, 9)
# Any closer to the edge, rounding swamps the Hessian.
_LEAST_BASE = 1e-7
_BRANCHES = 8


@dataclass(frozen=True)
class JointFit:
    """`theta` is for the columns of `design_of`, and `value` is half the objective.

    A `rough` fit is still held off the edge by the barrier.
    """

    theta: NDArray
    mean: float
    value: float
    converged: bool
    rough: bool

    @property
    def delta(self) -> float:
        return float(self.theta[-1])

    def predict(self, design: NDArray) -> NDArray:
        """Past the edge, the response stays at its limit: 0 for a positive δ, else infinity."""
        delta = off_zero(self.delta)
        with np.errstate(divide="ignore", over="ignore"):
            scaled = np.maximum(delta * (design @ self.theta[:-1]), -1)
            return self.mean * np.exp(np.log1p(scaled) / delta)


# For each range of δ that is worth searching, a fit to some of the same items, if there is one.
Starts = Mapping[tuple[float, float], JointFit | None]


def design_of(vectors: NDArray) -> NDArray:
    """A column of ones, and the vectors in as few coordinates as keep their inner products."""
    x = vectors - vectors.mean(axis=0)
    if x.shape[1] > len(x):
        x = np.transpose(np.linalg.qr(x.T, mode="r"))
    return np.column_stack([np.ones(len(x)), x])


def fit_joint(
    design: NDArray, y: NDArray, penalty: float, starts: Starts | None = None
) -> JointFit:
    fits = _search(design, y, penalty, starts or dict.fromkeys(_RANGES)).values()
    problem = Problem(design, y / y.mean(), penalty, -BOUND, BOUND)
    reach = min(fit.value for fit in fits) * 1.002
    finished = [_finish(problem, fit) for fit in fits if fit.value <= reach]
    best = min(finished, key=lambda fit: fit.value)
    if not best.converged:
        raise UnfitError("a fit did not converge")
    return best


def left_out_joint(
    vectors: NDArray, y: NDArray, penalties: NDArray, tuned: bool, tick: Callable[[], None]
) -> NDArray:
    """Each fold starts from fits that left out a block of items around its own.

    A start from the fit to all items would let the left-out estimate pick among local optima.
    """
    design, predictions = design_of(vectors), np.empty(len(y))
    block_penalty = usual_penalty(vectors) if tuned else penalties[0]

    def leave_out(block: NDArray, starts: Starts) -> None:
        rest, others = np.delete(design, block, axis=0), np.delete(y, block)
        tick()
        if len(block) == 1:
            fit = fit_joint(rest, others, penalties[block[0]], starts)
            predicted = fit.predict(design[block])[0]
            predictions[block] = predicted if np.isfinite(predicted) else fit.predict(rest).max()
            return
        if len(others) and others.mean() > 0:
            fits = _search(rest, others, block_penalty, starts)
            # A range is given up once the block's few items could hardly make it the best.
            reach = min(fit.value for fit in fits.values()) * (1 + 10 * len(block) / len(y))
            starts = {limits: fit for limits, fit in fits.items() if tuned or fit.value <= reach}
        for part in np.array_split(block, min(_BRANCHES, len(block))):
            leave_out(part, starts)

    leave_out(np.arange(len(y)), dict.fromkeys(_RANGES))
    return predictions


def _search(
    design: NDArray, y: NDArray, penalty: float, starts: Starts
) -> dict[tuple[float, float], JointFit]:
    if (mean := y.mean()) <= 0:
        raise UnfitError("the mean estimate is not positive")
    return {
        limits: _descend(Problem(design, y / mean, penalty, *limits), mean, near)
        for limits, near in starts.items()
    }


def _descend(problem: Problem, mean: float, near: JointFit | None) -> JointFit:
    """The optimum within the problem's range, or near the edge a rough one."""
    middle = (problem.lowest + problem.highest) / 2
    start = np.append(np.zeros(problem.design.shape[1]), middle) if near is None else near.theta
    if near is None or not near.rough:
        theta, converged = Newton(problem).minimise(problem.inside(start, 0.01), 0)
        if converged:
            return JointFit(theta, mean, problem.value(theta), True, False)
    newton, theta = Newton(problem), problem.inside(start, 0.02)
    for height in _ROUGH_BARRIERS * problem.t.var():
        theta, converged = newton.minimise(theta, height)
    return JointFit(theta, mean, problem.value(theta), converged, True)


def _finish(problem: Problem, fit: JointFit) -> JointFit:
    """The same optimum with δ free of its range, and with the barrier all but gone."""
    if not fit.rough and fit.delta in (-_SPLIT, _SPLIT):
        fit = _descend(problem, fit.mean, fit)
    newton, theta, converged = Newton(problem), fit.theta, fit.converged
    for height in _FINE_BARRIERS * problem.t.var() if fit.rough else []:
        theta, converged = newton.minimise(theta, height)
        if problem.base(theta).min() < _LEAST_BASE:
            break
    return JointFit(theta, fit.mean, problem.value(theta), converged, False)
