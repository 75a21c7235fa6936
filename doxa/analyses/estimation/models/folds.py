"""What the scaling functions share. Their `y` is (n, series).

Their `z` is (n,) where the series share their items, and (n, series) where each has its own.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# The power function's arrays for so many estimates fit in the processor's cache.
ESTIMATES_AT_ONCE = 2_000


def as_columns(z: NDArray) -> NDArray:
    return z[:, None] if z.ndim == 1 else z


def without(values: NDArray, items: NDArray | int) -> NDArray:
    """The training rows of folds: column k lacks row `items[k]`. Either may be one for all."""
    rows = np.arange(len(values) - 1)[:, None]
    return np.take_along_axis(values, rows + (rows >= items), axis=0)


def refit(
    fit: Callable[[NDArray, NDArray], Callable[[NDArray], NDArray]],
    z: NDArray,
    y: NDArray,
    fold: tuple[int, int],
    predictions: NDArray,
) -> None:
    """Overwrite the predictions of a fold, which is an item and a column of z, by a plain fit."""
    item, column = fold
    series = slice(None) if z.shape[1] == 1 else slice(column, column + 1)
    curve = fit(without(z[:, series], item), without(y[:, series], item))
    predictions[item, series] = curve(z[[item], column])[0]
