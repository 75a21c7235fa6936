"""A job's steps on its stored files, with the study and this round's outputs kept at hand."""

from collections.abc import Sequence
from typing import Any

from doxa.framework.declarations import Context, Round
from doxa.framework.submission import stamp, steps_of
from doxa.result import Result
from doxa.server.job_files import JobFiles
from doxa.server.records import JobRecord

Place = tuple[int, int]


class OpenJob:
    """`sizes` is the number of shards in each round so far. A place is a round and a shard."""

    def __init__(self, record: JobRecord, files: JobFiles) -> None:
        self.id, self.files = record.id, files
        self._steps = steps_of(record.kind, record.params)
        self._submission, first = files.start()
        # The latest round that is known, by its number. None says that there is no such round.
        self._round: dict[int, Round | None] = {0: first}
        self._outputs: dict[Place, Any] = {}

    def run(self, context: Context) -> None:
        number, index = context.place
        current = self._round.get(number) or self.files.round(number)
        self._round = {number: current}
        # Earlier rounds' outputs can be large, and only the worker that plans needs them again.
        self._outputs = {at: output for at, output in self._outputs.items() if at[0] == number}
        output = self._steps.run(self._submission.study, current.shards[index], context)
        self._outputs[context.place] = output

    def save_output(self, place: Place) -> None:
        self.files.save_output(*place, self._outputs[place])

    def plan(self, sizes: Sequence[int]) -> Round | None:
        if len(sizes) not in self._round:
            self._round = {len(sizes): self._steps.plan(self._submission.study, self._all(sizes))}
        return self._round[len(sizes)]

    def merge(self, sizes: Sequence[int]) -> Result:
        return stamp(self._steps.merge(self._submission.study, self._all(sizes)), self._submission)

    def _all(self, sizes: Sequence[int]) -> list[list[Any]]:
        return [
            [self._output((number, index)) for index in range(size)]
            for number, size in enumerate(sizes)
            if size
        ]

    def _output(self, place: Place) -> Any:
        if place not in self._outputs:
            self._outputs[place] = self.files.output(*place)
        return self._outputs[place]
