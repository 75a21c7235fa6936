"""What the work finds. Each task gives some of it, and the parts add up."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from doxa.analyses.certainty.hypotheses import Hypotheses
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit


@dataclass(frozen=True)
class Findings:
    """`converged` is of the search for α and β. `fits` and `person_aics` go by predictor.

    `values` has the learner's predictors at every trial. The behavioural ones are never kept, since
    they are quicker to compute than to send.
    """

    learner: Learner | None = None
    converged: bool = True
    values: dict[str, np.ndarray] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    person_aics: dict[str, np.ndarray] = field(default_factory=dict)
    accuracy: Fit | None = None
    hypotheses: Hypotheses | None = None
    joint_names: list[str] = field(default_factory=list)
    joint: Fit | None = None


def combined(findings: Iterable[Findings]) -> Findings:
    """Parts that have `values` come in the order of their trials."""
    parts = list(findings)
    spans = [part.values for part in parts if part.values] or [{}]
    values = spans[0]
    if len(spans) > 1:
        values = {name: np.concatenate([span[name] for span in spans]) for name in values}
    return Findings(
        learner=next((part.learner for part in parts if part.learner), None),
        converged=all(part.converged for part in parts),
        values=values,
        fits={name: fit for part in parts for name, fit in part.fits.items()},
        person_aics={name: aics for part in parts for name, aics in part.person_aics.items()},
        accuracy=next((part.accuracy for part in parts if part.accuracy), None),
        hypotheses=next((part.hypotheses for part in parts if part.hypotheses), None),
    )
