"""The order of the work, written once for jobs and for fitted models.

A stage is a generator that yields rounds and is sent their outputs. A job replays it to find its
next round; small work runs through it in one go.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from doxa.analysis import Round
from doxa.certainty.hypotheses import Hypotheses
from doxa.certainty.learner.fitting import Estimate, starting_points
from doxa.certainty.learner.learner import Learner
from doxa.certainty.mixed.regression import Fit
from doxa.certainty.ranking import choose_joint
from doxa.certainty.study import Study
from doxa.certainty.tasks import TASKS, Progress

T = TypeVar("T")
Stage = Generator[Round, Sequence[Any], T]
SHARD_SECONDS = 1.5


@dataclass(frozen=True)
class Findings:
    """`values` has each predictor at every trial, and `person_aics` goes by predictor."""

    learner: Learner | None
    converged: bool
    values: dict[str, np.ndarray]
    fits: dict[str, Fit]
    person_aics: dict[str, np.ndarray]
    joint_names: list[str]
    joint: Fit | None
    accuracy: Fit | None
    hypotheses: Hypotheses | None


def seconds(study: Study, regressions: int) -> float:
    """The work up to and including this many regressions."""
    work = study.work
    return work.grid + work.climb + work.predictors + regressions * work.regression


def total_seconds(study: Study) -> float:
    return seconds(study, len(study.models) + 2) + study.work.accuracy + 0.01


def whole_job(study: Study) -> Stage[Findings]:
    learner, converged = yield from fit_learner(study)
    values = yield from predict_trials(study, learner)
    fits, person_aics = yield from regress(study, values, study.models, not study.simultaneous)
    rated = {name: study.when_rated(values[name]) for name in fits if name in values}
    names = choose_joint(fits, rated)
    shards: list[tuple[Any, ...]] = [("joint", [rated[name] for name in names])] if names else []
    if learner:
        shards += [("accuracy", values["model_accuracy"]), ("hypotheses", learner)]
    outputs = (yield Round(shards)) if shards else []
    last = {shard[0]: output for shard, output in zip(shards, outputs, strict=True)}
    extras = last.get("joint"), last.get("accuracy"), last.get("hypotheses")
    return Findings(learner, converged, values, fits, person_aics, names, *extras)


def fit_learner(study: Study) -> Stage[tuple[Learner | None, bool]]:
    """The learner, and whether the search for α and β converged."""
    if study.no_learner:
        return None, True
    points, work = starting_points(study.alpha, study.beta), study.work
    estimate = Estimate(*points[0])
    if study.fits_learner:
        shards = [("grid", part) for part in _split(points, work.grid)]
        values = yield Round(shards, work.grid / total_seconds(study))
        start = points[np.concatenate(values).argmax()]
        (estimate,) = yield Round(
            [("climb", start)], (work.grid + work.climb) / total_seconds(study)
        )
    return Learner(study.grammar, estimate.alpha, estimate.beta, study.top), estimate.converged


def predict_trials(study: Study, learner: Learner | None) -> Stage[dict[str, np.ndarray]]:
    spans = study.trials.sequences.split(_shard_count(study.work.predictors))
    shards = [("predictors", learner, span) for span in spans]
    parts = yield Round(shards, seconds(study, 0) / total_seconds(study))
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def regress(
    study: Study, values: dict[str, np.ndarray], names: list[str], by_person: bool
) -> Stage[tuple[dict[str, Fit], dict[str, np.ndarray]]]:
    if not names:
        return {}, {}
    shards = [
        (
            "regressions",
            {n: study.when_rated(values[n]) if n in values else None for n in part},
            by_person,
        )
        for part in _split(names, len(names) * study.work.regression)
    ]
    parts = yield Round(shards, seconds(study, len(names)) / total_seconds(study))
    found = {name: output for part in parts for name, output in part.items()}
    return {name: found[name][0] for name in names}, {name: found[name][1] for name in names}


def run_shard(study: Study, shard: tuple[Any, ...], progress: Progress) -> Any:
    return TASKS[shard[0]](study, *shard[1:], progress)


def replay(stage: Stage[T], rounds: Sequence[Sequence[Any]]) -> Round | T:
    """The round after these, or else the stage's answer."""
    try:
        planned = next(stage)
        for outputs in rounds:
            planned = stage.send(outputs)
    except StopIteration as end:
        return end.value
    return planned


def run_through(study: Study, stage: Stage[T], progress: Progress = lambda share: None) -> T:
    try:
        planned = next(stage)
        while True:
            outputs = [run_shard(study, shard, lambda share: None) for shard in planned.shards]
            progress(planned.until)
            planned = stage.send(outputs)
    except StopIteration as end:
        return end.value


def _shard_count(work: float) -> int:
    return max(1, math.ceil(work / SHARD_SECONDS))


def _split(items: list[T], work: float) -> list[list[T]]:
    size = math.ceil(len(items) / _shard_count(work))
    return [items[start : start + size] for start in range(0, len(items), size)]
