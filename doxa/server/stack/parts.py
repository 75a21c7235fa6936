"""A process that the stack keeps alive, with all that it starts."""

import contextlib
import logging
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from doxa.server.logs import log

# Leads a part's process group, and kills the group when its input ends. Only the supervisor holds
# the other end, so that happens however the supervisor dies.
_WATCHDOG = ["/bin/sh", "-c", "read -r _; kill -s KILL 0"]


@dataclass
class Part:
    """`listener` is held by the supervisor, so that callers queue up while its part restarts."""

    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    output: IO[bytes]
    listener: socket.socket | None = None
    process: subprocess.Popen[bytes] | None = None
    _watchdog: subprocess.Popen[bytes] | None = None
    _started: float = 0
    _pause: float = 0

    def start(self) -> None:
        sockets = [self.listener.fileno()] if self.listener else []
        bind = {"DOXA_BIND": f"fd://{sockets[0]}"} if sockets else {}
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        self.process = subprocess.Popen(
            self.command,
            env={**self.environment, **bind},
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            pass_fds=sockets,
            process_group=self._watchdog.pid,
        )
        self._started = time.monotonic()
        log("part started", part=self.name, part_pid=self.process.pid)

    @property
    def has_died(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    def keep_alive(self) -> None:
        """Restart the part if it died: at once, but more and more slowly if it keeps dying."""
        lived = time.monotonic() - self._started
        if self.has_died:
            log("part died", logging.ERROR, part=self.name)
            self.kill()
            self._pause = min(2 * self._pause + 0.5, 5) if lived < 10 else 0
        if self.process is None and lived >= self._pause:
            self.start()

    def terminate(self) -> None:
        """Ask it to stop. On SIGTERM gunicorn would wait for idle connections; on SIGINT, not."""
        if self.process:
            self.process.send_signal(signal.SIGINT if self.listener else signal.SIGTERM)

    def kill(self) -> None:
        """End the part and any child that outlived it."""
        if self._watchdog:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._watchdog.communicate()
        if self.process:
            self.process.wait()
        self.process = self._watchdog = None
