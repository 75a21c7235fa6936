"""Binary outcomes, counted by their predictors' values.

Most predictors of certainty take few values, so a person's rows come down to a few tallies.
"""

import math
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

    def thresholds(self, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """In each span, a value with only 0s on one side and only 1s on the other, or else NaN."""
        found = np.empty(len(bounds) - 1)
        _find_thresholds(bounds, values, self.counts, self.successes, found)
        return found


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


@kernel(reorder_sums=True)
def _find_thresholds(
    bounds: np.ndarray, x: np.ndarray, counts: np.ndarray, successes: np.ndarray, found: np.ndarray
) -> None:
    for span in range(len(found)):
        low0 = low1 = math.inf
        high0 = high1 = -math.inf
        for i in range(bounds[span], bounds[span + 1]):
            if successes[i] > 0:
                low1, high1 = min(low1, x[i]), max(high1, x[i])
            if successes[i] < counts[i]:
                low0, high0 = min(low0, x[i]), max(high0, x[i])
            found[span] = low1 if low1 >= high0 - TIE else low0
            if low1 < high0 - TIE and low0 < high1 - TIE:
                found[span] = math.nan
                break
