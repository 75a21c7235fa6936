"""Holding a unit of work: renewing the lease, reporting progress and noticing a cancellation."""

import contextlib
import os
import secrets
import threading
from typing import Self

from redis import RedisError

from doxa.errors import DoxaError
from doxa.framework.shards import Plan
from doxa.jsonvalues import plain
from doxa.server.logs import log
from doxa.server.records import PLAN, Claim, Records

LEASE_SECONDS = 9
RENEW_SECONDS = 0.4
# How long a shard has to notice that it is not wanted, before its process is ended for it.
GRACE_SECONDS = 0.8


class LeaseLostError(Exception):
    """The job was canceled or deleted, or the unit was given to another worker."""


class Lease:
    """A context manager, within which the lease is renewed."""

    def __init__(self, records: Records, lease_id: str, claim: Claim) -> None:
        self.job, self.unit = claim.job, claim.unit
        self._records, self._lease_id = records, lease_id
        # The share that is done, with the unit that it is of: a lease can pass from shard to plan.
        self._share = self.unit, 0.0
        self._lost, self._left = threading.Event(), threading.Event()

    @classmethod
    def claim(cls, records: Records, task_id: str, worker: str, processes: int) -> Self | None:
        lease_id = f"{task_id}:{secrets.token_hex(4)}"
        claim = records.claim(lease_id, LEASE_SECONDS, worker, processes)
        return cls(records, lease_id, claim) if claim else None

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()

    def progress(self, share: float) -> None:
        if self._lost.is_set():
            raise LeaseLostError
        self._share = self.unit, min(max(0.0, float(share)), 1.0)

    def finish_shard(self) -> bool:
        """Record the shard. True if it was the round's last, and this lease is now for planning."""
        outcome = self._records.finish_shard(self._lease_id)
        _check_held(outcome != "lost")
        self.unit = PLAN
        return outcome == "last"

    def next_round(self, plan: Plan) -> None:
        rounds, shards = plan.round + 1, len(plan.shards)
        _check_held(self._records.next_round(self._lease_id, rounds, shards, plan.until))

    def restart(self) -> None:
        _check_held(self._records.restart(self._lease_id))
        log("job restarted", job=self.job.id, begun_by=self.job.version)

    def finish_job(self, error: DoxaError | None = None, finding: str = "") -> None:
        problem = plain(error.problem()) if error else None
        _check_held(self._records.finish_job(self._lease_id, problem, finding))
        log(f"job {'failed' if error else 'succeeded'}", job=self.job.id, kind=self.job.kind)

    def _renew(self) -> None:
        while not self._lost.is_set() and not self._left.wait(RENEW_SECONDS):
            with contextlib.suppress(RedisError):
                if not self._records.renew(self._lease_id, LEASE_SECONDS, *self._share):
                    self._lost.set()
        if not self._left.wait(GRACE_SECONDS):
            log("ending a process whose shard is no longer wanted", job=self.job.id)
            os._exit(1)


def _check_held(is_held: bool) -> None:
    if not is_held:
        raise LeaseLostError
