"""Rough seconds on one core, from sizes alone. They cut a job into shards, and bound it."""

from dataclasses import dataclass

import numpy as np

from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.sequences import Sequences


@dataclass(frozen=True)
class Work:
    """`fitting` and `predictors` are the learner's. `regression` is one of the ranking's."""

    fitting: float
    predictors: float
    hypotheses: float
    accuracy: float
    regression: float

    def total(self, regressions: int) -> float:
        learner = self.fitting + self.predictors + self.hypotheses + self.accuracy
        return learner + regressions * self.regression + 0.01


def fitting_seconds(sequences: Sequences) -> float:
    if sequences.features == 4:
        return 4e-5 * len(sequences)
    return 2.5e-6 * len(sequences) + 8e-9 * int(np.minimum(sequences.position, 300).sum())


def predictor_seconds(states: int, features: int, top: int | None) -> float:
    if not features:
        return 0
    if top:
        return states * ((1e-3 + 1e-7 * min(top, 10**5)) if features == 4 else 3e-5)
    return states * (3e-5 if features == 4 else 1e-6)


def hypothesis_seconds(sequences: Sequences, conditions: int) -> float:
    each = len(sequences.lengths) * 1e-6 + conditions * 1e-4
    return each * (30 if sequences.features == 4 else 2)


def regression_seconds(groups: Groups, binary: bool) -> float:
    cells = groups.cells
    pairs = 1e-9 * float(np.square(np.diff(cells.starts), dtype=float).sum())
    if cells.dense:
        pairs = 5e-11 * cells.majors * cells.minors**2
    factorising = pairs + 2e-8 * len(cells.major) + 4e-11 * cells.crossed * cells.minors**3
    rows = len(groups.order)
    if binary:
        return 2.5e-3 + 3e-7 * rows + 90 * factorising
    return 5e-4 + 3e-8 * rows + 30 * factorising
