"""Cross-validating a domain's series: its aggregate and its people."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.exclusions import LEAST_ITEMS
from doxa.analyses.estimation.models.catalogue import METHODS
from doxa.analyses.estimation.models.scaling import Curve
from doxa.analyses.estimation.models.series import Series, Stimuli
from doxa.analyses.estimation.models.tuning import candidate_penalties, left_out_errors
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.loocv.batches import AGGREGATE
from doxa.framework.tasks import Progress
from doxa.numerics.statistics import accuracy, explained, varies

NO_TRUTH, NO_VECTORS = "there are no true values", "the items have no vectors"
_PEOPLE_SAMPLED = 10


@dataclass(frozen=True)
class Scores:
    """`accuracy` is (series, models, [r, r2, rmse]), NaN where `reasons` says why.

    `weights` is (series, dimensions), NaN without a belief model.
    """

    accuracy: NDArray
    reasons: list[list[str | None]]
    weights: NDArray

    def of(self, series: NDArray) -> "Scores":
        reasons = [self.reasons[index] for index in series.tolist()]
        return Scores(self.accuracy[series], reasons, self.weights[series])


@dataclass(frozen=True)
class AggregateFit:
    """The aggregate's row of `Scores`, and what is found for it alone.

    `weights` is empty without a belief model. `predictions` is (items, models). `parameters` has
    each model that could be fitted, and `curves` the scaling functions among them. `mimicry` has
    those functions fitted to the belief model's predictions.
    """

    accuracy: NDArray
    reasons: list[str | None]
    weights: NDArray
    predictions: NDArray
    parameters: dict[str, dict[str, float]]
    curves: dict[str, Curve]
    mimicry: dict[str, dict[str, float]]
    truth_from_vectors: NDArray


def joined(parts: Sequence[Scores]) -> Scores:
    return Scores(
        np.concatenate([part.accuracy for part in parts]),
        [reasons for part in parts for reasons in part.reasons],
        np.concatenate([part.weights for part in parts]),
    )


def stimuli_of(domain: Domain, penalty: float | None) -> Stimuli:
    blocks = [space["dimensions"] for space in domain.spaces] or [domain.vectors.shape[1]]
    return Stimuli(domain.truth, domain.vectors, blocks, penalty)


def common_penalty(domain: Domain, progress: Progress) -> float:
    """The penalty that best predicts an evenly spaced sample of the people who skipped items."""
    counts, candidates = np.diff(domain.answers.starts), candidate_penalties(domain.vectors)
    people = np.flatnonzero((counts >= LEAST_ITEMS) & (counts < domain.size))
    loss = np.zeros(len(candidates))
    for person in people[:: max(len(people) // _PEOPLE_SAMPLED, 1)][:_PEOPLE_SAMPLED]:
        items, y = domain.answers.of(person)
        if varies(y):
            loss += np.log(left_out_errors(domain.vectors[items], y[:, None], candidates)[:, 0])
        progress(0.5)
    return float(candidates[loss.argmin()])


def validate(
    domain: Domain, stimuli: Stimuli, models: Sequence[str], chosen: list[int], progress: Progress
) -> tuple[Scores, AggregateFit | None]:
    """The `chosen` series have equally many items."""
    items, y = _estimates_of(domain, chosen)
    predictions = np.full((*y.shape, len(models)), np.nan, order="F")  # Sums run over items.
    reasons = np.full((len(chosen), len(models)), None)
    weights = np.full((len(chosen), domain.vectors.shape[1]), np.nan)
    usable, reason = varies(y), "the estimates are all the same"
    if len(y) < LEAST_ITEMS:
        usable[:], reason = False, f"there are fewer than {LEAST_ITEMS} items"
    reasons[~usable] = reason
    done = 0.0
    series = Series(
        stimuli, items[:, usable] if items.ndim > 1 else items, y[:, usable], lambda: progress(done)
    )
    for column, model in enumerate(models if usable.any() else []):
        predictions[:, usable, column], reasons[usable, column] = left_out(model, series)
        if model == "belief" and domain.vectors.size:
            weights[usable] = _weights(series)
        progress(done := (column + 1) / len(models))
    scores = Scores(accuracy(y[:, :, None], predictions), reasons.tolist(), weights)
    if chosen[0] != AGGREGATE:
        return scores, None
    return scores, _fit_aggregate(series, models, scores, predictions[:, 0].copy())


def _estimates_of(domain: Domain, chosen: list[int]) -> tuple[NDArray, NDArray]:
    """The items and estimates of these series, as `Series` takes them."""
    answers, n = domain.answers, domain.size
    if chosen[0] == AGGREGATE:
        cells = answers.starts[chosen[1:]] + np.arange(n)[:, None]
        return np.arange(n), np.column_stack([domain.observed, answers.values[cells]])
    cells = answers.starts[chosen] + np.arange(len(answers.of(chosen[0])[0]))[:, None]
    items = answers.items[cells]
    return items[:, 0] if (items == items[:, :1]).all() else items, answers.values[cells]


def left_out(model: str, series: Series) -> tuple[NDArray, list[str | None]]:
    """Predictions for each series, or NaN and the reason why there are none."""
    count, method = series.y.shape[1], METHODS[model]
    if model in SCALING_MODELS and series.stimuli.truth.size == 0:
        return np.full_like(series.y, np.nan), [NO_TRUTH] * count
    if model not in SCALING_MODELS and series.stimuli.vectors.size == 0:
        return np.full_like(series.y, np.nan), [NO_VECTORS] * count
    if model in SCALING_MODELS or (series.same_items and (count == 1 or not method.alone)):
        try:
            predicted = method.left_out(series)
        except UnfitError as error:
            # Where the items differ, the fault may be that of one series alone.
            if series.same_items:
                return np.full_like(series.y, np.nan), [str(error)] * count
        else:
            sound = (np.abs(predicted) < 1e150).all(axis=0)
            reasons = [None if ok else "a prediction is infinitely large" for ok in sound.tolist()]
            return np.where(sound, predicted, np.nan), reasons
    parts = [left_out(model, one) for one in series.each]
    return np.hstack([part[0] for part in parts]), [part[1][0] for part in parts]


def _weights(series: Series) -> NDArray:
    if not series.same_items:
        return np.vstack([_weights(one) for one in series.each])
    try:
        return series.belief.weights.T
    except UnfitError:
        return np.full((series.y.shape[1], series.stimuli.vectors.shape[1]), np.nan)


def _fit_aggregate(
    series: Series, models: Sequence[str], scores: Scores, predictions: NDArray
) -> AggregateFit:
    """The aggregate is the first of `series` and of `scores`."""
    measures, reasons = scores.accuracy[0].copy(), list(scores.reasons[0])
    stimuli, parameters, curves, mimicry = series.stimuli, {}, {}, {}
    for index, model in enumerate(models):
        if reasons[index]:
            continue
        try:
            if model in SCALING_MODELS:
                curves[model] = stimuli.scaling(model).fit(series.y[:, :1]).of(0)
                parameters[model] = curves[model].parameters()
            else:
                parameters[model] = METHODS[model].parameters(series)
        except UnfitError as error:
            predictions[:, index], measures[index], reasons[index] = np.nan, np.nan, str(error)
    from_vectors = np.full(3, np.nan)
    if "belief" in parameters and varies(stimuli.truth):
        from_vectors = accuracy(stimuli.truth, series.left_out_truth)
        mimicry = _mimicry(stimuli, series.belief.left_out[:, :1])
    weights = scores.weights[0].copy() if "belief" in parameters else np.empty(0)
    return AggregateFit(
        measures, reasons, weights, predictions, parameters, curves, mimicry, from_vectors
    )


def _mimicry(stimuli: Stimuli, beliefs: NDArray) -> dict[str, dict[str, float]]:
    fits = {}
    for function in SCALING_MODELS:
        with contextlib.suppress(UnfitError):
            curve = stimuli.scaling(function).fit(beliefs).of(0)
            r2 = explained(beliefs, curve(stimuli.truth))[0]
            fits[function] = {**curve.parameters(), "r2": r2}
    return fits
