"""Running an HTTP service under gunicorn."""

import logging
import os
from collections.abc import Callable

from flask import Flask
from gunicorn.app.base import BaseApplication

from doxa import settings
from doxa.failure import reported
from doxa.server.logs import start_logging


def serve(
    create_app: Callable[[], Flask],
    name: str,
    *,
    processes: int = 1,
    threads: int = 256,
    preload: Callable[[], object] | None = None,
) -> None:
    """Serve on DOXA_BIND, a host:port or an fd://N. `preload` runs once, before the forks.

    The threads far outnumber the requests that gateways let through, so /healthz never waits.
    """
    start_logging(name)
    settings.export_proxies()
    options = {
        "bind": os.environ.get("DOXA_BIND", "127.0.0.1:8000"),
        "workers": processes,
        "worker_class": "gthread",
        "threads": threads,
        "keepalive": 30,
        "timeout": 300,
        "graceful_timeout": 5,
        "control_socket_disable": True,
        "loglevel": "warning",
        # gunicorn's own messages join the JSON log.
        "errorlog": os.devnull,
        "on_starting": lambda _: setattr(logging.getLogger("gunicorn.error"), "propagate", True),
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for option, value in options.items():
                self.cfg.set(option, value)

        def load(self) -> Flask:
            with reported():
                return create_app()

    if preload:
        preload()
    Server().run()
