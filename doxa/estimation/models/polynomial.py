"""Least-squares polynomials in the truth z."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.estimation.models.unfit import UnfitError

# Below this, 1 − Hᵢᵢ has too few digits left, and the fold is refitted.
_LEAST_FREEDOM = 1e-5


@dataclass(frozen=True)
class Polynomial:
    """Newton's form: term k is the product of the first k of (z − nodes) / scales.

    `coefficients` is (degree + 1, series).
    """

    nodes: NDArray
    scales: NDArray
    coefficients: NDArray

    def __call__(self, z: NDArray) -> NDArray:
        factors = np.column_stack([np.ones(len(z)), (z[:, None] - self.nodes) / self.scales])
        return factors.cumprod(axis=1) @ self.coefficients

    def of(self, series: int) -> "Polynomial":
        return Polynomial(self.nodes, self.scales, self.coefficients[:, series : series + 1])

    def parameters(self) -> dict[str, float]:
        """The first series' coefficients of the powers of the raw z, by the paper's names."""
        raw = self.coefficients[-1:, 0]
        terms = zip(self.nodes, self.scales, self.coefficients[:-1, 0], strict=True)
        for node, scale, coefficient in reversed(list(terms)):
            raw = np.convolve(raw, [-node / scale, 1 / scale])
            raw[0] += coefficient
        names = ["alpha", "beta"] if len(raw) == 2 else [f"beta{k}" for k in range(len(raw))]
        return dict(zip(names, raw.tolist(), strict=True))


def fit_polynomial(z: NDArray, y: NDArray, degree: int) -> Polynomial:
    """`z` is (n,) and `y` is (n, series)."""
    nodes, scales, basis = _newton_basis(z, degree)
    return Polynomial(nodes, scales, np.linalg.lstsq(basis, y)[0])


def left_out_polynomial(z: NDArray, y: NDArray, degree: int) -> NDArray:
    """Each item's prediction from the others: the left-out residual is eᵢ / (1 − Hᵢᵢ)."""
    q = np.linalg.qr(_newton_basis(z, degree)[2]).Q
    freedom = 1 - np.einsum("ij,ij->i", q, q)
    predictions = y - (y - q @ (q.T @ y)) / np.maximum(freedom, _LEAST_FREEDOM)[:, None]
    for i in np.flatnonzero(freedom < _LEAST_FREEDOM):
        others = np.arange(len(z)) != i
        predictions[i] = fit_polynomial(z[others], y[others], degree)(z[[i]])[0]
    return predictions


def _newton_basis(z: NDArray, degree: int) -> tuple[NDArray, NDArray, NDArray]:
    """Each column is zero where the earlier ones peak, so none is swamped by an outlying z."""
    nodes, scales, basis = np.empty(degree), np.empty(degree), np.ones((len(z), degree + 1))
    peak = np.abs(z - z.mean()).argmax()
    for k in range(degree):
        nodes[k] = z[peak]
        column = basis[:, k] * (z - nodes[k])
        peak = np.abs(column).argmax()
        scales[k] = column[peak]
        if scales[k] == 0:
            raise UnfitError(f"a fit would rest on fewer than {degree + 1} different values")
        basis[:, k + 1] = column / scales[k]
    return nodes, scales, basis
