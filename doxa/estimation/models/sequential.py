"""The paper's joint models: the belief model, then a scaling function of its fitted values."""

import numpy as np
from numpy.typing import NDArray

from doxa.estimation.models.ridge import Ridge
from doxa.estimation.models.scaling import fit_scaling
from doxa.estimation.models.series import Series
from doxa.estimation.models.unfit import UnfitError


def left_out_sequential(function: str, series: Series) -> NDArray:
    """For one series. Fold i's fitted value for item j is ŷⱼ − Hᵢⱼ·eᵢ/(1 − Hᵢᵢ)."""
    y, penalties = series.y[:, 0], series.fold_penalties[:, 0]
    predictions = np.empty_like(series.y)
    for penalty in np.unique(penalties):
        ridge = Ridge(series.vectors, penalty)
        residuals = ridge.residuals(y)
        for i in np.flatnonzero(penalties == penalty):
            others = np.arange(len(y)) != i
            influence = ~others - ridge.matrix[i]
            beliefs = y - residuals - influence * (residuals[i] / ridge.diagonal[i])
            _require_variety(function, beliefs[others], y[others])
            beliefs += _shift(function, beliefs)
            predictions[i] = fit_scaling(function, beliefs[others], series.y[others])(beliefs[[i]])
            series.tick()
    return predictions


def sequential_parameters(function: str, series: Series) -> dict[str, float]:
    beliefs = series.vectors @ series.belief.weights[:, 0] + series.belief.intercept[0]
    shift = _shift(function, beliefs)
    parameters = fit_scaling(function, beliefs + shift, series.y).parameters()
    return {**parameters, "shift": shift} if function == "power" else parameters


def _require_variety(function: str, beliefs: NDArray, y: NDArray) -> None:
    """Items with the same cues get beliefs that differ by rounding, which must not be fitted."""
    needed, noise = 4 if function == "cubic" else 3, 1e-9 * np.ptp(y) + 1e-14 * np.abs(y).max()
    if 1 + np.count_nonzero(np.diff(np.sort(beliefs)) > noise) < needed:
        raise UnfitError(f"the belief model gives fewer than {needed} different values")


def _shift(function: str, beliefs: NDArray) -> float:
    """Where a power needs it, what lifts the lowest belief to a tenth of their range above 0."""
    if function != "power" or beliefs.min() > 0:
        return 0.0
    return np.ptp(beliefs) / 10 - beliefs.min()
