"""Belief scores: their distribution beside that of independent beliefs, and split halves."""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np
from scipy import sparse

from doxa.survey.linearisation import means, ratio

SHARE_BINS = 20
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Beliefs:
    """An entry for each person and statement that they rated, in that order.

    `held` is 1 for a misinformed belief and otherwise 0. Every statement has a rater.
    """

    person: np.ndarray
    statement: np.ndarray
    held: np.ndarray
    statements: int


@dataclass(frozen=True)
class Scores:
    """An entry for each person with a rating. Their beliefs lie from `starts[i]` to the next."""

    person: np.ndarray
    starts: np.ndarray
    rated: np.ndarray
    count: np.ndarray


@dataclass(frozen=True)
class Comparable:
    """Scores that can be compared: counts of those who rated everything, or else shares."""

    beliefs: Beliefs
    scores: Scores
    in_shares: bool

    @property
    def values(self) -> np.ndarray:
        return self.scores.count / (self.scores.rated if self.in_shares else 1)


@dataclass(frozen=True)
class Distribution:
    """Shares of people at each `score`. `dispersion` is the variance over that of independence."""

    score: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    unweighted: np.ndarray
    dispersion: float


@dataclass(frozen=True)
class Halves:
    """`r` and `n` have an entry for each split. `first` is (people, 2): the first one's scores."""

    r: np.ndarray
    n: np.ndarray
    first: np.ndarray


def score(beliefs: Beliefs) -> Scores:
    starts = np.flatnonzero(np.diff(beliefs.person, prepend=-1, append=-1))
    count = np.add.reduceat(beliefs.held, starts[:-1]).astype(int)
    return Scores(beliefs.person[starts[:-1]], starts, np.diff(starts), count)


def comparable(beliefs: Beliefs) -> Comparable:
    """Counts if at least half of the raters rated every statement."""
    scores = score(beliefs)
    complete = scores.rated == beliefs.statements
    if complete.all() or complete.mean() < 0.5:
        return Comparable(beliefs, scores, in_shares=not complete.all())
    rows = complete.repeat(scores.rated)
    kept = Beliefs(
        beliefs.person[rows], beliefs.statement[rows], beliefs.held[rows], beliefs.statements
    )
    return Comparable(kept, score(kept), in_shares=False)


def distribution(sample: Comparable, weights: np.ndarray) -> Distribution:
    """Independence gives each person a Poisson-binomial over the statements that they rated."""
    scores, chances = sample.scores, _chances(sample.beliefs, weights)
    w = weights[scores.person] / weights[scores.person].sum()
    top = SHARE_BINS if sample.in_shares else sample.beliefs.statements
    bins = (2 * top * scores.count + scores.rated) // (2 * scores.rated)
    spread = w @ (scores.count - np.add.reduceat(chances, scores.starts[:-1])) ** 2
    by_chance = w @ np.add.reduceat(chances * (1 - chances), scores.starts[:-1])
    return Distribution(
        np.arange(top + 1) / top if sample.in_shares else np.arange(top + 1),
        np.bincount(bins, w, top + 1),
        _poisson_binomials(chances, scores.starts, w, top),
        np.bincount(bins, minlength=top + 1) / len(bins),
        float(ratio(spread, by_chance)),
    )


def split_halves(
    sample: Comparable,
    weights: np.ndarray,
    halves: np.ndarray,
    progress: Callable[[float], None] = lambda _: None,
) -> Halves:
    """Weighted correlations between the two halves of each row of `halves` (splits, statements).

    A score is taken less what its statements' prevalences predict. Otherwise people who were given
    harder statements would score higher on both halves, even with independent beliefs.
    """
    beliefs, scores = sample.beliefs, sample.scores
    w, shape = weights[scores.person], (len(scores.person), beliefs.statements)

    def matrix(values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values, beliefs.statement, scores.starts), shape)

    excess = matrix(beliefs.held - _chances(beliefs, weights))
    rated, overall = matrix(np.ones(len(beliefs.held))), excess.sum(axis=1)[:, None]
    r, n, step = np.empty(len(halves)), np.full(len(halves), len(w)), max(_MOST_CELLS // len(w), 1)
    for start in range(0, len(halves), step):
        progress(start / len(halves))
        chunk = slice(start, start + step)
        chosen = np.ascontiguousarray(halves[chunk].T, dtype=float)
        a = excess @ chosen
        b, both = overall - a, np.ones((len(w), 1))
        if sample.in_shares:
            in_a = rated @ chosen
            in_b = scores.rated[:, None] - in_a
            both = (in_a > 0) & (in_b > 0)
            a, b, n[chunk] = both * a / in_a.clip(1), both * b / in_b.clip(1), both.sum(axis=0)
        r[chunk] = _correlations(a, b, w, w @ both)
    sides = np.column_stack([halves[0], ~halves[0]]).astype(float)
    first = matrix(beliefs.held) @ sides
    return Halves(r, n, ratio(first, rated @ sides) if sample.in_shares else first)


def _correlations(a: np.ndarray, b: np.ndarray, w: np.ndarray, total: np.ndarray) -> np.ndarray:
    def covariance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return ratio(w @ (x * y) - ratio((w @ x) * (w @ y), total), total)

    # Rounding leaves a constant score with a variance just off zero.
    spreads = [np.where(v > 1e-14, v, np.nan) for v in (covariance(a, a), covariance(b, b))]
    return (covariance(a, b) / np.sqrt(spreads[0] * spreads[1])).clip(-1, 1)


def _chances(beliefs: Beliefs, weights: np.ndarray) -> np.ndarray:
    """For each entry, its statement's prevalence among these people."""
    found = means(beliefs.held, weights[beliefs.person], beliefs.statement, beliefs.statements)
    return found.mean[beliefs.statement]


@numba.njit(cache=True, nogil=True)
def _poisson_binomials(
    chances: np.ndarray, starts: np.ndarray, weights: np.ndarray, top: int
) -> np.ndarray:
    """The weighted mixture of people's distributions, with count/rated rounded to 1/top."""
    mixture, mass, pending = np.zeros(top + 1), np.zeros(len(chances) + 1), 0.0
    for person in range(len(weights)):
        start, rated = starts[person], starts[person + 1] - starts[person]
        pending += weights[person]
        # Neighbours with the same chances share one convolution.
        same = person + 1 < len(weights) and starts[person + 2] - starts[person + 1] == rated
        for j in range(start, start + rated):
            same = same and chances[j] == chances[j + rated]
        if same:
            continue
        mass[0] = 1.0
        for j in range(rated):
            p, mass[j + 1] = chances[start + j], 0.0
            for k in range(j + 1, 0, -1):
                mass[k] = mass[k] * (1 - p) + mass[k - 1] * p
            mass[0] *= 1 - p
        for k in range(rated + 1):
            mixture[(2 * top * k + rated) // (2 * rated)] += pending * mass[k]
        pending = 0.0
    return mixture
