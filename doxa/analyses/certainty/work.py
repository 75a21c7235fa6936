"""Rough seconds on one core, from sizes alone. They cut a job into shards, and bound it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from doxa.analyses.certainty.mixed.groups import group_rows
from doxa.analyses.certainty.sequences import Sequences


@dataclass(frozen=True)
class Work:
    """`fitting` and `predictors` are the learner's.

    `regression` is one of the ranking's, and `model` the one that is kept for predictions.
    """

    fitting: float
    predictors: float
    hypotheses: float
    accuracy: float
    regression: float
    model: float


def fitting_seconds(sequences: Sequences) -> float:
    if sequences.features == 4:
        return 4e-5 * len(sequences)
    lengths = sequences.lengths
    return 2.5e-6 * len(sequences) + 8e-9 * float(lengths @ np.minimum(lengths / 2, 300))


def predictor_seconds(states: int, features: int, top: int | None) -> float:
    if not features:
        return 0
    if top:
        return states * ((1e-3 + 1e-7 * min(top, 10**5)) if features == 4 else 3e-5)
    return states * (3e-5 if features == 4 else 1e-6)


def hypothesis_seconds(sequences: Sequences, conditions: int) -> float:
    each = len(sequences.lengths) * 1e-6 + conditions * 1e-4
    return each * (30 if sequences.features == 4 else 2)


def regression_seconds(
    factors: Mapping[str, np.ndarray], rows: int, binary: bool, covariates: int = 0
) -> float:
    """`factors` has each sequence's levels, which give the same cells as each row's would."""
    cells, terms = group_rows(factors).cells, 1 + covariates / 2
    factorising = 2e-8 * len(cells.major)
    if cells.crossed:
        pairs = cells.majors * cells.minors
        products = cells.minors * (5e-11 * pairs if cells.dense else 5e-10 * len(cells.major))
        # A pair costs less than this, which also bounds the memory.
        factorising += products + 1e-8 * pairs * (not cells.dense) + 3e-11 * cells.minors**3
    if binary:
        return (2.5e-3 + 4e-7 * rows * terms + 90 * factorising) * terms**0.5
    return 8e-4 + 7e-8 * rows * terms + 30 * factorising
