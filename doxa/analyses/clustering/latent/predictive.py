"""What a concept's versions expect of new people's answers."""

from collections.abc import Sequence

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.versions import VersionModel


def answer_chances(
    model: VersionModel,
    data: Indicators,
    codes: Sequence[Sequence[int]],
    counts: np.ndarray,
    person: np.ndarray,
    question: np.ndarray,
) -> np.ndarray:
    """(rows, most options): each answer's chance, given the person's answers to other questions.

    `data` is folded, and `codes` is its folding's. The chance of a side of a scale is divided among
    its ratings as the study's were, whose `counts` run through every question's options.
    """
    posterior = model.classes.posterior(data)[0].reshape(-1, len(data.matrix)).astype(float)
    chances = model.classes.chances(data.guessing).reshape(len(posterior), -1)
    widths = np.array([len(own) for own in codes])
    found, uses = (
        np.zeros((len(person), widths.max())),
        np.split(counts + 0.5, widths.cumsum()[:-1]),
    )
    order = np.argsort(question, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(question[order])) + 1):
        q, who = question[rows[0]], person[rows]
        given, sides = data.chosen[who, q], np.array(codes[q])
        # Dividing an answer's chance out of the posterior takes that answer back.
        without = posterior[:, who] / np.where(given == MISSING, 1, chances[:, given])
        within = uses[q] / np.bincount(sides, uses[q])[sides]
        found[rows, : widths[q]] = without.T @ chances[:, data.starts[q] + sides] * within
    return found / found.sum(axis=1, keepdims=True)
