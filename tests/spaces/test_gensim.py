import gzip
import sys

import numpy as np
import pytest

from doxa.errors import InputError
from doxa.spaces import keyed
from doxa.spaces.install import add_space
from doxa.spaces.local import local_spaces

models = pytest.importorskip("gensim.models", reason="gensim has no wheels for this Python")
KeyedVectors = models.KeyedVectors


def assert_same(name, theirs):
    found = local_spaces().lookup(name, theirs.index_to_key)
    assert found.matched == theirs.index_to_key
    expected = [theirs.get_vector(word, norm=True) for word in found.matched]
    np.testing.assert_allclose(found.vectors, expected, atol=1e-6)


@pytest.fixture(scope="module")
def fasttext(tmp_path_factory):
    """A small model in fastText's own format, and its vectors."""
    sentences = [["the", "café", "serves", "ripe", "bananas"], ["the", "banana", "ripens"]] * 5
    model = models.FastText(sentences, vector_size=12, min_count=1, bucket=200, workers=1, seed=1)
    file = tmp_path_factory.mktemp("fasttext") / "cc.bin"
    models.fasttext.save_facebook_model(model, str(file))
    return file.read_bytes(), model


@pytest.mark.parametrize("name", ["cc #1?.bin", "cc.bin.gz", "CC.BIN.GZ"])
def test_a_fasttext_model_gives_its_words_vectors(fasttext, tmp_path, name):
    data, model = fasttext
    (tmp_path / name).write_bytes(data if name.endswith("bin") else gzip.compress(data))
    assert add_space("s", tmp_path / name).space.dimensions == 12
    assert_same("s", model.wv)


@pytest.mark.parametrize("kept", [4, 70, 100, 1000, 9000])
def test_a_fasttext_model_that_is_cut_short_is_refused(fasttext, tmp_path, kept):
    (tmp_path / "cc.bin").write_bytes(fasttext[0][:kept])
    with pytest.raises(InputError, match="cut short"):
        add_space("s", tmp_path / "cc.bin")


def test_without_gensim_a_fasttext_model_names_the_remedy(fasttext, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models.fasttext", None)
    (tmp_path / "cc.bin").write_bytes(fasttext[0])
    with pytest.raises(InputError, match=r"needs gensim.*\.vec"):
        add_space("s", tmp_path / "cc.bin")


def test_keyed_vectors_are_a_space_with_a_hash_of_their_content(fasttext, monkeypatch):
    model = fasttext[1]
    first = add_space("s", model.wv).space
    assert_same("s", model.wv)
    monkeypatch.setattr(keyed, "_BLOCK_WORDS", 3)
    copy = model.wv.vectors_for_all(model.wv.index_to_key)
    assert add_space("s", copy).space == first
    copy.vectors[2, 0] += 1
    assert add_space("s", copy).space.sha256 != first.sha256
    assert_same("s", copy)
    with pytest.raises(InputError, match=r"of a FastText.*`wv`"):
        add_space("s", model)


def test_odd_keys_and_empty_vectors():
    vectors = KeyedVectors(2, count=4, dtype=np.float16)
    with pytest.raises(InputError, match="no word"):
        add_space("s", vectors)
    for key, vector in {7: [1, 0], "ice cream": [0, 2], "two\nlines": [3, 4]}.items():
        vectors.add_vector(key, vector)
    assert "Blank words, left out: 1" in add_space("s", vectors).notes[0]
    assert local_spaces().nearest("s", [[0, 1]], 3).words == [["ice cream", "two lines", "7"]]


def test_real_word2vec_is_as_gensim_reads_it(data):
    file = data / "vectors" / "word2vec-8000.bin"
    theirs = KeyedVectors.load_word2vec_format(file, binary=True)
    assert add_space("s", file).space.words == len(theirs)
    found = local_spaces().lookup("s", theirs.index_to_key)
    expected = theirs.get_normed_vectors()[[theirs.get_index(word) for word in found.matched]]
    np.testing.assert_allclose(found.vectors, expected, atol=1e-6)
    near = local_spaces().nearest("s", theirs[["France"]], 11)
    assert near.words[0][1:] == [word for word, _ in theirs.most_similar("France")]
    countries = local_spaces().lookup("s", ["china", "france", "turkey", "japan"])
    assert countries.matched == ["China", "France", "Turkey", "Japan"]
