"""Timing two things side by side, and the row that reports it."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Row:
    """`goal` is the least ratio wanted of the peer's time to ours."""

    work: str
    seconds: float
    peak_mb: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    goal: float | None = None
    note: str = ""


def best_time(call: Callable[[], Any], budget: float = 2.0, most: int = 200) -> tuple[float, Any]:
    """The shortest of as many calls as fit in `budget` seconds, and the last call's value."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    return min(times), value


def race(
    work: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Callable[[], Any]],
    agree: Callable[[Any, Any], None],
    goal: float,
) -> Row:
    """Ours against the fastest peer. `agree` takes our answer and a peer's, and raises if not."""
    seconds, answer = best_time(ours)
    times = {}
    for name, peer in peers.items():
        times[name], theirs = best_time(peer)
        agree(answer, theirs)
    fastest = min(times, key=times.__getitem__)
    others = ", ".join(f"{name} {times[name]:.3g} s" for name in times if name != fastest)
    return Row(work, seconds, peer=fastest, peer_seconds=times[fastest], goal=goal, note=others)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The numbers that a module's function returns, and the peak memory in MB of its process."""
    code = (
        f"from {function.__module__} import {function.__name__} as function\n"
        "import json, benchmarks.harness\n"
        f"print(json.dumps([function(*{arguments!r}), benchmarks.harness.peak_mb('self')]))"
    )
    output = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE)
    value, peak = json.loads(output.stdout.splitlines()[-1])
    return value, peak


def peak_mb(process: int | str) -> float:
    # The peak in getrusage is inherited from the parent process; VmHWM is not.
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
