"""What a prevalence study estimates."""

from dataclasses import dataclass

import numpy as np

from doxa.analyses.prevalence.halves import Halves
from doxa.analyses.prevalence.linearisation import Shares
from doxa.analyses.prevalence.scores import Description, Distribution
from doxa.analyses.prevalence.slope import Slopes
from doxa.analyses.prevalence.strength import Strength
from doxa.analyses.survey.weighting import Weighting


@dataclass(frozen=True)
class Scores:
    description: Description
    slopes: Slopes


@dataclass(frozen=True)
class Group:
    """Some statements' scores. `person`, `count` and `rated` are as in their `Beliefs`."""

    name: str
    statements: list[str]
    scores: Scores
    person: np.ndarray
    count: np.ndarray
    rated: np.ndarray


@dataclass(frozen=True)
class Estimates:
    """What all the tasks found."""

    weighting: Weighting
    shares: Shares
    strength: Strength
    subgroups: list[Shares]
    scores: Scores
    groups: list[Group]
    distribution: Distribution
    halves: Halves | None
