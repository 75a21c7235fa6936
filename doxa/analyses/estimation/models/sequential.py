"""The paper's joint models: the belief model, then a scaling function of its fitted values."""

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.folds import ESTIMATES_AT_ONCE, without
from doxa.analyses.estimation.models.ridge import Ridge
from doxa.analyses.estimation.models.scaling import scaling_regression
from doxa.analyses.estimation.models.series import Series
from doxa.analyses.estimation.models.unfit import UnfitError


def left_out_sequential(function: str, series: Series) -> NDArray:
    """For one series. Fold i's fitted value for item j is ŷⱼ − Hᵢⱼ·eᵢ/(1 − Hᵢᵢ)."""
    y, penalties = series.y, series.belief.fold_penalties[:, 0]
    predictions, count = np.empty_like(y), max(ESTIMATES_AT_ONCE // len(y), 1)
    for penalty in np.unique(penalties):
        ridge, chosen = Ridge(series.vectors, penalty), np.flatnonzero(penalties == penalty)
        residuals = ridge.residuals(y)
        for folds in np.split(chosen, range(count, len(chosen), count)):
            own = folds, np.arange(len(folds))
            influence = -ridge.matrix[folds].T
            influence[own] += 1
            beliefs = y - residuals - influence * (residuals[folds, 0] / ridge.diagonal[folds])
            others = without(y, folds)
            _require_variety(function, without(beliefs, folds), others)
            beliefs += _shift(function, beliefs)
            curves = scaling_regression(function, without(beliefs, folds)).fit(others)
            predictions[folds] = curves(beliefs[own][None]).T
            series.tick()
    return predictions


def sequential_parameters(function: str, series: Series) -> dict[str, float]:
    beliefs = series.vectors @ series.belief.weights[:, 0] + series.belief.intercept[0]
    shift = float(_shift(function, beliefs))
    parameters = scaling_regression(function, beliefs + shift).fit(series.y[:, :1]).parameters()
    return {**parameters, "shift": shift} if function == "power" else parameters


def _require_variety(function: str, beliefs: NDArray, y: NDArray) -> None:
    """Items with the same cues get beliefs that differ by rounding, which must not be fitted."""
    needed = 4 if function == "cubic" else 3
    noise = 1e-9 * np.ptp(y, axis=0) + 1e-14 * np.abs(y).max(axis=0)
    if 1 + (np.diff(np.sort(beliefs, axis=0), axis=0) > noise).sum(axis=0).min() < needed:
        raise UnfitError(f"the belief model gives fewer than {needed} different values")


def _shift(function: str, beliefs: NDArray) -> NDArray:
    """Where a power needs it, what lifts the lowest belief to a tenth of their range above 0."""
    lowest = beliefs.min(axis=0)
    return np.where((function == "power") & (lowest <= 0), np.ptp(beliefs, axis=0) / 10 - lowest, 0)
