"""One opened space."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doxa.errors import InputError, LimitError
from doxa.spaces.encoder import Encoder
from doxa.spaces.interface import CASES, MOST_NEIGHBOURS, MOST_TEXTS, Case, Lookup, Neighbours
from doxa.spaces.matching import match_texts
from doxa.spaces.scan import largest_products
from doxa.spaces.stored import Stored
from doxa.spaces.vocabulary import Vocabulary


class Space:
    def __init__(self, stored: Stored) -> None:
        self.info = stored.info
        self._arrays = stored.arrays
        self._matrix = stored.arrays["vectors"]
        self._vocabulary = Vocabulary(stored.arrays)

    def lookup(self, texts: Sequence[str], case: Case) -> Lookup:
        if case not in CASES:
            raise InputError(f"The case cannot be {case!r}. Choose auto, lower or title.")
        if len(texts) > MOST_TEXTS:
            raise LimitError(f"At most {MOST_TEXTS:,} texts are looked up at once. Give fewer.")
        if self.info.words is None:
            return self._encode(texts)
        return match_texts(self.info, self._vocabulary, self._matrix, texts, case)

    def nearest(self, vectors: NDArray, count: int) -> Neighbours:
        vectors = np.atleast_2d(np.asarray(vectors, np.float64))
        if vectors.shape[1:] != (self.info.dimensions,):
            raise InputError(
                f"The space {self.info.name!r} has {self.info.dimensions} dimensions, "
                f"but each vector given has {vectors.shape[-1]} numbers."
            )
        if not np.isfinite(vectors).all():
            raise InputError("A vector has a missing or infinite number. Give finite numbers.")
        if count < 1:
            raise InputError(f"The count of nearest words cannot be {count}. Ask for 1 or more.")
        if len(vectors) * min(count, len(self._matrix)) > MOST_NEIGHBOURS:
            raise LimitError(
                f"One scan returns at most {MOST_NEIGHBOURS:,} words in all. "
                "Ask for fewer words, or about fewer vectors."
            )
        if not len(vectors):
            return Neighbours([], np.empty((0, count)))
        rows, scores = largest_products(self._matrix, vectors, count)
        return Neighbours([[self._vocabulary[row] for row in of] for of in rows.tolist()], scores)

    def _encode(self, texts: Sequence[str]) -> Lookup:
        """Frequent words were encoded at installation, and need no model."""
        rows = [self._vocabulary.forms(text).get(text.lower(), -1) for text in texts]
        vectors, methods = self._matrix[rows], np.full(len(rows), "exact", object)
        if new := [index for index, row in enumerate(rows) if row < 0]:
            vectors[new], methods[new] = self._encoder.encode([texts[index] for index in new])
        matched = [None if how == "missing" else t for t, how in zip(texts, methods, strict=True)]
        return Lookup(self.info, "lower", vectors, matched, methods.tolist(), [], {})

    @functools.cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._arrays)
