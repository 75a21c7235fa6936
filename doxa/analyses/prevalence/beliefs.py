"""Who rated which statement how, as the entries of a sparse matrix of people by statements."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from doxa.analyses.survey.design import Matrix
from doxa.numerics.contrasts import ratio

RIGHT, NEITHER, MISINFORMED = 0, 1, 2


@dataclass(frozen=True)
class Beliefs:
    """Person i has the entries from `starts[i]` to the next, which may be none.

    `statement`, `rating` (0 to 100) and `answer` (`RIGHT`, `NEITHER` or `MISINFORMED`) are
    (entries,). `factual` is (statements,).
    """

    starts: np.ndarray
    statement: np.ndarray
    rating: np.ndarray
    answer: np.ndarray
    factual: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, len(self.factual)

    @cached_property
    def rated(self) -> np.ndarray:
        """Each person's number of ratings."""
        return np.diff(self.starts)

    @cached_property
    def held(self) -> np.ndarray:
        return self.answer == MISINFORMED

    @cached_property
    def count(self) -> np.ndarray:
        """Each person's number of misinformed beliefs."""
        return self.by_person(self.held)

    @cached_property
    def rated_by_truth(self) -> np.ndarray:
        """(people, 2): each person's numbers of false and of true statements."""
        return self.by_truth(self.present.data)

    @cached_property
    def person_and_truth(self) -> np.ndarray:
        """Each entry's index into a flattened (people, 2)."""
        return self.of_person(2 * np.arange(self.shape[0])) + self.factual[self.statement]

    @cached_property
    def wrongness(self) -> np.ndarray:
        """Each entry's distance from the right end of the scale, from 0 to 1."""
        return np.abs(self.rating / 100 - self.factual[self.statement])

    @cached_property
    def present(self) -> sparse.csr_array:
        return self.sparse(np.ones(len(self.statement)))

    def sparse(self, values: np.ndarray) -> sparse.csr_array:
        """(people, statements), with a value for each entry."""
        return sparse.csr_array(
            (np.asarray(values, float), self.statement, self.starts), self.shape
        )

    def matrix(self, values: np.ndarray | None = None) -> Matrix:
        """The same, of 1s by default, but dense where that is quicker."""
        matrix = self.present if values is None else self.sparse(values)
        cells = self.shape[0] * self.shape[1]
        if matrix.nnz == cells:
            return matrix.data.reshape(self.shape)
        return matrix.toarray() if matrix.nnz > cells / 4 else matrix

    def of_person(self, values: np.ndarray) -> np.ndarray:
        """(people,) as (entries,)."""
        return values.repeat(self.rated)

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """Each person's sum of the entries' `values`."""
        return self.sparse(values) @ np.ones(self.shape[1])

    def by_truth(self, values: np.ndarray) -> np.ndarray:
        """(people, 2): each person's sums of `values` over false and over true statements."""
        matrix = self.sparse(values)
        return np.column_stack([matrix @ (1.0 - self.factual), matrix @ (1.0 * self.factual)])

    def means(
        self, weights: np.ndarray, values: np.ndarray, among: np.ndarray | None = None
    ) -> np.ndarray:
        """Each statement's mean of the entries' `values`, with people's `weights`."""
        if among is None:
            return ratio(weights @ self.sparse(values), weights @ self.present)
        return ratio(weights @ self.sparse(values * among), weights @ self.sparse(among))

    def where(self, kept: np.ndarray) -> "Beliefs":
        """Some of the entries, with the same people and statements."""
        if kept.all():
            return self
        index = np.flatnonzero(kept)
        starts = np.searchsorted(index, self.starts).astype(self.starts.dtype)
        entries = self.statement[index], self.rating[index], self.answer[index]
        return Beliefs(starts, *entries, self.factual)

    def about(self, chosen: np.ndarray) -> "Beliefs":
        """The `chosen`: (statements,) alone, numbered afresh."""
        if chosen.all():
            return self
        part, numbers = self.where(chosen[self.statement]), chosen.cumsum(dtype=np.int32) - 1
        return replace(part, statement=numbers[part.statement], factual=self.factual[chosen])


@dataclass(frozen=True)
class Comparable:
    """Scores that can be compared: counts of those who rated everything, or else shares."""

    beliefs: Beliefs
    in_shares: bool


def comparable(beliefs: Beliefs) -> Comparable:
    """Counts if at least half of the raters rated every statement."""
    complete = beliefs.rated == beliefs.shape[1]
    if 2 * complete.sum() < np.count_nonzero(beliefs.rated):
        return Comparable(beliefs, in_shares=True)
    return Comparable(beliefs.where(beliefs.of_person(complete)), in_shares=False)
