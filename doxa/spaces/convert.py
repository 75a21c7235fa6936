"""From a vector file, or gensim's vectors, to a stored space, a block at a time.

gensim's reader holds a whole file in memory: 4.3 GB for word2vec, where this needs 0.7 GB.
"""

import hashlib
import lzma
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from isal import igzip_lib
from numpy.typing import NDArray
from tqdm import tqdm

from doxa.errors import InputError, listing
from doxa.spaces.formats import Block, FormatError, find_layout, is_fasttext_model, read_blocks
from doxa.spaces.interface import SpaceInfo
from doxa.spaces.keyed import KeyedVectors, keyed_blocks, keyed_sha256, load_fasttext
from doxa.spaces.stored import Writer
from doxa.spaces.vocabulary import index_words

# Bytes read out of step give numbers of every magnitude, as no training does.
_ABSURD = 1e15

Bar = Callable[..., tqdm]


def convert_file(name: str, source: Path, writer: Writer, bar: Bar) -> tuple[SpaceInfo, list[str]]:
    """The space that was written, and a sentence for each thing that was left out or mended."""
    with _explained(str(source)):
        count: int | None
        if is_fasttext_model(source):
            model = load_fasttext(source)
            blocks, count = keyed_blocks(model), len(model.index_to_key)
        else:
            layout = find_layout(source)
            blocks, count = read_blocks(source, layout), layout.words
        words = _write(name, blocks, count, writer, bar)
    with source.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return SpaceInfo(name, sha256, words.dimensions, len(words.kept)), words.notes()


def convert_keyed(
    name: str, source: KeyedVectors, writer: Writer, bar: Bar
) -> tuple[SpaceInfo, list[str]]:
    with _explained("The KeyedVectors"):
        words = _write(name, keyed_blocks(source), len(source.index_to_key), writer, bar)
    return SpaceInfo(name, keyed_sha256(source), words.dimensions, len(words.kept)), words.notes()


def _write(
    name: str, blocks: Iterable[Block], count: int | None, writer: Writer, bar: Bar
) -> "_Words":
    words = _Words()
    with bar(desc=f"Converting {name}", total=count, unit=" words", delay=2) as progress:
        for tokens, vectors in blocks:
            writer.append("vectors", words.admit(tokens, vectors))
            progress.update(len(tokens))
    if not words.kept:
        raise FormatError("holds no word with a usable vector")
    for part, array in index_words(words.kept).items():
        writer.append(part, array)
    return words


class _Words:
    """The usable words so far, in order, and the odd ones under what became of them."""

    def __init__(self) -> None:
        self.kept: list[str] = []
        self.dimensions = 0
        self._odd: dict[str, list[str]] = {}
        self._seen: set[str] = set()

    def notes(self) -> list[str]:
        return [f"{what}: {len(of):,} ({listing(of, most=5)})." for what, of in self._odd.items()]

    def admit(self, tokens: Sequence[bytes], vectors: NDArray) -> NDArray:
        """The unit vectors of those that are kept."""
        self.dimensions = vectors.shape[1]
        with np.errstate(all="ignore"):
            lengths = np.sqrt(np.vecdot(vectors, vectors))
            units = (vectors / lengths[:, None]).astype(np.float32, copy=False)
        text = unicodedata.normalize("NFC", b"\n".join(tokens).decode(errors="replace"))
        words = np.array(text.split("\n"), object)
        absurd = lengths > _ABSURD
        absurd[absurd] = np.isfinite(vectors[absurd]).all(axis=1)
        if absurd.any() or len(words) > len(tokens):
            near = next(t for t, bad in zip(tokens, absurd, strict=True) if bad or b"\n" in t)
            raise FormatError(
                f"is damaged near the word {near.decode(errors='replace')[:40]!r}. A binary file "
                "cannot have words that hold spaces: save such vectors as text, or else get the "
                "file again"
            )
        keep = np.ones(len(words), bool)

        def leave_out(what: str, rows: NDArray) -> None:
            self._report(f"{what}, left out", words[keep & rows])
            keep[rows] = False

        leave_out("Blank words", words == "")
        leave_out("Words with a zero vector", lengths == 0)
        leave_out("Words with a missing or infinite number", ~np.isfinite(lengths))
        repeats = keep.copy()
        repeats[keep] = list(map(self._is_repeat, words[keep]))
        leave_out("Repeats of an earlier word", repeats)
        self.kept += words[keep].tolist()
        if "\ufffd" in text:
            broken = [word for word in words[keep] if "\ufffd" in word]
            self._report("Words with broken UTF-8, kept with \ufffd in its place", broken)
        return units if keep.all() else units[keep]

    def _is_repeat(self, word: str) -> bool:
        count = len(self._seen)
        self._seen.add(word)
        return len(self._seen) == count

    def _report(self, what: str, words: NDArray | list[str]) -> None:
        if len(words):
            self._odd.setdefault(what, []).extend(words)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise InputError(f"{source} {error}.") from None
    except EOFError:
        raise InputError(f"{source} is cut short. Download or copy it again.") from None
    except (igzip_lib.IsalError, lzma.LZMAError, OSError) as error:  # type: ignore[misc]
        # A decompressor's OSError has no number; the system's, such as a full disk, has one.
        if getattr(error, "errno", None):
            raise
        raise InputError(
            f"{source} cannot be unpacked: {error}. Check its name's ending, or get it again."
        ) from None
