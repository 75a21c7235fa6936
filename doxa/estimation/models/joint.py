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
# A standard error, as a share of the prediction.
UNSURE = 0.2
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


Fits = Mapping[tuple[float, float], JointFit]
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
    fits = _search(design, y, penalty, starts or dict.fromkeys(_RANGES))
    problem = Problem(design, y / y.mean(), penalty, -BOUND, BOUND)
    finished = [_finish(problem, fit) for fit in _rivals(fits, 0.002).values()]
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
            penalty = penalties[block[0]]
            fit = fit_joint(rest, others, penalty, starts)
            predictions[block] = _predict_new(fit, rest, others, penalty, design[block[0]])
            return
        if len(others) and others.mean() > 0:
            fits = _search(rest, others, block_penalty, starts)
            # A range is given up once the block's few items could hardly make it the best.
            starts = fits if tuned else _rivals(fits, 10 * len(block) / len(y))
        for part in np.array_split(block, min(_BRANCHES, len(block))):
            leave_out(part, starts)

    leave_out(np.arange(len(y)), dict.fromkeys(_RANGES))
    return predictions


def _predict_new(fit: JointFit, design: NDArray, y: NDArray, penalty: float, row: NDArray) -> float:
    """A negative δ has a pole, near which a small error in η is a vast one in the response.

    So an unsure prediction far above every y loses one standard error, or falls to the largest y.
    """
    predicted = float(fit.predict(row))
    if fit.delta >= 0 or predicted <= y.max() + y.std():
        return predicted
    if np.isinf(predicted):
        return y.max()
    newton = Newton(Problem(design, y / fit.mean, penalty, -BOUND, BOUND))
    error = newton.relative_error(fit.theta, row)
    return predicted if error < UNSURE else max(predicted * (1 - error), y.max())


def _rivals(fits: Fits, margin: float) -> Fits:
    """The fits within a margin of the best, less rough ones that only lean toward it."""
    least = min(fit.value for fit in fits.values())
    return {
        limits: fit
        for limits, fit in fits.items()
        if fit.value == least
        or (fit.value <= least * (1 + margin) and not (fit.rough and abs(fit.delta) == _SPLIT))
    }


def _search(design: NDArray, y: NDArray, penalty: float, starts: Starts) -> Fits:
    if (mean := y.mean()) <= 0:
        raise UnfitError("the mean estimate, of all items or of all but one, is not positive")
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
