"""What a job's tasks find."""

from dataclasses import dataclass, field

import numpy as np

from doxa.analyses.certainty.hypotheses import Hypotheses
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import BASELINE
from doxa.analyses.certainty.ranking import Assessment, Ranking


@dataclass
class Fitted:
    """Filled in round by round. `converged` is of the search for α and β.

    `values` has the learner's predictors at every trial. The behavioural ones are never kept, since
    they are quicker to compute than to send. `model` is the regression on `predictor` that is kept.
    """

    learner: Learner | None = None
    converged: bool = True
    values: dict[str, np.ndarray] = field(default_factory=dict)
    ranking: Ranking | None = None
    accuracy: Assessment | None = None
    hypotheses: Hypotheses | None = None
    joint_names: list[str] = field(default_factory=list)
    joint: Fit | None = None
    predictor: str = BASELINE
    model: Fit | None = None

    @property
    def fits(self) -> dict[str, Fit]:
        return self.ranking.fits if self.ranking else {}

    def learned(self, *names: str) -> dict[str, np.ndarray]:
        """As much of `values` as a task on these predictors needs."""
        return {name: self.values[name] for name in names if name in self.values}
