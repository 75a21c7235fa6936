"""The `clustering` job.

The first round finds each concept's versions, its plain classes and its map. Martí's posteriors are
sampled from the first round on, until each has converged or reached its cap.
"""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering import tsne
from doxa.analyses.clustering.class_results import class_part
from doxa.analyses.clustering.latent import plain
from doxa.analyses.clustering.latent.versions import find_versions
from doxa.analyses.clustering.parts import Part
from doxa.analyses.clustering.results import result_of, whole_concepts
from doxa.analyses.clustering.sampler.chains import Chain
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.sampling import sampling, seconds_left
from doxa.analyses.clustering.study import Run, Study
from doxa.analyses.clustering.version_results import version_part
from doxa.framework.tasks import Context, Round, Steps, Task, task

_VERSIONS_STREAM, _CLASSES_STREAM = 1, 2


def analyse(study: Study, context: Context) -> Steps:
    count = len(study.concepts)
    maps = [task(tsne.seconds_for(c.answers), _map, n) for n, c in enumerate(study.concepts)]
    others = [*version_tasks(study), *class_tasks(study), *maps]
    outputs, estimates = yield from with_sampling(study, others)
    wholes = whole_concepts(study, outputs[:count], outputs[count:-count], estimates)
    return result_of(study, wholes, outputs[-count:], estimates)


def version_tasks(study: Study) -> list[Task]:
    return [
        task(0.01 + 3e-6 * concept.answers.size, _versions, index)
        for index, concept in enumerate(study.concepts)
    ]


def class_tasks(study: Study) -> list[Task]:
    return [
        task(0.01 + 2e-6 * concept.answers.size, _classes, index)
        for index, concept in enumerate(study.concepts)
    ]


def with_sampling(
    study: Study, others: Sequence[Task]
) -> Generator[Round, list[Any], tuple[list[Any], dict[Run, Estimate]]]:
    """The outputs of the other tasks, and an estimate for each of the study's runs."""
    going: dict[Run, list[Chain] | None] = dict.fromkeys(study.runs)
    estimates: dict[Run, Estimate] = {}
    kept, spent, held_back = [], 0.0, 0.2
    while going or others:
        tasks = [part for run, chains in going.items() for part in sampling(study, run, chains)]
        now = sum(part.seconds for part in [*others, *tasks])
        left = max(now, sum(seconds_left(study, *pair) for pair in going.items()))
        # How many stages there will be is not known, so each round leaves some of the bar for more.
        outputs = yield Round([*others, *tasks], (spent + now) / (spent + left) * (1 - held_back))
        kept += outputs[: len(others)]
        going = {}
        for run, state in outputs[len(others) :]:
            if isinstance(state, Estimate):
                estimates[run] = state
            else:
                going[run] = [*(going.get(run) or ()), *state]
        others, spent, held_back = [], spent + now, 0.6 * held_back
    return kept, estimates


def _versions(study: Study, context: Context, index: int) -> Part:
    concept, data = study.concepts[index], study.concepts[index].folded()
    rng = np.random.default_rng(study.seed_for(index, _VERSIONS_STREAM))
    found = find_versions(data, concept.folding.labels, concept.sequence, rng, context.progress)
    return version_part(concept, data, found)


def _classes(study: Study, context: Context, index: int) -> Part:
    concept = study.concepts[index]
    if not concept.fits_unfolded:
        return Part()
    data, cycles = concept.unfolded(), 0

    def report() -> None:  # How many cycles EM will need is not known.
        nonlocal cycles
        cycles += 1
        context.progress(cycles / (cycles + 100))

    rng = np.random.default_rng(study.seed_for(index, _CLASSES_STREAM))
    model = plain.PlainModel(data, concept.weights, rng, report)
    if study.classes:
        return class_part(
            concept, data, model.fit(model.random_starts(study.classes, study.starts))
        )
    fits = plain.each_count(model, study.starts, study.max_classes)
    return Part(tables={"class_fits": pd.DataFrame(fit.statistics for fit in fits)})


def _map(study: Study, context: Context, index: int) -> np.ndarray:
    rng = np.random.default_rng(study.seed_for(index))
    return tsne.embed(study.concepts[index].folded(), rng)
