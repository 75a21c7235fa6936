"""The noise α and the memory decay β that make people's responses most probable."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from doxa.certainty.learner.evidence import ages, balance_after, strength, when_responding
from doxa.certainty.learner.grammar import Prior
from doxa.certainty.learner.posterior import bits, blocks, half_count, likelihoods
from doxa.certainty.sequences import Sequences

ALPHA_RANGE = (0.01, 0.99)
BETA_RANGE = (0.0, 3.0)
_ALPHAS = (0.15, 0.55, 0.9)
_BETAS = (0.0, 0.7, 2.2)


@dataclass(frozen=True)
class Estimate:
    alpha: float
    beta: float
    converged: bool = True


def starting_points(alpha: float | None, beta: float | None) -> list[tuple[float, float]]:
    """A coarse grid over whichever is not given, since the likelihood need not have one peak."""
    alphas, betas = _ALPHAS if alpha is None else [alpha], _BETAS if beta is None else [beta]
    return [(a, b) for b, a in itertools.product(betas, alphas)]


class ResponseLikelihood:
    """The summed log probability of the responses that were given.

    The prior is the same when a feature's two values swap. So each trial's objects are renamed to
    make the one being judged the last, which is the top bit of a table's high half.
    """

    def __init__(self, sequences: Sequences, prior: Prior, simultaneous: bool) -> None:
        self.sequences, self.prior, self.simultaneous = sequences, prior, simultaneous
        answered, last = np.flatnonzero(sequences.responses), 2**sequences.features - 1
        self.responses = sequences.responses[answered]
        renamed = np.c_[: last + 1] ^ (sequences.objects[answered] ^ last)
        self.places = renamed * len(sequences) + answered
        self.ages = ages(sequences)

    def at(self, points: list[tuple[float, float]], tick: Callable[[float], None]) -> np.ndarray:
        values: list[float] = []
        for beta, same_beta in itertools.groupby(points, key=lambda point: point[1]):
            balance = self._balance(self.ages**-beta)
            for alpha, _ in same_beta:
                tick(len(values) / len(points))
                values.append(self._sum(alpha, balance)[0])
        return np.array(values)

    def with_gradient(self, alpha: float, beta: float) -> tuple[float, np.ndarray]:
        memory = self.ages**-beta
        return self._sum(alpha, self._balance(memory), self._balance(-np.log(self.ages) * memory))

    def _balance(self, memory: np.ndarray) -> np.ndarray:
        after = balance_after(self.sequences, memory)
        return when_responding(self.sequences, after, self.simultaneous).take(self.places)

    def _sum(
        self, alpha: float, balance: np.ndarray, by_beta: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        side, half = half_count(balance), len(balance) // 2
        mass, member = self.prior.mass.reshape(side, side), bits(half)[-1]
        value, gradient = 0.0, np.zeros(2)
        for block in blocks(len(self.responses), side):
            responses = self.responses[block]
            high, low = likelihoods(strength(alpha) * balance[:, block])
            by_high = high * (mass @ low)
            total = by_high.sum(axis=0)
            belongs = member @ by_high / total
            lean = responses * (belongs - 0.5)
            chance = 0.5 + alpha * lean
            value += np.log(chance).sum()
            if by_beta is None:
                continue
            # An object's evidence moves `belongs` by the covariance of the two memberships.
            pull = (member[:, None] - belongs) * (alpha * responses / (chance * total))
            halves = low * (mass.T @ (high * pull)), by_high * pull
            by_evidence = np.concatenate([bits(half) @ part for part in halves])
            through_strength = np.einsum("os,os", by_evidence, balance[:, block])
            gradient[0] += (lean / chance).sum() + through_strength * 2 / (1 - alpha**2)
            gradient[1] += np.einsum("os,os", by_evidence, by_beta[:, block]) * strength(alpha)
        return value, gradient


def maximise(
    likelihood: ResponseLikelihood,
    start: tuple[float, float],
    free: tuple[bool, bool],
    tick: Callable[[float], None],
) -> Estimate:
    """Climb from `start`, in those of α and β that are `free`."""
    count, steps = len(likelihood.responses), itertools.count()
    ranges = zip(start, free, (ALPHA_RANGE, BETA_RANGE), strict=True)
    bounds = np.array([limits if moves else (given, given) for given, moves, limits in ranges])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        tick(1 - 0.85 ** next(steps))
        value, gradient = likelihood.with_gradient(*point)
        return -value / count, -gradient / count

    options = {"gtol": 1e-7, "ftol": 1e-14, "maxiter": 100}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    slope = np.abs(np.clip(found.x - found.jac, *bounds.T) - found.x).max()
    return Estimate(float(found.x[0]), float(found.x[1]), bool(slope < 1e-5))
