"""What the ratings and predictions say beyond who holds a belief."""

from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.beliefs import RIGHT, Beliefs
from doxa.analyses.survey.design import Design
from doxa.numerics.contrasts import ratio, t_interval

RATING_STEP = 5


def strength(design: Design, beliefs: Beliefs) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Columns of `statements`, and the summary over all ratings.

    A rating's strength is its distance from the midpoint, as a share of the most that it can be.
    """
    w, distance = design.weights, np.abs(beliefs.rating - 50) / 50
    columns, summary = {"mean_rating": beliefs.means(w, beliefs.rating)}, {}
    for name, among in (("strength", beliefs.held), ("strength_right", beliefs.answer == RIGHT)):
        columns[name] = beliefs.means(w, distance, among)
        counts, sums = beliefs.by_person(among), beliefs.by_person(distance * among)
        summary[name] = mean = float(ratio(w @ sums, w @ counts))
        if name == "strength" and counts.any():
            se = np.sqrt(design.variances((sums - mean * counts)[:, None])[0]) / (w @ counts)
            df = design.degrees_of_freedom((counts > 0).sum(keepdims=True), counts[:, None]).item()
            low, high = np.clip(t_interval(mean, se, df), 0, 1)
            summary |= {"strength_low": low, "strength_high": high}
    # The end of the scale that is right for the others, and wrong for believers.
    at_end = beliefs.rating == 100 * (beliefs.factual[beliefs.statement] != beliefs.held)
    for name, among in (("misinformed", beliefs.held), ("other", ~beliefs.held)):
        if among.any():
            share = (w @ beliefs.by_person(among & at_end)) / (w @ beliefs.by_person(among))
            summary[f"{name}_beliefs_held_with_certainty"] = share
    return columns, summary


def rating_distribution(beliefs: Beliefs, weights: np.ndarray) -> pd.DataFrame:
    steps = 100 // RATING_STEP + 1
    bins = (beliefs.rating / RATING_STEP + 0.5).astype(np.intp)
    bins += (steps * beliefs.factual)[beliefs.statement]
    n = np.bincount(bins, minlength=2 * steps).reshape(2, steps)
    weight = np.bincount(bins, beliefs.of_person(weights), 2 * steps).reshape(2, steps)
    kind, step = used = np.nonzero(n)
    return pd.DataFrame(
        {
            "factual": kind.astype(bool),
            "rating": step * RATING_STEP,
            "n": n[used],
            "weighted": weight[used] / weight.sum(axis=1)[kind],
            "unweighted": n[used] / n.sum(axis=1)[kind],
        }
    )


def calibration(
    beliefs: Beliefs, weights: np.ndarray, prediction: np.ndarray, of_ratings: bool
) -> dict[str, np.ndarray]:
    """Predictions of the mean rating or else of the prevalence, beside the actual one.

    All are shares that point towards the misinformed answer.
    """

    def mean(values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        share = beliefs.means(weights, values, among) / 100
        return np.where(beliefs.factual, 1 - share, share)

    given, prediction = ~np.isnan(prediction), np.fmax(prediction, 0)
    predicted = mean(prediction, given)
    actual = mean(beliefs.rating) if of_ratings else beliefs.means(weights, beliefs.held)
    return {
        "factual": beliefs.factual,
        "predicted": predicted,
        "actual": actual,
        "error": predicted - actual,
        "predicted_by_believers": mean(prediction, given & beliefs.held),
        "predicted_by_others": mean(prediction, given & ~beliefs.held),
    }


def prediction_errors(predicted: np.ndarray, actual: np.ndarray) -> dict[str, Any]:
    x, y = predicted[~np.isnan(predicted)], actual[~np.isnan(predicted)]
    r = np.corrcoef(x, y)[0, 1] if len(x) > 2 and min(np.ptp(x), np.ptp(y)) > 1e-9 else None
    return {
        "prediction_mean_error": (x - y).mean(),
        "prediction_mean_absolute_error": np.abs(x - y).mean(),
        "prediction_r": r,
        "prediction_slope": None if r is None else r * y.std() / x.std(),
    }
