"""Weighted correlations between people's scores on two halves of the statements.

A score is taken less what its statements' prevalences predict. Otherwise people who were given
harder statements would score higher on both halves, even with independent beliefs.
"""

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.beliefs import Beliefs, Comparable
from doxa.analyses.prevalence.scores import SHARE_BINS
from doxa.framework.tasks import Progress, unwatched
from doxa.numerics.contrasts import ratio

_SCORES_AT_ONCE = 100_000


def random_halves(rng: np.random.Generator, splits: int, statements: int) -> np.ndarray:
    return rng.permuted(np.tile(np.arange(statements) < statements // 2, (splits, 1)), axis=1)


def split_halves(
    sample: Comparable, weights: np.ndarray, halves: np.ndarray, progress: Progress = unwatched
) -> pd.DataFrame:
    """The table `split_half`. `halves`: (splits, statements) is true for the first half."""
    beliefs, first = sample.beliefs, np.ascontiguousarray(halves.T, float)
    excess = beliefs.held - beliefs.means(weights, beliefs.held)[beliefs.statement]
    # With everyone on the same few statements, their covariances answer for every split.
    if sample.in_shares or beliefs.shape[1] > 2000:
        n, aa, bb, ab = _person_by_person(beliefs, excess, weights, first, progress)
    else:
        matrix, n = beliefs.matrix(excess), np.full(len(halves), np.count_nonzero(beliefs.rated))
        covariance = (matrix.T * weights) @ matrix / weights[beliefs.rated > 0].sum()
        a, b = first / first.sum(axis=0), (1 - first) / (1 - first).sum(axis=0)
        aa, bb, ab = ((x * (covariance @ y)).sum(axis=0) for x, y in [(a, a), (b, b), (a, b)])
    # Rounding leaves a constant score with a variance just off zero.
    r = (ab / np.sqrt(np.where(np.minimum(aa, bb) > 1e-14, aa * bb, np.nan))).clip(-1, 1)
    return pd.DataFrame({"split": np.arange(1, len(r) + 1), "n": n, "r": r, "r2": r**2})


def split_scores(sample: Comparable, weights: np.ndarray, half: np.ndarray) -> pd.DataFrame:
    """The share of people with each pair of scores, where `half`: (statements,) is the first."""
    beliefs, top = sample.beliefs, SHARE_BINS if sample.in_shares else 1
    sides = np.column_stack([half, ~half]).astype(float)
    scores, rated = beliefs.sparse(beliefs.held) @ sides, beliefs.present @ sides
    both = rated.min(axis=1) > 0
    scores = scores[both] / rated[both] if sample.in_shares else scores[both]
    pairs = pd.DataFrame(np.rint(scores * top) / top, columns=["first_half", "second_half"])
    pairs["share"] = weights[both] / weights[both].sum()
    return pairs.groupby(["first_half", "second_half"], as_index=False).sum()


def _person_by_person(
    beliefs: Beliefs, excess: np.ndarray, weights: np.ndarray, first: np.ndarray, progress: Progress
) -> tuple[np.ndarray, ...]:
    """For each split: how many rated both halves, their variances on each, and the covariance."""
    matrix, totals = beliefs.sparse(excess), beliefs.by_person(excess)
    n, sums = np.zeros(first.shape[1], int), np.zeros((6, first.shape[1]))
    step = max(_SCORES_AT_ONCE // first.shape[1], 1)
    for start in range(0, len(weights), step):
        progress(start / len(weights))
        rows = slice(start, start + step)
        part, size = matrix[rows] @ first, beliefs.present[rows] @ first
        rest = beliefs.rated[rows, None] - size
        both = size * rest > 0
        scale = both / np.maximum(size * rest, 1)
        a, b = part * rest * scale, (totals[rows, None] - part) * size * scale
        n += both.sum(axis=0)
        sums += [weights[rows] @ values for values in (both, a, b, a * a, b * b, a * b)]
    a, b, aa, bb, ab = ratio(sums[1:], sums[0])
    return n, aa - a * a, bb - b * b, ab - a * b
