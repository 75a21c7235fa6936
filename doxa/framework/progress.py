"""A progress bar that appears only once a job has taken a while."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from doxa.framework.tasks import Progress, unwatched

# What a user gives as `progress`: a function, or whether to show a bar.
Watcher = Progress | bool | None
_DELAY_SECONDS = 1


@contextlib.contextmanager
def progress_reporter(progress: Watcher, label: str) -> Iterator[Progress]:
    """A function that takes the share done. None shows a bar in a terminal or a notebook alone."""
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    if callable(progress) or not progress:
        yield progress or unwatched
        return
    began, lock = time.monotonic(), threading.Lock()
    bar: Any = None

    def show(share: float) -> None:
        nonlocal bar
        if time.monotonic() - began < _DELAY_SECONDS:
            return
        with lock:
            if bar is None:
                from tqdm.auto import tqdm

                layout = "{l_bar}{bar}| {elapsed}"
                bar = tqdm(total=1, desc=label, bar_format=layout, leave=False, miniters=0)
            bar.update(min(share, 1) - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
