"""The agreement that people expect, against the agreement that they have."""

import numpy as np

from doxa.analyses.clustering.sampler.posterior import MISSING
from doxa.numerics.statistics import correlation_p, rank_correlation


def actual_agreement(answers: np.ndarray) -> np.ndarray:
    """The percentage of the other people asked who gave the same answer; NaN if there are none."""
    first, second = ((answers == option).sum(axis=0) for option in (0, 1))
    others = np.where(first + second > 1, first + second - 1, np.nan)
    alike = np.where(answers == 0, first, second) - 1
    return np.where(answers == MISSING, np.nan, 100 * alike / others)


def spearman(x: np.ndarray, y: np.ndarray) -> float:
    """NaN for under three pairs, or where either never varies."""
    return rank_correlation(x, y) if len(x) >= 3 else np.nan


def compare(predicted: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """`expected_majority` is the share of minority answers whose giver expected most to agree."""
    n, rho, minority = len(actual), spearman(predicted, actual), actual < 50
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "n": n,
            "spearman_rho": rho,
            "p": float(correlation_p(rho, n)),
            "mean_predicted": predicted.sum() / n,
            "mean_actual": actual.sum() / n,
            "expected_majority": (predicted[minority] > 50).sum() / minority.sum(),
        }
