"""Sampling a posterior in tasks, each of which runs some of its chains for a while."""

from collections.abc import Callable

from doxa.analyses.clustering.chains import Chain, advance, dispersed
from doxa.analyses.clustering.inference import Estimate, review
from doxa.analyses.clustering.posterior import Posterior, tabulate
from doxa.analyses.clustering.study import Run, Study
from doxa.framework.tasks import Context, Task, task

MOST_TASK_SECONDS = 10.0
_TOGETHER_SECONDS = 2.0  # a run that takes no longer keeps its chains in one task
_CHAIN_SECONDS = 1.5e-3  # a chain's share of a stage's time outside the moves


def sampling(study: Study, index: int, chains: list[Chain] | None = None) -> list[Task]:
    """One task for the run if it is small, and else one for each chain."""
    wanted, count = study.runs[index], study.stopping.chains
    if chains is None:
        seconds = [first_stage_seconds(study, wanted) / count] * count
    else:
        seconds = [_CHAIN_SECONDS + chain.remaining * chain.step_seconds for chain in chains]
    if sum(seconds) <= _TOGETHER_SECONDS:
        return [task(sum(seconds), _carry_on, index, chains, sum(seconds))]
    chains = chains or _start(study, wanted, tabulate(study.answers(wanted), wanted.priors))
    return [
        task(own, _carry_on, index, [chain], own)
        for chain, own in zip(chains, seconds, strict=True)
    ]


def _carry_on(
    study: Study, context: Context, index: int, chains: list[Chain] | None, seconds: float
) -> tuple[int, Estimate | list[Chain]]:
    """What far outruns its guess of `seconds` goes back to be planned, and so spread, afresh."""
    spent = 0.0

    def report(more: float) -> None:
        nonlocal spent
        spent += more
        context.progress(spent / seconds)

    budget = min(max(2 * seconds, min(20 * seconds, _TOGETHER_SECONDS)), MOST_TASK_SECONDS)
    return index, sample(study, index, chains, budget, report)


def first_stage_seconds(study: Study, wanted: Run) -> float:
    """A guess for all the chains, before any has counted its own."""
    steps = sum(study.first_stage(wanted)) + 500
    moves = 1e-9 * steps * (20 * wanted.people + study.cells(wanted) / 2)
    return study.stopping.chains * (_CHAIN_SECONDS + moves)


def sample(
    study: Study,
    index: int,
    chains: list[Chain] | None,
    budget: float,
    report: Callable[[float], None],
) -> Estimate | list[Chain]:
    """Spend up to `budget` seconds on a run, from stage to stage if all its chains are at hand."""
    wanted = study.runs[index]
    answers = study.answers(wanted)
    posterior = tabulate(answers, wanted.priors)
    chains = chains or _start(study, wanted, posterior)
    limits = [chain.seconds + budget / len(chains) for chain in chains]
    while True:
        chains = [
            advance(posterior, chain, limit - chain.seconds, report)
            for chain, limit in zip(chains, limits, strict=True)
        ]
        if len(chains) < study.stopping.chains or any(chain.remaining for chain in chains):
            return chains
        state = review(answers, wanted.priors, study.stopping, chains)
        if isinstance(state, Estimate):
            return state
        chains = state


def _start(study: Study, wanted: Run, posterior: Posterior) -> list[Chain]:
    seed = study.seed_for(wanted.concept, wanted.people, wanted.subsample)
    return dispersed(posterior, study.stopping.chains, *study.first_stage(wanted), seed)
