"""The `best` model: an average of kernel ridge regressions, weighted and calibrated in each fold.

Both steps use the fold's own leave-one-out predictions, which come from leaving two items out.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from doxa.analyses.estimation.models.exemplar import squared_distances
from doxa.analyses.estimation.models.ridge import kernel_residual_matrix
from doxa.numerics.statistics import standardised

# For kernels with a mean diagonal of 1.
PENALTIES = (0.003, 0.03, 0.1, 0.3, 1.0, 4.0)
# Weights are the candidates' likelihoods to this power, since picking one would fit noise.
TEMPER = 1 / 6
_EMPHASIS = 1.5


def left_out_ensemble(
    kernels: Iterator[NDArray], y: NDArray, tick: Callable[[], None] = lambda: None
) -> NDArray:
    """`y` is (n,). Row i of each matrix here is fold i: its prediction of i, and of each j."""
    n, mean = len(y), y.mean()
    y = y - mean
    residuals, total, highest = np.zeros((n, n)), np.zeros(n), np.full(n, -np.inf)
    for kernel in kernels:
        for penalty in PENALTIES:
            inner, outer = _residuals(kernel_residual_matrix(kernel.copy(), penalty), y)
            score = -TEMPER * (n - 1) / 2 * np.log(np.einsum("ij,ij->i", inner, inner) + 1e-300)
            np.fill_diagonal(inner, outer)
            raised = np.maximum(highest, score)
            kept, weight, highest = np.exp(highest - raised), np.exp(score - raised), raised
            residuals *= kept[:, None]
            residuals += np.multiply(inner, weight[:, None], out=inner)
            total = total * kept + weight
            tick()
    return mean + _calibrated(y - residuals / total[:, None], y)


def candidate_kernels(vectors: NDArray, blocks: Sequence[int], truth: NDArray) -> Iterator[NDArray]:
    """Kernels on each space and on all together, each with and without one on the truth.

    They are made of the items' vectors and truths alone, never of estimates.
    """
    on_truth = None
    if truth.size and np.ptp(truth) > 0:
        features = standardised(np.column_stack([truth, stats.rankdata(truth)]))
        on_truth = _normalised(np.exp(-squared_distances(features) / 2))
        yield on_truth
    spaces = np.split(vectors, np.cumsum(blocks)[:-1], axis=1)
    for joined in [[space] for space in spaces] + [spaces] * (len(spaces) > 1):
        plain = np.mean([squared_distances(space) for space in joined], axis=0)
        emphasised = np.mean([squared_distances(_emphasised(space)) for space in joined], axis=0)
        radial = [np.exp(-sharpness * emphasised) for sharpness in (0.5, 1.5)]
        for kernel in map(_normalised, [-plain, *radial]):
            yield kernel
            if on_truth is not None:
                yield kernel + on_truth


def _residuals(matrix: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """Item j's residual with i and j left out, which is 0 for j = i, and i's with i left out."""
    diagonal, residuals = matrix.diagonal(), matrix @ y
    ratio = matrix / diagonal[:, None]
    freedom = diagonal - ratio * matrix
    np.fill_diagonal(freedom, np.inf)
    return (residuals - ratio * residuals[:, None]) / freedom, residuals / diagonal


def _calibrated(predictions: NDArray, y: NDArray) -> NDArray:
    """Averaging shrinks toward the mean, which a line through the fold's own predictions undoes."""
    others = ~np.eye(len(y), dtype=bool)
    centred = predictions - predictions.mean(axis=1, where=others, keepdims=True)
    own, means = centred.diagonal().copy(), (y.sum() - y) / (len(y) - 1)
    centred *= others
    spread = np.einsum("ij,ij->i", centred, centred) + 1e-300
    return means + (np.einsum("ij,ij->i", centred, y - means[:, None]) / spread).clip(0, 2) * own


def _emphasised(vectors: NDArray) -> NDArray:
    """Unit vectors that stress the directions in which these items differ most."""
    x = vectors - vectors.mean(axis=0)
    wide = len(x) < x.shape[1]
    variances, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    sd = np.sqrt(variances.clip(0))
    x = axes * sd**_EMPHASIS if wide else x @ axes * sd ** (_EMPHASIS - 1)
    return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-300)


def _normalised(kernel: NDArray) -> NDArray:
    kernel = kernel - kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    return kernel / (kernel.diagonal().mean() or 1)
