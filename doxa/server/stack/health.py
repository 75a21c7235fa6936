"""A container's health check: `python -m doxa.server.stack.health http|worker`."""

import os
import socket
import sys
from typing import Any

import redis

from doxa import settings
from doxa.connection import Connection


def is_healthy(part: str) -> bool:
    if part == "http":
        port = os.environ["DOXA_BIND"].rpartition(":")[2]
        # Unlike urllib, this goes through no proxy, which Docker may set in every container.
        return Connection(f"http://127.0.0.1:{port}", "", "this service").is_up()
    connection: Any = redis.Redis.from_url(
        settings.require("DOXA_REDIS_URL"), decode_responses=True
    )
    present = connection.zrangebyscore("doxa:workers", connection.time()[0], "+inf")
    return any(name.startswith(f"{socket.gethostname()}:") for name in present)


if __name__ == "__main__":
    sys.exit(not is_healthy(sys.argv[1]))
