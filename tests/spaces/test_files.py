import bz2
import gzip
import hashlib
import lzma
import tarfile

import numpy as np
import pytest

from doxa.errors import InputError
from doxa.spaces import formats
from doxa.spaces.install import add_space
from doxa.spaces.local import local_spaces

WORDS = ["</s>", "the", "Apple", "apple", "##", "New_York", "café", "1990", "0.5"]
VECTORS = np.random.default_rng(0).standard_normal((len(WORDS), 50), np.float32)
HEADER = b"%d 50\n" % len(WORDS)


def text(words=WORDS, vectors=VECTORS, gap=" ", end="\n"):
    lines = (gap.join([w, *map(str, v)]) + end for w, v in zip(words, vectors, strict=False))
    return "".join(lines).encode(errors="surrogateescape")


def binary(words=WORDS, vectors=VECTORS, end=b"\n"):
    tokens = (word.encode(errors="surrogateescape") for word in words)
    return b"".join(w + b" " + v.tobytes() + end for w, v in zip(tokens, vectors, strict=False))


def add(tmp_path, file, content):
    (tmp_path / file).write_bytes(content)
    return add_space("s", tmp_path / file)


def assert_holds(words, vectors):
    near = local_spaces().nearest("s", vectors, 1)
    assert near.words == [[word] for word in words]
    np.testing.assert_allclose(near.scores[:, 0], np.linalg.norm(vectors, axis=1), rtol=1e-6)


FILES = {
    "c.bin": HEADER + binary(),
    "gensim.bin": HEADER + binary(end=b""),
    "binary.txt": HEADER + binary(),
    "c.bin.gz": gzip.compress(HEADER + binary()),
    "word2vec.txt": HEADER + text(),
    "text.bin": HEADER + text(),
    "fasttext.vec": HEADER + text(end=" \n"),
    "glove.txt": text(),
    "glove.txt.gz": gzip.compress(text()),
    "glove.txt.bz2": bz2.compress(text()),
    "glove.txt.XZ": lzma.compress(text()),
    "windows.txt": b"\xef\xbb\xbf" + HEADER + text(end="\r\n") + b"\r\n",
    "tabs #1?.tsv": text(gap="\t").rstrip(),
}


@pytest.mark.parametrize("file", FILES)
def test_each_format_gives_the_same_space(tmp_path, file):
    added = add(tmp_path, file, FILES[file])
    assert (added.space.words, added.space.dimensions, added.notes) == (len(WORDS), 50, [])
    assert added.space.sha256 == hashlib.sha256(FILES[file]).hexdigest()
    assert_holds(WORDS, VECTORS)


@pytest.mark.parametrize("header", [b"", b"5 50\n"])
def test_words_may_hold_spaces_even_on_the_first_line(tmp_path, header):
    words = ["Web 2.0", ". . .", "at\xa0home", "route 66", "ice cream"]
    add(tmp_path, "glove.txt", header + text(words))
    assert local_spaces().lookup("s", words).matched == words
    assert_holds(words, VECTORS[:5])


@pytest.mark.parametrize("block", [7, 150, 2**18])
@pytest.mark.parametrize("write", [text, binary])
def test_what_is_left_out_or_mended_is_reported(tmp_path, monkeypatch, write, block):
    monkeypatch.setattr(formats, "_BLOCK_NUMBERS", block)
    words = ["first", "zero", "first", "caf\udcc3", "last", "", "last"]
    vectors = VECTORS[:7].copy()
    vectors[1], vectors[4, 3] = 0, np.nan
    added = add(tmp_path, "odd", b"7 50\n" + write(words, vectors))
    assert added.space.words == 3
    assert_holds(["first", "caf\ufffd", "last"], vectors[[0, 3, 6]])
    assert local_spaces().lookup("s", ["zero"]).method == ["missing"]
    expected = ["Blank", "Repeats", "infinite", "zero vector", "broken UTF-8"]
    assert [sum(what in note for note in added.notes) for what in expected] == [1] * 5
    assert all(": 1 (" in note for note in added.notes)


BAD = {
    "cut.bin": ((HEADER + binary())[:-30], "cut short"),
    "cut.bin.gz": (gzip.compress(HEADER + binary())[:-300], "cut short"),
    "cut.txt.gz": (gzip.compress(text())[:-4], "cut short"),
    "cut.txt": (text()[:-100], "on line 9"),
    "lines.vec": (HEADER + text(WORDS[:-1]), "has 8 words, but its first line announces 9"),
    "more.vec": (b"3 50\n" + text(), "has 9 words"),
    "more.bin": (b"3 50\n" + binary(), "has 9 words"),
    "more.bin.gz": (gzip.compress(b"3 50\n" + binary()), "has 9 words"),
    "damaged.gz": (gzip.compress(text())[:10] + b"\xff" * 99, "cannot be unpacked"),
    "glove.tar.gz": (gzip.compress(tarfile.TarInfo("glove.txt").tobuf() + text()), "tar archive"),
    "long.txt": (text() + text(["x"], [[0.1234] * 51]), "51 numbers on line 10"),
    "cell.txt": (text() + text(["x"], [["?"] + [1] * 49]), "line 10"),
    "width.vec": (b"9 60\n" + text(), "50 numbers on line 2"),
    "spaces.bin": (b"2 50\n" + binary(["ice cream", "tea"]), "save such vectors as text"),
    "absurd.bin": (HEADER + binary(vectors=VECTORS * np.float32(1e30)), "damaged near"),
    "huge.bin": (b"999999999999 50\n" + binary(), "cut short"),
    "wide.bin": (b"1 999999999\n" + binary(), "not a vector file"),
    "projector.tsv": (text([""] * 9, gap="\t"), "no words"),
    "r.txt": (text([f'"{word}"' for word in WORDS]), "quote = FALSE"),
    "empty.txt": (b"", "empty"),
    "header.txt": (b"0 50\n", "no word"),
    "zeros.txt": (b"a 0 0\n", "no word"),
    "table.csv": (b"item,x,y\napple,1,2\n", "not a vector file"),
    "plain.gz": (text(), "cannot be unpacked"),
    "unnamed": (gzip.compress(text()), "Add .gz"),
    "glove.zip": (b"PK\x03\x04...", "Unpack"),
    "cc.bin": (b"\xba\x16\x4f\x2f...", "fastText model"),
    "model.kv": (b"\x80\x04...", "pickle"),
}


@pytest.mark.parametrize("file", BAD)
def test_a_bad_file_is_refused_and_leaves_the_old_space(tmp_path, own_home, file):
    add(tmp_path, "good.txt", text())
    before = sorted((own_home / "spaces").iterdir())
    with pytest.raises(InputError, match=BAD[file][1]):
        add(tmp_path, file, BAD[file][0])
    assert sorted((own_home / "spaces").iterdir()) == before
    assert_holds(WORDS, VECTORS)
