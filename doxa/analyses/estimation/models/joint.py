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

from doxa.analyses.estimation.models.design import Design, design_of
from doxa.analyses.estimation.models.newton import Newton, Problem, nonzero
from doxa.analyses.estimation.models.tuning import usual_penalty
from doxa.analyses.estimation.models.unfit import UnfitError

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
# The barrier may keep a rough fit's value this far above its optimum.
_MARGIN = 1.002
# Shares of the objective: enough to rank fits and to start from them, and enough to predict.
_LOOSE, _TIGHT = 1e-5, 1e-14


@dataclass(frozen=True)
class JointFit:
    """`theta` is for the columns of `design_of`, and `value` is half the objective.

    A `rough` fit is still held off the edge by the barrier.
    """

    theta: NDArray
    mean: float
    penalty: float
    value: float
    converged: bool
    rough: bool

    @property
    def delta(self) -> float:
        return float(self.theta[-1])

    def floor(self, limits: tuple[float, float], mean: float, penalty: float) -> float:
        """The least `value` that these items and any more can have, with δ in this fit's range.

        More items only add errors. The same curve under a mean c times as large has weights c^−δ
        times as large, and errors 1/c times as large.
        """
        c = mean / self.mean
        shrink = min(c**-2, *(penalty / self.penalty * c ** (-2 * delta) for delta in limits))
        return shrink * self.value if self.converged else 0

    def predict(self, rows: NDArray) -> NDArray:
        """Past the edge, the response stays at its limit: 0 for a positive δ, else infinity."""
        delta = nonzero(self.delta)
        with np.errstate(divide="ignore", over="ignore"):
            scaled = np.maximum(delta * (rows @ self.theta[:-1]), -1)
            return self.mean * np.exp(np.log1p(scaled) / delta)


# For each range of δ, its optimum for some of the items.
Fits = Mapping[tuple[float, float], JointFit]


def fit_joint(design: Design, y: NDArray, penalty: float, starts: Fits | None = None) -> JointFit:
    fits = _search(design, y, penalty, starts or {}, _TIGHT)
    problem = Problem(design, y / y.mean(), penalty, -BOUND, BOUND)
    finished = [_finish(problem, fit) for fit in _rivals(fits)]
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

    def leave_out(block: NDArray, starts: Fits) -> None:
        rest, others = design.without(block), np.delete(y, block)
        tick()
        if len(block) == 1:
            penalty = penalties[block[0]]
            fit = fit_joint(rest, others, penalty, starts)
            predictions[block] = _predict_new(fit, rest, others, penalty, design.rows[block[0]])
            return
        if len(others) and others.mean() > 0:
            starts = {**starts, **_search(rest, others, block_penalty, starts, _LOOSE)}
        for part in np.array_split(block, min(_BRANCHES, len(block))):
            leave_out(part, starts)

    leave_out(np.arange(len(y)), {})
    return predictions


def _predict_new(fit: JointFit, design: Design, y: NDArray, penalty: float, row: NDArray) -> float:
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


def _rivals(fits: Fits) -> list[JointFit]:
    """The fits that may yet be best, less rough ones that only lean toward the best."""
    least = min(fit.value for fit in fits.values())
    return [
        fit
        for fit in fits.values()
        if fit.value == least
        or (fit.value <= least * _MARGIN and not (fit.rough and abs(fit.delta) == _SPLIT))
    ]


def _search(design: Design, y: NDArray, penalty: float, starts: Fits, tolerance: float) -> Fits:
    """The optimum of each range that could hold the best. `starts` had fewer of the items."""
    if (mean := y.mean()) <= 0:
        raise UnfitError("the mean estimate, of all items or of all but one, is not positive")
    floors = {r: starts[r].floor(r, mean, penalty) if r in starts else 0 for r in _RANGES}
    fits, least = {}, np.inf
    for limits in sorted(_RANGES, key=floors.__getitem__):
        if floors[limits] <= least * _MARGIN:
            problem = Problem(design, y / mean, penalty, *limits)
            fits[limits] = _descend(problem, mean, starts.get(limits), tolerance)
            least = min(least, fits[limits].value)
    return fits


def _descend(problem: Problem, mean: float, near: JointFit | None, tolerance: float) -> JointFit:
    """The optimum within the problem's range, or near the edge a rough one."""
    middle = (problem.lowest + problem.highest) / 2
    start = near.theta if near else np.append(np.zeros(problem.design.rows.shape[1]), middle)
    if near is None or not near.rough:
        theta, converged = Newton(problem).minimise(problem.inside(start, 0.01), 0, tolerance)
        if converged:
            return JointFit(theta, mean, problem.penalty, problem.value(theta), True, False)
    newton, theta = Newton(problem), problem.inside(start, 0.02)
    for height in _ROUGH_BARRIERS * problem.t.var():
        theta, converged = newton.minimise(theta, height, _TIGHT)
    return JointFit(theta, mean, problem.penalty, problem.value(theta), converged, True)


def _finish(problem: Problem, fit: JointFit) -> JointFit:
    """The same optimum with δ free of its range, and with the barrier all but gone."""
    if not fit.rough and abs(fit.delta) == _SPLIT:
        fit = _descend(problem, fit.mean, fit, _TIGHT)
    newton, theta, converged = Newton(problem), fit.theta, fit.converged
    for height in _FINE_BARRIERS * problem.t.var() if fit.rough else []:
        theta, converged = newton.minimise(theta, height, _TIGHT)
        if problem.base(theta).min() < _LEAST_BASE:
            break
    return JointFit(theta, fit.mean, problem.penalty, problem.value(theta), converged, False)
