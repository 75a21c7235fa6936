"""The `clustering` job.

A small posterior is taken to convergence inside one task. A large one has its chains spread over
tasks, and is reviewed between rounds.
"""

import numpy as np

from doxa.analyses.clustering import tsne
from doxa.analyses.clustering.results import result_of
from doxa.analyses.clustering.sampler.chains import Chain
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.sampling import sampling, seconds_left
from doxa.analyses.clustering.study import Study
from doxa.framework.tasks import Context, Round, Steps, task


def analyse(study: Study, context: Context) -> Steps:
    going: dict[int, list[Chain] | None] = dict.fromkeys(range(len(study.runs)))
    estimates: dict[int, Estimate] = {}
    mapping = [task(tsne.seconds_for(c.answers), _map, n) for n, c in enumerate(study.concepts)]
    maps, spent, held_back = [], 0.0, 0.2
    while going:
        tasks = [part for index, chains in going.items() for part in sampling(study, index, chains)]
        now = sum(part.seconds for part in tasks + mapping)
        left = max(now, sum(seconds_left(study, *pair) for pair in going.items()))
        # How many stages there will be is not known, so each round leaves some of the bar for more.
        outputs = yield Round(tasks + mapping, (spent + now) / (spent + left) * (1 - held_back))
        maps += outputs[len(tasks) :]
        mapping, spent, held_back = [], spent + now, 0.6 * held_back
        going = {}
        for index, state in outputs[: len(tasks)]:
            if isinstance(state, Estimate):
                estimates[index] = state
            else:
                going[index] = [*(going.get(index) or ()), *state]
    return result_of(study, [estimates[index] for index in sorted(estimates)], maps)


def _map(study: Study, context: Context, concept: int) -> np.ndarray:
    rng = np.random.default_rng(study.seed_for(concept))
    return tsne.embed(study.concepts[concept].answers, rng)
