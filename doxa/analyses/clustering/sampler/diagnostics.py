"""Rank-normalised split R-hat and the effective sample size (Vehtari et al., 2021).

Draws are (chains, iterations). Draws that never vary say nothing about mixing, so they get NaN, and
never the full sample size that ArviZ would give them.
"""

import numpy as np
from arviz_stats.base import array_stats


def rhat(draws: np.ndarray) -> float:
    """The larger of the bulk and the folded R-hat. Infinite if only the chains differ."""
    if not np.ptp(draws, axis=1).any():
        return np.inf if np.ptp(draws) else np.nan
    # Two values that are equally common are equally far from the median, which leaves 0/0.
    with np.errstate(divide="ignore", invalid="ignore"):
        both = [array_stats.rhat(draws, method=method) for method in ("z_scale", "folded")]
    return float(np.fmax(*both))


def ess(draws: np.ndarray) -> float:
    """The bulk effective sample size, and never more than the draws."""
    if not np.ptp(draws):
        return np.nan
    return min(float(array_stats.ess(draws, method="bulk")), draws.size)
