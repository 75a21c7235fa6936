"""Binary outcomes, counted by their predictors' values.

Most predictors of certainty take few values, so a person's rows come down to a few tallies.
"""

from dataclasses import dataclass

import numpy as np

from doxa.numerics.kernel import kernel

# A row is compared with this many of the latest tallies: more than a local accuracy has values.
_REMEMBERED = 8
TIE = 1e-9


@dataclass(frozen=True)
class Tallies:
    """Group g owns the tallies from `bounds[g]` to `bounds[g + 1]`. `x` is (terms, tallies)."""

    bounds: np.ndarray
    x: np.ndarray
    counts: np.ndarray
    successes: np.ndarray

    def thresholds(self, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """From each start on, a value that parts the 0s from the 1s, or else NaN."""
        by_answer = np.where([self.successes < self.counts, self.successes > 0], values, np.nan)
        low0, low1 = np.fmin.reduceat(by_answer, starts, axis=1)
        high0, high1 = np.fmax.reduceat(by_answer, starts, axis=1)
        return np.where(low1 >= high0 - TIE, low1, np.where(low0 >= high1 - TIE, low0, np.nan))


def tally(bounds: np.ndarray, x: np.ndarray, y: np.ndarray) -> Tallies:
    """Rows of one group that are equal in `x`, (terms, rows), are counted together."""
    # Numba checks signed indices for being negative, at every access.
    bounds = bounds.astype(np.uint32)
    ends, firsts = np.zeros_like(bounds), np.empty(len(y), np.intp)
    counts, successes = np.empty((2, len(y)))
    _count(bounds, x, y, ends, firsts, counts, successes)
    used = slice(ends[-1])
    return Tallies(ends, x.take(firsts[used], axis=1), counts[used], successes[used])


@kernel(reorder_sums=True)
def _count(
    bounds: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    ends: np.ndarray,
    firsts: np.ndarray,
    counts: np.ndarray,
    successes: np.ndarray,
) -> None:
    size, last = 0, x[-1]
    for group in range(len(bounds) - 1):
        start = size
        for i in range(bounds[group], bounds[group + 1]):
            index = size
            for earlier in range(size - 1, max(start, size - _REMEMBERED) - 1, -1):
                if last[firsts[earlier]] == last[i]:
                    index = earlier
                    for term in range(len(x) - 1):
                        if x[term, firsts[earlier]] != x[term, i]:
                            index = size
                    break
            if index == size:
                firsts[size], counts[size], successes[size] = i, 0, 0
                size += 1
            counts[index] += 1
            successes[index] += y[i]
        ends[group + 1] = size
