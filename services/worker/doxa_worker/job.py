"""A job's work on its stored files, with its study and its plan kept at hand."""

from dataclasses import replace
from typing import Any

from doxa.framework.shards import Plan, Shard
from doxa.framework.submission import stamp
from doxa.framework.tasks import SHARD_SECONDS, Context, Progress, part_of, unwatched
from doxa.server.job_files import JobFiles
from doxa.spaces.interface import Spaces


class OpenJob:
    def __init__(self, files: JobFiles, spaces: Spaces) -> None:
        self.id, self._files, self._submission = files.id, files, files.start()
        # The plan outlasts a lease, so it reports to whichever is the latest.
        self._progress: Progress = unwatched
        seed = self._submission.params["seed"]
        self._context = Context(seed, lambda share: self._progress(share), spaces)
        self._plan: Plan | None = None
        self._shards: list[Shard] = []

    def run_shard(self, round: int, index: int, progress: Progress) -> None:
        if not self._shards or self._shards[0].round != round:
            self._shards = self._files.shards(round)
        self._files.save_outputs(round, index, self._run(self._shards[index], progress))

    def carry_on(self, finished_rounds: int, progress: Progress) -> Plan:
        """Go on until there is a round worth sharing out, or the result, and store that."""
        self._progress = progress
        plan = self._caught_up(finished_rounds)
        # Rounds of one short shard are run here, since sharing them out would cost more.
        seconds, unsaved = 0.0, {}
        while len(plan.shards) == 1 and seconds + plan.shards[0].seconds <= SHARD_SECONDS:
            (shard,) = plan.shards
            seconds += shard.seconds
            unsaved[shard.round] = self._run(shard, part_of(progress, plan.start, plan.until))
            plan.advance([unsaved[shard.round]])
        if plan.shards:
            for round, outputs in unsaved.items():
                self._files.save_outputs(round, 0, outputs)
            self._files.save_shards(plan.shards)
            self._plan, self._shards = plan, plan.shards
        else:
            self._files.save_result(stamp(plan.result, self._submission))
        return plan

    def _caught_up(self, finished_rounds: int) -> Plan:
        """The plan, once it has been sent the stored outputs of every finished round."""
        # An error ends its generator, so `carry_on` keeps the plan again only if it succeeds.
        plan, self._plan = self._plan, None
        if plan is None or plan.round > finished_rounds:
            plan = Plan(self._submission.analyse, self._submission.study, self._context)
        while plan.shards and plan.round < finished_rounds:
            plan.advance([self._files.outputs(plan.round, n) for n in range(len(plan.shards))])
        return plan

    def _run(self, shard: Shard, progress: Progress) -> list[Any]:
        return shard.run(self._submission.study, replace(self._context, progress=progress))
