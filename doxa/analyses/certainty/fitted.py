"""What a job's tasks find."""

from dataclasses import dataclass, field

import numpy as np

from doxa.analyses.certainty.hypotheses import Hypotheses
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.ranking import Assessment, Ranking


@dataclass(frozen=True)
class ModelFit:
    """The regression that predicts."""

    predictor: str
    fit: Fit


@dataclass(frozen=True)
class Fitted:
    """`converged` is of the search for α and β. `assessments` go by predictor.

    `values` has the learner's predictors at every trial. The behavioural ones are never kept, since
    they are quicker to compute than to send. `p_beyond_trends` is the winner's one-sided p once
    each sequence's trend, each condition's curve and the current trial's accuracy are taken out.
    """

    learner: Learner | None = None
    converged: bool = True
    values: dict[str, np.ndarray] = field(default_factory=dict)
    assessments: dict[str, Assessment] = field(default_factory=dict)
    ranking: Ranking | None = None
    p_beyond_trends: float | None = None
    accuracy: Assessment | None = None
    hypotheses: Hypotheses | None = None
    joint_names: list[str] = field(default_factory=list)
    joint: Fit | None = None
    model: ModelFit | None = None

    @property
    def fits(self) -> dict[str, Fit]:
        return {name: own.fit for name, own in self.assessments.items()}

    @property
    def ranked_individuals(self) -> int:
        """How many people have regressions of their own."""
        return max((len(own.aics) for own in self.assessments.values()), default=0)
