"""The mapping model: the median estimate of the items that have as many favourable cues."""

import numpy as np
from numpy.typing import NDArray

_MOST_CATEGORIES = 10


def left_out_mapping(vectors: NDArray, y: NDArray) -> NDArray:
    """`y` is (n,). A cue favours the side of its median whose training items are judged higher.

    Counts that span more than ten values are pooled into ten or fewer bands of equal width. An
    item whose band is empty gets a value between those of the nearest bands.
    """
    n, cues = len(y), _cues(vectors)
    centred_cues, centred = cues - cues.mean(axis=0), y - y.mean()
    covariances = centred @ centred_cues - centred_cues * (centred * n / (n - 1))[:, None]
    # A covariance of exactly 0 is common with whole numbers, and rounding must not give it a sign.
    directions = np.sign(covariances) * (np.abs(covariances) > 1e-12 * np.abs(centred).sum())
    counts = (directions @ cues.T + (directions < 0).sum(axis=1, keepdims=True)).astype(int)
    order, predictions = np.argsort(y), np.empty(n)
    for i, fold in enumerate(counts):
        others = order[order != i]
        lowest = fold[others].min()
        bands = (fold - lowest) // ((fold[others].max() - lowest) // _MOST_CATEGORIES + 1)
        ranked = y[others[np.argsort(bands[others], kind="stable")]]
        sizes = np.bincount(bands[others])
        used = np.flatnonzero(sizes)
        starts, sizes = (sizes.cumsum() - sizes)[used], sizes[used]
        medians = (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2
        predictions[i] = np.interp(bands[i], used, medians)
    return predictions


def _cues(vectors: NDArray) -> NDArray:
    """1 above the median, or at it where nothing is above, as with a cue that most items have."""
    median = np.median(vectors, axis=0)
    return np.where(median < vectors.max(axis=0), vectors > median, vectors >= median).astype(float)
