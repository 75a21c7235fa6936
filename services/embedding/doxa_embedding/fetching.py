"""Fetching a known space without holding up the request that needs it.

Whichever process takes the installation lock does the work, in a thread. It leaves its progress
and any failure in files, since the next request may reach another process.
"""

import contextlib
import functools
import io
import json
import threading
import time
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, Timeout
from tqdm import tqdm

from doxa import settings
from doxa.errors import DoxaError, UnavailableError, from_problem
from doxa.server.logs import log, log_exception
from doxa.spaces.catalogue import Catalogue
from doxa.spaces.install import install, installation_lock

WAIT_SECONDS = 3.0


def fetch_in_background(catalogue: Catalogue, name: str) -> None:
    """Returns if the space is installed within a few seconds, and otherwise says how it stands."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not catalogue.path(name).exists():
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
    lock = installation_lock(catalogue, name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return
    with contextlib.ExitStack() as held:
        held.callback(lock.release)
        failure = catalogue.path(name, "failure")
        problem = _text_of(failure)
        # A failure is told once, however late, and the request after that tries again.
        failure.unlink(missing_ok=True)
        if catalogue.path(name).exists():
            return
        if problem:
            raise from_problem(json.loads(problem))
        threading.Thread(target=_install, args=(catalogue, name, lock), daemon=True).start()
        held.pop_all()


def _install(catalogue: Catalogue, name: str, lock: BaseFileLock) -> None:
    progress, failure = catalogue.path(name, "progress"), catalogue.path(name, "failure")
    try:
        log("installing a space", space=name)
        install(catalogue, name, None, functools.partial(_BarInFile, progress))
        log("installed a space", space=name)
    except Exception as error:
        log_exception("a space could not be installed", space=name)
        if not isinstance(error, DoxaError):
            error = DoxaError(f"Installing {name!r} failed. `doxa spaces add {name}` shows why.")
        settings.write_private(failure, json.dumps(error.problem()))
    finally:
        progress.unlink(missing_ok=True)
        lock.release()


class _BarInFile(tqdm):
    def __init__(self, path: Path, **options: Any) -> None:
        self._path = path
        wording = "{desc}: {percentage:.0f}%, {remaining} to go"
        quiet = {"bar_format": wording, "leave": False, "delay": 0, "disable": False}
        super().__init__(**{**options, **quiet, "file": io.StringIO(), "mininterval": 0.5})

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        settings.write_private(self._path, str(self))
        return False


def _text_of(path: Path) -> str:
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""
