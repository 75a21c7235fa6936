"""Holding a unit of work: renewing the lease, reporting progress and noticing a cancellation."""

import contextlib
import json
import os
import secrets
import threading
from typing import Self

from redis import RedisError

import doxa
from doxa.errors import DoxaError
from doxa.framework.declarations import Round
from doxa.jsonvalues import plain
from doxa.server.logs import log
from doxa.server.records import JobRecord, Records

LEASE_SECONDS = 9
RENEW_SECONDS = 0.4
# How long a shard has to notice that it is not wanted, before its process is ended for it.
GRACE_SECONDS = 0.8


class LeaseLostError(Exception):
    """The job was canceled or deleted, or the unit was given to another worker."""


class Lease:
    """A context manager, within which the lease is renewed. `shard` is None for planning."""

    def __init__(self, records: Records, token: str, job: JobRecord, shard: int | None) -> None:
        self.job, self.shard = job, shard
        self._records, self._token = records, token
        self._share = 0.0
        self._lost, self._left = threading.Event(), threading.Event()

    @classmethod
    def claim(cls, records: Records, task_id: str) -> Self | None:
        token = f"{task_id}:{secrets.token_hex(4)}"
        claimed = records.call("claim", token, doxa.__version__, LEASE_SECONDS)
        if not claimed:
            return None
        unit, job = claimed[0], JobRecord.from_script(claimed[1])
        return cls(records, token, job, None if unit == "plan" else int(unit))

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()

    def progress(self, share: float) -> None:
        if self._lost.is_set():
            raise LeaseLostError
        self._share = min(max(0.0, float(share)), 1.0)

    def finish_shard(self) -> bool:
        """Record the shard. True if it was the round's last, and this lease is now for planning."""
        outcome = self._records.call("finish_shard", self._token)
        if outcome == "lost":
            raise LeaseLostError
        return outcome == "last"

    def next_round(self, planned: Round) -> None:
        self._change("next_round", len(planned.shards), planned.until)

    def restart(self, first: Round) -> None:
        self._change("restart", doxa.__version__, len(first.shards), first.until)
        log("job restarted", job=self.job.id, begun_by=self.job.version)

    def finish_job(self, error: DoxaError | None = None) -> None:
        state = "failed" if error else "succeeded"
        problem = json.dumps(plain(error.problem())) if error else ""
        self._change("finish_job", state, problem)
        log(f"job {state}", job=self.job.id, kind=self.job.kind)

    def _change(self, operation: str, *arguments: object) -> None:
        if not self._records.call(operation, self._token, *arguments):
            raise LeaseLostError

    def _renew(self) -> None:
        while not self._lost.is_set() and not self._left.wait(RENEW_SECONDS):
            with contextlib.suppress(RedisError):
                if not self._records.call("renew", self._token, LEASE_SECONDS, self._share):
                    self._lost.set()
        if not self._left.wait(GRACE_SECONDS):
            log("ending a process whose shard is no longer wanted", job=self.job.id)
            os._exit(1)
