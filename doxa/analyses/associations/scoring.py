"""A word's association, w·s, under each domain's weights."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.associations.beliefs import Beliefs
from doxa.analyses.estimation.vectors import fold, look_up_again
from doxa.spaces.interface import Spaces


def rank_words(
    beliefs: Beliefs, words: Sequence[str], scores: NDArray, keep_judged: bool
) -> Iterator[pd.DataFrame]:
    """Each domain's block of the table `associations`."""
    folded = [fold(word) for word in words]
    for domain, column in zip(beliefs.domains, scores.T, strict=True):
        judged = set() if keep_judged else set(map(fold, beliefs.judged(domain)))
        order = np.argsort(-column, kind="stable")[: np.isfinite(column).sum()]
        kept = [i for i in order.tolist() if folded[i] not in judged]
        yield _block(domain, [words[i] for i in kept], column[kept], np.arange(len(kept)) + 1)


def scan_words(beliefs: Beliefs, spaces: Spaces, count: int) -> Iterator[pd.DataFrame]:
    """The `count` words at each end of the whole vocabulary, with their ranks in it."""
    space, items = beliefs.spaces[0], [beliefs.judged(domain) for domain in beliefs.domains]
    look_up_again(spaces, beliefs.spaces, items[0][:1])  # It may have changed by now.
    # Spares replace the judged items, in their several cases, and tokens such as "###".
    wanted = min(2 * count + 3 * min(max(map(len, items)), 2_000), space["words"])
    for first in range(0, len(beliefs.domains), 25):
        weights = beliefs.weights[:, first : first + 25].T
        ends = spaces.nearest(space["name"], np.vstack([weights, -weights]), wanted)
        for offset in range(len(weights)):
            judged, ranked = set(map(fold, items[first + offset])), {}
            for row, sign in ((offset, 1), (offset + len(weights), -1)):
                words = ends.words[row]
                usable = [
                    index
                    for index, word in enumerate(words)
                    if any(map(str.isalpha, word)) and fold(word) not in judged
                ]
                for index in usable[:count]:
                    rank = index + 1 if sign > 0 else space["words"] - index
                    ranked[words[index]] = rank, sign * ends.scores[row, index]
            words = sorted(ranked, key=ranked.__getitem__)
            ranks, scores = np.array([ranked[word] for word in words]).reshape(-1, 2).T
            yield _block(beliefs.domains[first + offset], words, scores, ranks.astype(int))


def _block(domain: str, words: list[str], scores: NDArray, ranks: NDArray) -> pd.DataFrame:
    columns = {"word": pd.array(words, "str"), "association": scores, "rank": ranks}
    return pd.DataFrame({"domain": domain, **columns})
