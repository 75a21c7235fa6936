"""A plain regression of each person's outcome on one predictor."""

import math

import numpy as np

from doxa.certainty.mixed.intercepts import kernel

# A perfect linear fit has no finite AIC, so it is scored as leaving this share of the variance.
_LEAST_UNEXPLAINED = 1e-6


def individual_aics(starts: np.ndarray, x: np.ndarray, y: np.ndarray, binary: bool) -> np.ndarray:
    """Each person's AIC. Their rows begin at `starts`, and their outcome varies.

    Where x is constant for a person, their model is the intercept alone.
    """
    counts = np.diff(starts, append=len(y))

    def centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        means = np.add.reduceat(values, starts) / counts
        deviations = values - np.repeat(means, counts)
        return means, deviations, np.add.reduceat(deviations**2, starts)

    means, dx, xx = centred(x)
    varies = np.sqrt(xx / counts) > 1e-10 * np.abs(means)
    z = dx * np.repeat(varies / np.sqrt(np.where(varies, xx, 1) / counts), counts)
    if binary:
        return _logistic_deviances(np.append(starts, len(y)), z, y) + 2 * (1 + varies)
    _, dy, yy = centred(y)
    left = np.maximum(yy - np.add.reduceat(z * dy, starts) ** 2 / counts, _LEAST_UNEXPLAINED * yy)
    return counts * (1 + np.log(2 * np.pi * left / counts)) + 2 * (2 + varies)


@kernel
def _logistic_deviances(bounds: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    deviances = np.zeros(len(bounds) - 1)
    for person in range(len(deviances)):
        own = slice(bounds[person], bounds[person + 1])
        low0 = low1 = math.inf
        high0 = high1 = -math.inf
        for i in range(own.start, own.stop):
            if y[i]:
                low1, high1 = min(low1, x[i]), max(high1, x[i])
            else:
                low0, high0 = min(low0, x[i]), max(high0, x[i])
        if low1 >= high0 - 1e-9:
            deviances[person] = _separated_deviance(x[own], y[own], low1)
        elif low0 >= high1 - 1e-9:
            deviances[person] = _separated_deviance(x[own], y[own], low0)
        else:
            deviances[person] = _newton_deviance(x[own], y[own])
    return deviances


@kernel
def _separated_deviance(x: np.ndarray, y: np.ndarray, threshold: float) -> float:
    """The limit as the slope grows: only the rows at the threshold are left to chance."""
    ones = count = 0.0
    for i in range(len(x)):
        if abs(x[i] - threshold) <= 1e-9:
            ones += y[i]
            count += 1
    zeros = count - ones
    if ones == 0 or zeros == 0:
        return 0.0
    return -2 * (ones * math.log(ones / count) + zeros * math.log(zeros / count))


@kernel
def _newton_deviance(x: np.ndarray, y: np.ndarray) -> float:
    intercept = slope = step0 = step1 = 0.0
    best = math.inf
    for _ in range(200):
        loss = g0 = g1 = h00 = h01 = h11 = 0.0
        product = 1.0
        for i in range(len(x)):
            logit = intercept + slope * x[i]
            small = math.exp(-abs(logit))
            large = 1 / (1 + small)
            residual = y[i] - (large if logit > 0 else small * large)
            weight = small * large * large
            loss += max(logit, 0.0) - y[i] * logit
            product *= 1 + small
            if product > 1e100:
                loss, product = loss + math.log(product), 1.0
            g0, g1 = g0 + residual, g1 + residual * x[i]
            h00, h01, h11 = h00 + weight, h01 + weight * x[i], h11 + weight * x[i] * x[i]
        loss += math.log(product)
        if loss > best:
            step0, step1 = step0 / 2, step1 / 2
            intercept, slope = intercept - step0, slope - step1
            continue
        best, determinant = loss, h00 * h11 - h01 * h01
        if determinant <= 0:
            break
        step0, step1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
        gain = step0 * g0 + step1 * g1
        if gain < 1e-7:
            return 2 * best - gain
        intercept, slope = intercept + step0, slope + step1
    return 2 * best
