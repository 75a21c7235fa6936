"""Each domain's fits, gathered from the outputs of a job's tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.verdict import Verdict
from doxa.analyses.loocv.batches import Batch
from doxa.analyses.loocv.validation import AggregateFit, Scores


@dataclass(frozen=True)
class Contest:
    """The models of the aggregate. `resampled_r2` is (resamples, models)."""

    fit: AggregateFit
    resampled_r2: NDArray
    influential_item: str | None
    winner_without_it: str | None


@dataclass(frozen=True)
class Accuracy:
    """How far people are off: overall, as result tables, and as rows of `contrasts`."""

    overall: dict[str, float]
    tables: dict[str, pd.DataFrame]
    contrasts: list[dict[str, Any]]


@dataclass(frozen=True)
class DomainFit:
    """`scores`, `reasons` and `weights` are the aggregate's row of `Scores`.

    `weights` is empty without a belief model. `pooled` is None without a pooled fit, and `verdict`
    without true values.
    """

    domain: Domain
    contest: Contest
    scores: NDArray
    reasons: list[str | None]
    weights: NDArray
    people: Scores
    warnings: list[str]
    ceiling: float
    pooled: NDArray | None
    verdict: Verdict | None
    accuracy: Accuracy

    @property
    def aggregate(self) -> AggregateFit:
        return self.contest.fit


def gather(
    validated: Iterable[tuple[Batch, Any]],
) -> tuple[Contest, NDArray, list[str | None], NDArray, Scores]:
    """From a domain's batches and their outputs, the fields of `DomainFit` about its models."""
    batches, outputs = zip(*validated, strict=True)
    parts, (contest, *_) = zip(*outputs, strict=True)
    order = np.concatenate([batch.series for batch in batches]).argsort()
    scores = np.concatenate([part.accuracy for part in parts])[order]
    weights = np.concatenate([part.weights for part in parts])[order]
    reasons = [row for part in parts for row in part.reasons]
    return (
        contest,
        scores[0],
        reasons[0],
        weights[0].copy() if "belief" in contest.fit.parameters else np.empty(0),
        Scores(scores[1:], [reasons[row] for row in order[1:].tolist()], weights[1:]),
    )
