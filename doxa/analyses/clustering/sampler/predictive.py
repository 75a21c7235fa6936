"""What a fitted partition expects of new people, each judged alone."""

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING
from doxa.analyses.clustering.sampler.posterior import Priors


def predict_people(
    counts: np.ndarray, sizes: np.ndarray, priors: Priors, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Membership (people, clusters + 1), a new cluster last, and chances (people, questions).

    Those are of a question's first option, given the person's answers to the other questions.
    `counts`: (clusters, questions, 2). `answers`: (people, questions).
    """
    counts = np.concatenate([counts, np.zeros_like(counts[:1])]) + priors.alpha
    chances = counts / counts.sum(axis=2, keepdims=True)
    first, second = chances[..., 0], chances[..., 1]
    scores = (answers == 0) @ np.log(first).T + (answers == 1) @ np.log(second).T
    scores += np.log(priors.seats(np.append(sizes, 0)))
    membership = np.exp(scores - scores.max(axis=1, keepdims=True))
    membership /= membership.sum(axis=1, keepdims=True)
    # Dividing an answer's chance out of the membership takes that answer back.
    without = np.where(
        answers == 0, 1 / (membership @ (1 / first)), 1 - 1 / (membership @ (1 / second))
    )
    return membership, np.where(answers == MISSING, membership @ first, without)
