"""Timing two things side by side, and the row that reports it."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    """`goal` is the least ratio of the peer's time to `seconds` that is wanted.

    `seconds` is through Python unless the work says otherwise. `cold` is the command line's first
    run on an installation, which compiles kernels.
    """

    work: str
    seconds: float
    peak_mb: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    goal: float | None = None
    note: str = ""
    http: float | None = None
    command: float | None = None
    cold: float | None = None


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


def in_fresh_process(function: Callable[..., float], *arguments: Any) -> tuple[float, float]:
    """The seconds that a module's function returns, and the peak memory in MB of its process."""
    # The peak in getrusage is inherited from the parent process; VmHWM is not.
    code = (
        f"from {function.__module__} import {function.__name__} as function\n"
        f"seconds = function(*{arguments!r})\n"
        "print(seconds, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    output = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE)
    seconds, kilobytes = output.stdout.split()[-2:]
    return float(seconds), float(kilobytes) / 1024
