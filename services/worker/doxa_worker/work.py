"""What one task does: run a shard and, if it was the round's last, plan the next or merge."""

import contextlib
import time
from dataclasses import replace

from redis import RedisError

import doxa
from doxa.errors import DoxaError, UnavailableError
from doxa.framework.declarations import Context
from doxa.framework.reruns import check_stored
from doxa.framework.submission import Resources, first_round
from doxa.server.deployment import Deployment
from doxa.server.logs import log, log_exception
from doxa.server.models import ModelStore
from doxa.spaces.interface import Spaces
from doxa_worker.job import OpenJob
from doxa_worker.lease import Lease, LeaseLostError


class Worker:
    def __init__(self, deployment: Deployment, spaces: Spaces) -> None:
        self.deployment, self._spaces = deployment, spaces
        # The last job worked on, since the next shard is often of the same one.
        self._job: OpenJob | None = None

    def work(self, task_id: str) -> None:
        lease = Lease.claim(self.deployment.records, task_id)
        if lease is None:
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
                self.deployment.tidy(job.owner, job.id)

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
            job = self._job = OpenJob(record, self.deployment.files(record))
        if lease.shard is not None:
            began, place = time.perf_counter(), (record.round, lease.shard)
            log("shard started", job=job.id, place=place)
            job.run(Context(record.params["seed"], place, lease.progress, self._spaces))
            took = round(time.perf_counter() - began, 3)
            # A job's last shard, if it is alone in its round, has no other that needs its output.
            if record.shards[-1] == 1 and not job.plan(record.shards):
                return _finish(lease, job)
            job.save_output(place)
            was_last = lease.finish_shard()
            log("shard done", job=job.id, place=place, took=took)
            if not was_last:
                return False
        if planned := job.plan(record.shards):
            job.files.save_round(record.round + 1, planned)
            lease.next_round(planned)
            return False
        return _finish(lease, job)

    def _restart(self, lease: Lease) -> None:
        """Start a job that another version began again, from its stored inputs."""
        job, files = lease.job, self.deployment.files(lease.job)
        resources = Resources(self._spaces, ModelStore(self.deployment.store, job.owner).load)
        checked = check_stored(resources, job.kind, job.params, files.inputs(), {})
        submission = replace(checked, params=checked.params | job.params)
        files.save_start(submission, first := first_round(submission))
        lease.restart(first)


def _finish(lease: Lease, job: OpenJob) -> bool:
    job.files.save_result(job.merge(lease.job.shards))
    lease.finish_job()
    return True
