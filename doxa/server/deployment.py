"""The Redis and the store that gateways and workers share, and the upkeep that any of them does."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator

from kombu.exceptions import OperationalError
from redis import RedisError, ResponseError

import doxa
from doxa.errors import ConflictError, UnavailableError
from doxa.server import broker
from doxa.server.job_files import JobFiles
from doxa.server.logs import log, log_exception
from doxa.server.records import JobRecord, Records
from doxa.server.store import Store, new_id


class Deployment:
    def __init__(self, redis_url: str, store_url: str, patience: float = 0.5) -> None:
        self.records = Records(redis_url, patience)
        self.store = Store(store_url)
        self.celery = broker.celery_app(redis_url)

    def files(self, job: JobRecord) -> JobFiles:
        return JobFiles(self.store, job.owner, job.id)

    def announce(self) -> None:
        """Say which version runs here, and mark the store, for workers to check theirs against."""
        self.records.redis.setnx("doxa:deployment", new_id())
        if not self.store.exists(self._marker()):
            self.store.save(self._marker(), {})
        self.records.redis.set("doxa:version", doxa.__version__)

    def version(self) -> str | None:
        return self.records.redis.get("doxa:version")

    def wait_for_gateway(self, seconds: float) -> None:
        """Check the version, allowing for a gateway that is starting at the same time."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(ConflictError):
                return self.check_version()
            time.sleep(0.05)
        return self.check_version()

    def check_version(self) -> None:
        if (version := self.version()) != doxa.__version__:
            found = f"the gateway is doxa {version}" if version else "no gateway uses this Redis"
            raise ConflictError(
                f"This worker is doxa {doxa.__version__} and {found}, so it refuses the work. "
                "Start the gateway first, and install the same version on every machine."
            )

    def check_store(self) -> None:
        if not self.store.exists(self._marker()):
            raise ConflictError(
                "This worker's store is not the gateway's, so it refuses the work. Set "
                "DOXA_STORE_URL to the same S3 location, or shared folder, on every machine."
            )

    def wake(self) -> None:
        """Wake a worker if there is work and no message waits. Upkeep makes good a failure."""
        with contextlib.suppress(RedisError, OperationalError):
            if self.records.call("needs_waking", broker.MESSAGES):
                self.celery.send_task(broker.TASK, ignore_result=True)

    def requeue(self) -> None:
        for job_id in self.records.call("requeue_expired"):
            log("lease expired", logging.WARNING, job=job_id)
        self.wake()

    def tidy(self, owner: str, job_id: str) -> None:
        job = self.records.get(job_id)
        JobFiles(self.store, owner, job_id).tidy(job.state if job else None)

    def tidy_overdue(self) -> None:
        """Remove the files that a killed process, or one that had lost its lease, left behind."""
        for member in self.records.call("take_untidy"):
            self.tidy(*member.split("/"))
            self.records.redis.zrem("doxa:untidy", member)

    def forget_deleted(self) -> None:
        """Have Redis rewrite its log, which still holds the parameters of deleted jobs."""
        redis = self.records.redis
        if redis.exists("doxa:deleted") and redis.set("doxa:rewriting", 1, nx=True, ex=10):
            redis.delete("doxa:deleted")
            with contextlib.suppress(ResponseError):  # A hosted Redis may not allow it.
                redis.bgrewriteaof()

    def _marker(self) -> str:
        return f"deployments/{self.records.redis.get('doxa:deployment')}"


@contextlib.contextmanager
def redis_explained() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise redis_down(error) from error


def redis_down(error: RedisError) -> UnavailableError:
    return UnavailableError(
        f"Cannot use Redis ({type(error).__name__}). Check that it is running, and DOXA_REDIS_URL."
    )


def every_second(chore: Callable[[], None]) -> None:
    """Do a chore in the background for as long as the process lives, through any outage."""

    def repeat() -> None:
        failing = False
        while True:
            try:
                chore()
                failing = False
            except Exception:
                if not failing:
                    log_exception("upkeep is failing")
                failing = True
            time.sleep(1)

    threading.Thread(target=repeat, daemon=True).start()
