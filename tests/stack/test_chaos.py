"""Mixed jobs while parts are killed at random. `make chaos` sets CHAOS_JOBS to 200."""

import collections
import contextlib
import itertools
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

import doxa
from doxa.spaces.install import add_space
from doxa_worker.lease import LEASE_SECONDS
from tests import samples
from tests.running import Stack, until

JOBS = int(os.environ.get("CHAOS_JOBS", 18))
PARTS = ("redis", "gateway", "worker", "embedding", "process")


def mixed_jobs():
    """Every kind that needs no download; the `loocv` jobs go through the embedding service."""

    def example(kind, seed):
        simulated = doxa.example(kind, seed=seed, scale=0.3)
        return kind, {**simulated.tables, **simulated.params, "seed": seed}

    makers = [
        lambda seed: ("clustering", samples.responses(seed, concepts=2, iterations=20_000)),
        lambda seed: ("loocv", samples.estimates(seed) | {"vectors": None, "space": "simulated"}),
        lambda seed: example("raking", seed),
        lambda seed: ("clustering", samples.responses(seed)),
        lambda seed: example("prevalence", seed),
        lambda seed: example("certainty", seed),
    ]
    return [makers[seed % len(makers)](seed) for seed in range(JOBS)]


def install_space(home):
    vectors = np.random.default_rng(0).normal(size=(14, 8))
    lines = [f"item_{n} {' '.join(map(str, vector))}\n" for n, vector in enumerate(vectors)]
    (home / "vectors.txt").write_text("".join(lines))
    add_space("simulated", home / "vectors.txt")


def pool(stack):
    return [child for child in stack.part("worker")[1:] if "doxa_worker" in child.cmdline()]


def kill(stack, part, rng):
    with contextlib.suppress(psutil.NoSuchProcess, IndexError):
        victims = [rng.choice(pool(stack))] if part == "process" else stack.part(part)
        for process in victims:
            process.kill()


def test_every_accepted_job_succeeds_once_with_the_tables_of_an_undisturbed_run(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("DOXA_HOME", str(tmp_path))
    install_space(tmp_path)
    work, rng = mixed_jobs(), random.Random(0)
    rounds = max(1, JOBS // 30)
    faults = [part for _ in range(rounds) for part in rng.sample(PARTS, len(PARTS))]

    with Stack(tmp_path) as stack, ThreadPoolExecutor(32) as pool:
        client = doxa.Client(stack.url, stack.token, patience=180)
        list(client.jobs())
        submissions, queued = [], iter(work)

        def submit_some():
            for kind, given in itertools.islice(queued, -(-JOBS // (len(faults) + 1))):
                submissions.append(pool.submit(client.submit, kind, **given))

        # A process is paused in the middle of a shard, past its lease, and then goes on.
        long = samples.responses(iterations=100_000, chains=2)
        paused_job = client.submit("clustering", **long)
        # Not the planning, which is over before it can be paused.
        start = until(lambda: stack.events("shard started", job=paused_job.id, position=[0, 0]))[0]
        paused = psutil.Process(start["pid"])
        paused.suspend()
        expected = [doxa.run(kind, **given) for kind, given in work]  # While its lease runs out.
        submit_some()
        until(lambda: stack.events("lease expired", job=paused_job.id), 4 * LEASE_SECONDS)
        paused.resume()

        for part in faults:
            submit_some()
            time.sleep(rng.uniform(0, 0.5))
            kill(stack, part, rng)
            time.sleep(rng.uniform(0.5, 4))

        jobs = [submission.result() for submission in submissions]
        for job, undisturbed in zip(jobs, expected, strict=True):
            samples.assert_same_tables(job.result(), undisturbed)
        samples.assert_same_tables(paused_job.result(), doxa.run("clustering", **long))
        assert paused_job.record["attempts"] > 1
        assert [job.state for job in client.jobs()] == ["succeeded"] * (JOBS + 1)
        metrics = stack.request("GET", "/metrics").data.decode().splitlines()
        ended = [float(m.split()[1]) for m in metrics if m.startswith("doxa_job_seconds_count")]
        assert sum(ended) == JOBS + 1
        restarts = collections.Counter(event["part"] for event in stack.events("part died"))
        assert set(restarts) == set(PARTS) - {"process"}
        retried = sum(job.record["attempts"] > 1 for job in jobs)
        print(f"\n{JOBS} jobs; {len(faults)} kills; restarts {dict(restarts)}; {retried} retried")
