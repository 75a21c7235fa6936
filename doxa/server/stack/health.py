"""A container's health check: `python -m doxa.server.stack.health http|redis|worker`."""

import os
import socket
import sys
import urllib.request
from typing import Any

import redis

from doxa import settings


def is_healthy(part: str) -> bool:
    if part == "http":
        port = os.environ["DOXA_BIND"].rpartition(":")[2]
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz", timeout=5).status == 200
    connection: Any = redis.Redis.from_url(
        settings.require("DOXA_REDIS_URL"), decode_responses=True
    )
    present = connection.zrangebyscore("doxa:workers", connection.time()[0], "+inf")
    return part == "redis" or any(name.startswith(f"{socket.gethostname()}:") for name in present)


if __name__ == "__main__":
    sys.exit(not is_healthy(sys.argv[1]))
