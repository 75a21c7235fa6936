"""The sampler against plain Gibbs sampling, the paper's whole study, and 5,000 people."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process
from benchmarks.peers.plain_gibbs import plain_gibbs
from doxa.analyses.clustering.sampler.chains import SAMPLING_MOVES
from doxa.analyses.clustering.sampler.diagnostics import ess
from doxa.analyses.clustering.sampler.modes import traced
from doxa.analyses.clustering.sampler.moves import iterate
from doxa.analyses.clustering.sampler.posterior import Priors, tabulate

ALPHA, CHAINS, SWEEPS = 0.16, 4, 15_000
PEER = "plain collapsed Gibbs in Numba"


def planted(people: int, questions: int, noise: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Answers from 9 clusters, a share `noise` of them flipped, and each person's cluster."""
    rng, labels = np.random.default_rng(0), np.arange(people) % 9
    answers = rng.random((people, questions)) < rng.beta(ALPHA, ALPHA, (9, questions))[labels]
    return (answers ^ (rng.random(answers.shape) < noise)).astype(np.int8), labels


def against_plain_gibbs(data: str, noise: float) -> Iterator[Row]:
    """Both start at the planted clusters, since from one cluster the peer never finds them."""
    answers, labels = planted(90, 36, noise)

    def ours(rng: np.random.Generator, sweeps: int) -> np.ndarray:
        posterior = tabulate(answers, Priors("crp", 1, ALPHA))
        start = traced(posterior, labels)
        powers, keep = np.ones(sweeps), np.arange(0)
        walk = iterate(posterior, labels, rng, powers, SAMPLING_MOVES, start, keep)
        return walk.trace[:, :2] - [start.trace[0, 0], 0]

    def peer(rng: np.random.Generator, sweeps: int) -> np.ndarray:
        return plain_gibbs(answers, labels, ALPHA, sweeps, rng)

    seconds, sizes, means, errors = [], [], [], []
    for sampler in (ours, peer):
        sampler(np.random.Generator(np.random.SFC64(0)), 1)
        streams = [np.random.Generator(np.random.SFC64(chain)) for chain in range(CHAINS)]
        start = time.process_time()
        traces = np.stack([sampler(rng, SWEEPS) for rng in streams])
        seconds.append(time.process_time() - start)
        # Rounding, so that the peer's accumulated error is not ranked as if it were movement.
        sizes.append(np.fmin(*(ess(traces[..., column].round(5)) for column in (0, 1))))
        means.append(traces.mean(axis=(0, 1)))
        errors.append(np.fmax(traces.std(axis=(0, 1)) / np.sqrt(sizes[-1]), 1e-3))
    assert (np.abs(means[0] - means[1]) <= 5 * np.hypot(*errors)).all(), means

    each = [1e6 * total / (CHAINS * SWEEPS) for total in seconds]
    yield Row(
        f"{CHAINS * SWEEPS:,} sweeps, 90 people × 36 questions, {data}",
        seconds[0],
        peer=PEER,
        peer_seconds=seconds[1],
        goal=3,
        note=f"{each[0]:.2g} µs a sweep, split-merge moves included, against {each[1]:.2g} µs",
    )
    if noise == 0:
        return  # the posterior rests on one partition, so there is no sample size to compare
    yield Row(
        f"1,000 effective samples, {data}",
        1000 * seconds[0] / sizes[0],
        peer=PEER,
        peer_seconds=1000 * seconds[1] / sizes[1],
        goal=3,
        note="the lesser of the log posterior's and the number of clusters'",
    )


def find_planted(people: int) -> float:
    answers, labels = planted(people, 105)
    person, question = np.indices(answers.shape).reshape(2, -1)
    responses = pd.DataFrame({"participant": person, "question": question})
    responses["response"] = answers.ravel()
    doxa.run("clustering", responses=responses.head(1050), seed=1)
    start = time.perf_counter()
    result = doxa.run("clustering", responses=responses, seed=1)
    seconds = time.perf_counter() - start
    found = result.tables["assignments"]["cluster"]
    assert result.summary["converged"]
    assert pd.crosstab(labels, found).max().sum() >= 0.99 * people and found.nunique() >= 9
    return seconds


def rows() -> Iterator[Row]:
    yield from against_plain_gibbs("9 distinct clusters", noise=0)
    for noise in (0.05, 0.1, 0.15, 0.2):
        yield from against_plain_gibbs(f"9 clusters with {noise:.0%} of answers flipped", noise)

    study = doxa.example("clustering").tables
    seconds, result = best_time(
        lambda: doxa.run("clustering", **study, burn_in=100_000, iterations=200_000, seed=1)
    )
    yield Row(
        "The paper's study, simulated (20 concepts × 90 people × 36 questions, 4 chains), "
        "300,000 iterations",
        seconds,
        note=f"{result.tables['concepts']['converged'].sum()} of 20 converged",
    )

    for people in (1000, 5000):
        seconds, peak = in_fresh_process(find_planted, people)
        yield Row(
            f"Clustering {people:,} people × 105 questions, 9 planted clusters", seconds, peak
        )
