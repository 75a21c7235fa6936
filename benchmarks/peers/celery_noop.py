"""A Celery application with one task that does nothing, with results in Redis."""

import os

from celery import Celery

app = Celery("noop", broker=os.environ["NOOP_REDIS_URL"], backend=os.environ["NOOP_REDIS_URL"])


@app.task(name="noop")
def noop() -> None:
    pass
