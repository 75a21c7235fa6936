"""Job records in Redis, which are the truth about jobs. queue.lua makes every change to them."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

import doxa
from doxa import limits
from doxa.codec import FORMAT, check_format
from doxa.errors import InputError
from doxa.framework.declarations import Round
from doxa.server.store import is_id
from doxa.states import UNFINISHED


@dataclass(frozen=True)
class JobRecord:
    """Times are seconds since 1970.

    `attempts` is the most that any one shard has needed, and `shards` has each round's number.
    """

    id: str
    owner: str
    kind: str
    state: str
    version: str
    params: dict[str, Any]
    fingerprint: str
    progress: float
    attempts: int
    round: int
    shards: list[int]
    created: float
    started: float | None
    finished: float | None
    error: dict[str, Any] | None

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED

    @classmethod
    def from_script(cls, flat: list[str]) -> "JobRecord":
        """Lua gives a hash as its names and values in turn."""
        return cls.from_hash(dict(zip(flat[::2], flat[1::2], strict=True)))

    @classmethod
    def from_hash(cls, fields: Mapping[str, str]) -> "JobRecord":
        check_format(int(fields["format"]))
        return cls(
            **{k: fields[k] for k in ("id", "owner", "kind", "state", "version", "fingerprint")},
            params=json.loads(fields["params"]),
            progress=round(float(fields["progress"]), 4),
            attempts=int(fields["attempts"]),
            round=int(fields["round"]),
            shards=[int(fields[f"shards:{number}"]) for number in range(int(fields["round"]) + 1)],
            created=float(fields["created"]),
            started=float(fields["started"]) if "started" in fields else None,
            finished=float(fields["finished"]) if "finished" in fields else None,
            error=json.loads(fields.get("error") or "null"),
        )


class Records:
    """`patience` is for how many seconds a call is tried again while Redis is down."""

    def __init__(self, url: str, patience: float = 0.5) -> None:
        try:
            self.redis: Any = redis.Redis.from_url(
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
                "DOXA_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0."
            ) from None
        source = resources.files("doxa.server").joinpath("queue.lua").read_text()
        self._script = self.redis.register_script(source)

    def call(self, operation: str, *arguments: Any) -> Any:
        # redis-py would send a NumPy float as its repr.
        numbers = (float(value) if isinstance(value, float) else value for value in arguments)
        return self._script(args=[operation, *numbers])

    def create(
        self,
        job_id: str,
        owner: str,
        kind: str,
        params: Mapping[str, Any],
        first: Round,
        key: str = "",
        fingerprint: str = "",
        most: int = limits.UNFINISHED_JOBS,
    ) -> JobRecord | None:
        """The new job, or the earlier one that has the same idempotency `key`.

        None if the owner has the `most` unfinished jobs that are allowed.
        """
        fields = {
            "format": FORMAT,
            "version": doxa.__version__,
            "kind": kind,
            "params": json.dumps(params),
            "fingerprint": fingerprint,
        }
        flat = [part for pair in fields.items() for part in pair]
        size = len(first.shards), first.until
        created = self.call("create", job_id, owner, _digest(key), most, *size, *flat)
        return JobRecord.from_script(created) if created else None

    def get(self, job_id: str) -> JobRecord | None:
        fields = self.redis.hgetall(f"doxa:job:{job_id}") if is_id(job_id) else None
        return JobRecord.from_hash(fields) if fields else None

    def with_key(self, owner: str, key: str) -> JobRecord | None:
        return self.get(self.redis.get(f"doxa:key:{owner}:{_digest(key)}") or "") if key else None

    def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job ends or the time is up."""
        deadline = time.monotonic() + seconds
        while (left := min(deadline - time.monotonic(), 5)) > 0:
            if self.redis.xread({f"doxa:job:{job_id}:ended": 0}, block=int(left * 1000) + 1):
                return

    def page(
        self, owner: str, kind: str | None, state: str | None, before: str | None, limit: int
    ) -> list[JobRecord]:
        """Newest first."""
        newest = f"({before}" if before else "+"
        ids = self.redis.zrevrangebylex(_index(owner, kind, state), newest, "-", 0, limit)
        reads = self.redis.pipeline(transaction=False)
        for job_id in ids:
            reads.hgetall(f"doxa:job:{job_id}")
        return [JobRecord.from_hash(fields) for fields in reads.execute() if fields]

    def count(self, owner: str, kind: str | None, state: str | None) -> int:
        return self.redis.zcard(_index(owner, kind, state))

    def unfinished(self, owner: str) -> int:
        return self.call("unfinished", owner)


def _index(owner: str, kind: str | None, state: str | None) -> str:
    return f"doxa:jobs:{owner}:{kind or '*'}:{state or '*'}"


def _digest(key: str) -> str:
    return key and hashlib.sha256(key.encode()).hexdigest()
