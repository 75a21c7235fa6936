"""Fetching a known space without holding up the request that needs it.

A new process does the work: on macOS, looking up a proxy or a certificate can crash a forked one,
which each of the service's is.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from doxa.errors import DoxaError, UnavailableError, from_problem
from doxa.spaces.catalogue import Catalogue
from doxa.spaces.install import installation_lock

WAIT_SECONDS = 3.0
# By the space's name. The installation lock guards each.
_installers: dict[str, subprocess.Popen[bytes]] = {}


def fetch_in_background(catalogue: Catalogue, name: str) -> None:
    """Returns if the space is installed within a few seconds, and otherwise says how it stands."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not catalogue.path(name).exists():
        with suppress(Timeout), installation_lock(catalogue, name).acquire(blocking=False):
            _start_unless_running(catalogue, name)
        if time.monotonic() > deadline:
            progress = _text_of(catalogue.path(name, "progress"))
            raise UnavailableError(
                f"The space {name!r} is being installed, which happens only once"
                f"{f' ({progress})' if progress else ''}. Try again shortly.",
                retry_after=5,
            )
        time.sleep(0.05)


def _start_unless_running(catalogue: Catalogue, name: str) -> None:
    if name in _installers and _installers[name].poll() is None:
        return
    ended, failure = _installers.pop(name, None), catalogue.path(name, "failure")
    problem = _text_of(failure)
    # A failure is told once, however late, and the request after that tries again.
    failure.unlink(missing_ok=True)
    if catalogue.path(name).exists():
        return
    if problem:
        raise from_problem(json.loads(problem))
    if ended and ended.returncode:
        raise DoxaError(f"Installing {name!r} failed. `doxa spaces add {name}` shows why.")
    command = [sys.executable, "-P", "-m", "doxa_embedding.installer", name]
    _installers[name] = subprocess.Popen(command)


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8")
    except FileNotFoundError:
        return ""
