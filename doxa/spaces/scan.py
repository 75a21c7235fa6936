"""The largest dot products with the rows of a matrix, exactly, in one pass over its memory."""

import numpy as np
from numpy.typing import NDArray

# The scores of one block stay in the processor's cache while they are sifted.
_BLOCK_SCORES = 2**18


def largest_products(matrix: NDArray, vectors: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """For (k, d) vectors, the (k, count) rows of the (n, d) matrix, and their products.

    The largest come first, and among equals the earlier row. Each block of rows is multiplied
    with all the vectors at once, and only the products that beat a vector's count-th best so far
    are kept. After the first blocks these are few, so sorting costs next to nothing.
    """
    k, count = len(vectors), min(count, len(matrix))
    # Scaling by a power of two is exact, and keeps weights of any size within float32's range.
    scale = np.ldexp(1.0, np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1] - 1)
    queries = (vectors / scale).astype(np.float32).T
    step = max(count, min(_BLOCK_SCORES // k, 2**15))
    first = matrix[:step] @ queries
    floor = np.partition(first, -count, axis=0)[-count]
    kept = [_sift(first, first >= floor, 0)]
    waiting = 0
    for start in range(step, len(matrix), step):
        scores = matrix[start : start + step] @ queries
        kept.append(_sift(scores, scores > floor, start))
        waiting += len(kept[-1][0])
        if waiting > k * count:
            kept, waiting = [_best(kept, k, count)], 0
            floor = kept[0][2][count - 1 :: count].copy()
    rows, _, scores = _best(kept, k, count)
    return rows.reshape(k, count), scores.reshape(k, count) * scale


Candidates = tuple[NDArray, NDArray, NDArray]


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
