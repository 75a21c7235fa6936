"""The largest dot products with the rows of a matrix, exactly, in one pass over its memory."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from doxa.settings import cores

# The scores of one block stay in the processor's cache while they are sifted.
_BLOCK_SCORES, _BLOCK_ROWS = 2**18, 2**15

# Some of the products: for each, its row of the matrix, its vector's index, and its score.
Candidates = tuple[NDArray, NDArray, NDArray]


def largest_products(matrix: NDArray, vectors: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """For (k, d) vectors, the (k, count) rows of the (n, d) matrix, and their products.

    The largest come first, and among equals the earlier row. Each core takes a stretch of the
    matrix, so BLAS should be held to one thread, as it is in the library and the services.
    """
    k, count = len(vectors), min(count, len(matrix))
    # Scaling by a power of two is exact, and keeps weights of any size within float32's range.
    scale = np.ldexp(1.0, np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1] - 1)
    queries = (vectors / scale).astype(np.float32)
    step = max(count, min(_BLOCK_SCORES // k, _BLOCK_ROWS))
    share = step * math.ceil(len(matrix) / step / cores())

    def scan(start: int) -> Candidates:
        rows, owners, scores = _scan(matrix[start : start + share], queries, count, step)
        return rows + start, owners, scores

    starts = range(0, len(matrix), share)
    with ThreadPoolExecutor(len(starts)) as pool:
        others = pool.map(scan, starts[1:])
        rows, _, scores = _best([scan(0), *others], k, count)
    return rows.reshape(k, count), scores.reshape(k, count) * scale


def _scan(matrix: NDArray, queries: NDArray, count: int, step: int) -> Candidates:
    """Candidates among which are each vector's `count` best.

    Of each block of rows, only the products that beat a vector's count-th best so far are kept.
    After the first blocks these are few, so sorting costs next to nothing.
    """
    k, count = len(queries), min(count, len(matrix))
    scores = queries @ matrix[:step].T  # OpenBLAS is an eighth slower at the transposed product.
    floor = np.partition(scores, -count)[:, [-count]]
    kept, waiting = [_sift(scores, scores >= floor, 0)], 0
    for start in range(step, len(matrix), step):
        scores = queries @ matrix[start : start + step].T
        kept.append(_sift(scores, scores > floor, start))
        waiting += len(kept[-1][0])
        if waiting > k * count:
            kept, waiting = [_best(kept, k, count)], 0
            floor = kept[0][2].reshape(k, count)[:, [-1]]
    return _best(kept, k, count)


def _sift(scores: NDArray, chosen: NDArray, start: int) -> Candidates:
    owners, rows = np.divmod(np.flatnonzero(chosen), scores.shape[1])
    return rows + start, owners, scores[owners, rows]


def _best(kept: list[Candidates], k: int, count: int) -> Candidates:
    """Each vector's `count` best candidates, in order. The stable sort keeps earlier rows first."""
    rows, owners, scores = map(np.concatenate, zip(*kept, strict=True))
    order = np.lexsort((-scores, owners))
    firsts = np.searchsorted(owners[order], np.arange(k))
    best = order[(firsts[:, None] + np.arange(count)).ravel()]
    return rows[best], owners[best], scores[best]
