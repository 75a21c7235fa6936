"""The stack as real processes, for tests and benchmarks."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import urllib3

import doxa

DOXA = [sys.executable, "-m", "doxa"]
TOOLS = Path(sys.prefix, "tools/bin")


def until(condition, seconds=90):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def logged(log, event, **facts):
    """A log file's lines for this event that have these facts."""
    lines = log.read_text().split("\n")[:-1]
    entries = [json.loads(line) for line in lines if line.startswith("{")]
    return [entry for entry in entries if {"event": event, **facts}.items() <= entry.items()]


@contextlib.contextmanager
def started(command, log, **options):
    """A process that writes to a log file, and is killed with its children afterwards."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    """A program that tests/install-tools.sh installs, or that the machine has."""
    path = os.pathsep.join([str(TOOLS), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


class Stack:
    """`doxa serve` on a home. Keywords in capitals are settings for its environment."""

    def __init__(self, home, *options, workers=2, program=DOXA, **settings):
        self.home, self.port = Path(home), 0
        self.environment = {**os.environ, "DOXA_HOME": str(home), "DOXA_WARM_UP": "no", **settings}
        self._doxa = program
        self._command = [*self._doxa, "serve", "--workers", str(workers), *options]
        self._http = urllib3.PoolManager(retries=False, maxsize=128)

    def __enter__(self):
        """Start it, on the same port as before if it ran before."""
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port)],
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        ready = self.process.stdout.readline()
        assert ready.startswith("doxa is ready"), (self.home / "serve.log").read_text()
        self.url = ready.split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        self.token = self.environment.get("DOXA_TOKEN") or (self.home / "token").read_text()
        self.client = doxa.Client(self.url, self.token)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def request(self, method, path, token=None, headers=None, **options):
        """A plain request: `json=` for a JSON body, or `fields=` for a multipart one."""
        token = self.token if token is None else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        return self._http.request(method, self.url + path, headers=headers, **options)

    def command(self, *words, **options):
        """Run `doxa` with this stack's settings."""
        command = [*self._doxa, *map(str, words)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, **options
        )

    def setting(self, name):
        return json.loads((self.home / "stack.json").read_text())[name]

    def events(self, event, **facts):
        return logged(self.home / "serve.log", event, **facts)

    def part(self, name):
        """The processes of one part: redis, gateway, embedding, models or worker."""
        leader = psutil.Process(self.events("part started", part=name)[-1]["part_pid"])
        return [leader, *leader.children(recursive=True)]

    def wait_for_kernels(self):
        compiling = until(lambda: self.events("compiling kernels"))[-1]["compiling_pid"]
        until(lambda: not psutil.pid_exists(compiling), seconds=300)

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)
