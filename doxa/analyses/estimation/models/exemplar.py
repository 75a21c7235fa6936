"""The exemplar model: a mean of the other items' estimates, weighted by exp(−c · distance²)."""

import numpy as np
from numpy.typing import NDArray

# c, in units of one over the mean squared distance between items.
_SENSITIVITIES = 2 ** (np.arange(0, 19) / 2)


def squared_distances(vectors: NDArray) -> NDArray:
    """(n, n), scaled to a mean of 1."""
    x = vectors - vectors.mean(axis=0)
    distances = x @ x.T
    lengths = distances.diagonal().copy()
    distances *= -2
    distances += lengths + lengths[:, None]
    return np.maximum(distances, 0) / (distances.mean() or 1)


def left_out_exemplar(vectors: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """Each fold's prediction with the c that its own items chose, and the c that all items choose.

    `y` and the predictions are (n, series). Within fold i, item j's prediction is its own
    left-out one, p, less sⱼᵢ/(1 − sⱼᵢ) · (yᵢ − p), where sⱼᵢ is i's share of j's weights. That
    is inaccurate where i has nearly all of them, so the nearest neighbour is left out directly.
    """
    distances, rows = squared_distances(vectors), np.arange(len(y))
    distances[rows, rows] = np.inf
    nearest = distances.argmin(axis=1)
    beyond = distances.copy()
    beyond[rows, nearest] = np.inf
    mean = y.mean(axis=0)
    y = y - mean
    predictions, least, totals = np.empty_like(y), np.full_like(y, np.inf), []
    for sensitivity in _SENSITIVITIES:
        shares = _shares(distances, sensitivity)
        predicted = shares @ y
        error = y - predicted
        shares[rows, nearest] = 0
        odds = (shares / (1 - shares)).T
        # Sums over j of (errorⱼ + oddsᵢⱼ · (yᵢ − pⱼ))², with the square multiplied out.
        errors = (error**2).sum(axis=0) - error**2
        errors += 2 * (y * (odds @ error) - odds @ (error * predicted))
        odds *= odds
        errors += y**2 * odds.sum(axis=1)[:, None] - 2 * y * (odds @ predicted)
        errors += odds @ predicted**2
        np.add.at(errors, nearest, (y - _shares(beyond, sensitivity) @ y) ** 2 - error**2)
        better = errors < least
        predictions[better], least[better] = predicted[better], errors[better]
        totals.append((error**2).sum(axis=0))
    return predictions + mean, _SENSITIVITIES[np.argmin(totals, axis=0)]


def _shares(distances: NDArray, sensitivity: float) -> NDArray:
    exponents = sensitivity * (distances.min(axis=1, keepdims=True) - distances)
    # Products of weights any smaller would be subnormal numbers, which are very slow.
    weights = np.exp(exponents, out=np.zeros_like(exponents), where=exponents > -200)
    return weights / weights.sum(axis=1, keepdims=True)
