"""The `clustering` job: check, plan, run and merge.

A small posterior is taken to convergence inside one shard, beside others. A large one has its
chains spread over shards, and is reviewed between rounds. Work is counted by the moves themselves,
in units of about a nanosecond.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from doxa.analysis import Context, Request, Round
from doxa.clustering import inference, tsne
from doxa.clustering.chains import Chain, advance, dispersed
from doxa.clustering.inference import Estimate
from doxa.clustering.posterior import tabulate
from doxa.clustering.results import result_of
from doxa.clustering.study import Run, Study, study_of
from doxa.result import Result

_SHARD_WORK, _SHARD_BUDGET = 5e8, 1e10
_WHOLE_RUN = 4  # a run of up to this many shards' work keeps its chains together
_CHAIN_OVERHEAD = 4e6  # a stage's share of the time outside the moves


@dataclass(frozen=True)
class Sampling:
    """Carry on some chains of the run at this index, or start all of them if `chains` is None."""

    run: int
    chains: list[Chain] | None
    work: float


@dataclass(frozen=True)
class Embedding:
    """Make a concept's t-SNE map."""

    concept: int
    work: float


@dataclass(frozen=True)
class Output:
    """A shard's finished runs, its unfinished chains by run, and its maps by concept."""

    estimates: dict[int, Estimate]
    chains: dict[int, list[Chain]]
    maps: dict[int, np.ndarray]


Rounds = Sequence[Sequence[Output]]


def check(request: Request) -> Study:
    return study_of(request)


def plan(study: Study, rounds: Rounds) -> Round | None:
    tasks: list[Sampling | Embedding] = []
    if rounds:
        for index, state in _reviewed(study, rounds[-1]).items():
            if isinstance(state, list):
                tasks += _sampling(study, index, state)
    else:
        for index in range(len(study.runs)):
            tasks += _sampling(study, index, None)
        for index, concept in enumerate(study.concepts):
            mapped = min(len(concept.answers), tsne.LANDMARKS)
            tasks.append(Embedding(index, mapped * (300 * mapped + concept.answers.size / 10)))
    if not tasks:
        return None
    # How many stages there will be is not known, so each round leaves some of the bar for more.
    spent = sum(c.work for t in tasks if isinstance(t, Sampling) for c in t.chains or ())
    now, left = sum(min(t.work, _SHARD_BUDGET) for t in tasks), sum(t.work for t in tasks)
    until = (spent + now) / (spent + left) * (1 - 0.2 * 0.6 ** len(rounds))
    return Round(list(_packed(tasks)), until)


def run(study: Study, shard: Sequence[Sampling | Embedding], context: Context) -> Output:
    output, total = Output({}, {}, {}), sum(task.work for task in shard)
    before = spent = 0.0

    def report(work: float) -> None:
        nonlocal spent
        spent += work
        context.progress(min((before + min(spent, task.work)) / total, 1))

    for task in shard:
        spent = 0
        if isinstance(task, Embedding):
            rng = np.random.default_rng(study.seed_for(task.concept))
            output.maps[task.concept] = tsne.embed(study.concepts[task.concept].answers, rng)
        else:
            # What far outruns its guess goes back to be planned, and so spread, afresh.
            budget = max(2 * task.work, _WHOLE_RUN * _SHARD_WORK)
            budget = min(budget, _SHARD_BUDGET * task.work / total)
            state = sample(study, task.run, task.chains, budget, report)
            if isinstance(state, list):
                output.chains.setdefault(task.run, []).extend(state)
            else:
                output.estimates[task.run] = state
        report(task.work)
        before += task.work
    return output


def merge(study: Study, rounds: Rounds) -> Result:
    outputs = [output for outputs in rounds for output in outputs]
    estimates = {index: e for output in outputs for index, e in output.estimates.items()}
    for finished in reversed(rounds):
        for index, state in _reviewed(study, finished, skip=set(estimates)).items():
            assert isinstance(state, Estimate)
            estimates[index] = state
    maps = {index: positions for output in rounds[0] for index, positions in output.maps.items()}
    return result_of(
        study, [estimates[index] for index in sorted(estimates)], [maps[i] for i in sorted(maps)]
    )


def sample(
    study: Study,
    index: int,
    chains: list[Chain] | None,
    budget: float,
    report: Callable[[float], None],
) -> Estimate | list[Chain]:
    """Spend up to `budget` on a run. With all of its chains at hand, go on from stage to stage."""
    wanted = study.runs[index]
    answers = study.answers(wanted)
    posterior = tabulate(answers, wanted.priors)
    chains = chains or _start(study, wanted)
    limits = [chain.work + budget / len(chains) for chain in chains]
    while True:
        chains = [
            advance(posterior, chain, limit - chain.work, report)
            for chain, limit in zip(chains, limits, strict=True)
        ]
        if len(chains) < study.stopping.chains or any(chain.remaining for chain in chains):
            return chains
        reviewed = inference.review(answers, wanted.priors, study.stopping, chains)
        if isinstance(reviewed, Estimate):
            return reviewed
        chains = reviewed


def first_stage_work(study: Study, wanted: Run) -> float:
    """A guess for all the chains, before any has counted its own."""
    length = sum(study.first_stage(wanted))
    moves = (length + 500) * (30 * wanted.people + study.cells(wanted))
    return study.stopping.chains * (_CHAIN_OVERHEAD + moves)


def _start(study: Study, wanted: Run) -> list[Chain]:
    seed = study.seed_for(wanted.concept, wanted.people, wanted.subsample)
    lengths = study.first_stage(wanted)
    return dispersed(wanted.people, study.stopping.chains, *lengths, seed)


def _sampling(study: Study, index: int, chains: list[Chain] | None) -> list[Sampling]:
    """One task for the run if it is small, and else one for each chain."""
    wanted, count = study.runs[index], study.stopping.chains
    if chains is None:
        works = [first_stage_work(study, wanted) / count] * count
    else:
        works = [1 + c.remaining * c.step_work for c in chains]
    if sum(works) <= _WHOLE_RUN * _SHARD_WORK:
        return [Sampling(index, chains, sum(works))]
    chains = chains or _start(study, wanted)
    return [Sampling(index, [chain], work) for chain, work in zip(chains, works, strict=True)]


def _packed(tasks: Sequence[Sampling | Embedding]) -> Iterator[list[Sampling | Embedding]]:
    """Shards of about equal work, the longest tasks first so that workers finish together."""
    total = sum(min(task.work, _SHARD_WORK) for task in tasks)
    shards: list[list[Sampling | Embedding]] = [
        [] for _ in range(int(np.ceil(total / _SHARD_WORK)))
    ]
    loads = np.zeros(len(shards))
    for task in sorted(tasks, key=lambda task: -task.work):
        lightest = loads.argmin()
        shards[lightest].append(task)
        loads[lightest] += task.work
    return filter(None, shards)


def _reviewed(
    study: Study, outputs: Sequence[Output], skip: set[int] | None = None
) -> dict[int, Estimate | list[Chain]]:
    """Where each run stands that a round returned as chains."""
    gathered: dict[int, list[Chain]] = {}
    for output in outputs:
        for index in output.chains.keys() - (skip or set()):
            gathered.setdefault(index, []).extend(output.chains[index])
    return {
        index: inference.review(
            study.answers(study.runs[index]),
            study.runs[index].priors,
            study.stopping,
            sorted(chains, key=lambda chain: chain.number),
        )
        for index, chains in sorted(gathered.items())
    }
