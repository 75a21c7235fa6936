"""Meta-d′ by maximum likelihood, in the equal-variance model of Maniscalco and Lau (2012).

Meta-d′, m, is the d′ of an ideal observer who would give these ratings. That observer's criterion
is c·m/d′. Measured from there, towards the response r = ±1 that was given, the evidence for the
stimulus s = ±½ is normal with variance 1 and mean

    μ = r·(s − c/d′)·m.

Each response has thresholds 0 = t₀ < t₁ < … < t_K = ∞, and the rating k has the probability

    p_k = (Φ(μ − t_k) − Φ(μ − t_{k+1})) / Φ(μ).

All people are fitted side by side. `counts` is always (people, stimulus, response, ratings), with
the ratings from low to high.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri

from doxa.framework.tasks import Progress, unwatched

_STIMULUS = np.array([[-0.5], [0.5]])
_RESPONSE = np.array([-1.0, 1.0])
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
_TOLERANCE = 1e-8  # On twice the log-likelihood that is left to gain.
_MOST_EVALUATIONS = 300
_BATCH = 1_000  # People who are fitted at once, which bounds the memory.


class Fit(NamedTuple):
    """Each is (people,). The last two are NaN where the fit did not converge."""

    d_prime: NDArray
    criterion: NDArray
    meta_d: NDArray
    log_likelihood: NDArray


def fit_meta_d(counts: NDArray, progress: Progress = unwatched) -> Fit:
    """Fisher scoring with step halving, from meta-d′ = 0. No count may be 0, so pad them."""
    totals = counts.sum(axis=3)
    z = ndtri(totals[:, :, 1] / totals.sum(axis=2))
    d_prime, criterion = z[:, 1] - z[:, 0], -z.mean(axis=1)
    # A step past a neighbouring threshold, or a d′ of 0, gives NaN, which is never accepted.
    with np.errstate(all="ignore"):
        slope = _RESPONSE * (_STIMULUS - (criterion / d_prime)[:, None, None])
        maxima = []
        for start in range(0, len(counts), _BATCH):
            progress(start / len(counts))
            maxima.append(_maximise(counts[start : start + _BATCH], slope[start : start + _BATCH]))
    return Fit(d_prime, criterion, *np.hstack(maxima))


def _maximise(counts: NDArray, slope: NDArray) -> tuple[NDArray, NDArray]:
    """`slope`: (people, stimulus, response), μ over m."""
    people = len(counts)
    meta_d, maximum = np.full(people, np.nan), np.full(people, np.nan)
    theta = _start(counts)
    value, step, gain = _evaluate(theta, counts, slope)
    active = np.arange(people)
    for _ in range(_MOST_EVALUATIONS):
        done = active[gain[active] < _TOLERANCE]
        meta_d[done], maximum[done] = theta[done, 0], value[done]
        active = active[gain[active] >= _TOLERANCE]
        if not active.size:
            break
        trial = theta[active] + step[active]
        new_value, new_step, new_gain = _evaluate(trial, counts[active], slope[active])
        # Armijo's rule, since full steps can swing to and fro where the model fits badly.
        better = new_value > value[active] + 0.25 * gain[active]
        moved, halved = active[better], active[~better]
        theta[moved], value[moved] = trial[better], new_value[better]
        step[moved], gain[moved] = new_step[better], new_gain[better]
        step[halved] /= 2
        gain[halved] /= 2
    return meta_d, maximum


def _start(counts: NDArray) -> NDArray:
    """(people, parameters): m = 0, then each response's thresholds at their optimum for it."""
    cumulative = counts.sum(axis=1).cumsum(axis=2)
    thresholds = ndtri(0.5 + 0.5 * cumulative[:, :, :-1] / cumulative[:, :, -1:])
    return np.column_stack([np.zeros(len(counts)), thresholds[:, 0], thresholds[:, 1]])


def _evaluate(theta: NDArray, counts: NDArray, slope: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The log-likelihood, the scoring step, and the step's product with the gradient."""
    people, ratings, parameters = len(counts), counts.shape[3], theta.shape[1]
    thresholds = np.zeros((people, 1, 2, ratings + 1))
    thresholds[..., 1:-1], thresholds[..., -1] = theta[:, 1:].reshape(people, 1, 2, -1), np.inf
    z = (slope * theta[:, :1, None])[..., None] - thresholds
    # In logs, which keeps the digits of both tails.
    log_tail = log_ndtr(z)
    log_total = log_tail[..., :1]
    p = np.exp(log_tail[..., :-1] - log_total) * -np.expm1(log_tail[..., 1:] - log_tail[..., :-1])
    density = np.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI - log_total)

    jacobian = np.zeros((*counts.shape, parameters))
    by_mean = density[..., :-1] - density[..., 1:] - p * density[..., :1]
    jacobian[..., 0] = slope[..., None] * by_mean
    index = np.arange(parameters - 1)
    response, below = np.divmod(index, ratings - 1)
    at_threshold = density[:, :, response, below + 1]
    jacobian[:, :, response, below, index + 1] = at_threshold
    jacobian[:, :, response, below + 1, index + 1] = -at_threshold

    jacobian = jacobian.reshape(people, -1, parameters)
    weights = (counts.sum(axis=3, keepdims=True) / p).reshape(people, 1, -1)
    gradient = (counts / p).reshape(people, 1, -1) @ jacobian
    information = (jacobian.mT * weights) @ jacobian + 1e-10 * np.eye(parameters)
    value = (counts * np.log(p)).sum(axis=(1, 2, 3))
    # One singular matrix would fail everyone's solve.
    information[~np.isfinite(value)] = np.eye(parameters)
    step = np.linalg.solve(information, gradient.mT)
    return value, step[:, :, 0], (gradient @ step)[:, 0, 0]
