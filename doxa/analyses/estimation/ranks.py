"""Ranks of many series at once. SciPy's sort is stable, which takes several times as long."""

import numpy as np
from numpy.typing import NDArray


def ranks(values: NDArray) -> NDArray:
    """Within each row of (series, n), from 1. Ties share their mean rank."""
    count, n = values.shape
    order = (values.argsort(axis=1) + n * np.arange(count)[:, None]).ravel()
    ordered, ranked = values.take(order), np.tile(np.arange(1.0, n + 1), count)
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    is_new[::n] = True
    if not is_new.all():
        starts = np.flatnonzero(is_new)
        tied = np.diff(starts, append=len(order))
        ranked = np.repeat(ranked[starts] + (tied - 1) / 2, tied)
    ordered[order] = ranked
    return ordered.reshape(count, n)


def ranks_within(starts: NDArray, values: NDArray) -> NDArray:
    """Within each run of `values`, (cells,), from one of the `starts` to the next."""
    counts, ranked = np.diff(starts), np.empty(len(values))
    for count in np.unique(counts[counts > 0]):
        cells = starts[:-1][counts == count, None] + np.arange(count)
        ranked[cells] = ranks(values[cells])
    return ranked
