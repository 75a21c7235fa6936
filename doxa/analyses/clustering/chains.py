"""A Markov chain that can be stopped, sent to another process and carried on.

It runs in stages, and one that fails the diagnostics is discarded for a longer one. A stage is:

1. the opening of the burn-in, with many split-merge proposals;
2. a search for modes by repeated annealing, whose finds join the chain's landmarks;
3. the rest of the burn-in, and
4. the iterations that are summarised, both with jumps between landmarks;
5. a greedy climb from the best partition so far.

The landmarks are fixed during 3 and 4, so a jump is an exact Gibbs step. Chains never share their
finds. If they did, stuck chains would seem to agree.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from doxa.analyses.clustering.landmarks import extremes, rescued
from doxa.analyses.clustering.moves import Moves, Walk, iterate
from doxa.analyses.clustering.partitions import CLUSTERS, LOG_WEIGHT, P_SAME, Partitions
from doxa.analyses.clustering.posterior import Posterior

SAMPLING_MOVES = Moves(splits=1, reallocating=0.1, effort=0.125, jumping=0.1)
_OPENING_MOVES = Moves(splits=8, reallocating=1.0, effort=1.0, jumping=0.0)
_SEARCH_MOVES = Moves(splits=2, reallocating=0.5, effort=0.5, jumping=0.0)
_OPENING, _SEARCH, _BURN_IN, _SAMPLING, _CLIMB = range(5)
_MOVES = (_OPENING_MOVES, _SEARCH_MOVES, SAMPLING_MOVES, SAMPLING_MOVES, _SEARCH_MOVES)
_GREEDY = 1000.0
# Powers of the posterior: four annealings, each from a different heat. They end at 1, since a chain
# left on the peak of a broad mode would jump as if that peak were all of the mode's weight.
_ANNEALING = np.array([[*np.geomspace(t, 2, 20), 4, 10, _GREEDY, 1] for t in (0.2, 0.3, 0.45, 0.7)])
_TRACE_ROWS = 2048
_SECONDS_BETWEEN_REPORTS = 0.2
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
    `random` is the generator's state, so where a chain pauses does not change where it goes.
    """

    number: int
    random: np.ndarray
    labels: np.ndarray
    burn_in: int
    iterations: int
    best: np.ndarray
    best_weight: float
    history: np.ndarray
    landmarks: Partitions
    sample: Sample
    time: int = 0
    earlier: int = 0
    seconds: float = 0.0

    @property
    def length(self) -> int:
        return self.earlier + self.burn_in + self.iterations

    @property
    def parts(self) -> tuple[int, ...]:
        opening = min(self.burn_in, 100)
        annealings = min(max(self.iterations // 100, 12), self.iterations // 20, 200)
        search = _ANNEALING.shape[1] * annealings
        return opening, search, self.burn_in - opening, self.iterations, 8

    @property
    def made(self) -> int:
        """Iterations so far, which the search and the climb are not."""
        opening, search, *_ = self.parts
        searched = min(max(self.time - opening, 0), search)
        return min(self.earlier + self.time - searched, self.length)

    @property
    def step_seconds(self) -> float:
        return self.seconds / max(self.earlier + self.time, 1)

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
                random=bits.state["state"]["state"],
                labels=labels,
                burn_in=burn_in,
                iterations=iterations,
                best=best,
                best_weight=best_weight,
                history=np.empty(0),
                landmarks=known,
                sample=nothing,
            )
        )
    return started


def restage(chain: Chain, length: int) -> Chain:
    """The chain at the start of a further stage, with what it visited among its landmarks."""
    burn_in = min(length // 10, 500)
    return replace(
        chain,
        burn_in=burn_in,
        iterations=length - burn_in,
        landmarks=_with_landmarks(chain, chain.sample.partitions),
        sample=_no_sample(len(chain.labels)),
        time=0,
        earlier=chain.made,
    )


def advance(
    posterior: Posterior, chain: Chain, budget: float, report: Callable[[float], None]
) -> Chain:
    """Run to the stage's end or for `budget` seconds. `report` is told of those newly spent."""
    limit, step = chain.seconds + budget, 0.0
    while chain.remaining and chain.seconds < limit:
        # An iteration that changed nothing was nearly free, and the next may not be.
        dear = 1e-9 * len(posterior.traits) * (1 + int(chain.labels.max()) / 8)
        most = int(min(_SECONDS_BETWEEN_REPORTS, budget) / max(step, dear, 4e-6)) + 1
        before, chain = chain, _run(posterior, chain, most)
        step = (chain.seconds - before.seconds) / (chain.time - before.time)
        report(chain.seconds - before.seconds)
    return chain


def _run(posterior: Posterior, chain: Chain, most: int) -> Chain:
    """Up to `most` steps, all of one part of the stage."""
    parts, part, done = chain.parts, _OPENING, chain.time
    while done >= parts[part]:
        part, done = part + 1, done - parts[part]
    steps = np.arange(done, min(done + most, parts[part]))
    powers, keep = np.full(len(steps), _GREEDY if part == _CLIMB else 1.0), steps[:0]
    if part == _SEARCH:
        powers = _ANNEALING.ravel()[steps % _ANNEALING.size]
        keep = np.flatnonzero(powers == _GREEDY)
    elif part == _SAMPLING:
        keep = np.flatnonzero(steps % -(-chain.iterations // chain.most_partitions) == 0)
    labels = chain.best if part == _CLIMB and done == 0 else chain.labels
    walk = iterate(posterior, labels, chain.random, powers, _MOVES[part], chain.landmarks, keep)
    labels, landmarks, weights = walk.labels, chain.landmarks, walk.trace[:, LOG_WEIGHT]
    if part == _SEARCH:
        landmarks = _with_landmarks(chain, walk.kept)
        if done + len(steps) == parts[part]:
            labels = rescued(labels, weights[-1], landmarks)
    top = float(weights.max())
    return replace(
        chain,
        random=walk.random,
        labels=labels,
        best=walk.best if top > chain.best_weight else chain.best,
        best_weight=max(top, chain.best_weight),
        history=chain.history if part in (_SEARCH, _CLIMB) else _history(chain, weights),
        landmarks=landmarks,
        sample=_with_sample(chain, steps, walk) if part == _SAMPLING else chain.sample,
        time=chain.time + len(steps),
        seconds=chain.seconds + walk.seconds,
    )


def _history(chain: Chain, weights: np.ndarray) -> np.ndarray:
    due = HISTORY_AT[len(chain.history) :] - (chain.made + 1)
    return np.concatenate([chain.history, weights[due[due < len(weights)]]])


def _with_landmarks(chain: Chain, found: Partitions) -> Partitions:
    return chain.landmarks.extended(found).heaviest(2 * chain.most_partitions)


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
