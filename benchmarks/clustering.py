"""Latent classes against StepMix and PyPI's polca, and the sampler against plain Gibbs sampling."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row
from benchmarks.peers.plain_gibbs import plain_gibbs
from doxa.analyses.clustering.sampler.chains import SAMPLING_MOVES
from doxa.analyses.clustering.sampler.diagnostics import ess
from doxa.analyses.clustering.sampler.modes import traced
from doxa.analyses.clustering.sampler.moves import iterate
from doxa.analyses.clustering.sampler.posterior import Priors, tabulate

ALPHA, CHAINS, SWEEPS, PEER_STARTS = 0.16, 4, 10_000, 10
PEERS = Path(__file__).parent / "peers"
PEERS_HOME = Path(sys.prefix) / "latent-peers"


def planted(people: int, questions: int, noise: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Answers from 9 clusters, a share `noise` of them flipped, and each person's cluster."""
    rng, labels = np.random.default_rng(0), np.arange(people) % 9
    answers = rng.random((people, questions)) < rng.beta(ALPHA, ALPHA, (9, questions))[labels]
    return (answers ^ (rng.random(answers.shape) < noise)).astype(np.int8), labels


def ratings(people: int, questions: int) -> np.ndarray:
    """Of two candidates, from 0 to 3, with 6% missing, as in an election study."""
    rng = np.random.default_rng(0)
    liking = rng.multivariate_normal([0, 0], [[1, -0.4], [-0.4, 1]], people)
    shown = liking[:, np.arange(questions) % 2] + rng.normal(0, 0.3, questions)
    answers = np.digitize(shown + rng.normal(0, 0.8, shown.shape), [-1.2, 0.2, 1.4])
    return np.where(rng.random(answers.shape) < 0.06, -1, answers)


def against_latent_class_peers(answers: np.ndarray, kind: str, goal: float) -> Row:
    """Our whole job, with its versions and map, against the peers' fits, in CPU seconds."""
    person, question = np.nonzero(answers >= 0)
    responses = pd.DataFrame({"participant": person, "question": question})
    responses["response"] = answers[person, question]
    start = time.process_time()
    result = doxa.run("clustering", responses=responses, max_classes=10, seed=1)
    seconds = time.process_time() - start
    work = f"1 to 10 latent classes, {len(answers):,} people × {answers.shape[1]} {kind}"
    if not (PEERS_HOME / "installed").exists():
        return Row(work, seconds, note="No race: StepMix and polca are not installed")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "answers.npy", answers)
        command = [PEERS_HOME / "bin/python", "-W", "ignore", PEERS / "latent_classes.py", folder]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # Idle threads would add CPU seconds.
        peers = json.loads(subprocess.check_output(command, env=one_thread).splitlines()[-1])
    ours = result.tables["class_fits"]["log_likelihood"].to_numpy()
    leads = ours - np.max([log_likelihoods for _, log_likelihoods in peers.values()], axis=0)
    assert abs(leads[0]) < 0.01 and leads.min() > -1e-4 * abs(ours[-1]), leads
    times = {name: PEER_STARTS * own for name, (own, _) in peers.items()}
    fastest, slowest = sorted(times, key=times.__getitem__)
    note = (
        f"{slowest} {times[slowest]:.3g} s. The peers' times are for ten starts, scaled from one. "
        f"Our log-likelihoods less their better: {leads.min():z.2f} to {leads.max():z,.0f}"
    )
    return Row(work, seconds, peer=fastest, peer_seconds=times[fastest], goal=goal, note=note)


def _sampled(noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Our CPU seconds and the peer's, and both effective sample sizes.

    Both start at the planted clusters, since from one cluster the peer never finds them.
    """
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
    return np.array(seconds), np.array(sizes)


def against_plain_gibbs() -> Row:
    """Without noise the posterior rests on one partition, and has no effective sample size."""
    seconds, sizes = np.moveaxis([_sampled(noise) for noise in (0, 0.05, 0.1, 0.15, 0.2)], 0, -1)
    sweeps = seconds[1] / seconds[0]
    samples = (sweeps * sizes[0] / sizes[1])[1:]
    return Row(
        f"{len(sweeps) * CHAINS * SWEEPS:,} Gibbs sweeps, 90 people × 36 questions, 9 clusters",
        float(seconds[0].sum()),
        peer="plain collapsed Gibbs in Numba",
        peer_seconds=float(seconds[1].sum()),
        goal=3,
        note="Ours include split-merge moves. With 0, 5, 10, 15 and 20% of answers flipped: "
        f"{', '.join(f'{r:.1f}' for r in sweeps)} times the sweeps a second, and from 5% on "
        f"{', '.join(f'{r:.1f}' for r in samples)} times the effective samples",
    )


def rows() -> Iterator[Row]:
    doxa.run("clustering", **doxa.example("clustering", scale=0.1).tables, iterations=20)
    yield against_latent_class_peers(ratings(1785, 12), "ratings", 10)
    yield against_latent_class_peers(planted(5000, 105)[0], "two-choice questions", 3)
    yield against_plain_gibbs()
