"""Reading vector files one word at a time: word2vec's binary format, and the text formats."""

import codecs
import itertools
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import smart_open
from numpy.typing import NDArray

MOST_DIMENSIONS = 20_000
_LONGEST_LINE = 2**20
_HEADER = re.compile(rb"\s*(\d{1,12})\s+(\d{1,12})\s*")
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# Longer than the numbers in phrases such as "Web 2.0".
_COORDINATE = re.compile(rb"[-+]?\d*\.\d{3,}(e[-+]?\d+)?", re.IGNORECASE)
_OTHER_FORMATS = {
    b"\x1f\x8b": "is gzipped. Add .gz to its name",
    b"PK\x03\x04": "is a zip archive. Unpack it, and add the vector file that it holds",
    b"\xba\x16\x4f\x2f": "is a fastText model. Add the .vec file that is published with it",
    b"\x80": "is a pickle, which is unsafe to open. Export it with gensim's save_word2vec_format",
    b"version https://git-lfs": "is a Git LFS pointer. Fetch the file itself with `git lfs pull`",
}

Add = Callable[[bytes, NDArray], None]


class FormatError(Exception):
    """What is wrong with a file, as the rest of a sentence that starts with its name."""


@dataclass(frozen=True)
class Layout:
    """`words` is the count in the header, and None in a file without one."""

    binary: bool
    dimensions: int
    words: int | None


def find_layout(path: Path) -> Layout:
    first = list(itertools.islice(_lines(path), 50))
    if not first:
        raise FormatError("is empty")
    for signature, problem in _OTHER_FORMATS.items():
        if first[0][1].startswith(signature):
            raise FormatError(problem)
    if header := _HEADER.fullmatch(first[0][1]):
        words, dimensions = map(int, header.groups())
        binary = not any(_final_numbers(line) >= min(dimensions, 2) for _, line in first[1:2])
        layout = Layout(binary, dimensions, words)
    else:
        layout = Layout(False, statistics.mode(_final_numbers(line) for _, line in first), None)
    if not 0 < layout.dimensions <= MOST_DIMENSIONS:
        raise FormatError(
            "is not a vector file. Give word2vec's binary format, or text with a word and up to "
            f"{MOST_DIMENSIONS:,} numbers on each line, separated by spaces"
        )
    return layout


def read_vectors(path: Path, layout: Layout, add: Add) -> None:
    (_read_binary if layout.binary else _read_text)(path, layout, add)


def _read_binary(path: Path, layout: Layout, add: Add) -> None:
    from gensim.models import KeyedVectors

    # The most that the records so far can have taken, each with a space and perhaps a newline.
    taken = len(next(_lines(path))[1])

    class Passing(KeyedVectors):
        """Hands each word on as gensim parses it, where gensim would hold them all in memory."""

        def __init__(self, vector_size: int, count: int, dtype: type) -> None:
            super().__init__(vector_size)

        def add_vector(self, key: str, vector: NDArray) -> int:
            nonlocal taken
            self.next_index += 1
            taken += len(key) + vector.nbytes + 2
            add(key.encode("latin-1"), vector)
            return self.next_index - 1

        def set_vecattr(self, key: str, attr: str, val: int) -> None:
            pass

    # Latin-1 gives each word's bytes back unchanged.
    Passing.load_word2vec_format(str(path), binary=True, encoding="latin-1")
    packed = path.suffix.lower() in smart_open.compression.get_supported_extensions()
    if not packed and path.stat().st_size > taken:
        raise FormatError(
            f"goes on after the {layout.words:,} words that its first line announces. "
            "Correct that line, or get the file again"
        )


def _read_text(path: Path, layout: Layout, add: Add) -> None:
    """gensim's reader is no help here: it fails on a word that holds a space."""
    size, count = layout.dimensions, 0
    for number, line in itertools.islice(_lines(path), layout.words is not None, None):
        fields = line.rsplit(None, size)
        if len(fields) == size and line[:1].isspace():
            fields.insert(0, b"")
        word = fields[0].strip()
        if len(fields) <= size or _ends_in_coordinate(word):
            raise FormatError(
                f"has {_final_numbers(line):,} numbers on line {number:,}, and {size:,} were "
                "expected. It is cut short or damaged: mend that line, or get the file again"
            )
        try:
            vector = np.array(fields[1:], np.float64)
        except ValueError:
            raise FormatError(
                f"does not end line {number:,} with {size:,} numbers. Mend or remove that line"
            ) from None
        add(word, vector)
        count += 1
    if layout.words not in (None, count):
        raise FormatError(
            f"has {count:,} words, but its first line announces {layout.words:,}. If it is cut "
            "short, get it again; if you shortened it, correct that line"
        )


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    with smart_open.open(str(path), "rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if not line.isspace():
                yield number, line.removeprefix(codecs.BOM_UTF8) if number == 1 else line


def _final_numbers(line: bytes) -> int:
    """How many numbers end a line, after at least one field for the word."""
    return len(list(itertools.takewhile(_NUMBER.fullmatch, line.split()[:0:-1])))


def _ends_in_coordinate(word: bytes) -> bool:
    parts = word.split()
    return len(parts) > 1 and _COORDINATE.fullmatch(parts[-1]) is not None
