"""Celery, whose messages only wake a worker.

A woken worker claims whichever shard is most deserving from the job records, then wakes the next.
So a message that is lost or delivered twice costs nothing, and the order of work is ours to choose.
"""

from celery import Celery

TASK = "doxa.work"
QUEUE = "wake"
_PREFIX = "doxa:celery:"
# The Redis list in which the messages wait.
MESSAGES = _PREFIX + QUEUE


def celery_app(redis_url: str) -> Celery:
    app = Celery("doxa", broker=redis_url)
    app.conf.update(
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
