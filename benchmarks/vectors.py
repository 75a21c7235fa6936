"""The nearest words in a space of Word2Vec's size, on random vectors.

It needs 4 GB of temporary disk and 8 GB of memory.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import faiss
import numpy as np
from gensim.models import KeyedVectors
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, in_fresh_process, race
from doxa.spaces.install import add_space, remove_space
from doxa.spaces.local import local_spaces

WORDS, DIMENSIONS, QUERIES = 3_000_000, 300, 50


def rows() -> Iterator[Row]:
    theirs = KeyedVectors(DIMENSIONS)
    theirs.index_to_key = [f"word{index}" for index in range(WORDS)]
    theirs.vectors = np.random.default_rng(0).random((WORDS, DIMENSIONS), np.float32)
    theirs.vectors -= 0.5
    theirs.vectors /= np.sqrt(np.vecdot(theirs.vectors, theirs.vectors))[:, None]
    words, queries = np.array(theirs.index_to_key, object), _queries()

    def ours() -> list[list[str]]:
        with threadpool_limits(1):  # As in a job or the service.
            return local_spaces().nearest(None, queries, 10).words

    def with_gensim() -> list[list[str]]:
        return [[word for word, _ in theirs.most_similar([row], topn=10)] for row in queries]

    def with_faiss() -> np.ndarray:
        """The search of a flat index, without its copy of the matrix."""
        return words[faiss.knn(queries, theirs.vectors, 10, faiss.METRIC_INNER_PRODUCT)[1]]

    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, DOXA_HOME=home):
        add_space("random", theirs, default=True)
        scan()  # Both sides are in memory before they are timed.
        theirs.norms = np.ones(WORDS, np.float32)
        work = f"Nearest 10 of {WORDS:,} words to {QUERIES} vectors"
        peers = {"faiss": with_faiss, "gensim": with_gensim}
        row = race(work, ours, peers, np.testing.assert_array_equal, goal=1)
        size = Path(home, "spaces", "random.space").stat().st_size / 2**20
        note = f"{row.note}. The space's file is {size:,.0f} MB"
        yield replace(row, peak_mb=in_fresh_process(scan)[1], note=note)
        # A file takes up the disk for as long as it is mapped.
        remove_space("random")
        local_spaces().describe()


def scan() -> None:
    local_spaces().nearest(None, _queries(), 10)


def _queries() -> np.ndarray:
    return np.random.default_rng(1).standard_normal((QUERIES, DIMENSIONS), np.float32)
