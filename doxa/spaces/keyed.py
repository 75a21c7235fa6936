"""Vectors that gensim holds: a user's `KeyedVectors`, or those of a fastText model."""

import hashlib
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from doxa.spaces.formats import MOST_DIMENSIONS, UNPACKERS, Block, FormatError, open_unpacked

_BLOCK_WORDS = 2048
_USE_VEC = "Add the .vec file that fastText writes beside it"


@runtime_checkable
class KeyedVectors(Protocol):
    """What is used of gensim's class, which takes a second to import."""

    index_to_key: list[Any]
    vectors: NDArray  # (words, dimensions)


def load_fasttext(path: Path) -> KeyedVectors:
    """The vectors of a model's vocabulary, each the mean of its word's and its n-grams'."""
    try:
        from gensim.models.fasttext import load_facebook_vectors
    except ImportError:
        raise FormatError(
            f"is a fastText model, which needs gensim, and this Python has none. {_USE_VEC}, "
            "or use Python 3.13"
        ) from None
    try:
        with _unpacked(path) as plain:
            return load_facebook_vectors(str(plain))
    except NotImplementedError:
        raise FormatError(f"is a supervised or quantized fastText model. {_USE_VEC}") from None
    except MemoryError:
        raise FormatError(f"is a fastText model too large for this memory. {_USE_VEC}") from None
    except (AssertionError, ValueError, struct.error):
        raise FormatError(
            "is a fastText model that is cut short or damaged. Get it again"
        ) from None


def keyed_blocks(keyed: KeyedVectors) -> Iterator[Block]:
    keys, vectors = keyed.index_to_key, keyed.vectors
    if len(keys) != len(vectors) or vectors.shape[1] > MOST_DIMENSIONS:
        raise FormatError(f"must have one vector of up to {MOST_DIMENSIONS:,} numbers for each key")
    for start in range(0, len(keys), _BLOCK_WORDS):
        rows = slice(start, start + _BLOCK_WORDS)
        # A key may be a number, and is None in a row that was set aside and never filled.
        words = ("" if key is None else str(key).replace("\n", " ") for key in keys[rows])
        tokens = [word.encode(errors="surrogatepass") for word in words]
        yield tokens, np.ascontiguousarray(vectors[rows], "<f4")


def keyed_sha256(keyed: KeyedVectors) -> str:
    """Of the words and vectors, since there is no file to take it of."""
    words, numbers = hashlib.sha256(), hashlib.sha256()
    for tokens, vectors in keyed_blocks(keyed):
        words.update(b"\n".join([*tokens, b""]))
        numbers.update(vectors.data)
    return hashlib.sha256(words.digest() + numbers.digest()).hexdigest()


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """gensim reads a compressed model's matrix from the compressed bytes, so it gets a copy."""
    if path.suffix.lower() not in UNPACKERS:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "model.bin")
        with open_unpacked(path) as packed, copy.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        yield copy
