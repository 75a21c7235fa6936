"""Reading vector files a block at a time: word2vec's binary format, and the text formats."""

import bz2
import codecs
import itertools
import lzma
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

MOST_DIMENSIONS = 20_000
# A block stays in the processor's cache while it is worked on.
_BLOCK_NUMBERS = 2**19
_LONGEST_LINE = 2**20
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEADER = re.compile(rb"\s*(\d{1,12})\s+(\d{1,12})\s*")
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# Longer than the numbers in phrases such as "Web 2.0".
_COORDINATE = re.compile(rb"[-+]?\d*\.\d{3,}(e[-+]?\d+)?", re.IGNORECASE)
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_OTHER_FORMATS = {
    b"\x1f\x8b": "is gzipped. Add .gz to its name",
    b"PK\x03\x04": "is a zip archive. Unpack it, and add the vector file that it holds",
    b"\x80": (
        "is a pickle, which is unsafe to open. If you trust it, load it with gensim and give its "
        "KeyedVectors to doxa.spaces.install.add_space"
    ),
    b"version https://git-lfs": "is a Git LFS pointer. Fetch the file itself with `git lfs pull`",
}

# n words as the file spells them, and their (n, dimensions) vectors.
Block = tuple[Sequence[bytes], NDArray]


class FormatError(Exception):
    """What is wrong with a file, as the rest of a sentence that starts with its name."""


@dataclass(frozen=True)
class Layout:
    """`words` is the count in the header, and None in a file without one."""

    binary: bool
    dimensions: int
    words: int | None


def is_fasttext_model(path: Path) -> bool:
    with open_unpacked(path) as file:
        return file.read(4) == _FASTTEXT_MAGIC


def find_layout(path: Path) -> Layout:
    first = [line for _, line in itertools.islice(_lines(path), 50)]
    if not first:
        raise FormatError("is empty")
    for signature, problem in _OTHER_FORMATS.items():
        if first[0].startswith(signature):
            raise FormatError(problem)
    if first[0].startswith(b"ustar", 257):
        raise FormatError("is a tar archive. Unpack it, and add the vector file that it holds")
    if header := _HEADER.fullmatch(first[0]):
        words, dimensions = map(int, header.groups())
        binary = not any(_final_numbers(line) >= min(dimensions, 2) for line in first[1:2])
        layout = Layout(binary, dimensions, words)
    else:
        layout = Layout(False, statistics.mode(map(_final_numbers, first)), None)
    if not 0 < layout.dimensions <= MOST_DIMENSIONS:
        raise FormatError(
            "is not a vector file. Give word2vec's binary format, or text with a word and up to "
            f"{MOST_DIMENSIONS:,} numbers on each line, separated by spaces"
        )
    if not layout.binary:
        _check_words([line.split()[0] for line in first[layout.words is not None :]])
    return layout


def read_blocks(path: Path, layout: Layout) -> Iterator[Block]:
    count = 0
    for words, vectors in (_read_binary if layout.binary else _read_text)(path, layout):
        count += len(words)
        yield words, vectors
    if layout.words not in (None, count):
        raise FormatError(
            f"has {count:,} words, but its first line announces {layout.words:,}. If it is cut "
            "short, get it again; if you changed it, correct that line"
        )


def _check_words(words: list[bytes]) -> None:
    """Such files would install, and then match no item."""
    if sum(map(bool, map(_COORDINATE.fullmatch, words))) > len(words) / 2:
        raise FormatError("has numbers but no words. Start each line with its word")
    if sum(word.startswith(b'"') for word in words) > len(words) / 2:
        raise FormatError(
            "has its words in quotes. Save it without them: in R, with write.table's "
            "quote = FALSE and col.names = FALSE"
        )


def _read_binary(path: Path, layout: Layout) -> Iterator[Block]:
    """A record is a word, a space and the numbers. Some writers end it with a newline."""
    size, rest = 4 * layout.dimensions, b""
    # The second branch takes what follows the last whole record, so no search starts within one.
    record = re.compile(rb"([^ ]*+ ).{%d}|.+" % size, re.DOTALL)
    with open_unpacked(path) as file:
        file.readline()
        while len(rest) < _LONGEST_LINE and (chunk := file.read(4 * _BLOCK_NUMBERS)):
            rest += chunk
            if heads := list(filter(None, record.findall(rest))):
                ends = np.cumsum(np.fromiter(map(len, heads), np.int64) + size)
                numbers = sliding_window_view(np.frombuffer(rest, np.uint8), size)[ends - size]
                words = [head.lstrip(b"\n")[:-1] for head in heads]
                yield words, numbers.view("<f4")
                rest = rest[ends[-1] :]
    if rest.strip():
        raise FormatError(
            "is cut short, or has a word that holds a space, which a binary file cannot. "
            "Get it again, or save such vectors as text"
        )


def _read_text(path: Path, layout: Layout) -> Iterator[Block]:
    """Lines are split from the right, since a word may hold spaces."""
    import pyarrow as pa
    import pyarrow.compute as pc

    size = layout.dimensions

    def parse(lines: Sequence[tuple[int, bytes]]) -> Block:
        text = pa.array([line.rstrip() for _, line in lines], pa.binary()).view(pa.string())
        fields = pc.ascii_split_whitespace(text, max_splits=size, reverse=True)
        words = [word.strip() for word in pc.list_element(fields, 0).view(pa.binary()).to_pylist()]
        numbers = pc.list_slice(fields, 1).flatten()
        if len(numbers) < len(lines) * size or any(map(_ends_in_coordinate, words)):
            raise ValueError
        return words, numbers.cast(pa.float64()).to_numpy().reshape(-1, size)

    remaining = itertools.islice(_lines(path), layout.words is not None, None)
    while lines := list(itertools.islice(remaining, max(1, _BLOCK_NUMBERS // size))):
        try:
            yield parse(lines)
        except ValueError:
            # One at a time, to name the line that is at fault.
            for number, line in lines:
                try:
                    yield parse([(number, line)])
                except ValueError:
                    raise FormatError(
                        f"has {_final_numbers(line):,} numbers on line {number:,} after its word, "
                        f"and {size:,} were expected. Mend or remove that line, or get the file "
                        "again"
                    ) from None


def open_unpacked(path: Path) -> Any:
    return UNPACKERS.get(path.suffix.lower(), open)(path, "rb")


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    with open_unpacked(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if not line.isspace():
                yield number, line.removeprefix(codecs.BOM_UTF8) if number == 1 else line


def _final_numbers(line: bytes) -> int:
    """How many numbers end a line, after at least one field for the word."""
    return len(list(itertools.takewhile(_NUMBER.fullmatch, line.split()[:0:-1])))


def _ends_in_coordinate(word: bytes) -> bool:
    parts = word.split()
    return len(parts) > 1 and _COORDINATE.fullmatch(parts[-1]) is not None
