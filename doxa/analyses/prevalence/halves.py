"""Weighted correlations between people's scores on two halves of the statements.

A score is taken less what its statements' prevalences predict. Otherwise people who were given
harder statements would score higher on both halves, even with independent beliefs.
"""

from dataclasses import dataclass

import numpy as np

from doxa.analyses.prevalence.beliefs import Comparable, alike, questionnaires, ratio, side_sums
from doxa.analyses.prevalence.scores import SHARE_BINS
from doxa.framework.tasks import Progress, unwatched
from doxa.numerics.kernel import kernel

_RATINGS_BY_SPLITS_AT_ONCE = 500_000_000


@dataclass(frozen=True)
class Halves:
    """`r` and `n` have an entry for each split.

    `scores` is (2, pairs): the pairs of scores in the first split, which `share` of people have.
    """

    r: np.ndarray
    n: np.ndarray
    scores: np.ndarray
    share: np.ndarray


def random_halves(rng: np.random.Generator, splits: int, statements: int) -> np.ndarray:
    return rng.permuted(np.tile(np.arange(statements) < statements // 2, (splits, 1)), axis=1)


def split_halves(
    sample: Comparable, weights: np.ndarray, halves: np.ndarray, progress: Progress = unwatched
) -> Halves:
    """`halves` is (splits, statements), and true for those in the first half."""
    beliefs, w = sample.beliefs, weights[sample.beliefs.person]
    # A few statements can be split in only a few ways.
    split, is_new = alike(
        halves.view(np.uint8).ravel(), np.arange(len(halves) + 1) * halves.shape[1]
    )
    chosen = np.ascontiguousarray(halves[is_new].T, np.uint8)
    chances, questionnaire = side_sums(beliefs, weights).prevalence, questionnaires(beliefs)[0]
    order, sums = np.argsort(questionnaire, kind="stable"), np.zeros((7, chosen.shape[1]))
    step = max(_RATINGS_BY_SPLITS_AT_ONCE * len(w) // (len(beliefs.side) * chosen.shape[1]), 1)
    for start in range(0, len(w), step):
        progress(start / len(w))
        raters = beliefs.starts, beliefs.side, w, questionnaire, order[start : start + step]
        _add_moments(*raters, chances, chosen, np.zeros(chosen.shape[1], np.int16), sums)
    sums = sums[:, split]
    a, b, aa, bb, ab = ratio(sums[2:], sums[1])
    # Rounding leaves a constant score with a variance just off zero.
    spreads = np.array([aa - a * a, bb - b * b])
    r = (ab - a * b) / np.sqrt(np.where(spreads > 1e-14, spreads, np.nan).prod(axis=0))
    return Halves(r.clip(-1, 1), sums[0].astype(int), *_pairs_of_scores(sample, w, halves[0]))


def _pairs_of_scores(
    sample: Comparable, weights: np.ndarray, half: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    beliefs, top = sample.beliefs, SHARE_BINS if sample.in_shares else 1
    held = beliefs.by_rater(np.outer(half, [False, True]).take(beliefs.side))
    scores = np.array([held, beliefs.count - held], float)
    if sample.in_shares:
        rated = beliefs.by_rater(half.repeat(2).take(beliefs.side))
        scores = ratio(scores, np.array([rated, beliefs.rated - rated]))
    both = ~np.isnan(scores).any(axis=0)
    first, second = np.rint(scores[:, both] * top).astype(int)
    width, weights = second.max(initial=0) + 1, weights[both]
    pairs = np.flatnonzero(np.bincount(first * width + second))
    share = np.bincount(first * width + second, weights / weights.sum())[pairs]
    return np.array(np.divmod(pairs, width)) / top, share


@kernel
def _add_moments(
    starts: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    questionnaire: np.ndarray,
    order: np.ndarray,
    chances: np.ndarray,
    chosen: np.ndarray,
    held: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to `sums` (7, splits) the count of raters, and their weighted 1, a, b, a², b² and ab.

    a and b are a rater's mean excess over `chances` on the statements `chosen` (statements, splits)
    and on the rest. Someone who rated only one half adds nothing. All but the number of beliefs
    `held` in a half is the same for those with one questionnaire, whom `order` puts together.
    """
    splits, current, in_all = len(held), -1, 0.0
    expected, size, both = np.zeros(splits), np.zeros(splits), np.zeros(splits)
    per_a, per_b, a, b = np.zeros(splits), np.zeros(splits), np.zeros(splits), np.zeros(splits)
    for i in order:
        if questionnaire[i] != current:
            current, in_all, rated = questionnaire[i], 0.0, starts[i + 1] - starts[i]
            for s in range(splits):
                expected[s] = size[s] = 0.0
            for entry in range(starts[i], starts[i + 1]):
                chance, inside = chances[side[entry] >> 1], chosen[side[entry] >> 1]
                in_all += chance
                for s in range(splits):
                    expected[s] += chance * inside[s]
                    size[s] += inside[s]
            # Several short loops are vectorised, where one long one is not.
            for s in range(splits):
                both[s] = 1.0 if size[s] * (rated - size[s]) > 0 else 0.0
                scale = both[s] / (size[s] * (rated - size[s]) + 1 - both[s])
                per_a[s], per_b[s] = (rated - size[s]) * scale, size[s] * scale
        whole = -in_all
        for entry in range(starts[i], starts[i + 1]):
            if side[entry] & 1:
                whole, inside = whole + 1, chosen[side[entry] >> 1]
                for s in range(splits):
                    held[s] += inside[s]
        for s in range(splits):
            part = held[s] - expected[s]
            a[s], b[s], held[s] = part * per_a[s], (whole - part) * per_b[s], 0
        _add_products(sums[0], 1.0, both, both)
        _add_products(sums[1], weights[i], both, both)
        _add_products(sums[2], weights[i], a, both)
        _add_products(sums[3], weights[i], b, both)
        _add_products(sums[4], weights[i], a, a)
        _add_products(sums[5], weights[i], b, b)
        _add_products(sums[6], weights[i], a, b)


@kernel
def _add_products(sums: np.ndarray, weight: float, x: np.ndarray, y: np.ndarray) -> None:
    for s in range(len(sums)):
        sums[s] += weight * x[s] * y[s]
