"""What the science may ask of vector spaces, whether they are in this process or in a service."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, get_args

if TYPE_CHECKING:
    from numpy.typing import NDArray

Case = Literal["auto", "lower", "title"]
CASES = get_args(Case)
MOST_TEXTS = 500_000
# The most words that one scan returns, over all its vectors.
MOST_NEIGHBOURS = 1_000_000


@dataclass(frozen=True)
class SpaceInfo:
    """`words` is None for a space that encodes any phrase and so has no vocabulary."""

    name: str
    sha256: str
    dimensions: int
    words: int | None


@dataclass(frozen=True)
class Lookup:
    """The vectors of n texts.

    `vectors` is (n, dimensions), float32, of unit length, and NaN where `method` is "missing".
    `matched` is what was found, and `method` is exact, variant, words, partial or missing.
    `ambiguous` lists the texts whose forms in two cases are far apart, and `suggestions` has
    near spellings for those of the first 100 missing texts that have any.
    """

    space: SpaceInfo
    case: Literal["lower", "title"]
    vectors: NDArray
    matched: list[str | None]
    method: list[str]
    ambiguous: list[str]
    suggestions: dict[str, list[str]]


@dataclass(frozen=True)
class Neighbours:
    """For each of k vectors, the words whose unit vectors have the largest dot products with it.

    `scores` is (k, count), largest first.
    """

    words: list[list[str]]
    scores: NDArray


class Spaces(Protocol):
    """A `space` of None is the default one. An unknown name is an `InputError`."""

    def lookup(self, space: str | None, texts: Sequence[str], case: Case = "auto") -> Lookup:
        """The texts are one domain: with "auto" they settle their case together."""

    def nearest(self, space: str | None, vectors: NDArray, count: int) -> Neighbours:
        """An exact scan of the whole vocabulary, or of frequent words in a space without one."""
