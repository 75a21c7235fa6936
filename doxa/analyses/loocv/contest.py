"""Which model wins, how closely, and whether one item decides it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.belief_test import SEED
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.fitted import predicts
from doxa.analyses.estimation.models.series import Stimuli
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.loocv.batches import AGGREGATE
from doxa.analyses.loocv.validation import validate
from doxa.framework.tasks import Progress

# Resampling items' errors misses that folds share their training items. In simulation, this many
# standard errors cover 92 to 98% of the time.
INTERVAL_SES = 2.5
_RESAMPLES = 200
_DOMINANT_SHARE = 0.25


def winner_of(scores: NDArray, models: Sequence[str], n: int) -> str | None:
    """`scores` is (models, [r, r2, rmse])."""
    top = int(np.fmax(scores[:, 1], -np.inf).argmax())
    return models[top] if predicts(scores[top, 0], scores[top, 1], n) else None


def family_of(model: str | None) -> str | None:
    return None if model is None else "scaling" if model in SCALING_MODELS else "belief"


def resampled_r2(observed: NDArray, predictions: NDArray) -> NDArray:
    """(resamples, models): R² of `predictions`, (items, models), on resampled items."""
    rng = np.random.default_rng(SEED)
    items = rng.integers(len(observed), size=(_RESAMPLES, len(observed)), dtype=np.int32)
    spread = observed[items].var(axis=1)
    items, spread = items[spread > 0], spread[spread > 0]
    errors = np.square(predictions - observed[:, None])
    return np.column_stack([1 - error[items].mean(axis=1) / spread for error in errors.T])


def interval(estimate: NDArray, resampled: NDArray) -> tuple[NDArray, NDArray]:
    with np.errstate(all="ignore"):
        half = INTERVAL_SES * resampled.std(axis=0) if len(resampled) else np.nan
        return estimate - half, estimate + half


def influential_item(
    domain: Domain, stimuli: Stimuli, models: Sequence[str], scores: NDArray, progress: Progress
) -> tuple[str, str | None] | None:
    """An item that decides the winning family, and the winner without it."""
    family, dominant = family_of(winner_of(scores, models, domain.size)), []
    for values in filter(len, (domain.truth, domain.observed)):
        squares = np.square(values - values.mean())
        dominant += np.flatnonzero(squares > _DOMINANT_SHARE * squares.sum()).tolist()
    for item in dict.fromkeys(dominant):
        others = np.arange(domain.size) != item
        truth, vectors = domain.truth[others[: domain.truth.size]], domain.vectors[others]
        rest = replace(domain, observed=domain.observed[others], truth=truth, vectors=vectors)
        fewer = Stimuli(truth, vectors, stimuli.blocks, stimuli.penalty)
        (refitted,) = validate(rest, fewer, models, [AGGREGATE], progress)[0].accuracy
        winner = winner_of(refitted, models, rest.size)
        if family_of(winner) != family and not np.isnan(refitted).all():
            return domain.items[item], winner
    return None
