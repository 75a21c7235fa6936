"""The largest dot products with the rows of a matrix, exactly, in one pass over its memory."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

# The scores of one block stay in the processor's cache while they are sifted.
_BLOCK_SCORES = 2**18
_FEW = 3

Candidates = tuple[NDArray, NDArray, NDArray]


def largest_products(matrix: NDArray, vectors: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """For (k, d) vectors, the (k, count) rows of the (n, d) matrix, and their products.

    The largest come first, and among equals the earlier row. Each block of rows is multiplied
    with all the vectors at once, and only the products that beat a vector's count-th best so far
    are kept. After the first blocks these are few, so sorting costs next to nothing.
    """
    k, count = len(vectors), min(count, len(matrix))
    # Scaling by a power of two is exact, and keeps weights of any size within float32's range.
    scale = np.ldexp(1.0, np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1] - 1)
    queries = (vectors / scale).astype(np.float32)
    step = max(count, min(_BLOCK_SCORES // k, 2**15))
    products = _products([matrix[at : at + step] for at in range(0, len(matrix), step)], queries)
    first = next(products)
    floor = np.partition(first, -count, axis=0)[-count]
    kept = [_sift(first, first >= floor, 0)]
    waiting = 0
    for number, scores in enumerate(products, 1):
        kept.append(_sift(scores, scores > floor, number * step))
        waiting += len(kept[-1][0])
        if waiting > k * count:
            kept, waiting = [_best(kept, k, count)], 0
            floor = kept[0][2][count - 1 :: count].copy()
    rows, _, scores = _best(kept, k, count)
    return rows.reshape(k, count), scores.reshape(k, count) * scale


def _products(blocks: list[NDArray], queries: NDArray) -> Iterator[NDArray]:
    if len(queries) > _FEW or len(blocks) == 1:
        yield from (block @ queries.T for block in blocks)
        return
    # With few vectors the time goes on reading, and row after row reads faster than BLAS does.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(lambda block: np.vecdot(block[:, None], queries), blocks)


def _sift(scores: NDArray, chosen: NDArray, start: int) -> Candidates:
    """The row, the vector and the score of each chosen product."""
    places = np.flatnonzero(chosen)
    rows, owners = np.divmod(places, scores.shape[1])
    return rows + start, owners, scores.ravel()[places]


def _best(kept: list[Candidates], k: int, count: int) -> Candidates:
    """Each vector's `count` best candidates, in order. The stable sort keeps earlier rows first."""
    rows, owners, scores = map(np.concatenate, zip(*kept, strict=True))
    order = np.lexsort((-scores, owners))
    firsts = np.searchsorted(owners[order], np.arange(k))
    best = order[(firsts[:, None] + np.arange(count)).ravel()]
    return rows[best], owners[best], scores[best]
