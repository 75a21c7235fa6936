"""What one task does: run a shard and, if it was the round's last, carry the job on."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace

from redis import RedisError

import doxa
from doxa.errors import DoxaError, UnavailableError
from doxa.framework.reruns import check_stored
from doxa.framework.submission import Resources
from doxa.server import broker
from doxa.server.deployment import Deployment
from doxa.server.job_record import JobRecord
from doxa.server.logs import log, log_exception
from doxa.server.models import ModelStore
from doxa.server.records import PLAN
from doxa.spaces.interface import Spaces
from doxa_worker.job import OpenJob
from doxa_worker.lease import Lease, LeaseLostError

_DECLINED_SECONDS = 0.02


class Worker:
    """One process of the Celery worker with this `name`, which runs `processes` shards at once."""

    def __init__(self, deployment: Deployment, spaces: Spaces, name: str, processes: int) -> None:
        self.deployment, self._spaces = deployment, spaces
        self._name, self._processes = name, processes
        # The last job worked on, since the next shard is often of the same one.
        self._job: OpenJob | None = None

    def work(self, task_id: str) -> None:
        lease = Lease.claim(self.deployment.records, task_id, self._name, self._processes)
        if lease is None:
            # This worker may be full while another is idle, so the message is passed on.
            if self.deployment.records.needs_waking(broker.MESSAGES):
                time.sleep(_DECLINED_SECONDS)
                self.deployment.wake()
            return
        self.deployment.wake()
        job, may_have_ended = lease.job, True
        try:
            with lease:
                may_have_ended = self._attempt(lease)
        except LeaseLostError:
            log("shard abandoned", job=job.id)
        except (UnavailableError, RedisError):
            log_exception("a service is down, so the lease is left to expire", job=job.id)
        self.deployment.wake()
        if may_have_ended:
            self._job = None
            with contextlib.suppress(DoxaError, RedisError):
                self.deployment.clean_up(job.owner, job.id)

    def forget_ended(self) -> None:
        """Let go of a job that another worker has finished, or its owner has deleted."""
        if job := self._job:
            record = self.deployment.records.get(job.id)
            if record is None or record.has_ended:
                self._job = None

    def _attempt(self, lease: Lease) -> bool:
        """Whether the job has ended."""
        try:
            return self._advance(lease)
        except (LeaseLostError, UnavailableError, RedisError):
            raise
        except DoxaError as error:
            lease.finish_job(error)
        except MemoryError:
            lease.finish_job(DoxaError("A worker ran out of memory. Give it more, or send less."))
        except Exception as error:
            lease.finish_job(
                DoxaError(
                    f"doxa met a fault of its own ({type(error).__name__}). "
                    "The worker's log shows where."
                )
            )
            log_exception("shard failed", job=lease.job.id)
        return True

    def _advance(self, lease: Lease) -> bool:
        record = lease.job
        if record.version != doxa.__version__:
            self._restart(lease)
            return False
        if not (job := self._job) or job.id != record.id:
            job = self._job = OpenJob(self.deployment.files(record), self._spaces)
        if lease.unit != PLAN:
            with _logged(record, record.round - 1, int(lease.unit)):
                job.run_shard(record.round - 1, int(lease.unit), lease.progress)
                was_last = lease.finish_shard()
            if not was_last:
                return False
        with _logged(record, record.round, PLAN):
            plan = job.carry_on(record.round, lease.progress)
            if plan.shards:
                lease.next_round(plan)
            else:
                lease.finish_job(finding=plan.result.finding)
        return not plan.shards

    def _restart(self, lease: Lease) -> None:
        """Start a job that another version began again, from its stored inputs."""
        job, files = lease.job, self.deployment.files(lease.job)
        resources = Resources(self._spaces, ModelStore(self.deployment.store, job.owner).load)
        checked = check_stored(resources, job.kind, job.params, files.inputs(), {})
        files.save_start(replace(checked, params=checked.params | job.params))
        lease.restart()


@contextlib.contextmanager
def _logged(job: JobRecord, *position: int | str) -> Iterator[None]:
    began = time.perf_counter()
    log("shard started", job=job.id, position=position)
    yield
    log("shard done", job=job.id, position=position, took=round(time.perf_counter() - began, 3))
