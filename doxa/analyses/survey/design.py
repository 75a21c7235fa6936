"""Standard errors that allow for weights, raking, strata and clusters.

An estimate's error is about Σ wᵢzᵢ, where zᵢ is person i's influence on it, and 0 for anyone who
has no part in it. Raking removes whatever of z the margins explain, so z is replaced by its
residual e = z − Xβ on the raking indicators, fitted with the base weights. The wᵢeᵢ are summed
within clusters and centred within strata, and a stratum of n clusters adds n/(n−1) times their sum
of squares to the variance. This is what R's survey package does after `calibrate`.

Without clusters the residuals are never formed, since an estimate for a small group would cost as
much as one for everyone. With D = diag(w²·n/(n−1)), and S the strata's sums of w/√(n−1),

    variance = zᵀDz + βᵀ(XᵀDXβ − 2XᵀDz) − |Sz − SXβ|².
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from doxa.analyses.survey.calibration import Problem
from doxa.analyses.survey.indicators import Indicators
from doxa.analyses.survey.sampling import Sampling

# A NumPy array or a SciPy sparse array, with a row for each person.
Matrix = Any

_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class Errors:
    """What the variances of k estimates are made from, in a form that can be subtracted.

    `squares`: (k,) is zᵀDz. `left`, `right`: (terms, k) are linear in z, and their products are
    the rest of the variance.
    """

    squares: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        variance = self.squares + np.einsum("tk,tk->k", self.left, self.right)
        # Where the margins explain everything, what is left is rounding.
        return np.where(variance <= 1e-12 * self.squares, 0, variance)

    def __sub__(self, other: "Errors") -> "Errors":
        """Of the differences between estimates that have no person in common."""
        squares = self.squares + other.squares
        return Errors(squares, self.left - other.left, self.right - other.right)

    def __truediv__(self, divisors: np.ndarray) -> "Errors":
        return Errors(self.squares / divisors**2, self.left / divisors, self.right / divisors)


class Design:
    """People's `weights`, how the people were sampled, and the raking, if it has margins."""

    def __init__(self, weights: np.ndarray, sampling: Sampling, raking: Problem) -> None:
        people = len(weights)
        self.weights, self.clustered = weights, sampling.clusters is not None
        strata = np.zeros(people, int) if sampling.strata is None else sampling.strata
        if sampling.clusters is None:
            sizes = np.bincount(strata)
            spare = np.maximum(sizes - 1, 1)
            self.square_weights = weights**2 * (sizes / spare)[strata]
            self.sums = membership(strata, weights / np.sqrt(spare)[strata])
        else:
            stratum = np.empty(sampling.clusters.max() + 1, int)
            stratum[sampling.clusters] = strata
            sizes = np.bincount(stratum)
            self.sums = membership(
                sampling.clusters, weights * np.sqrt(sizes / (sizes - 1))[strata]
            )
            self._centring = membership(stratum, 1 / np.sqrt(sizes[stratum]))
        self.df = int(sizes.sum()) - len(sizes)
        self.margins = _Margins(raking) if raking.sizes else None
        self.constraints = sum(size - 1 for size in raking.sizes)
        if self.margins:
            self._summed_indicators = self.margins.crossed(self.sums)
            if not self.clustered:
                self._square_gram = self.margins.gram(self.square_weights)

    def errors(self, influence: Matrix, rows: np.ndarray | None = None) -> Errors:
        """`influence`: (people, k), or (rows, k) where nobody but the people `rows` has any."""
        sums, margins = dense(of_rows(self.sums, rows).T @ influence), self.margins
        if margins:
            cells = of_rows(margins.cells, rows)
            beta = margins.solve(margins.totals(cells, of_rows(margins.base, rows), influence))
            sums -= self._summed_indicators @ beta
        if self.clustered:
            sums -= self._centring @ (self._centring.T @ sums)
            return Errors(np.zeros(influence.shape[1]), sums, sums)
        square_weights = of_rows(self.square_weights, rows)
        squares = square_weights @ (influence * influence)
        if not margins:
            return Errors(squares, sums, -sums)
        change = self._square_gram @ beta - 2 * margins.totals(cells, square_weights, influence)
        return Errors(squares, np.vstack([beta, sums]), np.vstack([change, -sums]))

    def variances(self, influence: Matrix) -> np.ndarray:
        """`influence`: (people, k). Gives (k,)."""
        parts = [
            self.errors(of_columns(influence, batch)).variance
            for batch in self.batches(influence.shape[1])
        ]
        return np.concatenate(parts)

    def degrees_of_freedom(
        self, n: np.ndarray, present: Matrix, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """The design's, or one less than the clusters of the `n` people `present`: (rows, k)."""
        if self.clustered:
            n = ((of_rows(self.sums, rows).T @ present) > 0).sum(axis=0)
        return np.where(n > 1, np.minimum(n - 1, self.df), np.nan)

    def batches(self, estimates: int, copies: int = 1) -> list[slice]:
        """Slices of the estimates, such that `copies` of one's `Errors` take little memory."""
        terms = self.sums.shape[1] + (self.margins.cells.shape[1] if self.margins else 0)
        step = max(_MOST_CELLS // (terms * copies), 1)
        return [slice(first, first + step) for first in range(0, estimates, step)]


class _Margins:
    """Least squares on the raking indicators X = cells @ links, with the base weights."""

    def __init__(self, raking: Problem) -> None:
        indicators = Indicators(raking.codes, raking.sizes)
        self.cells, self.links, self.base = indicators.cells, indicators.links, raking.base
        gram = self.gram(raking.base)
        # The indicators are collinear. A vanishing ridge picks one of the equivalent fits.
        ridge = sparse.diags_array(1e-11 * gram.diagonal())
        # Raking did not fix how many gave no answer, so their coefficient, 0, is the others' mean.
        variable = np.arange(len(raking.sizes)).repeat(raking.sizes)
        means = membership(np.append(variable, 0), np.concatenate([*raking.shares, [0]]))
        system = sparse.block_array([[gram + ridge, means], [means.T, None]], format="csr")
        # Eliminating the categories that meet the fewest others first keeps the factors sparse.
        size = gram.shape[0]
        order = np.r_[np.argsort(np.diff(gram.indptr), kind="stable"), size : system.shape[0]]
        self._index = np.argsort(order)[:size]
        self._factors = splu(system[order][:, order].tocsc(), "NATURAL", diag_pivot_thresh=0)

    def crossed(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """matrixᵀX."""
        return (matrix.T.tocsr() @ self.cells) @ self.links

    def gram(self, weights: np.ndarray) -> sparse.csr_array:
        """Xᵀ·diag(weights)·X."""
        return self.links.T.tocsr() @ self.crossed(self.cells * weights[:, None])

    def totals(self, cells: sparse.csr_array, weights: np.ndarray, influence: Matrix) -> np.ndarray:
        """Xᵀ·diag(weights)·z, over the people whose rows are `cells`."""
        return dense(self.links.T @ ((cells * weights[:, None]).T @ influence))

    def solve(self, totals: np.ndarray) -> np.ndarray:
        """β: (categories + 1, k)."""
        right = np.zeros((self._factors.shape[0], totals.shape[1]))
        right[self._index] = totals
        return self._factors.solve(right)[self._index]


def membership(codes: np.ndarray, values: np.ndarray, count: int | None = None) -> sparse.csr_array:
    """(units, groups), with each unit's value in the column of its code."""
    shape = len(codes), count or int(codes.max()) + 1
    return sparse.csr_array((values, codes, np.arange(len(codes) + 1)), shape)


def dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def of_rows(matrix: Matrix, rows: np.ndarray | None) -> Matrix:
    if rows is None:
        return matrix
    return matrix[rows] if sparse.issparse(matrix) else matrix.take(rows, axis=0)


def of_columns(matrix: Matrix, columns: slice) -> Matrix:
    """A sparse matrix is copied even when all its columns are wanted."""
    return matrix if columns.start == 0 and columns.stop >= matrix.shape[1] else matrix[:, columns]
