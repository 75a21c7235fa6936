"""How two classes differ: as the holders of two answer keys do, or as slices of a continuum.

Two keys differ on some questions and not at all on the rest, and people's scores on those questions
fall into two heaps. Slices also differ by degree on the rest, and their scores are spread out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, log_softmax, xlogy

from doxa.analyses.clustering.latent.indicators import Indicators

# A normal trait on the scale of log-odds, with each of a grid of means and SDs: (grid, levels).
_LEVELS = np.linspace(-8, 8, 81)
_MEANS, _SDS = (a.reshape(-1, 1) for a in np.meshgrid(_LEVELS[20:61], np.geomspace(0.3, 6, 22)))
_TRAITS = np.exp(log_softmax(-(((_LEVELS - _MEANS) / _SDS) ** 2) / 2, axis=1))
_EM_STEPS = 30


@dataclass(frozen=True)
class Difference:
    """A question is *dividing* if the two classes' commonest answers to it differ.

    `by_degree` is the share of the classes' G² that lies in the other questions, beyond chance.
    `error_rate` is how often members miss their class's commonest answer to a dividing question.
    `two_heaps` is the log-likelihood ratio of two binomials over one trait, for scores on those.
    """

    by_degree: float
    error_rate: float
    two_heaps: float


def difference(data: Indicators, membership: np.ndarray, careful: np.ndarray) -> Difference:
    """`membership`: (2, people). `careful`: (people,), the chance of being a careful member."""
    counts = (membership @ data.matrix).astype(float) + 1e-9
    most = data.maxima(counts)
    commonest = counts == data.spread(most)
    dividing = data.totals(commonest.all(axis=0)) == 0
    if not dividing.any():
        return Difference(1, 1, 0)
    ratios = data.normalised(counts) / data.normalised(counts.sum(axis=0))
    g_squared = 2 * data.totals(xlogy(counts, ratios)).sum(axis=0)
    scores = data.matrix @ (commonest & data.spread(dividing)).T
    return Difference(
        by_degree=(g_squared - (data.widths - 1))[~dividing].sum() / g_squared.sum(),
        error_rate=1 - most[:, dividing].sum() / data.totals(counts)[:, dividing].sum(),
        two_heaps=two_heaps(scores[careful > 1e-3], careful[careful > 1e-3]),
    )


def two_heaps(scores: np.ndarray, weights: np.ndarray) -> float:
    """`scores`: (people, 2), how many of each class's answers a person gave."""
    scores, pattern = np.unique(scores, axis=0, return_inverse=True)
    people = np.bincount(pattern, weights)

    def log_likelihoods(log_odds: np.ndarray) -> np.ndarray:
        return log_expit(np.column_stack([log_odds, -log_odds])) @ scores.T

    at_levels = log_likelihoods(_LEVELS)
    top = at_levels.max(axis=0)
    one_trait = ((np.log(_TRAITS @ np.exp(at_levels - top) + 1e-300) + top) @ people).max()
    log_odds, sizes = np.array([2.0, -2.0]), np.ones(2)
    for _ in range(_EM_STEPS):
        joint = np.log(sizes / sizes.sum())[:, None] + log_likelihoods(log_odds)
        each = np.logaddexp(*joint)
        members = np.exp(joint - each) * people + 1e-12
        first, second = (members @ scores + 1e-9).T
        log_odds, sizes = np.log(first / second), members.sum(axis=1)
    return float(each @ people - one_trait)
