"""A container's health check: `python -m doxa.server.stack.health http|worker`."""

import os
import socket
import sys

from doxa import settings
from doxa.connection import Connection
from doxa.server.records import Records


def is_healthy(part: str) -> bool:
    if part == "http":
        port = os.environ["DOXA_BIND"].rpartition(":")[2]
        # Unlike urllib, this goes through no proxy, which Docker may set in every container.
        return Connection(f"http://127.0.0.1:{port}", "", "this service").is_up()
    present = Records(settings.require("DOXA_REDIS_URL")).workers()
    return any(name.startswith(f"{socket.gethostname()}:") for name in present)


if __name__ == "__main__":
    sys.exit(not is_healthy(sys.argv[1]))
