"""Least-squares polynomials in the truth z. Shapes are those of `folds`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.folds import as_columns, refit
from doxa.analyses.estimation.models.unfit import UnfitError

# Below this, 1 − Hᵢᵢ has too few digits left, and the fold is refitted.
_LEAST_FREEDOM = 1e-5


@dataclass(frozen=True)
class Polynomial:
    """Newton's form: term k is the product of the first k of (z − nodes) / scales.

    `coefficients` is (degree + 1, series). The others are (degree, series), or (degree,) for one.
    """

    nodes: NDArray
    scales: NDArray
    coefficients: NDArray

    def __call__(self, z: NDArray) -> NDArray:
        z, value = as_columns(z), self.coefficients[-1]
        for k in reversed(range(len(self.nodes))):
            value = (z - self.nodes[k]) * (value / self.scales[k]) + self.coefficients[k]
        return value

    def of(self, series: int) -> "Polynomial":
        coefficients = self.coefficients[:, series : series + 1]
        return Polynomial(self.nodes[:, series], self.scales[:, series], coefficients)

    def parameters(self) -> dict[str, float]:
        """A lone series' coefficients of the powers of the raw z, by the paper's names."""
        *lower, highest = self.coefficients.ravel().tolist()
        raw = [highest]
        terms = zip(self.nodes.ravel().tolist(), self.scales.ravel().tolist(), lower, strict=True)
        for node, scale, coefficient in reversed(list(terms)):
            raw = [(a - node * b) / scale for a, b in zip([0, *raw], [*raw, 0], strict=True)]
            raw[0] += coefficient
        names = ["alpha", "beta"] if len(raw) == 2 else [f"beta{k}" for k in range(len(raw))]
        return dict(zip(names, raw, strict=True))


class PolynomialRegression:
    def __init__(self, z: NDArray, degree: int) -> None:
        self._z, self._degree = as_columns(z), degree
        self._nodes, self._scales, self._basis = _newton_basis(self._z, degree)
        # This basis keeps the normal equations well conditioned.
        self._inverse = np.linalg.inv(self._basis @ self._basis.mT) @ self._basis

    def fit(self, y: NDArray) -> Polynomial:
        repeats = y.shape[1] // len(self._basis)
        nodes, scales = self._nodes.repeat(repeats, 1), self._scales.repeat(repeats, 1)
        return Polynomial(nodes, scales, np.matvec(self._inverse, y.T).T)

    def left_out(self, y: NDArray) -> NDArray:
        """Each item's prediction from the others: the left-out residual is eᵢ / (1 − Hᵢᵢ)."""
        freedom, centred = 1 - (self._basis * self._inverse).sum(axis=1).T, y - y[0]
        residuals = centred - np.vecmat(np.matvec(self._inverse, centred.T), self._basis).T
        predictions = y - residuals / np.maximum(freedom, _LEAST_FREEDOM)
        for fold in zip(*(freedom < _LEAST_FREEDOM).nonzero(), strict=True):
            refit(self._fit_anew, self._z, y, fold, predictions)
        return predictions

    def _fit_anew(self, z: NDArray, y: NDArray) -> Polynomial:
        return PolynomialRegression(z, self._degree).fit(y)


def _newton_basis(z: NDArray, degree: int) -> tuple[NDArray, NDArray, NDArray]:
    """Nodes, scales, and a basis of (columns of z, degree + 1, n).

    Each term is zero where the earlier ones peak, so none is swamped by an outlying z.
    """
    n, count = z.shape
    nodes, scales = np.empty((2, degree, count))
    basis, columns = np.ones((count, degree + 1, n)), np.arange(count)
    term, peak = 1.0, np.abs(z - z.sum(axis=0) / n).argmax(axis=0)
    for k in range(degree):
        nodes[k] = z[peak, columns]
        raw = term * (z - nodes[k])
        peak = np.abs(raw).argmax(axis=0)
        scales[k] = raw[peak, columns]
        if not scales[k].all():
            raise UnfitError(f"a fit would rest on fewer than {degree + 1} different values")
        term = raw / scales[k]
        basis[:, k + 1] = term.T
    return nodes, scales, basis
