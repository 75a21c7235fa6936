"""The Celery side of a worker: its one task, its processes' upkeep, and their deaths.

On macOS the pool spawns its processes, which inherit nothing but the environment and Celery's
configuration. So all that they need is defined when this module is imported.
"""

import contextlib
import functools
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from billiard.exceptions import WorkerLostError
from celery import Task, current_app, shared_task, signals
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
LOWEST_PRIORITY = 19
# A finished shard is worth waiting for Redis to come back.
PATIENCE_SECONDS = 60


# This process's, in the pool.
_worker: Worker


def run_worker(processes: int) -> None:
    start_logging("worker")
    # Settled once, so that a process that starts later joins the same stack.
    for setting in ("DOXA_REDIS_URL", "DOXA_EMBEDDING_URL", "DOXA_SECRET"):
        os.environ[setting] = settings.require(setting)
    os.environ["DOXA_STORE_URL"] = settings.store_url()
    settings.export_proxies()
    _spaces()  # Refuses a bad address here, and not in each process.
    deployment = Deployment(os.environ["DOXA_REDIS_URL"], os.environ["DOXA_STORE_URL"])
    preload()
    with redis_explained():
        deployment.wait_for_gateway(GATEWAY_SECONDS)
        deployment.check_store()
    # One is spare, for a token that has nothing running while another fills the rest.
    deployment.celery.conf.update(imports=[__name__], worker_concurrency=processes + 1)
    # Celery's warning about running as root is for those who accept pickles.
    warnings.simplefilter("ignore", SecurityWarning)
    log("worker ready", processes=processes)
    celery_worker = deployment.celery.Worker(
        hostname=f"doxa-{os.getpid()}-{secrets.token_hex(4)}@{socket.gethostname()}",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with _warming_up(celery_worker.timer):
        celery_worker.start()
    with contextlib.suppress(RedisError):
        deployment.check_version()
    sys.exit(celery_worker.exitcode)


@contextlib.contextmanager
def _warming_up(timer: Any) -> Iterator[None]:
    """Compile the kernels meanwhile, in a process that yields to all other work."""
    if os.environ.get("DOXA_WARM_UP") == "no":
        yield
        return
    with subprocess.Popen([sys.executable, "-P", "-m", "doxa.server.warm_up"]) as compiling:
        os.setpriority(os.PRIO_PROCESS, compiling.pid, LOWEST_PRIORITY)
        log("compiling kernels", compiling_pid=compiling.pid)
        timer.call_repeatedly(1, compiling.poll)  # Or it would stay a zombie.
        try:
            yield
        finally:
            compiling.kill()


@signals.setup_logging.connect
def _keep_our_logs(**_: Any) -> None:
    """A receiver for this signal stops Celery from setting up logs of its own."""


@signals.worker_process_init.connect
def _start_process(sender: str, **_: Any) -> None:
    """`sender` is the worker's name. Connections are made here, since S3's survive no fork."""
    global _worker
    start_logging("worker")
    preload()
    processes = current_app.conf.worker_concurrency - 1
    urls = os.environ["DOXA_REDIS_URL"], os.environ["DOXA_STORE_URL"]
    _worker = Worker(Deployment(*urls, PATIENCE_SECONDS), _spaces(), sender, processes)
    every_second(functools.partial(_upkeep, _worker, current_process_index(0) == processes))


def _spaces() -> RemoteSpaces:
    return RemoteSpaces(Connection.inner("DOXA_EMBEDDING_URL", "the embedding service"))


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


class _CountedRequest(Request):
    """Runs in the parent, which alone can tell a process that died from a worker that did."""

    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> Any:
        if issubclass(exc_info.type, WorkerLostError):
            with contextlib.suppress(RedisError):
                if job_id := Records(os.environ["DOXA_REDIS_URL"]).crashed(self.id):
                    log("a shard's process died", logging.ERROR, job=job_id)
        return super().on_failure(exc_info, *args, **kwargs)


@shared_task(name=broker.TASK, bind=True, Request=_CountedRequest)
def _work(task: Task) -> None:
    _worker.work(task.request.id)
