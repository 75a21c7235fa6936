"""The vectors of the words to score."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.vectors import Found, OwnVectors, describe_missing, look_up_again
from doxa.errors import InputError, LimitError
from doxa.prose import counted
from doxa.spaces.frequent import frequent_words
from doxa.spaces.interface import Case, Spaces

FREQUENT_WORDS = 5_000
MOST_WORDS = 100_000


@dataclass(frozen=True)
class Lexicon:
    """The user's `own` vectors, or else the spaces that are `recorded` with the judged items."""

    own: OwnVectors | None
    recorded: list[dict[str, Any]]
    spaces: Spaces

    def find(self, words: Sequence[str], case: Case = "auto") -> Found:
        if self.own:
            return self.own.find(words)
        return look_up_again(self.spaces, self.recorded, words, case)

    def has_any(self, words: Iterable[str]) -> bool:
        """It looks up no more than it must, which is seldom more than the first few."""
        remaining, size = iter(words), 10
        while part := list(itertools.islice(remaining, size)):
            if self.find(part).present.any():
                return True
            size *= 10
        return False

    def require_some(self, table: str, words: Collection[str]) -> None:
        """Refuse a table's different words if they are too many, or none has a vector."""
        if len(words) > MOST_WORDS:
            raise LimitError(
                f"Table {table!r} has {len(words):,} different words, and may have "
                f"{MOST_WORDS:,}. Split it, or search the space with vocabulary=all.",
                table=table,
                parameter="vocabulary",
            )
        if not self.has_any(words):
            missing = describe_missing(list(words), self.find(list(words)))
            raise InputError(
                f"No word of table {table!r} has a vector: {missing}. "
                "Check the column of words, or use a space of their language.",
                table=table,
            )

    def vectors(self, table: str, words: Sequence[str], notes: list[str]) -> NDArray:
        """(words, dimensions), NaN for a word that has none."""
        found = self.find(words)
        if missing := int((~found.present).sum()):
            notes.append(
                f"Left out {counted(missing, 'word')} of {table!r} with no vector, of "
                f"{len(words):,}: {describe_missing(words, found)}."
            )
        return found.vectors

    def frequent(self, notes: list[str]) -> tuple[list[str], NDArray]:
        """The frequent English words that have vectors; or all of the user's own vectors."""
        if self.own:
            words = list(dict.fromkeys(self.own.items))
            return words, self.own.find(words).vectors
        words = list(frequent_words(FREQUENT_WORDS))
        found = self.find(words, "lower")
        whole = np.flatnonzero(np.isin(found.method, ["exact", "variant"]))
        if missing := len(words) - len(whole):
            notes.append(
                f"Left out {missing:,} of the {len(words):,} most frequent English words, which "
                "have no vector of their own."
            )
        return [words[i] for i in whole], found.vectors[whole]
