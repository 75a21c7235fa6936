"""Packing an analysis's tasks into shards, and stepping through its rounds."""

import itertools
import math
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from doxa.framework.tasks import SHARD_SECONDS, Context, Steps, Task, part_of
from doxa.result import Result

Analyse = Callable[[Any, Context], Result | Steps]


@dataclass(frozen=True)
class Shard:
    """Neighbouring tasks of a round, from the one at the index `first`, which run in turn."""

    round: int
    first: int
    tasks: list[Task]

    @property
    def seconds(self) -> float:
        return sum(task.seconds for task in self.tasks)

    def run(self, study: Any, context: Context) -> list[Any]:
        outputs, total, done = [], self.seconds or 1, 0.0
        context = replace(context, kept={})
        for index, task in enumerate(self.tasks, self.first):
            progress = part_of(context.progress, done / total, (done + task.seconds) / total)
            own = replace(context, progress=progress, position=(self.round, index))
            outputs.append(_function(task)(study, own, *task.arguments, **task.keywords))
            done += task.seconds
            progress(1)
        return outputs


def into_shards(tasks: Sequence[Task], round: int) -> list[Shard]:
    """Shards of about equal work. Neighbours stay together, since they often share their set-up."""
    sizes = [min(task.seconds, SHARD_SECONDS) for task in tasks]
    count = max(1, math.ceil(sum(sizes) / SHARD_SECONDS))
    each = sum(sizes) / count or 1
    shards: dict[int, Shard] = {}
    for index, end in enumerate(itertools.accumulate(sizes)):
        # A task goes to the shard in which the middle of its work falls.
        number = min(int((end - sizes[index] / 2) / each), count - 1)
        shards.setdefault(number, Shard(round, index, [])).tasks.append(tasks[index])
    return list(shards.values())


class Plan:
    """An analysis under way. It has `shards` to run until it has its `result`.

    They are of the round with the number `round`, which takes the job's progress from `start` to
    `until`.
    """

    def __init__(self, analyse: Analyse, study: Any, context: Context) -> None:
        self.shards: list[Shard] = []
        self.round, self.start, self.until = -1, 0.0, 0.0
        steps = analyse(study, context)
        if isinstance(steps, Result):
            self.result = steps
        else:
            self._steps = steps
            self._send(None)

    def advance(self, outputs: Sequence[list[Any]]) -> None:
        """Go on to the next round, given each shard's outputs."""
        self._send(list(itertools.chain(*outputs)))

    def _send(self, outputs: Any) -> None:
        try:
            planned = self._steps.send(outputs)
            while not planned.tasks:
                planned = self._steps.send([])
        except StopIteration as end:
            self.shards, self.result = [], end.value
            return
        self.round += 1
        self.shards = into_shards(planned.tasks, self.round)
        self.start, self.until = self.until, max(self.until, float(planned.until))


def _function(task: Task) -> Callable[..., Any]:
    # A stored task may name doxa's own code, and never any other.
    if not task.function.startswith(("doxa.analyses.", "doxa.framework.")):
        raise TypeError(f"{task.function} is not a task of doxa's")
    return pkgutil.resolve_name(task.function)
