"""What an analysis is written with: tasks, the rounds that they come in, and their context.

An analysis whose work is one step is a function, `analyse(study, context) -> Result`. Any other is
a generator, which yields each `Round` of tasks, is sent their outputs, and returns its `Result`:

    def analyse(study: Study, context: Context) -> Steps:
        fits = yield Round([task(0.1, fit, name) for name in study.names])
        return result_of(study, fits)

The study, the tasks' arguments and their outputs travel between processes, so they are made of
what `doxa.codec` holds: scalars, lists, tuples, dicts, arrays, DataFrames and doxa's dataclasses.
Threads share them, so nothing changes what it is given. A worker that takes over a job runs the
generator again on the stored outputs, so the work belongs in the tasks, and nothing may depend on
the clock.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from doxa.result import Result

if TYPE_CHECKING:
    import numpy as np

    from doxa.spaces.interface import Spaces

# Long enough to dwarf what a shard costs a server, and short enough to keep every core busy.
SHARD_SECONDS = 0.5

# Takes the share of some work that is done, and raises if the job is no longer wanted.
Progress = Callable[[float], None]
Arguments = ParamSpec("Arguments")
T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """What a task may use. Call `progress` about twice a second, so that a job can be canceled.

    `position` is the task's round and its index there.
    """

    seed: int
    progress: Progress
    spaces: Spaces
    position: tuple[int, ...] = ()
    kept: dict[Hashable, Any] = field(default_factory=dict)

    def rng(self) -> np.random.Generator:
        """The task's own random stream, the same wherever and however often it runs."""
        import numpy as np

        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self.position))

    def reuse(self, key: Hashable, make: Callable[[], T]) -> T:
        """A set-up that neighbouring tasks share. Only the latest is kept, to bound the memory."""
        if key not in self.kept:
            self.kept.clear()
            self.kept[key] = make()
        return self.kept[key]


@dataclass(frozen=True)
class Task:
    """A piece of work that is not cut further. `task` makes one."""

    seconds: float
    function: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def task(
    seconds: float,
    function: Callable[Concatenate[Any, Context, Arguments], Any],
    /,
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Task:
    """A call of `function(study, context, *arguments)`, which is at the top level of its module.

    `seconds` is a rough cost on one core, estimated from sizes. Keep it under 20. Raising a
    `DoxaError` fails the job with that message.
    """
    return Task(float(seconds), f"{function.__module__}:{function.__name__}", arguments, keywords)


@dataclass(frozen=True)
class Round:
    """Independent tasks, and the share of the job that should be done when they are."""

    tasks: Sequence[Task]
    until: float = 1.0


Steps = Generator[Round, list[Any], Result]


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of what lies between two shares of the whole."""
    return lambda share: progress(min(start + min(share, 1) * (end - start), 1))


def unwatched(share: float) -> None:
    """The progress of work that nobody follows."""
