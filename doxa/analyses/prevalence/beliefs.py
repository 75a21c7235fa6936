"""Who holds which belief, and sums over the two sides of each statement."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from doxa.numerics.kernel import kernel


@dataclass(frozen=True)
class Beliefs:
    """An entry for each rater and statement that they rated, in that order.

    Rater i has the place `person[i]` among the weighted people, the entries from `starts[i]` to the
    next, and `count[i]` misinformed beliefs. An entry's `side` is twice its statement's place, plus
    1 if the belief is misinformed.
    """

    person: np.ndarray
    starts: np.ndarray
    count: np.ndarray
    side: np.ndarray
    statements: int

    @property
    def rated(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def of(self, chosen: np.ndarray) -> "Beliefs":
        """Those of the raters for whom `chosen` is true."""
        if chosen.all():
            return self
        starts, side = np.r_[0, self.rated[chosen].cumsum()], self.side[chosen.repeat(self.rated)]
        return Beliefs(self.person[chosen], starts, self.count[chosen], side, self.statements)

    def by_rater(self, values: np.ndarray) -> np.ndarray:
        """Each rater's sum of the entries' `values`."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.result_type(values, np.int32))


@dataclass(frozen=True)
class Comparable:
    """Scores that can be compared: counts of those who rated everything, or else shares."""

    beliefs: Beliefs
    in_shares: bool


@dataclass(frozen=True)
class SideSums:
    """Each is (statements, 2): the sums of 1, w, w², wv and wv² over the others and believers."""

    n: np.ndarray
    weight: np.ndarray
    square_weight: np.ndarray
    values: np.ndarray
    squares: np.ndarray

    @property
    def prevalence(self) -> np.ndarray:
        return ratio(self.weight[:, 1], self.weight.sum(axis=1))


def beliefs_of(person: np.ndarray, side: np.ndarray, statements: int) -> Beliefs:
    """From each entry's person and side."""
    starts = np.flatnonzero(np.r_[True, person[1:] != person[:-1], True])
    count = np.add.reduceat(side & 1, starts[:-1], dtype=np.int32)
    return Beliefs(person[starts[:-1]], starts, count, side, statements)


def comparable(beliefs: Beliefs) -> Comparable:
    """Counts if at least half of the raters rated every statement."""
    complete = beliefs.rated == beliefs.statements
    if complete.mean() < 0.5:
        return Comparable(beliefs, in_shares=True)
    return Comparable(beliefs.of(complete), in_shares=False)


def by_group(beliefs: Beliefs, groups: np.ndarray) -> Iterator[Beliefs]:
    """Each group of statements as a study of its own. `groups` numbers them from 0."""
    owners = groups.astype(np.int16).repeat(2).take(beliefs.side)
    person, order = beliefs.person.repeat(beliefs.rated), np.argsort(owners, kind="stable")
    for group, rows in enumerate(np.split(order, np.bincount(owners).cumsum()[:-1])):
        members = groups == group
        own = (members.repeat(2).cumsum() - 1).astype(np.int32)
        yield beliefs_of(person.take(rows), own.take(beliefs.side.take(rows)), int(members.sum()))


def by_category(beliefs: Beliefs, codes: np.ndarray, categories: int) -> Beliefs:
    """With a statement of its own for each category of people. Those with the code -1 are gone."""
    known, count = beliefs.of(codes[beliefs.person] >= 0), beliefs.statements
    side = known.side + (2 * count * codes[known.person]).repeat(known.rated)
    return replace(known, side=side, statements=count * categories)


def questionnaires(beliefs: Beliefs) -> tuple[np.ndarray, np.ndarray]:
    """`alike` for the statements that each rater rated."""
    return alike((beliefs.side >> 1).astype(np.int16), beliefs.starts)


def alike(values: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number from 0 for each run of `values` that equal runs share, and which are the first."""
    buffers = [None, pa.py_buffer(starts * values.itemsize), pa.py_buffer(values)]
    runs = pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers)
    codes = runs.dictionary_encode().indices.to_numpy().astype(np.int64)
    return codes, np.diff(np.maximum.accumulate(codes), prepend=-1) > 0


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def side_sums(
    beliefs: Beliefs,
    weights: np.ndarray,
    values: np.ndarray | None = None,
    centres: np.ndarray | None = None,
) -> SideSums:
    """v is a rater's `values` (raters, 2) for their side, less its `centres` (statements, 2)."""
    shape = beliefs.statements, 2
    values = np.zeros((len(beliefs.person), 2)) if values is None else values
    centres, sums = np.zeros(shape) if centres is None else centres, np.zeros((2 * shape[0], 5))
    _add_sums(beliefs.starts, beliefs.side, weights[beliefs.person], values, centres.ravel(), sums)
    n, *weighted = sums.T.reshape(5, *shape)
    return SideSums(n.astype(int), *weighted)


@kernel
def _add_sums(
    starts: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    centres: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(weights)):
        weight = weights[i]
        for entry in range(starts[i], starts[i + 1]):
            s = np.uint32(side[entry])
            value = values[i, s & 1] - centres[s]
            sums[s, 0] += 1
            sums[s, 1] += weight
            sums[s, 2] += weight * weight
            sums[s, 3] += weight * value
            sums[s, 4] += weight * value * value
