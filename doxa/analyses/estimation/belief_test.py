"""Whether items' vectors predict their estimates beyond any smooth function of the truth.

A robust fit takes the function out. The residuals' normal scores are then tested for a variance
component with covariance XXᵀ, by the restricted likelihood ratio against sign flips. Flips keep
each item's own variance, which permutations would not.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, special, stats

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
# True values that are more error than signal are not entertained.
_LEAST_RELIABILITY = 0.5


@dataclass(frozen=True)
class Residuals:
    """`values`, `truth`: (n,). `terms`: (n, k), what was taken out beside the spline.

    `basis`: (n, regressors), orthonormal, spans all that was taken out.
    """

    values: NDArray
    truth: NDArray
    terms: NDArray
    basis: NDArray


class BeliefTest(NamedTuple):
    """`power` is against residuals that are half noise and half a direction of the vectors.

    `critical` is the likelihood ratio above which the test passes.
    """

    p: float = math.nan
    power: float = math.nan
    critical: float = math.nan


class _VarianceComponent:
    """The vectors' covariance, in the `df` dimensions that are orthogonal to `basis`."""

    def __init__(self, vectors: NDArray, basis: NDArray) -> None:
        x = vectors - vectors.mean(axis=0, dtype=float)
        self.basis, self.df = basis, len(basis) - basis.shape[1]
        self.eigenvalues, self.axes = principal_axes(x - basis @ (basis.T @ x))
        self.is_testable = self.df >= LEAST_DIMENSIONS and self.eigenvalues.sum() > 1e-12 * np.vdot(
            x, x
        )

    def likelihood_ratios(self, rows: NDArray) -> NDArray:
        """`rows`: (draws, n). The axes are orthogonal to the basis, so only totals need it."""
        relative = self.eigenvalues * self.df / self.eigenvalues.sum()
        variances = 1 + np.outer(relative, _VARIANCE_RATIOS)
        total = np.vecdot(rows, rows) - np.square(rows @ self.basis).sum(axis=1)
        kept = 1 - np.square(rows @ self.axes) @ (1 - 1 / variances) / total[:, None]
        return (-self.df * np.log(kept) - np.log(variances).sum(axis=0)).max(axis=1)

    def simulate(self, draws: int, rng: np.random.Generator) -> NDArray:
        """(draws, n): half a random direction of the vectors, and half noise."""
        weights = rng.normal(size=(draws, len(self.eigenvalues))) * np.sqrt(self.eigenvalues)
        signal = weights @ self.axes.T
        return signal / signal.std(axis=1, keepdims=True) + rng.normal(size=signal.shape)


def spline_residuals(u: NDArray, v: NDArray, terms: NDArray) -> Residuals:
    """Of Huber's regression of u on a constant, the terms and a natural spline in v."""
    basis = basis_with_constant(_natural_spline(v), terms)
    u = u - (middle := np.median(u))
    residuals, rounding = u - basis @ (u @ basis), 1e-9 * np.median(np.abs(u)) + 1e-13 * abs(middle)
    for _ in range(20):
        if (cut := 2 * np.median(np.abs(residuals))) <= rounding:
            break
        weighted = basis.T * (cut / np.maximum(np.abs(residuals), cut))
        residuals = u - basis @ np.linalg.solve(weighted @ basis, weighted @ u)
    return Residuals(np.where(np.abs(residuals) > rounding, residuals, 0), v, terms, basis)


def belief_test(residuals: Residuals, vectors: NDArray) -> BeliefTest:
    """NaN if too few dimensions are left, or the vectors add nothing to the regressors."""
    basis, n = residuals.basis, len(vectors)
    component, scores = _VarianceComponent(vectors, basis), _normal_scores(residuals.values)
    if not component.is_testable:
        return BeliefTest()
    if np.ptp(scores - basis @ (scores @ basis)) < 1e-9:  # The function leaves nothing to explain.
        return BeliefTest(p=1.0)
    # An item that is listed under two names has one error, so both take one sign. Sorting gives
    # an item the same signs wherever it stands in the table.
    rows = np.column_stack([residuals.truth, vectors])
    items, _ = pd.Index([row.tobytes() for row in rows]).factorize(sort=True)
    rng, ratios = np.random.default_rng(SEED), component.likelihood_ratios
    signs = (1 - 2 * rng.integers(2, size=(k, n), dtype=np.int8) for k in _parts(FLIPS, n))
    null = np.concatenate([ratios(scores * flips.take(items, axis=1)) for flips in signs])
    p = (1 + np.sum(null >= ratios(scores[None]))) / (1 + FLIPS)
    critical = np.quantile(null, 1 - ALPHA)
    strong = np.concatenate([ratios(component.simulate(k, rng)) for k in _parts(_SIMULATIONS, n)])
    return BeliefTest(float(p), float(np.mean(strong > critical)), float(critical))


def mimicking_error(u: NDArray, errors: Residuals, vectors: NDArray, critical: float) -> float:
    """The least SD of random errors in the truth v that would account for a test that passed.

    Such errors flatten the slope of u on v by v's reliability, which leaves some of the real truth
    in the residuals, where the vectors find it. So the test is repeated at the steeper slopes that
    lower reliabilities imply, down to r², as in Anderson and Rubin's test. NaN if it always passes.
    """
    basis = basis_with_constant(errors.terms)
    u, v = (values - basis @ (values @ basis) for values in (u, errors.truth))
    if not v @ v > 1e-18 * (errors.truth @ errors.truth):
        return math.nan
    slope, r2 = u @ v / (v @ v), (u @ v) ** 2 / (u @ u * (v @ v))
    # Each is the errors' SD as a share of v's.
    shares = np.linspace(0, math.sqrt(1 - np.clip(r2, _LEAST_RELIABILITY, 1)), 21)[1:]
    steeper = slope / (1 - shares**2)
    scores = _normal_scores(errors.values - np.outer(steeper - slope, v))
    # The slope is now given, so it is the one direction of the spline that is not projected out.
    curvature = errors.basis @ linalg.null_space([v @ errors.basis])
    fails = _VarianceComponent(vectors, curvature).likelihood_ratios(scores) <= critical
    return float(shares[fails.argmax()] * v.std()) if fails.any() else math.nan


def basis_with_constant(*blocks: NDArray) -> NDArray:
    """An orthonormal basis for a constant and the blocks' columns. Each block is (n, k)."""
    columns = np.column_stack([np.ones(len(blocks[0])), *blocks])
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


def _normal_scores(values: NDArray) -> NDArray:
    return special.ndtri((stats.rankdata(values, axis=-1) - 0.5) / values.shape[-1])


def _parts(draws: int, n: int) -> list[int]:
    """Numbers of draws, of n values each, that are small enough to hold at once."""
    return [len(part) for part in np.array_split(range(draws), -(-draws * n // _CELLS_AT_ONCE))]
