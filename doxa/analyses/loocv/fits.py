"""All that a job's tasks found for one domain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.verdict import Verdict
from doxa.analyses.loocv.contest import Contest
from doxa.analyses.loocv.scores import Accuracy
from doxa.analyses.loocv.validation import AggregateFit, Scores


@dataclass(frozen=True)
class DomainFit:
    """`pooled`, (items,), is None without a pooled fit, and `verdict` without true values."""

    domain: Domain
    models: list[str]
    aggregate: AggregateFit
    contest: Contest
    people: Scores
    noise_ceiling: float
    pooled: NDArray | None
    verdict: Verdict | None
    accuracy: Accuracy

    @property
    def r2(self) -> dict[str, float]:
        """Of each model that could be fitted to the aggregate."""
        every = zip(self.models, self.contest.r2, strict=True)
        return {model: r2 for model, r2 in every if not np.isnan(r2)}
