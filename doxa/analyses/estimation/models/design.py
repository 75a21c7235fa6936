"""The joint model's design X, with η = Xθ, and the coordinates in which its Hessian is cheapest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

# Past this, the penalty on η has too few digits to guide Newton's steps.
_WORST_CONDITION = 1e4


@dataclass(frozen=True)
class Design:
    """`rows` is X: a column of ones, and then the items' coordinates."""

    rows: NDArray

    def without(self, items: NDArray) -> Self:
        return replace(self, rows=np.delete(self.rows, items, axis=0))

    def hessian(self, by_eta: NDArray, mixed: NDArray, penalty: float) -> NDArray:
        """From each item's second derivatives by η, and by η and δ. δ's own is left to fill."""
        size = self.rows.shape[1] + 1
        hessian = np.empty((size, size))
        # A product of a matrix with itself takes half the work of any other.
        rooted, concave = self.rows * np.sqrt(np.abs(by_eta))[:, None], by_eta < 0
        hessian[:-1, :-1] = rooted.T @ rooted
        if concave.any():
            rooted = rooted[concave] * 2**0.5
            hessian[:-1, :-1] -= rooted.T @ rooted
        hessian[-1, :-1] = hessian[:-1, -1] = mixed @ self.rows
        hessian.flat[size + 1 : -1 : size + 1] += penalty
        return hessian

    def into_hessian(self, gradient: NDArray) -> NDArray:
        """A gradient by θ and δ, in the coordinates of the Hessian."""
        return gradient

    def out_of_hessian(self, step: NDArray) -> NDArray:
        return step


@dataclass(frozen=True)
class SquareDesign(Design):
    """With as many parameters as distinct items, their η can stand for θ.

    The Hessian is then a fixed matrix plus a diagonal, which takes no product to form. `inverse`
    turns (η, δ) into (θ, δ), `roughness` is ‖w‖² as a quadratic form in (η, δ), and `indices` has
    each row's index in η.
    """

    inverse: NDArray
    roughness: NDArray
    indices: NDArray

    def without(self, items: NDArray) -> Self:
        return replace(super().without(items), indices=np.delete(self.indices, items))

    def hessian(self, by_eta: NDArray, mixed: NDArray, penalty: float) -> NDArray:
        hessian, size = penalty * self.roughness, len(self.roughness)
        hessian.flat[:: size + 1] += np.bincount(self.indices, by_eta, size)
        hessian[-1] = hessian[:, -1] = np.bincount(self.indices, mixed, size)
        return hessian

    def into_hessian(self, gradient: NDArray) -> NDArray:
        return gradient @ self.inverse

    def out_of_hessian(self, step: NDArray) -> NDArray:
        return self.inverse @ step


def design_of(vectors: NDArray) -> Design:
    """The vectors, centred, in as few coordinates as keep their inner products."""
    seen: dict[bytes, int] = {}
    indices = np.array([seen.setdefault(vector.tobytes(), len(seen)) for vector in vectors])
    first = np.unique(indices, return_index=True)[1]
    x = vectors - vectors.mean(axis=0)
    if x.shape[1] >= len(first):
        x = x @ np.linalg.qr((x[first[1:]] - x[0]).T).Q
    rows = np.column_stack([np.ones(len(x)), x])
    if not rows.shape[1] == len(first) > 1 or np.linalg.cond(x) > _WORST_CONDITION:
        return Design(rows)
    inverse = np.eye(len(first) + 1)
    inverse[:-1, :-1] = np.linalg.inv(rows[first])
    return SquareDesign(rows, inverse, inverse[1:-1].T @ inverse[1:-1], indices)
