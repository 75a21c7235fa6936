"""Two versions against one continuous trait, for studies too small for their gap to be trusted.

In both models the log-odds of each answer are linear in a person's level, and people have lapses.
They differ only in the levels: two points, or a normal distribution of the same spread. So they
have as many parameters, and their likelihoods can be compared as they are.
"""

import numpy as np

from doxa.analyses.clustering.latent.indicators import Indicators
from doxa.analyses.clustering.latent.lapse import LAPSES, Classes

_TWO_LEVELS, _TRAIT_LEVELS = np.array([1.0, -1.0]), np.linspace(-2.25, 2.25, 10)
_PRIOR_ANSWERS, _STEPS = 2, 25


def evidence_for_two(data: Indicators, membership: np.ndarray) -> float:
    """The log-likelihood ratio of two versions over one trait. `membership`: (2, people)."""
    start, normal = _TWO_LEVELS @ membership, np.exp(-(_TRAIT_LEVELS**2) / 2)
    two = _log_posterior(data, start, _TWO_LEVELS, membership.sum(axis=1))
    return two - _log_posterior(data, start, _TRAIT_LEVELS, normal)


def _log_posterior(
    data: Indicators, start: np.ndarray, levels: np.ndarray, shares: np.ndarray
) -> float:
    """The log-likelihood plus the log prior, maximised by EM from people's levels `start`.

    The prior is two random answers to each question, from people at the levels that these hold.
    """
    design = np.column_stack([np.ones_like(levels), levels])
    coefficients = np.zeros((2, data.matrix.shape[1]))
    nearness = np.exp(-((levels[:, None] - start) ** 2))
    at_level = nearness / nearness.sum(axis=0)  # (levels, people)
    counts, lapse_shares = at_level @ data.matrix, np.full(len(LAPSES), 1 / len(LAPSES))
    theta = data.normalised(np.ones_like(counts))
    for _ in range(_STEPS):
        pseudo = _PRIOR_ANSWERS * np.outer(at_level.mean(axis=1), data.guessing)
        asked = data.spread(data.totals(counts + pseudo))
        # One Newton step for each option, shortened since a question's options move together.
        gradient = (counts + pseudo - asked * theta).T @ design
        weights = 2 * asked * np.maximum(theta * (1 - theta), 0.02)
        hessian = np.einsum("li,lj,lo->oij", design, design, weights)
        coefficients += np.linalg.solve(hessian, gradient[..., None])[..., 0].T
        theta = data.normalised(np.exp(design @ coefficients))
        classes = Classes(theta, shares / shares.sum(), lapse_shares)
        posterior, log_likelihoods = classes.posterior(data)
        counts, at_level = classes.unlapsed_counts(data, posterior), posterior.sum(axis=1)
        lapse_shares = (posterior.sum(axis=(0, 2)) + 0.2) / (len(start) + 0.2 * len(LAPSES))
    return float(log_likelihoods.sum() + (pseudo * np.log(theta)).sum())
