"""From a vector file to a stored space, a block at a time."""

import hashlib
import lzma
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from doxa.errors import InputError, listing
from doxa.spaces.formats import FormatError, find_layout, read_vectors
from doxa.spaces.interface import SpaceInfo
from doxa.spaces.stored import Writer
from doxa.spaces.vocabulary import index_words

_BLOCK_NUMBERS = 2**18
# Bytes read out of step give numbers of every magnitude, as no training does.
_ABSURD = 1e15

Bar = Callable[..., tqdm]


def convert_file(name: str, source: Path, writer: Writer, bar: Bar) -> tuple[SpaceInfo, list[str]]:
    """The space that was written, and a sentence for each thing that was left out or mended."""
    try:
        layout = find_layout(source)
        with bar(desc=f"Converting {name}", total=layout.words, unit=" words", delay=2) as progress:
            rows = _Rows(writer, layout.dimensions, progress)
            read_vectors(source, layout, rows.add)
            rows.flush()
        if not rows.words:
            raise FormatError("holds no word with a usable vector")
    except FormatError as error:
        raise InputError(f"{source} {error}.") from None
    except EOFError:
        raise InputError(f"{source} is cut short. Download or copy it again.") from None
    except (zlib.error, lzma.LZMAError, OSError) as error:
        # A decompressor's OSError has no number; the system's, such as a full disk, has one.
        if getattr(error, "errno", None):
            raise
        raise InputError(
            f"{source} cannot be unpacked: {error}. Check its name's ending, or get it again."
        ) from None
    for part, array in index_words(list(rows.words)).items():
        writer.append(part, array)
    with source.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    notes = [f"{what}: {len(of):,} ({listing(of, most=5)})." for what, of in rows.notes.items()]
    return SpaceInfo(name, sha256, layout.dimensions, len(rows.words)), notes


class _Rows:
    """Writes the unit vector of each usable word, and keeps account of the others."""

    def __init__(self, writer: Writer, dimensions: int, progress: tqdm) -> None:
        self.words: dict[str, None] = {}
        self.notes: dict[str, list[str]] = defaultdict(list)
        self._writer, self._progress = writer, progress
        self._block = np.empty((_BLOCK_NUMBERS // dimensions, dimensions))
        self._tokens: list[bytes] = []

    def add(self, token: bytes, vector: NDArray) -> None:
        self._block[len(self._tokens)] = vector
        self._tokens.append(token)
        if len(self._tokens) == len(self._block):
            self.flush()

    def flush(self) -> None:
        block = self._block[: len(self._tokens)]
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
        keep = [self._admit(*row) for row in zip(self._tokens, lengths.tolist(), strict=True)]
        if any(keep):
            self._writer.append("vectors", (block[keep] / lengths[keep, None]).astype(np.float32))
        self._progress.update(len(block))
        self._tokens.clear()

    def _admit(self, token: bytes, length: float) -> bool:
        word = unicodedata.normalize("NFC", token.decode(errors="replace"))
        if _ABSURD < length < np.inf or "\n" in word:
            raise FormatError(
                f"is damaged near the word {word[:40]!r}. A binary file cannot have words that "
                "hold spaces: save such vectors as text, or else get the file again"
            )
        if not word:
            reason = "Blank words, left out"
        elif length == 0:
            reason = "Words with a zero vector, left out"
        elif not length < np.inf:
            reason = "Words with a missing or infinite number, left out"
        elif word in self.words:
            reason = "Repeats of an earlier word, left out"
        else:
            self.words[word] = None
            if "\ufffd" in word:
                self.notes["Words with broken UTF-8, kept with \ufffd in its place"].append(word)
            return True
        self.notes[reason].append(word)
        return False
