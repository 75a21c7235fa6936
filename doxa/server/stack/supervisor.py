"""Starting the parts in order, restarting any that dies, and stopping them all."""

import contextlib
import errno
import json
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast
from urllib.parse import quote

import filelock
import redis

from doxa import settings
from doxa.connection import Connection
from doxa.errors import ConflictError, DoxaError, InputError
from doxa.server.logs import log, rotate, start_logging
from doxa.server.stack import redis_server
from doxa.server.stack.parts import Part
from doxa.server.tokens import default_token

START_SECONDS = 180
# How long the running shards get to finish. One that is cut short runs again at the next start.
DRAIN_SECONDS = 5
# How long a stack that was just killed gets to let go of its home and its ports.
RELEASE_SECONDS = 2


@dataclass(frozen=True)
class Options:
    """Redis listens on `inner_port` and the embedding service on the next; 0 is any free port."""

    host: str
    port: int
    workers: int
    inner_host: str
    inner_port: int


class Stack:
    def __init__(self, options: Options, output: IO[bytes]) -> None:
        self._options, self._output = options, output
        self._parts: dict[str, Part] = {}
        self._stopping = False
        self.token = default_token() or settings.kept_secret("token")
        secret = os.environ.get("DOXA_SECRET") or settings.kept_secret("secret")
        self._settings = {"DOXA_SECRET": secret, "DOXA_STORE_URL": settings.store_url()}

    def run(self, when_ready: Callable[[str, str], None]) -> None:
        """Run until a signal says stop. `when_ready` gets the gateway's address and token."""
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # As by nohup.
                signal.signal(stop, lambda *_: setattr(self, "_stopping", True))
        try:
            self._start()
            if not self._stopping:
                when_ready(self._settings["DOXA_SERVER"], self.token)
            while not self._stopping:
                for part in self._parts.values():
                    part.keep_alive()
                rotate(_log_file())
                time.sleep(0.1)
        finally:
            self._stop()

    def _start(self) -> None:
        options = self._options
        listeners = {"gateway": self._listen("DOXA_SERVER", options.host, options.port)}
        if not self._is_given("DOXA_EMBEDDING_URL"):
            port = options.inner_port and options.inner_port + 1
            listeners["embedding"] = self._listen("DOXA_EMBEDDING_URL", options.inner_host, port)
        if not self._is_given("DOXA_MODELS_URL"):
            listeners["models"] = self._listen("DOXA_MODELS_URL", "127.0.0.1", 0)
        if not self._is_given("DOXA_REDIS_URL"):
            self._start_redis()
        settings.write_private(
            settings.stack_file(), json.dumps({**self._settings, "pid": os.getpid()})
        )
        self._check_redis()
        for name, listener in listeners.items():
            self._add(name, [sys.executable, "-P", "-m", f"doxa_{name}"], listener)
        if options.workers:
            self._add("worker", [sys.executable, "-P", "-m", "doxa_worker"])
        gateway = Connection(self._settings["DOXA_SERVER"], self.token, "the gateway")
        self._wait_until(lambda: gateway.is_up("/readyz" if options.workers else "/healthz"))

    def _is_given(self, setting: str) -> bool:
        if os.environ.get(setting):
            self._settings[setting] = os.environ[setting]
        return setting in self._settings

    def _listen(self, setting: str, host: str, port: int) -> socket.socket:
        listener = _listener(host, port)
        self._settings[setting] = f"http://{_address(host, listener.getsockname()[1])}"
        return listener

    def _start_redis(self) -> None:
        host, secret = self._options.inner_host, self._settings["DOXA_SECRET"]
        with _listener(host, self._options.inner_port) as probe:
            port = probe.getsockname()[1]
        config = redis_server.write_config(host, port, secret)
        url = f"redis://:{quote(secret, safe='')}@{_address(host, port)}/0"
        self._settings["DOXA_REDIS_URL"] = url
        # One that cannot read the home's records stops, and leaves them as they were.
        for program in redis_server.programs():
            try:
                self._add("redis", [program, str(config)])
                self._wait_until(lambda: _redis_fault(url) is None)
            except (DoxaError, OSError):
                self._parts.pop("redis").kill()
                log("valkey did not start", logging.WARNING, program=program)
            else:
                log("valkey started", program=program)
                return
        raise DoxaError(
            f"The stack did not start: no valkey-server could run on {config.parent}, where "
            "server.log may say why. Put a current one on the PATH, or set DOXA_REDIS_URL."
        )

    def _check_redis(self) -> None:
        url = self._settings["DOXA_REDIS_URL"]
        if fault := _redis_fault(url):
            if "CERTIFICATE_VERIFY_FAILED" in fault:
                fault += (
                    " Use the host name on its certificate, and for an authority of your own add "
                    "?ssl_ca_certs=FILE."
                )
            raise InputError(f"Cannot use the Redis at DOXA_REDIS_URL: {fault}")
        with contextlib.suppress(redis.ResponseError), redis.Redis.from_url(url) as connection:
            if not cast(dict, connection.info("persistence"))["aof_enabled"]:
                print(
                    "Warning: this Redis has no append-only file, so it can forget jobs when it "
                    "restarts. Set `appendonly yes` and `appendfsync always` in it.",
                    file=sys.stderr,
                )

    def _add(self, name: str, command: list[str], listener: socket.socket | None = None) -> None:
        environment = {**os.environ, **self._settings, "DOXA_TOKEN": self.token}
        environment["DOXA_WORKERS"] = str(self._options.workers)
        self._parts[name] = Part(name, command, environment, self._output, listener)
        self._parts[name].start()

    def _wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._stopping and not is_ready():
            # A worker gives up on a gateway that is slow to start, and is simply started again.
            if worker := self._parts.get("worker"):
                worker.keep_alive()
            dead = [p.name for p in self._parts.values() if p is not worker and p.has_died]
            if dead or time.monotonic() > deadline:
                what = f"{dead[0]} stopped" if dead else "it took too long"
                raise DoxaError(f"The stack did not start: {what}. See {_log_file()}.")
            time.sleep(0.05)

    def _stop(self) -> None:
        # Each goes before those that it needs.
        for names in (("gateway", "worker"), ("models", "embedding", "redis")):
            parts = [self._parts[name] for name in names if name in self._parts]
            for part in parts:
                part.terminate()
            deadline = time.monotonic() + DRAIN_SECONDS
            while time.monotonic() < deadline and any(p.process and not p.has_died for p in parts):
                time.sleep(0.02)
            for part in parts:
                part.kill()
        settings.stack_file().unlink(missing_ok=True)


def serve(options: Options, when_ready: Callable[[str, str], None]) -> None:
    with _own_home(), _log_file().open("ab", buffering=0) as output:
        start_logging("serve", _log_file())
        Stack(options, output).run(when_ready)


@contextlib.contextmanager
def _own_home() -> Iterator[None]:
    # Everything that the stack writes is about people, so it is for this user's eyes alone.
    os.umask(0o077)
    home = settings.private_home()
    try:
        lock = filelock.FileLock(home / "serve.lock").acquire(timeout=RELEASE_SECONDS)
    except filelock.Timeout:
        raise ConflictError(
            f"Another `doxa serve` is running on {home}. Use it, stop it, or give another --home."
        ) from None
    with lock:
        settings.stack_file().unlink(missing_ok=True)
        yield


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + RELEASE_SECONDS
    while True:
        try:
            return socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise InputError(
                    f"Cannot listen on {host}, port {port} ({error.strerror}). Choose another port."
                ) from None
        time.sleep(0.05)


def _log_file() -> Path:
    return settings.home() / "serve.log"


def _address(host: str, port: int) -> str:
    """Where this machine reaches a part that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _redis_fault(url: str) -> str | None:
    try:
        with redis.Redis.from_url(url, socket_timeout=5, retry=None) as connection:
            connection.dbsize()
    except (redis.RedisError, ValueError, TypeError) as error:
        return str(error)
    return None
