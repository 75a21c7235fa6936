"""What a job's tasks find."""

from dataclasses import dataclass, field

import numpy as np

from doxa.analyses.certainty.hypotheses import Hypotheses
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.ranking import Ranking


@dataclass(frozen=True)
class ModelFit:
    """The regression that predicts."""

    predictor: str
    fit: Fit


@dataclass(frozen=True)
class Fitted:
    """`converged` is of the search for α and β. `fits` and `person_aics` go by predictor.

    `values` has the learner's predictors at every trial. The behavioural ones are never kept, since
    they are quicker to compute than to send. `p_beyond_trends` is the winner's one-sided p once
    each sequence's trend and each condition's curve are taken out.
    """

    learner: Learner | None = None
    converged: bool = True
    values: dict[str, np.ndarray] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    person_aics: dict[str, np.ndarray] = field(default_factory=dict)
    ranking: Ranking | None = None
    p_beyond_trends: float | None = None
    accuracy: Fit | None = None
    hypotheses: Hypotheses | None = None
    joint_names: list[str] = field(default_factory=list)
    joint: Fit | None = None
    model: ModelFit | None = None
