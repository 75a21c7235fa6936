"""The Celery side of a worker: its one task, its processes' upkeep, and their deaths."""

import contextlib
import functools
import logging
import os
import secrets
import signal
import socket
import sys
import warnings
from typing import Any

from billiard.exceptions import WorkerLostError
from celery import Task, signals
from celery.exceptions import SecurityWarning
from celery.utils.log import current_process_index
from celery.worker.request import Request
from redis import RedisError

import doxa
from doxa import settings
from doxa.connection import Connection
from doxa.server import broker
from doxa.server.deployment import Deployment, every_second, redis_explained
from doxa.server.logs import log, start_logging
from doxa.server.preload import preload
from doxa.server.records import Records
from doxa.spaces.remote import RemoteSpaces
from doxa_worker.work import Worker

PRESENCE_SECONDS = 6
GATEWAY_SECONDS = 5
# A finished shard is worth waiting for Redis to come back.
PATIENCE_SECONDS = 60


def run_worker(processes: int) -> None:
    start_logging("worker")
    redis_url, store_url = settings.require("DOXA_REDIS_URL"), settings.store_url()
    spaces = RemoteSpaces(Connection.inner("DOXA_EMBEDDING_URL", "the embedding service"))
    deployment = Deployment(redis_url, store_url)
    name = f"doxa-{os.getpid()}-{secrets.token_hex(4)}@{socket.gethostname()}"
    preload()
    with redis_explained():
        deployment.wait_for_gateway(GATEWAY_SECONDS)
        deployment.check_store()

    @functools.cache
    def worker() -> Worker:
        """Made after the fork, since an S3 client does not survive one."""
        return Worker(Deployment(redis_url, store_url, PATIENCE_SECONDS), spaces, name, processes)

    @deployment.celery.task(name=broker.TASK, bind=True, Request=_request(deployment.records))
    def work(task: Task) -> None:
        worker().work(task.request.id)

    @signals.worker_process_init.connect(weak=False)
    def start_upkeep(**_: Any) -> None:
        every_second(functools.partial(_upkeep, worker(), current_process_index(0) == processes))

    # Celery's warning about running as root is for those who accept pickles.
    warnings.simplefilter("ignore", SecurityWarning)
    # A receiver for this signal stops Celery from setting up logs of its own.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    log("worker ready", processes=processes)
    celery_worker = deployment.celery.Worker(
        # One is spare, for a token that has nothing running while another fills the rest.
        concurrency=processes + 1,
        hostname=name,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    celery_worker.start()
    with contextlib.suppress(RedisError):
        deployment.check_version()
    sys.exit(celery_worker.exitcode)


def _upkeep(worker: Worker, is_spare: bool) -> None:
    deployment = worker.deployment
    if deployment.records.version() not in (None, doxa.__version__):
        # The gateway was upgraded. The parent says why once it has stopped.
        os.kill(os.getppid(), signal.SIGTERM)
        return
    if not is_spare:
        deployment.records.worker_present(f"{socket.gethostname()}:{os.getpid()}", PRESENCE_SECONDS)
    deployment.requeue()
    worker.forget_ended()


def _request(records: Records) -> type[Request]:
    class CountedRequest(Request):
        """Runs in the parent, which alone can tell a process that died from a worker that did."""

        def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> Any:
            if issubclass(exc_info.type, WorkerLostError):
                with contextlib.suppress(RedisError):
                    if job_id := records.crashed(self.id):
                        log("a shard's process died", logging.ERROR, job=job_id)
            return super().on_failure(exc_info, *args, **kwargs)

    return CountedRequest
