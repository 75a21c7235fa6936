"""Which model wins, how closely, and whether one item decides it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.belief_test import SEED
from doxa.analyses.estimation.exclusions import LEAST_ITEMS
from doxa.analyses.estimation.fitted import predicts
from doxa.analyses.estimation.models.series import Series, Stimuli
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.loocv.validation import AggregateFit, left_out
from doxa.framework.tasks import Progress
from doxa.numerics.statistics import accuracy, varies

# Resampling items' errors misses that folds share their training items. In simulation, this many
# standard errors cover 92 to 98% of the time.
INTERVAL_SES = 2.5
_RESAMPLES = 200
_DOMINANT_SHARE = 0.25


@dataclass(frozen=True)
class Contest:
    """`r2` is (models,), and `resampled` (resamples, models) is the same on resampled items.

    Without the item at the index `influential`, the other kind of model wins, or none.
    """

    winner: str | None
    r2: NDArray
    resampled: NDArray
    influential: int | None = None
    winner_without_it: str | None = None

    def interval(self) -> tuple[NDArray, NDArray]:
        """Of each model's R²."""
        low, high = _limits(self.r2, self.resampled)
        return low, np.minimum(high, 1)

    def lead(self, model: int | NDArray, against: int | NDArray) -> tuple[NDArray, ...]:
        """The difference in R² between the models at these indices, and its interval."""
        lead = self.r2[model] - self.r2[against]
        return lead, *_limits(lead, self.resampled[:, model] - self.resampled[:, against])


def contest_of(
    y: NDArray, fit: AggregateFit, stimuli: Stimuli, models: Sequence[str], progress: Progress
) -> Contest:
    """`y`, (items,), is the aggregate."""
    winner = _winner(fit.accuracy, models, len(y))
    contest = Contest(winner, fit.accuracy[:, 1], _resampled_r2(y, fit.predictions))
    for item in _dominant_items(stimuli.truth, y):
        others = np.delete(np.arange(len(y)), item)
        if len(others) < LEAST_ITEMS or not varies(y[others]):
            continue
        series = Series(stimuli, others, y[others, None], lambda: progress(1))
        predictions = np.hstack([left_out(model, series)[0] for model in models])
        rival = _winner(accuracy(series.y, predictions), models, len(others))
        if _kind(rival) != _kind(winner) and not np.isnan(predictions).all():
            return replace(contest, influential=item, winner_without_it=rival)
    return contest


def _winner(scores: NDArray, models: Sequence[str], n: int) -> str | None:
    """`scores` is (models, [r, r2, rmse])."""
    top = int(np.fmax(scores[:, 1], -np.inf).argmax())
    return models[top] if predicts(scores[top, 0], scores[top, 1], n) else None


def _kind(model: str | None) -> str | None:
    return None if model is None else "scaling" if model in SCALING_MODELS else "belief"


def _dominant_items(truth: NDArray, y: NDArray) -> list[int]:
    dominant = []
    for values in filter(len, (truth, y)):
        squares = np.square(values - values.mean())
        dominant += np.flatnonzero(squares > _DOMINANT_SHARE * squares.sum()).tolist()
    return list(dict.fromkeys(dominant))


def _resampled_r2(y: NDArray, predictions: NDArray) -> NDArray:
    items = np.random.default_rng(SEED).integers(len(y), size=(_RESAMPLES, len(y)), dtype=np.int32)
    spread = y[items].var(axis=1)
    items, spread = items[spread > 0], spread[spread > 0]
    errors = np.square(predictions.T - y)
    return np.column_stack([1 - error[items].mean(axis=1) / spread for error in errors])


def _limits(estimate: NDArray, resampled: NDArray) -> tuple[NDArray, NDArray]:
    with np.errstate(all="ignore"):
        half = INTERVAL_SES * resampled.std(axis=0) if len(resampled) else np.nan
        return estimate - half, estimate + half
