"""Rank-normalised split R-hat and the effective sample size (Vehtari et al., 2021).

Draws are chains × iterations. Draws that never vary say nothing about mixing, so they get NaN, and
never a full sample size.
"""

import numpy as np
from scipy.special import ndtri


def rhat_and_ess(draws: np.ndarray) -> tuple[float, float]:
    """The larger of the bulk and the folded R-hat, and the bulk effective sample size."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    # A chain repeats its values, so only the distinct ones are ranked.
    values, which, counts = np.unique(halves, return_inverse=True, return_counts=True)
    if len(values) == 1:
        return np.nan, np.nan
    bulk = _normal_scores(counts)[which]
    if (halves == halves[:, :1]).all():
        return np.inf, _ess(bulk)
    median = values[counts.cumsum().searchsorted(halves.size // 2 + np.arange(2))].sum() / 2
    distance = np.unique(np.abs(values - median), return_inverse=True)[1]
    folded = _normal_scores(np.bincount(distance, counts))[distance][which]
    return max(_rhat(bulk), _rhat(folded)), _ess(bulk)


def _normal_scores(counts: np.ndarray) -> np.ndarray:
    """For values in rising order, each drawn this many times."""
    ends = counts.cumsum()
    return ndtri((ends - (counts - 1) / 2 - 3 / 8) / (ends[-1] + 1 / 4))


def _rhat(draws: np.ndarray) -> float:
    if (draws == draws[:, :1]).all():
        return np.inf if np.ptp(draws) > 0 else 0.0
    length, means = draws.shape[1], draws.mean(axis=1)
    within = np.square(draws - means[:, None]).sum() / (draws.size - len(draws))
    return float(np.sqrt((length - 1) / length + means.var(ddof=1) / within))


def _ess(draws: np.ndarray) -> float:
    """Sums autocorrelations by Geyer's initial monotone sequence."""
    length, means = draws.shape[1], draws.mean(axis=1, keepdims=True)
    padded = 1 << (2 * length - 1).bit_length()
    power = (np.abs(np.fft.rfft(draws - means, padded)) ** 2).mean(axis=0)
    covariance = np.fft.irfft(power)[: length - length % 2] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(min=0)
    return float(draws.size / max(2 * pairs.sum() - 1, 1))
