"""Newton's method for the joint model, whose symbols are those of `joint`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from doxa.analyses.estimation.models.design import Design
from doxa.analyses.estimation.models.unfit import UnfitError


def nonzero(delta: float) -> float:
    return delta if abs(delta) > 1e-6 else 1e-6


@dataclass(frozen=True)
class Problem:
    """δ stays from `lowest` to `highest`."""

    design: Design
    t: NDArray
    penalty: float
    lowest: float
    highest: float

    def base(self, theta: NDArray) -> NDArray:
        return 1 + theta[-1] * (self.design.rows @ theta[:-1])

    def value(self, theta: NDArray) -> float:
        return _Point(self, theta, 0).value

    def inside(self, theta: NDArray, margin: float) -> NDArray:
        """θ, with η shrunk until every base is at least `margin`."""
        shrink = (1 - margin) / max(1 - self.base(theta).min(), 1 - margin)
        return np.append(theta[:-1] * shrink, theta[-1])


class _Point:
    """Half the objective at θ, plus height · Σ(b − 1 − ln b) for the bases b = 1 + δη."""

    def __init__(self, problem: Problem, theta: NDArray, height: float) -> None:
        self.problem, self.theta, self.height = problem, theta, height
        self.delta, self.eta = nonzero(theta[-1]), problem.design.rows @ theta[:-1]
        scaled = self.delta * self.eta
        self.base, self.value = 1 + scaled, np.inf
        if self.base.min() > 0:
            log_base, w = np.log1p(scaled), theta[1:-1]
            self.log_g = log_base / self.delta
            self.g = np.exp(np.minimum(self.log_g, 100))
            self.error = self.g - problem.t
            self.value = (self.error @ self.error + problem.penalty * (w @ w)) / 2
            if height:
                self.value += height * (scaled - log_base).sum()

    def gradient(self) -> NDArray:
        self.log_g_delta = (self.eta / self.base - self.log_g) / self.delta
        self.g_eta, self.g_delta = self.g / self.base, self.g * self.log_g_delta
        self.barrier_gradient = self.height * (1 - 1 / self.base)
        gradient = np.empty_like(self.theta)
        by_eta = self.error * self.g_eta + self.barrier_gradient * self.delta
        gradient[:-1] = by_eta @ self.problem.design.rows
        gradient[1:-1] += self.problem.penalty * self.theta[1:-1]
        gradient[-1] = self.error @ self.g_delta + self.barrier_gradient @ self.eta
        return gradient

    def hessian(self, exact: float) -> NDArray:
        """After `gradient`. With `exact` at 0 in place of 1, it is that of Gauss–Newton."""
        eta, delta, base = self.eta, self.delta, self.base
        error, barrier_hessian = exact * self.error, self.height / base**2
        log_g_delta2 = -((eta / base) ** 2 + 2 * self.log_g_delta) / delta
        by_eta = self.g_eta * (self.g_eta + error * (1 - delta) / base) + barrier_hessian * delta**2
        mixed = self.g_eta * (self.g_delta + error * (self.log_g_delta - eta / base))
        mixed += barrier_hessian * delta * eta + exact * self.barrier_gradient
        by_delta = self.g_delta**2 + error * self.g * (self.log_g_delta**2 + log_g_delta2)
        hessian = self.problem.design.hessian(by_eta, mixed, self.problem.penalty)
        hessian[-1, -1] = (by_delta + barrier_hessian * eta**2).sum() + 1e-14
        return hessian


class Newton:
    """A Hessian's factor is kept for as long as its steps still converge quickly."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._factor: NDArray | None = None

    def minimise(self, theta: NDArray, height: float, tolerance: float) -> tuple[NDArray, bool]:
        """`tolerance` is a share of the objective. With no barrier it gives up near the edge."""
        point, previous = _Point(self._problem, theta, height), np.inf
        for _ in range(300 if height else 60):
            gradient = point.gradient()
            step = None if self._factor is None else self._step(point.theta, gradient)
            if step is None or -gradient @ step > previous / 10:
                self._factorise(point, gradient)
                step = self._step(point.theta, gradient)
            previous = -gradient @ step
            if previous <= max(tolerance * point.value, 0.01 * height, 1e-28):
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

    def relative_error(self, theta: NDArray, row: NDArray) -> float:
        """The posterior SD of ln g for a new item inside the edge, by Laplace's approximation."""
        point = _Point(self._problem, theta, 0)
        self._factorise(point, 0 * point.gradient())
        eta, delta = row @ theta[:-1], point.delta
        base = 1 + delta * eta
        gradient = np.append(row / base, (eta / base - np.log1p(delta * eta) / delta) / delta)
        root = self._forward(gradient)
        return np.sqrt(root @ root * 2 * point.value / len(self._problem.t))

    def _moved(self, point: _Point, step: NDArray) -> _Point:
        theta = point.theta + step
        if point.height and abs(step[-1]) < abs(point.theta[-1]) / 2:
            # On this curve the bases change linearly, so a step can follow the edge.
            theta[:-1] -= step[:-1] * (step[-1] / theta[-1])
        for bound in (self._problem.lowest, self._problem.highest):
            if abs(theta[-1] - bound) < 1e-9:
                theta[-1] = bound
        return _Point(self._problem, theta, point.height)

    def _factorise(self, point: _Point, gradient: NDArray) -> None:
        """Where the objective is not convex, its second-order terms are faded out."""
        active_bound = self._problem.highest if gradient[-1] < 0 else self._problem.lowest
        for exact, damping in ((1, 0), (0.5, 0), (0, 0), (0, 1e-10)):
            hessian = point.hessian(exact)
            hessian.flat[:: len(hessian) + 1] *= 1 + damping
            if point.theta[-1] == active_bound:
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
        forward = self._forward(-gradient)
        pivot, delta = self._factor[-1, -1], theta[-1]
        lowest, highest = self._problem.lowest - delta, self._problem.highest - delta
        forward[-1] = min(max(forward[-1] / pivot, lowest), highest) * pivot
        step = lapack.dtrtrs(self._factor, forward, lower=True, trans=1)[0]
        return self._problem.design.out_of_hessian(step)

    def _forward(self, gradient: NDArray) -> NDArray:
        """L⁻¹g, where LLᵀ is the Hessian."""
        gradient = self._problem.design.into_hessian(gradient)
        return lapack.dtrtrs(self._factor, gradient, lower=True)[0]
