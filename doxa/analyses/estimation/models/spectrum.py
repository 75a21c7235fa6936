"""The eigenvectors of XXᵀ, which serve a ridge regression at every penalty."""

import numpy as np
from numpy.typing import NDArray


def principal_axes(x: NDArray) -> tuple[NDArray, NDArray]:
    """For x, (n, dimensions): the k positive eigenvalues of XXᵀ, and its (n, k) eigenvectors."""
    wide = len(x) <= x.shape[1]
    eigenvalues, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    positive = eigenvalues > 1e-13 * eigenvalues[-1]
    eigenvalues, vectors = eigenvalues[positive], vectors[:, positive]
    return eigenvalues, vectors if wide else x @ (vectors / np.sqrt(eigenvalues))
