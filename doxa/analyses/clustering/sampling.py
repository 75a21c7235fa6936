"""Sampling a posterior in tasks, each of which runs some of its chains for some sweeps."""

from collections.abc import Sequence

from doxa.analyses.clustering.sampler.chains import Chain, advance, dispersed, sweep_work
from doxa.analyses.clustering.sampler.inference import Estimate, review, within_cap
from doxa.analyses.clustering.sampler.posterior import tabulate
from doxa.analyses.clustering.study import Run, Study
from doxa.framework.tasks import Context, Task, task

# In the units of `sweep_work`. A run within the second keeps its chains in one task.
MOST_TASK_WORK, _TOGETHER_WORK = 2.5e10, 1e10
_WORK_PER_SECOND = 1.5e10  # only for packing shards and showing progress
_USUAL_CLUSTERS, _SEARCH_SWEEPS = 6, 600


def sampling(study: Study, index: int, chains: list[Chain] | None = None) -> list[Task]:
    """One task for the run if it is small, and else one for each chain."""
    run, numbers = study.runs[index], range(study.stopping.chains)
    if chains:
        chains = within_cap(study.questions(run), study.stopping, chains)
    each = _sweep_work(study, run, chains)
    sweeps = max(c.remaining for c in chains) if chains else _first_stage_sweeps(study, run)
    if len(numbers) * sweeps * each <= _TOGETHER_WORK:
        # With room for another stage, which saves a round.
        seconds = 0.01 + len(numbers) * sweeps * each / _WORK_PER_SECOND
        return [task(seconds, _carry_on, index, list(numbers), chains, 4 * sweeps, sweeps)]
    most = int(MOST_TASK_WORK / each) + 1
    planned = min(sweeps, most)
    seconds = planned * each / _WORK_PER_SECOND
    return [
        task(seconds, _carry_on, index, [number], chains and [chains[number]], most, planned)
        for number in numbers
    ]


def seconds_left(study: Study, index: int, chains: Sequence[Chain] | None = None) -> float:
    """Roughly, to the end of the run's present stage."""
    run = study.runs[index]
    sweeps = max(c.remaining for c in chains) if chains else _first_stage_sweeps(study, run)
    return (
        0.01 + study.stopping.chains * sweeps * _sweep_work(study, run, chains) / _WORK_PER_SECOND
    )


def _carry_on(
    study: Study,
    context: Context,
    index: int,
    numbers: list[int],
    chains: list[Chain] | None,
    sweeps: int,
    planned: int,
) -> tuple[int, Estimate | list[Chain]]:
    """Up to `sweeps` of each chain, going from stage to stage if all the run's are at hand."""
    run, made = study.runs[index], 0
    answers = study.answers(run)
    posterior = tabulate(answers, run.priors)
    if not chains:
        seed = study.seed_for(run.concept, run.people, run.subsample)
        started = dispersed(posterior, study.stopping.chains, *study.first_stage(run), seed)
        chains = [started[number] for number in numbers]

    def report(more: int) -> None:
        nonlocal made
        made += more
        context.progress(made / len(numbers) / planned)

    while True:
        left = sweeps - made // len(numbers)
        chains = [advance(posterior, chain, left, report) for chain in chains]
        if len(chains) < study.stopping.chains or any(chain.remaining for chain in chains):
            return index, chains
        state = review(answers, run.priors, study.stopping, chains)
        if isinstance(state, Estimate):
            return index, state
        chains = state


def _first_stage_sweeps(study: Study, run: Run) -> int:
    return sum(study.first_stage(run)) + _SEARCH_SWEEPS


def _sweep_work(study: Study, run: Run, chains: Sequence[Chain] | None) -> float:
    clusters = max(chain.clusters for chain in chains) if chains else _USUAL_CLUSTERS
    return sweep_work(run.people, study.questions(run), clusters)
