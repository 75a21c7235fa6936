"""The noise α and the memory decay β that make people's responses most probable."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from doxa.analyses.certainty.learner.evidence import (
    ages,
    balances,
    log_likelihood_ratio,
    responding_states,
)
from doxa.analyses.certainty.learner.grammar import Prior, prior
from doxa.analyses.certainty.learner.posterior import bits, blocks, half_count, likelihoods
from doxa.analyses.certainty.minimise import minimise
from doxa.analyses.certainty.sequences import Sequences
from doxa.framework.tasks import Progress, part_of

ALPHA_RANGE = (0.01, 0.99)
BETA_RANGE = (0.0, 3.0)
_ALPHAS = (0.15, 0.55, 0.9)
_BETAS = (0.0, 0.7, 2.2)
# A large study is fitted first on about this many trials, which leaves a few steps for them all.
_SAMPLE = 10_000


class Estimate(NamedTuple):
    alpha: float
    beta: float
    converged: bool = True


def fit_learner(
    sequences: Sequences,
    grammar: str,
    simultaneous: bool,
    given: tuple[float | None, float | None],
    progress: Progress,
) -> Estimate:
    """Those of α and β that are not given, from the best of a grid: there may be several maxima."""
    alpha, beta = given
    if alpha is not None and beta is not None:
        return Estimate(alpha, beta)
    ranges = zip(given, (ALPHA_RANGE, BETA_RANGE), strict=True)
    bounds = np.array([limits if value is None else (value, value) for value, limits in ranges])
    rules, sample = prior(grammar, sequences.features), _sample(sequences)
    likelihood = ResponseLikelihood(sample, rules, simultaneous)
    grid: dict[tuple[float, float], float] = {}
    for decay in _BETAS if beta is None else [beta]:
        progress(0)
        grid |= likelihood.across(_ALPHAS if alpha is None else (alpha,), decay)
    share, start = len(sample) / len(sequences), max(grid, key=grid.__getitem__)
    best = _maximise(likelihood, start, bounds, part_of(progress, 0, share))
    if sample is sequences:
        return best
    likelihood = ResponseLikelihood(sequences, rules, simultaneous)
    return _maximise(likelihood, (best.alpha, best.beta), bounds, part_of(progress, share, 1))


def _sample(sequences: Sequences) -> Sequences:
    answered = np.flatnonzero(sequences.totals(sequences.responses != 0))
    share = _SAMPLE / sequences.lengths[answered].sum()
    if share > 0.25:
        return sequences
    # The golden ratio's multiples are evenly spread, and keep step with no cycle of conditions.
    return sequences.chosen(answered[np.arange(len(answered)) * 0.6180339887 % 1 < share])


class ResponseLikelihood:
    """The summed log probability of the responses that were given.

    The prior is the same when a feature's two values swap. So each trial's objects are renamed to
    make the one being judged the last, which is the top bit of a table's high half.
    """

    def __init__(self, sequences: Sequences, prior: Prior, simultaneous: bool) -> None:
        self.sequences, self.prior, self.ages = sequences, prior, ages(sequences)
        answered, last = np.flatnonzero(sequences.responses), 2**sequences.features - 1
        self.responses = sequences.responses[answered]
        renamed = np.c_[: last + 1] ^ (sequences.objects[answered] ^ last)
        states = responding_states(sequences, simultaneous)[answered]
        self.indices = renamed * (len(sequences) + 1) + states

    def across(self, alphas: tuple[float, ...], beta: float) -> dict[tuple[float, float], float]:
        balance = self._balance(self.ages**-beta)
        return {(alpha, beta): self._sum(alpha, balance)[0] for alpha in alphas}

    def with_gradients(self, alpha: float, beta: float) -> tuple[float, np.ndarray]:
        """The gradients are (α and β, responses): those of each response's log probability."""
        memory = self.ages**-beta
        return self._sum(alpha, self._balance(memory), self._balance(-np.log(self.ages) * memory))

    def _balance(self, memory: np.ndarray) -> np.ndarray:
        return balances(self.sequences, memory).take(self.indices)

    def _sum(
        self, alpha: float, balance: np.ndarray, by_beta: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        side, half = half_count(balance), len(balance) // 2
        mass, member = self.prior.mass.reshape(side, side), bits(half)[-1]
        value, gradients = 0.0, np.empty((2, len(self.responses)))
        for block in blocks(len(self.responses), side):
            responses = self.responses[block]
            high, low = likelihoods(log_likelihood_ratio(alpha) * balance[:, block])
            by_high = high * (mass @ low)
            total = by_high.sum(axis=0)
            belongs = member @ by_high / total
            margin = responses * (belongs - 0.5)
            chance = 0.5 + alpha * margin
            value += np.log(chance).sum()
            if by_beta is None:
                continue
            # An object's evidence moves `belongs` by the covariance of the two memberships.
            deviation = member[:, None] - belongs
            halves = low * (mass.T @ (high * deviation)), by_high * deviation
            covariances = np.concatenate([bits(half) @ part for part in halves])
            by_belongs = alpha * responses / (chance * total)
            by_ratio = np.einsum("os,os->s", covariances, balance[:, block]) * by_belongs
            gradients[0, block] = margin / chance + by_ratio * (2 / (1 - alpha**2))
            by_decay = np.einsum("os,os->s", covariances, by_beta[:, block]) * by_belongs
            gradients[1, block] = by_decay * log_likelihood_ratio(alpha)
        return value, gradients


def _maximise(
    likelihood: ResponseLikelihood,
    start: tuple[float, float],
    bounds: np.ndarray,
    progress: Progress,
) -> Estimate:
    steps = itertools.count(1)

    @functools.lru_cache(maxsize=1)
    def at(alpha: float, beta: float) -> tuple[float, np.ndarray]:
        progress(1 - 0.75 ** next(steps))
        return likelihood.with_gradients(alpha, beta)

    # The gradients' squares estimate the information, which makes a unit about a standard error.
    # A power of two leaves the bounds exact.
    scale = 2.0 ** np.round(np.log2(np.square(at(*start)[1]).sum(axis=1) + 1) / 2)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradients = at(*point / scale)
        return -value, -gradients.sum(axis=1) / scale

    best = minimise(objective, scale * start, *(scale * bounds.T))
    alpha, beta = (best.point / scale).tolist()
    return Estimate(alpha, beta, best.converged)
