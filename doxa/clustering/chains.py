"""A Markov chain that can be stopped, sent to another process and carried on.

It runs in stages. A stage is a burn-in, the iterations that are summarised, and an annealed search
for the best partition. A stage that fails the diagnostics is discarded for a longer one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from doxa.clustering.moves import CLUSTERS, LOG_WEIGHT, P_SAME, State, iterate, state_of
from doxa.clustering.posterior import Posterior

# Split-merge proposals before each sweep, the chance of a reallocation, and their effort.
SAMPLING_MOVES = (1, 0.1, 0.125)
_OPENING_MOVES = (8, 1.0, 1.0)  # a start can be wrong in ways that sweeps cannot mend
_OPENING = 100
_SEARCH = np.tile(np.r_[np.geomspace(0.7, 4, 22), 10, 100, 1000], 8)  # powers of the posterior
_POLISH = np.full(8, 1000.0)
_TRACE_ROWS = 2048
_WORK_BETWEEN_REPORTS = 2e8
_HISTORY_AT = np.unique(np.geomspace(1, 1e8, 161).round().astype(np.int64))


@dataclass(frozen=True)
class Sample:
    """Running summaries of a stage.

    Every iteration adds to `cluster_counts` (indexed by the number of clusters) and `p_same_sum`.
    `trace` and `partitions` hold a bounded number of evenly spaced iterations.
    """

    cluster_counts: np.ndarray
    p_same_sum: float
    trace: np.ndarray
    partitions: np.ndarray


@dataclass(frozen=True)
class Chain:
    """`time` counts within the stage, and `earlier` the iterations of discarded stages.

    `history` has rows of iteration and log weight, at geometric steps from the very start.
    `random` is the generator's state, so where a chain pauses does not change where it goes.
    `sampled` is where it stood before the search. A further stage goes on from there, since stuck
    chains that went on from the best partition would seem to agree.
    """

    number: int
    random: np.ndarray
    labels: np.ndarray
    sampled: np.ndarray
    burn_in: int
    iterations: int
    best: np.ndarray
    best_weight: float
    history: np.ndarray
    sample: Sample
    time: int = 0
    earlier: int = 0
    work: int = 0

    @property
    def length(self) -> int:
        return self.earlier + self.burn_in + self.iterations

    @property
    def remaining(self) -> int:
        return self.burn_in + self.iterations + len(_SEARCH) + len(_POLISH) - self.time


def dispersed(people: int, chains: int, burn_in: int, iterations: int, seed: int) -> list[Chain]:
    """Chains that start from one cluster, from up to 100 random ones, and from numbers between."""
    counts = np.geomspace(1, min(people, 100), chains).round().astype(int)
    started = []
    for number, bits in enumerate(np.random.SFC64(seed).spawn(chains)):
        labels = (np.random.Generator(bits).permutation(people) % counts[number]).astype(np.uint32)
        started.append(
            Chain(
                number=number,
                random=bits.state["state"]["state"],
                labels=labels,
                sampled=labels,
                burn_in=burn_in,
                iterations=iterations,
                best=labels,
                best_weight=-np.inf,
                history=np.empty((0, 2)),
                sample=_no_sample(people),
            )
        )
    return started


def restage(chain: Chain, iterations: int) -> Chain:
    """The chain at the start of a further stage, whose burn-in is all that went before."""
    return replace(
        chain,
        labels=chain.sampled,
        burn_in=0,
        iterations=iterations,
        sample=_no_sample(len(chain.labels)),
        time=0,
        earlier=chain.length,
    )


def advance(
    posterior: Posterior, chain: Chain, budget: float, report: Callable[[int], None]
) -> Chain:
    """Run to the stage's end or until `budget` of work is spent. `report` is told of new work."""
    bits = np.random.SFC64(0)
    bits.state = {**bits.state, "state": {"state": chain.random}}
    rng = np.random.Generator(bits)
    state, limit = state_of(posterior, chain.labels), chain.work + budget
    if chain.best_weight == -np.inf:
        chain = replace(chain, best_weight=float(state.totals["log_weight"][0]))
    # The dearest that an iteration could be, until some have been counted.
    cost = (len(posterior.chosen) + 50 * len(chain.labels)) * (state.totals["clusters"][0] + 40)
    while chain.remaining and chain.work < limit:
        if chain.remaining == len(_POLISH):
            state = state_of(posterior, chain.best)
        most = int(np.clip(min(_WORK_BETWEEN_REPORTS, budget) / cost, 1, 50_000))
        before, chain = chain, _run(posterior, state, chain, rng, most)
        cost = (chain.work - before.work) / (chain.time - before.time)
        report(chain.work - before.work)
    return replace(chain, random=bits.state["state"]["state"])


def _run(
    posterior: Posterior, state: State, chain: Chain, rng: np.random.Generator, most: int
) -> Chain:
    """Up to `most` iterations, all of one part of the stage."""
    sampled = chain.time - chain.burn_in
    searched = sampled - chain.iterations
    opening = min(_OPENING, chain.burn_in) - chain.time
    if searched >= len(_SEARCH):
        powers = _POLISH[searched - len(_SEARCH) :][:most]
    elif searched >= 0:
        powers = _SEARCH[searched:][:most]
    else:
        powers = np.ones(min(most, next(n for n in (opening, -sampled, -searched) if n > 0)))
    moves = _OPENING_MOVES if opening > 0 else SAMPLING_MOVES
    best, state.totals["work"] = chain.best.copy(), 0

    # Kept partitions and trace rows fall at multiples of a stride from the first sampled iteration.
    sampling, people = sampled >= 0 > searched, len(best)
    stride = -(-chain.iterations // (256 if people <= 1000 else 128))
    keep = np.arange(-sampled % stride, len(powers) if sampling else 0, stride)
    trace, partitions = iterate(
        posterior, state, rng, powers, True, *moves, best, chain.best_weight, keep
    )
    history = chain.history
    if searched < 0:
        rows = _HISTORY_AT - (chain.earlier + chain.time + 1)
        due = (rows >= 0) & (rows < len(trace))
        history = np.vstack(
            [history, np.column_stack([_HISTORY_AT[due], trace[rows[due], LOG_WEIGHT]])]
        )
    return replace(
        chain,
        labels=state.labels.copy(),
        sampled=state.labels.copy() if searched < 0 else chain.sampled,
        best=best,
        best_weight=max(chain.best_weight, float(trace[:, LOG_WEIGHT].max())),
        history=history,
        sample=_extended(chain, trace, partitions) if sampling else chain.sample,
        time=chain.time + len(powers),
        work=chain.work + int(state.totals["work"][0]),
    )


def _extended(chain: Chain, trace: np.ndarray, partitions: np.ndarray) -> Sample:
    sample, stride = chain.sample, -(-chain.iterations // _TRACE_ROWS)
    clusters = trace[:, CLUSTERS].astype(np.int64)
    return Sample(
        sample.cluster_counts + np.bincount(clusters, minlength=len(sample.cluster_counts)),
        sample.p_same_sum + float(trace[:, P_SAME].sum()),
        np.vstack([sample.trace, trace[(chain.burn_in - chain.time) % stride :: stride]]),
        np.vstack([sample.partitions, partitions.astype(np.min_scalar_type(clusters.max()))]),
    )


def _no_sample(people: int) -> Sample:
    return Sample(
        np.zeros(people + 1, np.int64), 0.0, np.empty((0, 4)), np.empty((0, people), np.uint8)
    )
