"""The `clustering` job: check, plan, run and merge.

A small posterior is taken to convergence inside one shard, beside others. A large one has its
chains spread over shards, and is reviewed between rounds.
"""

from collections.abc import Sequence

from doxa.analyses.clustering import tasks
from doxa.analyses.clustering.inference import Estimate
from doxa.analyses.clustering.results import result_of
from doxa.analyses.clustering.study import Study, read_study
from doxa.analyses.clustering.tasks import Embedding, Output, Sampling
from doxa.framework.declarations import Context, Request, Round
from doxa.framework.tasks import pack, with_progress
from doxa.result import Result

Rounds = Sequence[Sequence[Output]]
_MOST_SHARD_SECONDS = 10.0


def check(request: Request) -> Study:
    return read_study(request)


def plan(study: Study, rounds: Rounds) -> Round | None:
    if rounds:
        states = tasks.reviewed(study, rounds[-1]).items()
        going = [(index, state) for index, state in states if isinstance(state, list)]
        sampling = [task for pair in going for task in tasks.sampling(study, *pair)]
    else:
        sampling = [task for at in range(len(study.runs)) for task in tasks.sampling(study, at)]
    todo: list[Sampling | Embedding] = [*sampling, *([] if rounds else tasks.embeddings(study))]
    if not todo:
        return None
    # How many stages there will be is not known, so each round leaves some of the bar for more.
    spent = sum(chain.seconds for task in sampling for chain in task.chains or ())
    now = sum(min(task.seconds, _MOST_SHARD_SECONDS) for task in todo)
    left = sum(task.seconds for task in todo)
    return Round(pack(todo), (spent + now) / (spent + left) * (1 - 0.2 * 0.6 ** len(rounds)))


def run(study: Study, shard: Sequence[Sampling | Embedding], context: Context) -> Output:
    output, total = Output({}, {}, {}), sum(task.seconds for task in shard)
    for task, progress in with_progress(shard, context.progress):
        if isinstance(task, Embedding):
            output.maps[task.concept] = task.run(study)
            continue
        state = task.run(study, _MOST_SHARD_SECONDS * task.seconds / total, progress)
        if isinstance(state, list):
            output.chains.setdefault(task.index, []).extend(state)
        else:
            output.estimates[task.index] = state
    return output


def merge(study: Study, rounds: Rounds) -> Result:
    outputs = [output for outputs in rounds for output in outputs]
    estimates = {index: e for output in outputs for index, e in output.estimates.items()}
    for finished in reversed(rounds):
        for index, state in tasks.reviewed(study, finished, skip=set(estimates)).items():
            assert isinstance(state, Estimate)
            estimates[index] = state
    maps = {index: positions for output in rounds[0] for index, positions in output.maps.items()}
    return result_of(
        study, [estimates[index] for index in sorted(estimates)], [maps[i] for i in sorted(maps)]
    )
