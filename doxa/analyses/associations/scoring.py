"""A word's association, w·s, under each domain's weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.vectors import (
    Found,
    OwnVectors,
    describe_missing,
    fold,
    look_up_again,
)
from doxa.errors import InputError, LimitError
from doxa.prose import counted
from doxa.spaces.frequent import frequent_words
from doxa.spaces.interface import Case, Spaces

FREQUENT_WORDS = 5_000
MOST_WORDS = 100_000


@dataclass(frozen=True)
class Beliefs:
    """`weights` is (dimensions, domains), and `judged` has each domain's items."""

    domains: list[str]
    weights: NDArray
    judged: list[list[str]]
    spaces: list[dict[str, Any]]


@dataclass(frozen=True)
class Scorer:
    """Scores the words of users' tables, and says in `warnings` what it could not."""

    beliefs: Beliefs
    own: OwnVectors | None
    spaces: Spaces
    warnings: list[str]

    def score(self, table: str, words: Sequence[str]) -> NDArray:
        """(words, domains), NaN for a word with no vector."""
        if len(words) > MOST_WORDS:
            raise LimitError(
                f"Table {table!r} has {len(words):,} different words, and may have "
                f"{MOST_WORDS:,}. Split it, or search the space with vocabulary=all.",
                table=table,
            )
        found = self._find(words, "auto")
        if not found.present.any():
            raise InputError(
                f"No word of table {table!r} has a vector: {describe_missing(words, found)}. "
                "Check the column of words, or use a space of their language.",
                table=table,
            )
        if missing := int((~found.present).sum()):
            self.warnings.append(
                f"Left out {counted(missing, 'word')} of {table!r} with no vector, of "
                f"{len(words):,}: {describe_missing(words, found)}."
            )
        return found.vectors @ self.beliefs.weights

    def score_frequent(self) -> tuple[list[str], NDArray]:
        """The frequent English words that have vectors; or all of the user's own vectors."""
        if self.own:
            words = list(dict.fromkeys(self.own.items))
            return words, self.own.find(words).vectors @ self.beliefs.weights
        words = list(frequent_words(FREQUENT_WORDS))
        found = self._find(words, "lower")
        whole = np.flatnonzero(np.isin(found.method, ["exact", "variant"]))
        if missing := len(words) - len(whole):
            self.warnings.append(
                f"Left out {missing:,} of the {len(words):,} most frequent English words, which "
                "have no vector of their own."
            )
        return [words[i] for i in whole], found.vectors[whole] @ self.beliefs.weights

    def _find(self, words: Sequence[str], case: Case) -> Found:
        if self.own:
            return self.own.find(words)
        return look_up_again(self.spaces, self.beliefs.spaces, words, case)


def rank_words(
    beliefs: Beliefs, words: Sequence[str], scores: NDArray, keep_judged: bool
) -> Iterator[dict[str, Any]]:
    """Each domain's block of the table `associations`."""
    folded = [fold(word) for word in words]
    for domain, items, column in zip(beliefs.domains, beliefs.judged, scores.T, strict=True):
        judged = set(map(fold, items))
        order = np.argsort(-column, kind="stable")[: np.isfinite(column).sum()]
        kept = [i for i in order if keep_judged or folded[i] not in judged]
        yield _block(domain, [words[i] for i in kept], column[kept], np.arange(len(kept)) + 1)


def scan_words(beliefs: Beliefs, spaces: Spaces, count: int) -> Iterator[dict[str, Any]]:
    """The `count` words at each end of the whole vocabulary, with their ranks in it."""
    space: Mapping[str, Any] = beliefs.spaces[0]
    look_up_again(spaces, beliefs.spaces, beliefs.judged[0][:1])  # It may have changed by now.
    # Spares replace the judged items, in their several cases, and tokens such as "###".
    wanted = min(2 * count + 3 * min(max(map(len, beliefs.judged)), 2_000), space["words"])
    for first in range(0, len(beliefs.domains), 25):
        weights = beliefs.weights[:, first : first + 25].T
        ends = spaces.nearest(space["name"], np.vstack([weights, -weights]), wanted)
        for offset in range(len(weights)):
            judged, ranked = set(map(fold, beliefs.judged[first + offset])), {}
            for row, sign in ((offset, 1), (offset + len(weights), -1)):
                words = ends.words[row]
                usable = [
                    place
                    for place, word in enumerate(words)
                    if any(map(str.isalpha, word)) and fold(word) not in judged
                ]
                for place in usable[:count]:
                    rank = place + 1 if sign > 0 else space["words"] - place
                    ranked[words[place]] = rank, sign * ends.scores[row, place]
            words = sorted(ranked, key=ranked.__getitem__)
            ranks, scores = np.array([ranked[word] for word in words]).reshape(-1, 2).T
            yield _block(beliefs.domains[first + offset], words, scores, ranks.astype(int))


def _block(domain: str, words: list[str], scores: NDArray, ranks: NDArray) -> dict[str, Any]:
    return {"domain": domain, "word": words, "association": scores, "rank": ranks}
