"""A big job on two workers, against one."""

import functools
import tempfile
from collections.abc import Iterator

import doxa
from benchmarks.harness import Row, best_time
from tests import samples
from tests.running import Stack

ITERATIONS = 20_000


def rows() -> Iterator[Row]:
    (alone, expected), (seconds, result) = _big_job(1), _big_job(2)
    samples.assert_same_tables(result, expected)
    work = f"Clustering 20 concepts at {ITERATIONS:,} iterations, on two workers"
    yield Row(work, seconds, peer="one worker", peer_seconds=alone, goal=1.9)


def _big_job(workers: int) -> tuple[float, doxa.Result]:
    given = {**doxa.example("clustering", seed=7).tables, "seed": 1}
    with tempfile.TemporaryDirectory() as home, Stack(home, workers=workers) as stack:
        run = functools.partial(stack.client.run, "clustering", **given, iterations=ITERATIONS)
        return best_time(run, budget=60, most=3)
