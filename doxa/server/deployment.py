"""The Redis and the store that gateways and workers share, and the upkeep that any of them does."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator

from kombu.exceptions import OperationalError
from redis import RedisError

import doxa
from doxa.errors import ConflictError, StorageFullError, UnavailableError
from doxa.server import broker
from doxa.server.job_files import JobFiles
from doxa.server.job_record import JobRecord
from doxa.server.logs import log, log_exception
from doxa.server.records import Records
from doxa.server.store import Store


class Deployment:
    def __init__(self, redis_url: str, store_url: str, patience: float = 0.5) -> None:
        self.records = Records(redis_url, patience)
        self.store = Store(store_url)
        self.celery = broker.celery_app(redis_url)

    def files(self, job: JobRecord) -> JobFiles:
        return JobFiles(self.store, job.owner, job.id)

    def announce(self) -> None:
        """Say which version runs here, and mark the store, for workers to check theirs against."""
        if not self.store.exists(self._marker()):
            self.store.save(self._marker(), {})
        self.records.announce_version()

    def wait_for_gateway(self, seconds: float) -> None:
        """Check the version, allowing for a gateway that is starting at the same time."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(ConflictError):
                return self.check_version()
            time.sleep(0.05)
        return self.check_version()

    def check_version(self) -> None:
        if (version := self.records.version()) != doxa.__version__:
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
            if self.records.needs_waking(broker.MESSAGES):
                self.celery.send_task(broker.TASK, ignore_result=True)

    def requeue(self) -> None:
        for job_id in self.records.requeue_expired():
            log("lease expired", logging.WARNING, job=job_id)
        self.wake()

    def relabel(self, job: JobRecord) -> None:
        """In the store too, from which the job is restored if Redis loses it."""
        self.records.relabel(job)
        self.files(job).save_record(self.records.get(job.id) or job)
        self.clean_up(job.owner, job.id)  # It may have ended, or been deleted, meanwhile.

    def delete(self, job: JobRecord) -> None:
        """The record goes last, so that a job is listed for as long as it has files."""
        self.records.cancel(job.id)
        self.files(job).remove()
        self.records.delete(job.id)
        self.files(job).remove()  # A worker may have written meanwhile.

    def clean_up(self, owner: str, job_id: str) -> None:
        """Leave in the store what an ended job should have, and nothing of a deleted one."""
        files, job = JobFiles(self.store, owner, job_id), self.records.get(job_id)
        if job and job.has_ended:
            files.finish(job)
        # A job with inputs and no record is not deleted: Redis has lost it.
        if not files.has_inputs() and not self.records.get(job_id):
            files.remove()

    def clean_up_overdue(self) -> None:
        """Remove the files that a killed process, or one that had lost its lease, left behind."""
        for owner, job_id in self.records.due_for_clean_up():
            with contextlib.suppress(UnavailableError, StorageFullError):  # It comes up again.
                if self.records.get(job_id):
                    self.clean_up(owner, job_id)
                else:
                    JobFiles(self.store, owner, job_id).remove()
                self.records.cleaned_up(owner, job_id)

    def _marker(self) -> str:
        return f"deployments/{self.records.deployment_id()}"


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
