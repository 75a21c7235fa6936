"""Each kind's example, from files, through Python, a new server and the command line."""

import json
import os
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process
from doxa import settings
from doxa.framework.declarations import analyses
from doxa.spaces.install import add_space
from doxa.tables.write import to_csv
from tests.running import Stack

SCALES = (1, 10)
HEADINGS = ["Example, and ten times it", "Python", "HTTP", "Command, with report", "Its memory"]


@dataclass(frozen=True)
class Times:
    first_http: float
    python: float
    http: float
    command: float
    command_mb: float


def rows() -> Iterator[Row | list[str]]:
    """The goals' rows, and then the lines of a table of its own."""
    seed = int(os.environ.get("SEED") or secrets.randbelow(10**6))
    with tempfile.TemporaryDirectory() as home:
        # An empty cache of kernels, as after an installation.
        os.environ.update(DOXA_HOME=home, NUMBA_CACHE_DIR=f"{home}/kernels")
        add_space("minilm")
        began = time.perf_counter()
        with Stack(home, workers=settings.cores(), DOXA_WARM_UP="yes") as stack:
            stack.wait_for_kernels()
            compiled = time.perf_counter() - began
            times = {
                (kind, scale): _time(stack, kind, scale, seed)
                for scale in SCALES
                for kind in analyses()
            }
        del os.environ["NUMBA_CACHE_DIR"]
    first, kind = max((times[kind, 1].first_http, kind) for kind in analyses())
    verdict = "met" if compiled <= 60 else "**missed**"
    note = f"`{kind}`. All kernels were compiled {compiled:.0f} s after the start (60 s: {verdict})"
    yield Row("The slowest first job of a kind, on a new server", first, note=note)

    long = {job: cost for job, cost in times.items() if cost.python > 1}
    (kind, scale), worst = max(long.items(), key=lambda job: job[1].http / job[1].python)
    work = f"HTTP at its worst, of {len(long)} jobs over a second: `{kind}`, {scale}×"
    note = f"The examples are from SEED={seed}"
    yield Row(work, worst.http, None, "the library", worst.python, 1 / 1.25, note)

    for kind in analyses():
        usual, large = (times[kind, scale] for scale in SCALES)
        seconds = [
            f"{getattr(usual, way):.2g}, {getattr(large, way):.2g} s"
            for way in ("python", "http", "command")
        ]
        yield [f"`{kind}`", *seconds, f"{usual.command_mb:,.0f}, {large.command_mb:,.0f} MB"]


def _time(stack: Stack, kind: str, scale: int, seed: int) -> Times:
    example, folder = doxa.example(kind, seed=seed, scale=scale), stack.home / f"{kind}{scale}"
    folder.mkdir()
    for name, table in example.tables.items():
        (folder / f"{name}.csv").write_bytes(to_csv(table))
    paths = {name: str(folder / f"{name}.csv") for name in example.tables}
    given = {**paths, **example.params, "seed": seed}

    first_http, http, result = _twice(lambda: stack.client.run(kind, **given))
    _, python, _ = _twice(lambda: doxa.run(kind, **given))
    options = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in given.items()]
    words = [sys.executable, "-m", "doxa", "run", kind, *options, f"--out={folder}/out"]
    (command, peak), _ = in_fresh_process(time_command, words)
    for name, table in result.tables.items():
        assert Path(folder, "out", f"{name}.csv").read_bytes() == to_csv(table), f"{name} differs"
    return Times(first_http, python, http, command, peak)


def _twice(call: Callable[[], Any]) -> tuple[float, float, Any]:
    """The first call's seconds, the least of any call's, and the value."""
    first, _ = best_time(call, most=1)
    later, value = best_time(call, budget=0.5)
    return first, min(first, later), value


def time_command(words: list[str]) -> tuple[float, float]:
    """Run from a small process, since a child's peak memory starts from its parent's."""
    seconds, _ = best_time(lambda: subprocess.run(words, check=True, capture_output=True), most=1)
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
