"""Job records in Redis, which are the truth about jobs. queue.lua makes every change to them."""

import contextlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

import doxa
from doxa import limits
from doxa.errors import ConflictError, InputError
from doxa.job_names import search_text
from doxa.server.job_record import JobRecord
from doxa.server.store import is_id, new_id

PLAN = "plan"
_FORMAT = 1


@dataclass(frozen=True)
class Claim:
    """A unit of a job's work: a shard's index in its round, as text, or `PLAN`."""

    unit: str
    job: JobRecord


class Records:
    """All that doxa asks of Redis. No other code knows its keys.

    `patience` is for how many seconds a call is tried again while Redis is down.
    """

    def __init__(self, url: str, patience: float = 0.5) -> None:
        try:
            self._redis: Any = redis.Redis.from_url(
                url,
                decode_responses=True,
                protocol=2,
                socket_timeout=10,
                socket_connect_timeout=2,
                max_connections=1024,
                retry=Retry(ConstantBackoff(0.25), int(patience / 0.25)),
            )
        except ValueError:
            raise InputError(
                "DOXA_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, the same with "
                "rediss:// for TLS, or unix://:PASSWORD@/PATH?db=0."
            ) from None
        source = resources.files("doxa.server").joinpath("queue.lua").read_text("utf-8")
        self._script = self._redis.register_script(source)

    # Jobs

    def create(self, job: JobRecord, most: int = limits.UNFINISHED_JOBS) -> JobRecord | None:
        """The new job, or the earlier one that has the same idempotency key.

        None if the owner has the `most` unfinished jobs that are allowed.
        """
        created = self._call("create", job.id, job.owner, job.key, most, *_new_record(job))
        if created == "withdrawn":
            raise ConflictError("This submission was withdrawn. Send it with a new key.")
        return _from_script(created) if created else None

    def restore(self, job: JobRecord) -> bool:
        """Add the record of a job that was found in the store. False if it is not missing."""
        names = ("created", "started", "finished", "progress", "attempts")
        past = {name: getattr(job, name) for name in names if getattr(job, name) is not None}
        flat = _new_record(job, **past, error=json.dumps(job.error))
        return bool(self._call("restore", job.id, job.owner, job.key, job.state, *flat))

    def withdraw(self, owner: str, key: str) -> JobRecord | None:
        """Refuse a submission with this key from now on, and give its job if it has made one."""
        return self.get(self._call("withdraw", owner, key) or "")

    def relabel(self, job: JobRecord) -> None:
        """Keep the job's name and files, the job that it reran, and any finding."""
        self._call("relabel", job.id, *_flattened(_labels(job)))

    def get(self, job_id: str) -> JobRecord | None:
        fields = self._redis.hgetall(f"doxa:job:{job_id}") if is_id(job_id) else None
        return JobRecord.from_hash(fields) if fields else None

    def with_key(self, owner: str, key: str) -> JobRecord | None:
        return self.get(self._redis.get(f"doxa:key:{owner}:{key}") or "") if key else None

    def unknown(self, job_ids: Sequence[str]) -> list[str]:
        """Those that have no record, and are not being submitted or deleted."""
        pending = {member.partition("/")[2] for member in self._redis.zrange("doxa:untidy", 0, -1)}
        reads = self._redis.pipeline(transaction=False)
        for job_id in job_ids:
            reads.exists(f"doxa:job:{job_id}")
        known = zip(job_ids, reads.execute(), strict=True)
        return [job_id for job_id, exists in known if not exists and job_id not in pending]

    def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job ends or the time is up."""
        deadline = time.monotonic() + seconds
        while (left := min(deadline - time.monotonic(), 5)) > 0:
            if self._redis.xread({f"doxa:job:{job_id}:ended": 0}, block=int(left * 1000) + 1):
                return

    def page(
        self, owner: str, kind: str | None, state: str | None, before: str | None, limit: int
    ) -> list[JobRecord]:
        """Newest first."""
        newest = f"({before}" if before else "+"
        ids = self._redis.zrevrangebylex(_index(owner, kind, state), newest, "-", 0, limit)
        return self.get_all(ids)

    def search(self, owner: str, kind: str | None, state: str | None, query: str) -> list[str]:
        """The ids of the jobs that have every word of the query, newest first."""
        return self._call("search", _index(owner, kind, state), *search_text(query).split())

    def get_all(self, job_ids: Sequence[str]) -> list[JobRecord]:
        reads = self._redis.pipeline(transaction=False)
        for job_id in job_ids:
            reads.hgetall(f"doxa:job:{job_id}")
        return [JobRecord.from_hash(fields) for fields in reads.execute() if fields]

    def count(self, owner: str, kind: str | None, state: str | None) -> int:
        return self._redis.zcard(_index(owner, kind, state))

    def unfinished(self, owner: str) -> int:
        return self._call("unfinished", owner)

    def cancel(self, job_id: str) -> None:
        self._call("cancel", job_id)

    def delete(self, job_id: str) -> None:
        self._call("delete", job_id)

    # Leases. A change gives False once its lease is lost.

    def claim(self, lease_id: str, seconds: float, worker: str, processes: int) -> Claim | None:
        claimed = self._call("claim", lease_id, doxa.__version__, seconds, worker, processes)
        return Claim(claimed[0], _from_script(claimed[1])) if claimed else None

    def renew(self, lease_id: str, seconds: float, unit: str, share: float) -> bool:
        return bool(self._call("renew", lease_id, seconds, unit, share))

    def finish_shard(self, lease_id: str) -> Literal["recorded", "last", "lost"]:
        """After a round's last shard, the lease is for the plan."""
        return self._call("finish_shard", lease_id)

    def next_round(self, lease_id: str, round: int, shards: int, until: float) -> bool:
        return bool(self._call("next_round", lease_id, round, shards, until))

    def restart(self, lease_id: str) -> bool:
        return bool(self._call("restart", lease_id, doxa.__version__))

    def finish_job(
        self, lease_id: str, problem: Mapping[str, Any] | None, finding: str = ""
    ) -> bool:
        """It has failed if there is a `problem`."""
        state = "failed" if problem else "succeeded"
        found = _flattened(_finding(finding))
        return bool(self._call("finish_job", lease_id, state, json.dumps(problem), *found))

    def crashed(self, task_id: str) -> str | None:
        """Retry what a Celery task held when its process died, and give the job's id."""
        return self._call("crashed", task_id)

    def requeue_expired(self) -> list[str]:
        return self._call("requeue_expired")

    def count_leases(self) -> int:
        return self._redis.zcard("doxa:leases")

    def needs_waking(self, messages: str) -> bool:
        """`messages` is the list in which Celery's wait."""
        return bool(self._call("needs_waking", messages))

    # Upkeep

    def clean_up_later(self, owner: str, job_id: str, seconds: float) -> None:
        self._call("clean_up_later", owner, job_id, seconds)

    def due_for_clean_up(self) -> list[tuple[str, str]]:
        """The owners and ids that are due. Each comes up again until it is `cleaned_up`."""
        return [member.partition("/")[::2] for member in self._call("due_for_clean_up")]

    def cleaned_up(self, owner: str, job_id: str) -> None:
        self._redis.zrem("doxa:untidy", f"{owner}/{job_id}")

    def forget_deleted(self) -> None:
        """Have Redis rewrite its log, which still holds the parameters of deleted jobs."""
        if self._redis.exists("doxa:deleted") and self._redis.set("doxa:rewriting", 1, 10, nx=True):
            self._redis.delete("doxa:deleted")
            with contextlib.suppress(redis.ResponseError):  # A hosted Redis may not allow it.
                self._redis.bgrewriteaof()

    # The deployment

    def deployment_id(self) -> str:
        """An id that lasts for as long as Redis keeps its data."""
        self._redis.setnx("doxa:deployment", new_id())
        return self._redis.get("doxa:deployment")

    def version(self) -> str | None:
        """The gateway's."""
        return self._redis.get("doxa:version")

    def announce_version(self) -> None:
        self._redis.set("doxa:version", doxa.__version__)

    def worker_present(self, name: str, seconds: float) -> None:
        self._call("worker_present", name, seconds)

    def workers(self) -> list[str]:
        """Each process that runs shards, as host:pid."""
        return self._call("workers")

    def add_counts(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self._redis.hincrbyfloat("doxa:counts", name, count)

    def counts(self) -> dict[str, float]:
        return {name: float(total) for name, total in self._redis.hgetall("doxa:counts").items()}

    def _call(self, operation: str, *arguments: str | float) -> Any:
        return self._script(args=[operation, *arguments])


def _new_record(job: JobRecord, **more: str | float) -> list[str | float]:
    """A new record's names and values in turn, as Lua takes them."""
    fields: dict[str, str | float] = {
        "format": _FORMAT,
        "version": job.version,
        "kind": job.kind,
        "params": json.dumps(job.params),
        "fingerprint": job.fingerprint,
    }
    return _flattened({**fields, **_labels(job), **more})


def _labels(job: JobRecord) -> dict[str, str]:
    return {
        "name": job.name,
        "files": json.dumps(job.files),
        "simulated": str(int(job.simulated)),
        "rerun_of": job.rerun_of or "",
        "search:labels": search_text(job.search_terms),
        # Left out until there is one, so that renaming a running job cannot erase it.
        **(_finding(job.finding) if job.finding else {}),
    }


def _finding(finding: str) -> dict[str, str]:
    return {"finding": finding, "search:finding": search_text(finding)}


def _flattened(fields: Mapping[str, str | float]) -> list[str | float]:
    return [part for pair in fields.items() for part in pair]


def _from_script(flat: list[str]) -> JobRecord:
    return JobRecord.from_hash(dict(zip(flat[::2], flat[1::2], strict=True)))


def _index(owner: str, kind: str | None, state: str | None) -> str:
    return f"doxa:jobs:{owner}:{kind or '*'}:{state or '*'}"
