"""The tables and summary about statements: prevalence, predictions, and the strength of belief."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.frames import frame_of, from_blocks
from doxa.analyses.prevalence.estimates import Estimates
from doxa.analyses.prevalence.strength import RATING_STEP, Strength
from doxa.analyses.prevalence.study import Study


def tables(study: Study, found: Estimates) -> Iterator[tuple[str, pd.DataFrame]]:
    calibration, names = (
        _calibration(study, found),
        study.statements.of_rated(study.statements.names),
    )
    if calibration:
        yield "calibration", frame_of({"statement": names, **calibration})
    yield "statements", _statements(study, found, calibration.get("predicted", np.nan))
    if found.subgroups:
        blocks = (
            {
                "variable": by.variable,
                "category": [category for category in by.categories for _ in names],
                "statement": names * len(by.categories),
                **vars(shares),
            }
            for by, shares in zip(study.people.subgroups, found.subgroups, strict=True)
        )
        yield "prevalence_by", from_blocks(blocks)
    yield "rating_distribution", _rating_distribution(found.strength)


def summary(study: Study, found: Estimates) -> dict[str, Any]:
    prevalence = found.shares.prevalence
    facts: dict[str, Any] = {"statements": len(prevalence), "mean_prevalence": prevalence.mean()}
    if calibration := _calibration(study, found):
        facts["prediction_kind"] = study.params["prediction_kind"]
        facts |= _accuracy(calibration["predicted"], calibration["actual"])
    if reliability := study.ratings.reliability:
        facts |= {"reliability": reliability.overall, "repeats": reliability.repeats}
    facts["threshold"] = study.params["threshold"]
    for name, share in zip(("misinformed", "other"), found.strength.certain[::-1], strict=True):
        if not np.isnan(share):
            facts[f"{name}_beliefs_held_with_certainty"] = share
    return facts


def _statements(study: Study, found: Estimates, predicted: np.ndarray | float) -> pd.DataFrame:
    """With a row for the statements that nobody rated too."""
    statements = study.statements
    estimates = vars(found.shares) | {
        "predicted": predicted,
        "mean_rating": found.strength.mean_rating,
    }
    if study.ratings.reliability:
        estimates["reliability"] = study.ratings.reliability.by_statement
    columns: dict[str, Any] = {"statement": statements.names}
    for name, values in estimates.items():
        columns[name] = np.full(len(statements.names), 0 if name == "n" else np.nan)
        columns[name][statements.rated] = values
    about = {"factual": statements.factual, "group": statements.groups, "text": statements.texts}
    return frame_of(columns | {name: cells for name, cells in about.items() if cells is not None})


def _calibration(study: Study, found: Estimates) -> dict[str, np.ndarray]:
    """Shares that point towards the misinformed answer, or nothing if there are no predictions."""
    if found.strength.predicted is None:
        return {}
    factual = study.statements.factual[study.statements.rated]
    means = np.vstack([found.strength.mean_rating, found.strength.predicted])
    rating, predicted, by_others, by_believers = np.where(factual, 100 - means, means) / 100
    actual = rating if study.params["prediction_kind"] == "mean_rating" else found.shares.prevalence
    return {
        "factual": factual,
        "predicted": predicted,
        "actual": actual,
        "error": predicted - actual,
        "predicted_by_believers": by_believers,
        "predicted_by_others": by_others,
    }


def _accuracy(predicted: np.ndarray, actual: np.ndarray) -> dict[str, float | None]:
    x, y = predicted[~np.isnan(predicted)], actual[~np.isnan(predicted)]
    r = np.corrcoef(x, y)[0, 1] if len(x) > 2 and min(np.ptp(x), np.ptp(y)) > 1e-9 else None
    return {
        "prediction_mean_error": (x - y).mean(),
        "prediction_mean_absolute_error": np.abs(x - y).mean(),
        "prediction_r": r,
        "prediction_slope": None if r is None else r * y.std() / x.std(),
    }


def _rating_distribution(strength: Strength) -> pd.DataFrame:
    kind, step = used = np.nonzero(strength.n)
    return frame_of(
        {
            "factual": kind.astype(bool),
            "rating": step * RATING_STEP,
            "n": strength.n[used],
            "weighted": strength.weight[used] / strength.weight.sum(axis=1)[kind],
            "unweighted": strength.n[used] / strength.n.sum(axis=1)[kind],
        }
    )
