"""The pieces of a study's work: sampling a posterior, and mapping a concept's people."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from doxa.analyses.clustering import tsne
from doxa.analyses.clustering.chains import Chain, advance, dispersed
from doxa.analyses.clustering.inference import Estimate, review
from doxa.analyses.clustering.posterior import Posterior, tabulate
from doxa.analyses.clustering.study import Run, Study
from doxa.framework.tasks import Progress

_TOGETHER_SECONDS = 2.0  # a run that takes no longer keeps its chains in one task
_CHAIN_SECONDS = 1.5e-3  # a chain's share of a stage's time outside the moves


@dataclass(frozen=True)
class Sampling:
    """Carry on some chains of the run at this index, or start all of them if `chains` is None."""

    index: int
    chains: list[Chain] | None
    seconds: float

    def run(self, study: Study, most_seconds: float, progress: Progress) -> Estimate | list[Chain]:
        """What far outruns its guess goes back to be planned, and so spread, afresh."""
        spent = 0.0

        def report(seconds: float) -> None:
            nonlocal spent
            spent += seconds
            progress(spent / self.seconds)

        budget = min(max(2 * self.seconds, _TOGETHER_SECONDS), most_seconds)
        return sample(study, self.index, self.chains, budget, report)


@dataclass(frozen=True)
class Embedding:
    """Make a concept's t-SNE map."""

    concept: int
    seconds: float

    def run(self, study: Study) -> np.ndarray:
        rng = np.random.default_rng(study.seed_for(self.concept))
        return tsne.embed(study.concepts[self.concept].answers, rng)


@dataclass(frozen=True)
class Output:
    """A shard's finished runs, its unfinished chains by run, and its maps by concept."""

    estimates: dict[int, Estimate]
    chains: dict[int, list[Chain]]
    maps: dict[int, np.ndarray]


def sampling(study: Study, index: int, chains: list[Chain] | None = None) -> list[Sampling]:
    """One task for the run if it is small, and else one for each chain."""
    wanted, count = study.runs[index], study.stopping.chains
    if chains is None:
        seconds = [first_stage_seconds(study, wanted) / count] * count
    else:
        seconds = [_CHAIN_SECONDS + chain.remaining * chain.step_seconds for chain in chains]
    if sum(seconds) <= _TOGETHER_SECONDS:
        return [Sampling(index, chains, sum(seconds))]
    chains = chains or _start(study, wanted, tabulate(study.answers(wanted), wanted.priors))
    return [Sampling(index, [chain], own) for chain, own in zip(chains, seconds, strict=True)]


def embeddings(study: Study) -> list[Embedding]:
    return [Embedding(at, tsne.seconds_for(c.answers)) for at, c in enumerate(study.concepts)]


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


def reviewed(
    study: Study, outputs: Sequence[Output], skip: Set[int] = frozenset()
) -> dict[int, Estimate | list[Chain]]:
    """Where each run stands that a round returned as chains."""
    gathered: dict[int, list[Chain]] = {}
    for output in outputs:
        for index in output.chains.keys() - skip:
            gathered.setdefault(index, []).extend(output.chains[index])
    return {
        index: review(
            study.answers(study.runs[index]),
            study.runs[index].priors,
            study.stopping,
            sorted(chains, key=lambda chain: chain.number),
        )
        for index, chains in sorted(gathered.items())
    }


def _start(study: Study, wanted: Run, posterior: Posterior) -> list[Chain]:
    seed = study.seed_for(wanted.concept, wanted.people, wanted.subsample)
    return dispersed(posterior, study.stopping.chains, *study.first_stage(wanted), seed)
