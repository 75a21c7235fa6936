"""Rough seconds on one core, from sizes alone. They cut a job into shards, and bound it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from doxa.certainty.mixed.groups import Groups
from doxa.errors import LimitError

if TYPE_CHECKING:
    from doxa.certainty.study import Study

_MOST_FOR_CLIMB = 120
_MOST_FOR_PREDICTORS = 600
_MOST_FOR_REGRESSION = 30


@dataclass(frozen=True)
class Work:
    """`grid` and `climb` fit the learner. `regression` is one of the ranking's."""

    grid: float
    climb: float
    predictors: float
    regression: float
    accuracy: float


def estimate_work(study: Study) -> Work:
    sequences = study.trials.sequences
    likelihood = len(sequences) * (5e-6 if sequences.features == 4 else 1.5e-7)
    states = len(sequences.lengths) if study.simultaneous else len(sequences)
    return Work(
        grid=9 * likelihood * study.fits_learner,
        climb=32 * likelihood * study.fits_learner,
        predictors=predictor_seconds(states, sequences.features, study.top),
        regression=_regression_seconds(study.groups, study.binary) if study.rated.size else 0,
        accuracy=0 if study.no_learner else _regression_seconds(study.all_groups, True),
    )


def predictor_seconds(trials: int, features: int, top: int | None) -> float:
    if top and features:
        return trials * ((1e-3 + 1e-7 * min(top, 10**5)) if features == 4 else 3e-5)
    return trials * (3e-5 if features == 4 else 1.2e-6)


def refuse_too_much(study: Study) -> None:
    work, trials = study.work, len(study.trials.sequences)
    if work.climb > _MOST_FOR_CLIMB:
        raise LimitError(
            f"Fitting the learner takes at most {int(trials * _MOST_FOR_CLIMB / work.climb):,} "
            f"trials of four features, and there are {trials:,}. Fit 'alpha' and 'beta' on some "
            "of the participants, then give both."
        )
    if work.predictors > _MOST_FOR_PREDICTORS:
        most = int(trials * _MOST_FOR_PREDICTORS / work.predictors)
        raise LimitError(
            f"With top={study.top} the learner takes at most {most:,} trials of four features, "
            f"and there are {trials:,}. Leave out 'top': the exact learner is much faster.",
            parameter="top",
        )
    if max(work.regression, work.accuracy) > _MOST_FOR_REGRESSION:
        names = study.trials.names
        raise LimitError(
            f"{len(names['participant']):,} participants crossed with {len(names['condition']):,} "
            "conditions are too many for the mixed regressions. Merge conditions, or use 'where' "
            "to analyse some of them at a time."
        )


def _regression_seconds(groups: Groups, binary: bool) -> float:
    cells = groups.cells
    pairs = 1e-9 * float(np.square(np.diff(cells.starts)).sum())
    if cells.dense:
        pairs = 5e-11 * cells.majors * cells.minors**2
    factorising = pairs + 2e-8 * len(cells.major) + 4e-11 * cells.crossed * cells.minors**3
    rows = len(groups.order)
    return 2e-3 + (3e-7 * rows + 90 * factorising if binary else 4e-8 * rows + 30 * factorising)
