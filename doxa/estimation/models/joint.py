"""Beliefs and their scaling, fitted at once.

With t = y/ȳ, η = w₀ + w·x and g = (1 + δη)^(1/δ), Newton's method minimises Σ(t − g)² + λ‖w‖² over
θ = (w₀, w, δ), for δ in [−2, 2]. Where the optimum lies on the edge 1 + δη = 0, a logarithmic
barrier of shrinking height leads to it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from doxa.estimation.models.tuning import usual_penalty
from doxa.estimation.models.unfit import UnfitError

BOUND = 2.0
_BARRIERS = 10.0 ** -np.arange(2, 10)
_BRANCHES = 8


@dataclass(frozen=True)
class JointFit:
    """`theta` is for the columns of `design_of`. `on_edge` says whether it needed the barrier."""

    theta: NDArray
    mean: float
    converged: bool
    on_edge: bool

    @property
    def delta(self) -> float:
        return float(self.theta[-1])

    def predict(self, design: NDArray) -> NDArray:
        """Past the edge, the response stays at its limit: 0 for a positive δ, else infinity."""
        delta = _off_zero(self.delta)
        with np.errstate(divide="ignore", over="ignore"):
            base = np.maximum(delta * (design @ self.theta[:-1]), -1)
            return self.mean * np.exp(np.log1p(base) / delta)


def design_of(vectors: NDArray) -> NDArray:
    """A column of ones, and the vectors in as few coordinates as keep their inner products."""
    x = vectors - vectors.mean(axis=0)
    if x.shape[1] > len(x):
        x = np.transpose(np.linalg.qr(x.T, mode="r"))
    return np.column_stack([np.ones(len(x)), x])


def fit_joint(
    design: NDArray, y: NDArray, penalty: float, near: JointFit | None = None
) -> JointFit:
    """`near` is a fit to some of the same items, from which to start."""
    if (mean := y.mean()) <= 0:
        raise UnfitError("the mean estimate is not positive")
    theta = np.zeros(design.shape[1] + 1) if near is None else near.theta.copy()
    problem = _Problem(design, y / mean, penalty)
    if near is None or not near.on_edge:
        fitted, converged = _Newton(problem).minimise(problem.inside(theta, 0.01), 0)
        if converged:
            return JointFit(fitted, mean, True, False)
    newton, theta = _Newton(problem), problem.inside(theta, 0.05)
    for height in _BARRIERS * problem.t.var():
        theta, converged = newton.minimise(theta, height)
    return JointFit(theta, mean, converged, bool(problem.base(theta).min() < 1e-3))


def left_out_joint(
    vectors: NDArray, y: NDArray, penalties: NDArray, tuned: bool, tick: Callable[[], None]
) -> NDArray:
    """Each fold starts from a fit that left out a block of items around its own.

    A start from the fit to all items would let the left-out estimate pick among local optima.
    """
    design, predictions = design_of(vectors), np.empty(len(y))
    block_penalty = usual_penalty(vectors) if tuned else penalties[0]

    def descend(block: NDArray, near: JointFit | None) -> None:
        rest, others = np.delete(design, block, axis=0), np.delete(y, block)
        tick()
        if len(block) > 1:
            if len(others) and others.mean() > 0:
                near = fit_joint(rest, others, block_penalty, near)
            for part in np.array_split(block, min(_BRANCHES, len(block))):
                descend(part, near)
            return
        fit = converged(fit_joint(rest, others, penalties[block[0]], near))
        predicted = fit.predict(design[block])[0]
        predictions[block] = predicted if np.isfinite(predicted) else fit.predict(rest).max()

    descend(np.arange(len(y)), None)
    return predictions


def converged(fit: JointFit) -> JointFit:
    if not fit.converged:
        raise UnfitError("a fit did not converge")
    return fit


def _off_zero(delta: float) -> float:
    return delta if abs(delta) > 1e-6 else 1e-6


@dataclass(frozen=True)
class _Problem:
    design: NDArray
    t: NDArray
    penalty: float

    def base(self, theta: NDArray) -> NDArray:
        return 1 + theta[-1] * (self.design @ theta[:-1])

    def inside(self, theta: NDArray, margin: float) -> NDArray:
        """θ, with η shrunk until every base is at least `margin`."""
        shrink = (1 - margin) / max(1 - self.base(theta).min(), 1 - margin)
        return np.append(theta[:-1] * shrink, theta[-1])


class _Point:
    """Half the objective at θ, plus height · Σ(b − 1 − ln b) for the bases b = 1 + δη."""

    def __init__(self, problem: _Problem, theta: NDArray, height: float) -> None:
        self.problem, self.theta, self.height = problem, theta, height
        self.delta, self.eta = _off_zero(theta[-1]), problem.design @ theta[:-1]
        scaled = self.delta * self.eta
        self.base, self.value = 1 + scaled, np.inf
        if self.base.min() > 0:
            log_base, w = np.log1p(scaled), theta[1:-1]
            self.log_g = log_base / self.delta
            self.g = np.exp(np.minimum(self.log_g, 100))
            self.error = self.g - problem.t
            self.value = (self.error @ self.error + problem.penalty * (w @ w)) / 2
            self.value += height * (scaled - log_base).sum()

    def gradient(self) -> NDArray:
        self.log_g_delta = (self.eta / self.base - self.log_g) / self.delta
        self.g_eta, self.g_delta = self.g / self.base, self.g * self.log_g_delta
        self.push = self.height * (1 - 1 / self.base)
        gradient = np.empty_like(self.theta)
        gradient[:-1] = (self.error * self.g_eta + self.push * self.delta) @ self.problem.design
        gradient[1:-1] += self.problem.penalty * self.theta[1:-1]
        gradient[-1] = self.error @ self.g_delta + self.push @ self.eta
        return gradient

    def hessian(self, exact: float) -> NDArray:
        """After `gradient`. With `exact` at 0 in place of 1, it is Gauss and Newton's."""
        eta, delta, base, design = self.eta, self.delta, self.base, self.problem.design
        error, wall = exact * self.error, self.height / base**2
        log_g_delta2 = -((eta / base) ** 2 + 2 * self.log_g_delta) / delta
        by_eta = self.g_eta * (self.g_eta + error * (1 - delta) / base) + wall * delta**2
        mixed = self.g_eta * (self.g_delta + error * (self.log_g_delta - eta / base))
        mixed += wall * delta * eta + exact * self.push
        by_delta = self.g_delta**2 + error * self.g * (self.log_g_delta**2 + log_g_delta2)
        size = len(self.theta)
        hessian = np.empty((size, size))
        hessian[:-1, :-1] = (design.T * by_eta) @ design
        hessian[-1, :-1] = hessian[:-1, -1] = mixed @ design
        hessian[-1, -1] = (by_delta + wall * eta**2).sum() + 1e-14
        hessian.flat[size + 1 : -1 : size + 1] += self.problem.penalty
        return hessian


class _Newton:
    """A Hessian's factor is kept for as long as its steps still converge quickly."""

    def __init__(self, problem: _Problem) -> None:
        self._problem = problem
        self._factor: NDArray | None = None

    def minimise(self, theta: NDArray, height: float) -> tuple[NDArray, bool]:
        """Without a barrier it gives up near the edge."""
        point, previous = _Point(self._problem, theta, height), np.inf
        for _ in range(300 if height else 60):
            gradient = point.gradient()
            step = None if self._factor is None else self._step(point.theta, gradient)
            if step is None or -gradient @ step > previous / 10:
                self._factorise(point, gradient)
                step = self._step(point.theta, gradient)
            previous = -gradient @ step
            if previous <= max(1e-14 * point.value, 0.01 * height, 1e-28):
                return point.theta, True
            size = 1.0
            while (trial := self._moved(point, size * step)).value > (
                point.value - 1e-4 * size * previous
            ):
                if (size := size / 2) < 1e-12:
                    return point.theta, bool(previous <= 1e-9 * point.value)
            point = trial
            if not height and point.base.min() < 1e-4:
                break
        return point.theta, False

    def _moved(self, point: _Point, step: NDArray) -> _Point:
        theta = point.theta + step
        if abs(theta[-1]) > BOUND - 1e-9:
            theta[-1] = np.copysign(BOUND, theta[-1])
        return _Point(self._problem, theta, point.height)

    def _factorise(self, point: _Point, gradient: NDArray) -> None:
        """Where the objective is not convex, its second-order terms are faded out."""
        delta = point.theta[-1]
        for exact in (1, 0.5, 0):
            hessian = point.hessian(exact)
            if abs(delta) == BOUND and delta * gradient[-1] < 0:
                hessian[-1, -1] = 1e3 * abs(hessian[-1, -1])
            self._factor, failed = lapack.dpotrf(
                hessian.T, lower=True, overwrite_a=True, clean=False
            )
            if not failed:
                return
        raise UnfitError("a fit did not converge")

    def _step(self, theta: NDArray, gradient: NDArray) -> NDArray:
        """δ is last in the factor, so the rest can be solved for any allowed move of δ."""
        assert self._factor is not None
        forward = lapack.dtrtrs(self._factor, -gradient, lower=True)[0]
        pivot, delta = self._factor[-1, -1], theta[-1]
        lowest, highest = max(-BOUND - delta, -1), min(BOUND - delta, 1)
        forward[-1] = min(max(forward[-1] / pivot, lowest), highest) * pivot
        return lapack.dtrtrs(self._factor, forward, lower=True, trans=1)[0]
