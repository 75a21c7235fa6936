"""How a hot loop is compiled.

Numba compiles a plain loop over arrays that it is given in a fraction of a second, and takes
several over array expressions, allocation or LAPACK. So leave those to NumPy.
"""

import functools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event


def kernel(
    function: Callable[..., Any] | None = None, *, reorder_sums: bool = False, inline: bool = False
) -> Any:
    """Compile a function on its first call, to run without the GIL and divide as NumPy does.

    `reorder_sums` lets sums use vector instructions, which changes their last digits. `inline` is
    for a small function that other kernels call. Numba's cache notices changes to a kernel's own
    file alone, so keep a kernel and those that it calls in one file.
    """
    if function is None:
        return functools.partial(kernel, reorder_sums=reorder_sums, inline=inline)
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"} if reorder_sums else False,
        "forceinline": inline,
    }
    try:
        return njit(cache=not _would_litter(), **options)(function)
    except RuntimeError:  # No folder can be written, so each process compiles for itself.
        return njit(**options)(function)


def _would_litter() -> bool:
    """In a read-only install with no home, Numba makes a folder named ~ wherever it is run."""
    return not (
        os.access(Path(__file__).parent, os.W_OK)
        or os.environ.keys() & {"NUMBA_CACHE_DIR", "XDG_CACHE_HOME"}
        or os.path.expanduser("~") != "~"  # noqa: PTH111
    )


class _Announcer(event.Listener):
    """Logs each compilation of a kernel, which the command line turns into a message."""

    def on_start(self, event: event.Event) -> None:
        function = event.data["dispatcher"].py_func
        if function.__module__.startswith("doxa."):
            logging.getLogger(__name__).debug("compiling %s", function.__qualname__)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
