"""Celery, whose messages only wake a worker.

A woken worker claims whichever shard is most deserving from the job records, then wakes the next.
So a message that is lost or delivered twice costs nothing, and the order of work is ours to choose.
"""

from typing import Any
from urllib.parse import quote

import redis
from celery import Celery

TASK = "doxa.work"
QUEUE = "wake"
_PREFIX = "doxa:celery:"
# The Redis list in which the messages wait.
MESSAGES = _PREFIX + QUEUE


def celery_app(redis_url: str) -> Celery:
    app = Celery("doxa")
    app.conf.update(
        **_connection(redis_url),
        accept_content=["json"],
        task_serializer="json",
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        # With a late acknowledgement, a busy worker does not sit on the next message.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_lost_wait=1,
        worker_proc_alive_timeout=60,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "global_keyprefix": _PREFIX,
            "priority_steps": [0],
            # Upkeep makes good a lost message, so Redis need not keep a copy of each.
            "ack_emulation": False,
            "max_retries": 0,
            "socket_connect_timeout": 2,
            "socket_timeout": 10,
        },
    )
    return app


def _connection(redis_url: str) -> dict[str, Any]:
    """Celery's settings for the connection that redis-py makes of a URL.

    kombu reads URLs in its own way: it checks no certificate, and does not know unix://.
    """
    pool = redis.ConnectionPool.from_url(redis_url)
    given, tls = pool.connection_kwargs, None
    login = ":".join(quote(given.get(part) or "", safe="") for part in ("username", "password"))
    database = given.get("db", 0)
    if pool.connection_class is redis.UnixDomainSocketConnection:
        url = f"redis+socket://{login}@{quote(given['path'])}?virtual_host={database}"
    else:
        host = given.get("host", "localhost")
        host = f"[{host}]" if ":" in host else host
        url = f"redis://{login}@{host}:{given.get('port', 6379)}/{database}"
    if pool.connection_class is redis.SSLConnection:
        options = {name: value for name, value in given.items() if name.startswith("ssl_")}
        tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": True, **options}
    # Unlike broker_url, these two outrank a CELERY_BROKER_URL that is set for another program.
    return {"broker_read_url": url, "broker_write_url": url, "broker_use_ssl": tls}
