"""Rank-normalised split R-hat and the effective sample size (Vehtari et al., 2021).

Draws are chains × iterations. Draws that never vary say nothing about mixing, so they get NaN, and
never a full sample size.
"""

import numpy as np
from scipy.special import ndtri

from doxa.common.statistics import ranks


def rhat_and_ess(draws: np.ndarray) -> tuple[float, float]:
    """The larger of the bulk and the folded R-hat, and the bulk effective sample size."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    bulk = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves)))
    return float(np.fmax(_rhat(bulk), _rhat(folded))), _ess(bulk)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    return ndtri((ranks(draws) - 3 / 8) / (draws.size + 1 / 4))


def _rhat(draws: np.ndarray) -> float:
    if not np.ptp(draws, axis=1).any():
        return np.inf if np.ptp(draws) > 0 else np.nan
    length, within = draws.shape[1], draws.var(axis=1, ddof=1).mean()
    return float(np.sqrt((length - 1) / length + draws.mean(axis=1).var(ddof=1) / within))


def _ess(draws: np.ndarray) -> float:
    """Sums autocorrelations by Geyer's initial monotone sequence."""
    if np.ptp(draws) == 0:
        return np.nan
    length, means = draws.shape[1], draws.mean(axis=1, keepdims=True)
    padded = 1 << (2 * length - 1).bit_length()
    power = (np.abs(np.fft.rfft(draws - means, padded)) ** 2).mean(axis=0)
    covariance = np.fft.irfft(power)[: length - length % 2] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(min=0)
    return float(draws.size / max(2 * pairs.sum() - 1, 1))
