"""How certainty and a predictor move together once sequences and time are taken out.

Two series that both drift are correlated whether or not one follows the other. What is left of each
after least squares on its sequence and its position is not, and people are independent, so the
products of those residuals can be summed by person and tested.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg

from doxa.analyses.certainty.mixed.regression import independent

# Shares of a vector's length: what the solver may leave, and what counts as no variation.
_TOLERANCE = 1e-11
_NOTHING = 1e-8
# Past this length of sequence, multiplying out the normal equations costs more than it saves.
_LONG = 200


class Within:
    """`certainty`, `person`, `sequence`, `position`: (rows,), sorted by person and sequence.

    `covariates`: (terms, rows). With no `position`, only sequences and covariates are taken out.
    Each sequence also gets a slope of its own on each of the `trends`, which are (rows,).
    """

    def __init__(
        self,
        certainty: np.ndarray,
        person: np.ndarray,
        sequence: np.ndarray,
        position: np.ndarray | None,
        covariates: np.ndarray,
        trends: Sequence[np.ndarray] = (),
    ) -> None:
        self._people = np.flatnonzero(np.diff(person, prepend=-1))
        self._starts = np.flatnonzero(np.diff(sequence, prepend=-1))
        self._lengths = np.diff(self._starts, append=len(sequence))
        self._position = position
        self._trends: list[np.ndarray] = []
        for trend in trends:
            left = self._centred(trend)
            squares, varies = self._totals(left * left), _NOTHING**2 * self._totals(trend * trend)
            lengths = np.sqrt(np.where(squares > varies, squares, np.inf))
            self._trends.append(left / lengths.repeat(self._lengths))
        if position is not None:
            self._scales = np.maximum(np.bincount(position), 1) ** -0.5
            self._matrix = self._normal_matrix(position)
        self._basis = covariates[:0]
        if len(covariates):
            left = np.array([self._residuals(values) for values in covariates])
            self._basis = np.linalg.qr(left[independent(left @ left.T)].T)[0].T
        self._certainty = self._residuals(certainty)

    def products(self, predictor: np.ndarray) -> np.ndarray:
        """(people,): each one's sum of the two residuals' products."""
        return np.add.reduceat(self._residuals(predictor) * self._certainty, self._people)

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        """Exactly 0 where only rounding is left."""
        size, left = math.sqrt(values @ values), self._centred(values)
        if self._position is not None and size:
            totals = np.bincount(self._position, left) * self._scales
            effects, _ = cg(self._matrix, totals, rtol=0, atol=_TOLERANCE * size)
            left -= self._centred((effects * self._scales).take(self._position))
        if len(self._basis):
            left -= (self._basis @ left) @ self._basis
        return left if math.sqrt(left @ left) > _NOTHING * size else np.zeros(len(left))

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Less each sequence's mean and its trends, which are orthonormal within it."""
        left = values - (self._totals(values) / self._lengths).repeat(self._lengths)
        for trend in self._trends:
            left -= self._totals(left * trend).repeat(self._lengths) * trend
        return left

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts)

    def _normal_matrix(self, position: np.ndarray) -> LinearOperator:
        """Of the positions' indicators, scaled to unit length, with the sequences eliminated.

        Sequences of one length then need one step of conjugate gradients, and others a few.
        """
        bounds, scales = np.append(self._starts, len(position)), self._scales[position]
        units = (self._lengths**-0.5).repeat(self._lengths), *self._trends
        overlaps = sparse.vstack([sparse.csr_array((u * scales, position, bounds)) for u in units])
        identity = sparse.eye_array(len(self._scales))
        if self._lengths.max() <= _LONG:
            return aslinearoperator(identity - overlaps.T @ overlaps)
        factor = aslinearoperator(overlaps)
        return aslinearoperator(identity) - factor.T @ factor
