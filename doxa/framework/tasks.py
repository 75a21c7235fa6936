"""Cutting work into shards, by rough seconds on one core that are reckoned from sizes alone."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

# Long enough to dwarf what a shard costs a server, and short enough to keep every core busy.
SHARD_SECONDS = 0.5

# Takes the share of some work that is done, and raises if the job is no longer wanted.
Progress = Callable[[float], None]


class Task(Protocol):
    """A piece of work that is not cut further. A shard is a list of them."""

    @property
    def seconds(self) -> float: ...


T = TypeVar("T", bound=Task)


def shard_count(seconds: float) -> int:
    return max(1, math.ceil(seconds / SHARD_SECONDS))


def pack(tasks: Sequence[T]) -> list[list[T]]:
    """Shards of about equal work. Neighbours stay together, since they often share their set-up."""
    sizes = [min(task.seconds, SHARD_SECONDS) for task in tasks]
    count = shard_count(sum(sizes))
    each = sum(sizes) / count or 1
    shards: list[list[T]] = [[] for _ in range(count)]
    for task, size, end in zip(tasks, sizes, itertools.accumulate(sizes), strict=True):
        shards[min(int((end - size / 2) / each), count - 1)].append(task)
    return [shard for shard in shards if shard]


def with_progress(tasks: Sequence[T], progress: Progress) -> Iterator[tuple[T, Progress]]:
    """Each task with a progress of its own, which counts as done once the next is asked for."""
    total, done = sum(task.seconds for task in tasks) or 1, 0.0
    for task in tasks:
        start, done = done, done + task.seconds
        own = part_of(progress, start / total, done / total)
        yield task, own
        own(1)


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of what lies between two shares of the whole."""
    return lambda share: progress(min(start + min(share, 1) * (end - start), 1))


def unwatched(share: float) -> None:
    """The progress of work that nobody follows."""
