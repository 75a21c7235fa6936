"""SciPy's L-BFGS-B in a box, in coordinates that are roughly standard errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Shares of a standard error.
_TOLERANCE = 1e-4
_CONVERGED = 1e-2


@dataclass(frozen=True)
class Minimum:
    point: np.ndarray
    value: float
    gradient: np.ndarray
    converged: bool


def minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> Minimum:
    """`objective` gives a value and its gradient. It has converged where the gradient is nil."""
    from scipy.optimize import fmin_l_bfgs_b  # Slow to import, and predictions need none.

    point, bounds = start, list(zip(low.tolist(), high.tolist(), strict=True))
    # A search that stalls on a poor memory of the curvature gets one fresh start.
    for _ in range(2):
        point, value, found = fmin_l_bfgs_b(
            objective, point, bounds=bounds, factr=0, pgtol=_TOLERANCE, maxiter=200
        )
        if converged := np.abs((point - found["grad"]).clip(low, high) - point).max() < _CONVERGED:
            break
    return Minimum(point, value, found["grad"], bool(converged))
