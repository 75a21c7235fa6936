"""A Celery worker with DOXA_WORKERS processes. SIGTERM lets the running shards finish first."""

import os

from doxa.failure import reported
from doxa.settings import cores
from doxa_worker.app import run_worker

with reported():
    run_worker(int(os.environ.get("DOXA_WORKERS") or cores()))
