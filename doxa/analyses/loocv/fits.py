"""Each domain's fits, gathered from the outputs of a job's tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.loocv.study import Study
from doxa.analyses.loocv.validation import AggregateFit, Scores


@dataclass(frozen=True)
class DomainFit:
    """`scores`, `reasons` and `weights` are the aggregate's row of `Scores`.

    `weights` is empty without a belief model, and `pooled` is None without a pooled fit.
    """

    domain: Domain
    aggregate: AggregateFit
    scores: NDArray
    reasons: list[str | None]
    weights: NDArray
    people: Scores
    ceiling: float
    pooled: NDArray | None


def gather(
    study: Study, ceilings: Sequence[float], validated: Sequence[Any], pooled: Sequence[Any] | None
) -> Iterator[DomainFit]:
    """`validated` has an output for each of the study's batches, and the others one a domain."""
    domains = study.estimates.domains
    batches: list[list[tuple[Any, ...]]] = [[] for _ in domains]
    for batch, output in zip(study.batches, validated, strict=True):
        batches[batch.domain].append((batch.series, *output))
    for index, domain in enumerate(domains):
        series, parts, (aggregate, *_) = zip(*batches[index], strict=True)
        order = np.concatenate(series).argsort()
        scores = np.concatenate([part.accuracy for part in parts])[order]
        weights = np.concatenate([part.weights for part in parts])[order]
        reasons = [row for part in parts for row in part.reasons]
        yield DomainFit(
            domain,
            aggregate,
            scores[0],
            reasons[0],
            weights[0].copy() if "belief" in aggregate.parameters else np.empty(0),
            Scores(scores[1:], [reasons[row] for row in order[1:].tolist()], weights[1:]),
            ceilings[index],
            pooled[index] if pooled else None,
        )
