"""What one task does: run a shard and, if it was the round's last, plan the next or merge."""

import contextlib
import time

from redis import RedisError

import doxa
from doxa.analysis import Context, Round
from doxa.errors import ConflictError, DoxaError, UnavailableError
from doxa.jobs.deployment import Deployment
from doxa.jobs.records import JobRecord
from doxa.result import Result
from doxa.service.logs import log, log_exception
from doxa.spaces.interface import Spaces
from doxa.submission import Submission, stamp, steps_of
from doxa_worker.lease import Lease, LeaseLostError


class Worker:
    def __init__(self, deployment: Deployment, spaces: Spaces) -> None:
        self.deployment, self._spaces = deployment, spaces
        # The last round worked on, since the next shard is often of the same one.
        self._last: tuple[JobRecord, Submission, Round] | None = None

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
            self._last = None
            with contextlib.suppress(DoxaError, RedisError):
                self.deployment.tidy(job.owner, job.id)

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
        job, files = lease.job, self.deployment.files(lease.job)
        submission, current = self._open(job)
        steps = steps_of(job.kind, job.params)
        if lease.shard is not None:
            began, place = time.perf_counter(), (job.round, lease.shard)
            log("shard started", job=job.id, place=place)
            context = Context(job.params["seed"], place, lease.progress, self._spaces)
            output = steps.run(submission.study, current.shards[lease.shard], context)
            took = round(time.perf_counter() - began, 3)
            # A job of one shard has no other that needs its output.
            is_alone = job.shards == [1]
            if is_alone and not steps.plan(submission.study, [[output]]):
                return self._finish(lease, steps.merge(submission.study, [[output]]), submission)
            files.save_output(*place, output)
            was_last = lease.finish_shard()
            log("shard done", job=job.id, place=place, took=took)
            if not was_last:
                return False
        rounds = [files.outputs(number, size) for number, size in enumerate(job.shards) if size]
        if planned := steps.plan(submission.study, rounds):
            files.save_round(job.round + 1, planned)
            lease.next_round(planned)
            return False
        return self._finish(lease, steps.merge(submission.study, rounds), submission)

    def _finish(self, lease: Lease, merged: Result, submission: Submission) -> bool:
        self.deployment.files(lease.job).save_result(stamp(merged, submission))
        lease.finish_job()
        return True

    def _open(self, job: JobRecord) -> tuple[Submission, Round]:
        if job.version != doxa.__version__:
            raise ConflictError(
                f"The job was begun by doxa {job.version}, and the server now runs "
                f"{doxa.__version__}. Rerun it: its tables are kept."
            )
        if not self._last or (self._last[0].id, self._last[0].round) != (job.id, job.round):
            files = self.deployment.files(job)
            self._last = job, files.submission(), files.round(job.round)
        return self._last[1:]
