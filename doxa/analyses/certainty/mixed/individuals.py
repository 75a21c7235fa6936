"""A plain regression of each person's outcome on one predictor."""

import math

import numpy as np

from doxa.analyses.certainty.mixed.regression import is_constant
from doxa.analyses.certainty.mixed.tallies import TIE, tally
from doxa.numerics.kernel import kernel

# A perfect linear fit has no finite AIC, so it is scored as leaving this share of the variance.
_LEAST_UNEXPLAINED = 1e-6
LEAST_RATINGS = 5


class People:
    """The people who can have a regression of their own. Rows are sorted by `participant`."""

    def __init__(self, participant: np.ndarray, certainty: np.ndarray, binary: bool) -> None:
        starts = np.flatnonzero(np.diff(participant, prepend=-1))
        counts = np.diff(starts, append=len(participant))
        varies = np.maximum.reduceat(certainty, starts) > np.minimum.reduceat(certainty, starts)
        kept = varies & (counts >= LEAST_RATINGS)
        self.rows = np.flatnonzero(np.repeat(kept, counts))
        self.bounds = np.append(0, counts[kept]).cumsum()
        self.certainty, self.binary = certainty[self.rows], binary

    def aics(self, predictor: np.ndarray) -> np.ndarray:
        if not self.rows.size:
            return np.empty(0)
        return individual_aics(self.bounds, predictor.take(self.rows), self.certainty, self.binary)


def individual_aics(bounds: np.ndarray, x: np.ndarray, y: np.ndarray, binary: bool) -> np.ndarray:
    """Each person's AIC. Their rows lie between `bounds`, and their outcome varies.

    Where x is constant for a person, their model is the intercept alone.
    """
    counts = np.diff(bounds)

    def means(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, bounds[:-1]) / counts

    centre = means(x)
    z = x - centre.repeat(counts)
    sd = np.sqrt(means(z * z))
    varies = ~is_constant(centre, sd)
    z /= np.where(varies, sd, np.inf).repeat(counts)
    if not binary:
        variance = means(np.square(y - means(y).repeat(counts)))
        unexplained = np.maximum(variance - means(z * y) ** 2, _LEAST_UNEXPLAINED * variance)
        return counts * (1 + np.log(2 * np.pi * unexplained)) + 2 * (2 + varies)
    own, deviances = tally(bounds, z[None], y), np.empty(len(counts))
    thresholds = own.thresholds(own.x[0], own.bounds[:-1])
    _fit_each(own.bounds, own.x[0], own.counts, own.successes, thresholds, deviances)
    return deviances + 2 * (1 + varies)


@kernel(reorder_sums=True)
def _fit_each(
    bounds: np.ndarray,
    x: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
    thresholds: np.ndarray,
    deviances: np.ndarray,
) -> None:
    """Newton's method, from the intercept alone.

    Where a threshold separates the answers, the limit leaves only the rows on it to chance.
    g0 and g1 are the gradient by the intercept and the slope, and h00, h01 and h11 the Hessian.
    """
    for person in range(len(deviances)):
        own, threshold = range(bounds[person], bounds[person + 1]), thresholds[person]
        ones = zeros = 0.0
        for i in own:
            if not abs(x[i] - threshold) > TIE:
                ones, zeros = ones + successes[i], zeros + counts[i] - successes[i]
        deviances[person] = 0
        if ones == 0 or zeros == 0:
            continue
        intercept, slope, step0, step1 = math.log(ones / zeros), 0.0, 0.0, 0.0
        best = (ones + zeros) * math.log(1 + ones / zeros) - ones * intercept
        steps = 200 if math.isnan(threshold) else 0
        for _ in range(steps):
            loss = g0 = g1 = h00 = h01 = h11 = 0.0
            product = 1.0
            for i in own:
                logit = intercept + slope * x[i]
                small = math.exp(-abs(logit))
                large = 1 / (1 + small)
                residual = successes[i] - counts[i] * (large if logit > 0 else small * large)
                weight = counts[i] * small * large * large
                loss += counts[i] * max(logit, 0.0) - successes[i] * logit
                if counts[i] > 1:
                    loss += counts[i] * math.log(1 + small)
                else:
                    product *= 1 + small
                    if product > 1e100:
                        loss, product = loss + math.log(product), 1.0
                g0, g1 = g0 + residual, g1 + residual * x[i]
                h00, h01, h11 = h00 + weight, h01 + weight * x[i], h11 + weight * x[i] * x[i]
            loss += math.log(product)
            if loss > best and (step0 != 0 or step1 != 0):
                step0, step1 = step0 / 2, step1 / 2
                intercept, slope = intercept - step0, slope - step1
                continue
            best, determinant = loss, h00 * h11 - h01 * h01
            if determinant <= 0:
                break
            step0, step1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
            gain = step0 * g0 + step1 * g1
            if gain < 1e-7:
                best -= gain / 2
                break
            intercept, slope = intercept + step0, slope + step1
        deviances[person] = 2 * best
