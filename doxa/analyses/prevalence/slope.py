"""The slippery-slope test: do those who hold a belief score higher than those who do not?"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from doxa.analyses.prevalence.beliefs import Beliefs, Comparable, ratio, side_sums
from doxa.analyses.prevalence.linearisation import Design
from doxa.numerics.kernel import kernel

FEWEST = 5
# A share of the weight that is met exactly must not be missed by rounding.
JUST_UNDER = 1 - 1e-9


@dataclass(frozen=True)
class Contrast:
    """An entry for each statement. `n` and `mean` are (statements, 2): others, then believers.

    The test is NaN with under `FEWEST` people on a side, or where the scores never vary.
    """

    n: np.ndarray
    mean: np.ndarray
    se: np.ndarray
    df: np.ndarray

    @property
    def difference(self) -> np.ndarray:
        return self.mean[:, 1] - self.mean[:, 0]

    @property
    def half_interval(self) -> np.ndarray:
        return special.stdtrit(self.df, 0.975) * self.se

    @property
    def p(self) -> np.ndarray:
        return 2 * special.stdtr(self.df, -np.abs(self.difference / self.se))

    @property
    def p_holm(self) -> np.ndarray:
        return holm(self.p)


@dataclass(frozen=True)
class Slopes:
    """`inclusive` counts a statement in its own score, which gives believers one for nothing.

    `boxes` is (statements, 2, 4): each side's quartiles of the other scores, and unweighted median.
    """

    fair: Contrast
    inclusive: Contrast
    boxes: np.ndarray


def slopes(design: Design, sample: Comparable) -> Slopes:
    beliefs = sample.beliefs.of(sample.beliefs.rated > 1)
    count, rated = beliefs.count.astype(float)[:, None], beliefs.rated[:, None]
    others = (count - [0, 1]) / (rated - 1 if sample.in_shares else 1)
    fair = _contrast(design, beliefs, others)
    if sample.in_shares:
        inclusive = _contrast(design, beliefs, (count / rated).repeat(2, axis=1))
    else:
        inclusive = replace(fair, mean=fair.mean + np.array([0, 1]))
    return Slopes(fair, inclusive, _boxes(beliefs, design.weights, others, sample.in_shares))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjustment, over the entries that are not NaN."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def _contrast(design: Design, beliefs: Beliefs, scores: np.ndarray) -> Contrast:
    """`scores` is (raters, 2): a person's score as one of the others, and as a believer."""
    sums = side_sums(beliefs, design.weights, scores)
    mean, size = ratio(sums.values, sums.weight), ratio(sums.weight**2, sums.square_weight)
    linearised = design.variances(beliefs, scores, mean, ratio(np.array([-1, 1]), sums.weight))
    # A few believers often agree by chance, and then their own spread is far too small. So the
    # variance is at least what the spread of both sides together implies.
    squares = side_sums(beliefs, design.weights, scores, mean).squares
    within = ratio(squares.sum(axis=1), sums.weight.sum(axis=1))
    variance = np.maximum(linearised, within * (1 / size).sum(axis=1))
    tested = (sums.n.min(axis=1) >= FEWEST) & (within > 1e-20)
    welch = (1 / size).sum(axis=1) ** 2 / ratio(1 / size**2, size - 1).sum(axis=1)
    se, df = np.sqrt(np.where(tested, variance, np.nan)), np.where(tested, welch, np.nan)
    return Contrast(sums.n, mean, se, df)


def _boxes(
    beliefs: Beliefs, weights: np.ndarray, scores: np.ndarray, in_shares: bool
) -> np.ndarray:
    """A quantile is the lowest score at or below which lies that share of a side's weight."""
    sums, boxes = side_sums(beliefs, weights), np.full((beliefs.statements, 2, 4), np.nan)
    goals = np.dstack([sums.weight[..., None] * [0.25, 0.5, 0.75], sums.n / 2]) * JUST_UNDER
    # Counts put people in one order on both sides, and sort quickly. Shares need an order for each.
    keys = scores.T if in_shares else [beliefs.count.astype(np.int16)]
    for first, key in enumerate(keys):
        left, last = goals.reshape(-1, 4).copy(), np.zeros(goals.shape, np.int64)
        order, w = np.argsort(key, kind="stable"), weights[beliefs.person]
        _use_up(beliefs.starts, beliefs.side, w, order, left, last.reshape(-1, 4))
        for held in range(first, 2):
            some = sums.n[:, held] > 0
            boxes[some, held] = scores[last[some, held], held]
    return boxes


@kernel
def _use_up(
    starts: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    left: np.ndarray,
    last: np.ndarray,
) -> None:
    """Take raters in `order` from what is `left` of each side's goals, and note the `last` needed.

    Three goals are in weight, and the fourth in people.
    """
    for i in order:
        weight = weights[i]
        for entry in range(starts[i], starts[i + 1]):
            s = side[entry]
            for goal in range(4):
                if left[s, goal] > 0:
                    left[s, goal] -= weight if goal < 3 else 1.0
                    last[s, goal] = i
