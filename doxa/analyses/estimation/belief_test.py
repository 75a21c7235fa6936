"""Whether items' vectors predict their estimates beyond any smooth function of the truth.

A robust fit takes the function out. The residuals' normal scores are then tested for a variance
component with covariance XXᵀ, by the restricted likelihood ratio against sign flips. Flips keep
each item's own variance, which permutations would not.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special, stats

from doxa.analyses.estimation.models.spectrum import principal_axes

ALPHA = 0.025
LEAST_DIMENSIONS = 10
FLIPS = 999
_SIMULATIONS = 200
# The same estimates get the same p, so that no verdict can be had by trying seeds.
SEED = 0
_KNOTS = (5, 27.5, 50, 72.5, 95)
_VARIANCE_RATIOS = np.logspace(-2, 2, 9)
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Residuals:
    """`values`, `truth`: (n,). `basis`: (n, regressors), orthonormal, spans what was taken out."""

    values: NDArray
    basis: NDArray
    truth: NDArray


def spline_residuals(u: NDArray, v: NDArray, list_terms: NDArray) -> Residuals:
    """Of Huber's regression of u on a constant, the list terms and a natural spline in v."""
    basis = orthonormal(np.column_stack([np.ones(len(u)), _natural_spline(v), list_terms]))
    u = u - np.median(u)
    residuals, rounding = u - basis @ (u @ basis), 1e-9 * np.median(np.abs(u))
    for _ in range(20):
        if (cut := 2 * np.median(np.abs(residuals))) <= rounding:
            break
        weighted = basis.T * (cut / np.maximum(np.abs(residuals), cut))
        residuals = u - basis @ np.linalg.solve(weighted @ basis, weighted @ u)
    return Residuals(np.where(np.abs(residuals) > rounding, residuals, 0), basis, v)


def belief_test(residuals: Residuals, vectors: NDArray) -> tuple[float, float]:
    """p, and the power against residuals that are half noise and half a direction of the vectors.

    Both are NaN if too few dimensions are left, or the vectors add nothing to the regressors.
    """
    basis, (n, regressors) = residuals.basis, residuals.basis.shape
    x = vectors - vectors.mean(axis=0, dtype=float)
    size = np.vdot(x, x)
    eigenvalues, axes = principal_axes(x - basis @ (basis.T @ x))
    if n - regressors < LEAST_DIMENSIONS or eigenvalues.sum() <= 1e-12 * size:
        return math.nan, math.nan
    rng = np.random.default_rng(SEED)
    variances = 1 + eigenvalues[:, None] * (n - regressors) / eigenvalues.sum() * _VARIANCE_RATIOS

    def likelihood_ratios(rows: NDArray) -> NDArray:
        """`rows`: (draws, n). The axes are orthogonal to the basis, so only totals need it."""
        total = np.vecdot(rows, rows) - np.square(rows @ basis).sum(axis=1)
        kept = 1 - np.square(rows @ axes) @ (1 - 1 / variances) / total[:, None]
        return (-(n - regressors) * np.log(kept) - np.log(variances).sum(axis=0)).max(axis=1)

    def simulated(count: int) -> NDArray:
        signal = rng.normal(size=(count, len(eigenvalues))) * np.sqrt(eigenvalues) @ axes.T
        return signal / signal.std(axis=1, keepdims=True) + rng.normal(size=signal.shape)

    scores = special.ndtri((stats.rankdata(residuals.values) - 0.5) / n)
    if np.ptp(scores - basis @ (scores @ basis)) < 1e-9:  # The function leaves nothing to explain.
        return 1.0, math.nan
    # An item that is listed under two names has one error, so both take one sign.
    rows = np.column_stack([residuals.truth, vectors])
    items, _ = pd.Index([row.tobytes() for row in rows]).factorize()
    signs = (1 - 2 * rng.integers(2, size=(k, n), dtype=np.int8) for k in _parts(FLIPS, n))
    null = np.concatenate([likelihood_ratios(scores * flips[:, items]) for flips in signs])
    p = (1 + np.sum(null >= likelihood_ratios(scores[None]))) / (1 + FLIPS)
    hits = np.concatenate([likelihood_ratios(simulated(k)) for k in _parts(_SIMULATIONS, n)])
    return float(p), float(np.mean(hits > np.quantile(null, 1 - ALPHA)))


def orthonormal(columns: NDArray) -> NDArray:
    """A basis of the columns' span."""
    lengths = np.linalg.norm(columns, axis=0)
    left, singular, _ = np.linalg.svd(columns / np.where(lengths, lengths, 1), full_matrices=False)
    return left[:, singular > 1e-8 * singular[0]]


def _natural_spline(v: NDArray) -> NDArray:
    """(n, up to 4), in the truncated power basis."""
    v = (v - np.median(v)) / (np.ptp(v) or 1)
    knots = np.unique(np.percentile(v, _KNOTS))
    cubes = np.maximum(v[:, None] - knots, 0) ** 3
    terms = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([v, terms[:, :-1] - terms[:, -1:]])


def _parts(draws: int, n: int) -> list[int]:
    """Numbers of draws, of n values each, that are small enough to hold at once."""
    return [len(part) for part in np.array_split(range(draws), -(-draws * n // _CELLS_AT_ONCE))]
