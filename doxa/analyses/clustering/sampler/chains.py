"""A Markov chain that can be stopped, sent to another process and carried on.

It runs in stages, and one that fails the diagnostics is discarded for a longer one. A stage is:

1. the opening of the burn-in, with many split-merge proposals;
2. a search for modes by repeated annealing, whose finds join the chain's modes;
3. the rest of the burn-in, and
4. the iterations that are summarised, both with jumps between modes;
5. a climb from the best partition so far, by gentler annealing that ends greedily.

The modes are fixed during 3 and 4, so a jump is an exact Gibbs step. Chains never share their
finds. If they did, stuck chains would seem to agree.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from doxa.analyses.clustering.sampler.modes import extremes, rescued
from doxa.analyses.clustering.sampler.moves import Moves, Walk, iterate
from doxa.analyses.clustering.sampler.partitions import CLUSTERS, LOG_WEIGHT, P_SAME, Partitions
from doxa.analyses.clustering.sampler.posterior import Posterior

SAMPLING_MOVES = Moves(splits=1, reallocating=0.1, effort=0.125, jumping=0.1)
_OPENING_MOVES = Moves(splits=8, reallocating=1.0, effort=1.0, jumping=0.0)
_SEARCH_MOVES = Moves(splits=2, reallocating=0.5, effort=0.5, jumping=0.0)
_OPENING, _SEARCH, _BURN_IN, _SAMPLING, _CLIMB = range(5)
_MOVES = (_OPENING_MOVES, _SEARCH_MOVES, SAMPLING_MOVES, SAMPLING_MOVES, _SEARCH_MOVES)
_GREEDY = 1000.0
# Powers of the posterior: four annealings, each from a different heat. They end at 1, since a chain
# left on the peak of a broad mode would jump as if that peak were all of the mode's weight.
_ANNEALING = np.array([[*np.geomspace(t, 2, 20), 4, 10, _GREEDY, 1] for t in (0.2, 0.3, 0.45, 0.7)])
_CLIMBING = np.array([*np.geomspace(1.5, 10, 56), *[_GREEDY] * 4] * 2)
_TRACE_ROWS = 2048
# In the units of `sweep_work`. This much takes a moment.
_WORK_BETWEEN_REPORTS = 1e9
HISTORY_AT = np.unique(np.geomspace(1, 1e8, 161).round().astype(np.int64))


@dataclass(frozen=True)
class Sample:
    """Running summaries of a stage.

    Every iteration adds to `cluster_counts` (indexed by the number of clusters) and `p_same_sum`.
    `trace` and `partitions` hold a bounded number of evenly spaced iterations.
    """

    cluster_counts: np.ndarray
    p_same_sum: float
    trace: np.ndarray
    partitions: Partitions


@dataclass(frozen=True)
class Chain:
    """`time` counts steps within the stage, and `earlier` the iterations of discarded stages.

    `history` has the log weight at the iterations in `HISTORY_AT`, counted from the very start.
    `rng_state` is its generator's, so where a chain pauses does not change where it goes.
    """

    number: int
    rng_state: dict[str, Any]
    labels: np.ndarray
    burn_in: int
    iterations: int
    best: np.ndarray
    best_weight: float
    history: np.ndarray
    modes: Partitions
    sample: Sample
    time: int = 0
    earlier: int = 0

    @property
    def length(self) -> int:
        return self.earlier + self.burn_in + self.iterations

    @property
    def parts(self) -> tuple[int, ...]:
        opening = min(self.burn_in, 100)
        annealings = min(max(self.iterations // 100, 12), self.iterations // 20, 200)
        search = _ANNEALING.shape[1] * annealings
        return opening, search, self.burn_in - opening, self.iterations, len(_CLIMBING)

    @property
    def made(self) -> int:
        """Iterations so far, which the search and the climb are not."""
        opening, search, *_ = self.parts
        searched = min(max(self.time - opening, 0), search)
        return min(self.earlier + self.time - searched, self.length)

    @property
    def clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def remaining(self) -> int:
        return sum(self.parts) - self.time

    @property
    def most_partitions(self) -> int:
        return 256 if len(self.labels) <= 1000 else 128


def dispersed(
    posterior: Posterior, chains: int, burn_in: int, iterations: int, seed: int
) -> list[Chain]:
    """Chains that start from one cluster, from up to 100 random ones, and from numbers between."""
    people, known = len(posterior.keys), extremes(posterior)
    (best, best_weight), nothing = known.best(), _no_sample(people)
    started = []
    for number, bits in enumerate(np.random.SFC64(seed).spawn(chains)):
        clusters = round(min(people, 100) ** (number / (chains - 1)))
        labels = np.random.Generator(bits).permutation(people) % clusters
        started.append(
            Chain(
                number=number,
                rng_state=dict(bits.state),
                labels=labels,
                burn_in=burn_in,
                iterations=iterations,
                best=best,
                best_weight=best_weight,
                history=np.empty(0),
                modes=known,
                sample=nothing,
            )
        )
    return started


def restage(chain: Chain, length: int) -> Chain:
    """The chain at the start of a further stage, with what it visited among its modes."""
    burn_in = min(length // 10, 500)
    return replace(
        chain,
        burn_in=burn_in,
        iterations=length - burn_in,
        modes=_with_modes(chain, chain.sample.partitions),
        sample=_no_sample(len(chain.labels)),
        time=0,
        earlier=chain.made,
    )


def sweep_work(people: int, questions: int, clusters: float) -> float:
    """People × questions × clusters, with what a sweep costs however few of those there are.

    Drawing a person's cluster and moving them costs as much as scoring some 100 questions.
    """
    return people * (questions + 100) * (clusters + 4)


def advance(
    posterior: Posterior, chain: Chain, sweeps: int, report: Callable[[int], None]
) -> Chain:
    """Run to the stage's end, or for `sweeps`. `report` is told of those newly made."""
    end, (people, features) = chain.time + min(sweeps, chain.remaining), posterior.features.shape
    while chain.time < end:
        most = int(_WORK_BETWEEN_REPORTS / sweep_work(max(people, 100), features, chain.clusters))
        before, chain = chain.time, _run(posterior, chain, min(most + 1, end - chain.time))
        report(chain.time - before)
    return chain


def _run(posterior: Posterior, chain: Chain, most: int) -> Chain:
    """Up to `most` steps, all of one part of the stage."""
    parts, part, done = chain.parts, _OPENING, chain.time
    while done >= parts[part]:
        part, done = part + 1, done - parts[part]
    steps = np.arange(done, min(done + most, parts[part]))
    powers, keep = _CLIMBING[steps] if part == _CLIMB else np.ones(len(steps)), steps[:0]
    if part == _SEARCH:
        powers = _ANNEALING.ravel()[steps % _ANNEALING.size]
        keep = np.flatnonzero(powers == _GREEDY)
    elif part == _SAMPLING:
        keep = np.flatnonzero(steps % -(-chain.iterations // chain.most_partitions) == 0)
    labels = chain.best if part == _CLIMB and done == 0 else chain.labels
    rng = np.random.Generator(np.random.SFC64(0))
    rng.bit_generator.state = chain.rng_state
    walk = iterate(posterior, labels, rng, powers, _MOVES[part], chain.modes, keep)
    labels, modes, weights = walk.labels, chain.modes, walk.trace[:, LOG_WEIGHT]
    if part == _SEARCH:
        modes = _with_modes(chain, walk.kept)
        if done + len(steps) == parts[part]:
            labels = rescued(labels, weights[-1], modes)
    top = float(weights.max())
    return replace(
        chain,
        rng_state=dict(rng.bit_generator.state),
        labels=labels,
        best=walk.best if top > chain.best_weight else chain.best,
        best_weight=max(top, chain.best_weight),
        history=chain.history if part in (_SEARCH, _CLIMB) else _history(chain, weights),
        modes=modes,
        sample=_with_sample(chain, steps, walk) if part == _SAMPLING else chain.sample,
        time=chain.time + len(steps),
    )


def _history(chain: Chain, weights: np.ndarray) -> np.ndarray:
    due = HISTORY_AT[len(chain.history) :] - (chain.made + 1)
    return np.concatenate([chain.history, weights[due[due < len(weights)]]])


def _with_modes(chain: Chain, found: Partitions) -> Partitions:
    return chain.modes.extended(found).heaviest(2 * chain.most_partitions)


def _with_sample(chain: Chain, steps: np.ndarray, walk: Walk) -> Sample:
    sample, stride = chain.sample, -(-chain.iterations // _TRACE_ROWS)
    clusters = walk.trace[:, CLUSTERS].astype(np.int64)
    return Sample(
        sample.cluster_counts + np.bincount(clusters, minlength=len(sample.cluster_counts)),
        sample.p_same_sum + float(walk.trace[:, P_SAME].sum()),
        np.concatenate([sample.trace, walk.trace[-steps[0] % stride :: stride]]),
        sample.partitions.extended(walk.kept),
    )


def _no_sample(people: int) -> Sample:
    none = Partitions.none(people)
    return Sample(np.zeros(people + 1, np.int64), 0.0, none.trace, none)
