"""Sampling a posterior in tasks, each of which runs some of its chains for some sweeps."""

from doxa.analyses.clustering.sampler.chains import Chain, advance, dispersed, sweep_work
from doxa.analyses.clustering.sampler.inference import Estimate, review, within_cap
from doxa.analyses.clustering.sampler.posterior import tabulate
from doxa.analyses.clustering.study import Run, Study
from doxa.framework.tasks import Context, Task, task

# In the units of `sweep_work`. A run within the second keeps its chains in one task.
MOST_TASK_WORK, _TOGETHER_WORK = 2.5e10, 1e10
_WORK_PER_SECOND = 1.5e10  # only for packing shards and showing progress
_USUAL_CLUSTERS, _SEARCH_SWEEPS = 6, 600


def sampling(study: Study, run: Run, chains: list[Chain] | None) -> list[Task]:
    """One task for the run if it is small, and else one for each chain."""
    numbers = list(range(study.stopping.chains))
    if chains:
        chains = within_cap(study.questions(run), study.stopping, chains)
    sweeps, each = _left(study, run, chains)
    if len(numbers) * sweeps * each <= _TOGETHER_WORK:
        # With room for another stage, which saves a round.
        seconds = seconds_left(study, run, chains)
        return [task(seconds, _carry_on, run, numbers, chains, 4 * sweeps, sweeps)]
    most = int(MOST_TASK_WORK / each) + 1
    planned = min(sweeps, most)
    seconds = planned * each / _WORK_PER_SECOND
    return [
        task(seconds, _carry_on, run, [number], chains and [chains[number]], most, planned)
        for number in numbers
    ]


def seconds_left(study: Study, run: Run, chains: list[Chain] | None = None) -> float:
    """Roughly, to the end of the run's present stage."""
    sweeps, each = _left(study, run, chains)
    return 0.01 + study.stopping.chains * sweeps * each / _WORK_PER_SECOND


def _left(study: Study, run: Run, chains: list[Chain] | None) -> tuple[int, float]:
    """A chain's sweeps to the end of the stage, and the work of each."""
    sweeps, clusters = sum(study.first_stage(run)) + _SEARCH_SWEEPS, _USUAL_CLUSTERS
    if chains:
        sweeps, clusters = max(c.remaining for c in chains), max(c.clusters for c in chains)
    return sweeps, sweep_work(run.people, study.questions(run), clusters)


def _carry_on(
    study: Study,
    context: Context,
    run: Run,
    numbers: list[int],
    chains: list[Chain] | None,
    sweeps: int,
    planned: int,
) -> tuple[Run, Estimate | list[Chain]]:
    """Up to `sweeps` of each chain, going from stage to stage if all the run's are at hand."""
    answers, made = study.answers(run), 0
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
            return run, chains
        state = review(answers, run.priors, study.stopping, chains)
        if isinstance(state, Estimate):
            return run, state
        chains = state
