"""Drawing all of a result's figures. One that fails keeps its fault, since the rest are wanted.

matplotlib draws one figure at a time in a process, so a program that has called `draw_in_processes`
spreads them over several. The library does not, since that would run a user's script again in each.
"""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass

from doxa import settings
from doxa.framework.declarations import Analysis
from doxa.report.figures import plots_of, render
from doxa.report.plots import Plot
from doxa.result import Result

# Each process holds a copy of the result, and a report has few figures.
_PROCESSES = min(settings.cores(), 4)
# As with a long TMPDIR, no shared memory, or a process that was killed.
_NO_PROCESSES = (OSError, EOFError, NotImplementedError, BrokenExecutor)

_log = logging.getLogger(__name__)
_in_processes = False
# In a drawing process, the figures of its result.
_plots: list[Plot] = []


@dataclass(frozen=True)
class Drawing:
    """A figure's file, or why there is none."""

    name: str
    caption: str
    size: tuple[float, float]
    suffix: str
    data: bytes = b""
    fault: str = ""


def draw_in_processes(analyses: Iterable[Analysis]) -> None:
    """Start, in the background, the process that loads matplotlib and forks those that draw."""
    global _in_processes
    if _PROCESSES == 1 or "forkserver" not in multiprocessing.get_all_start_methods():
        return
    from multiprocessing import forkserver, resource_tracker

    figures = [analysis.figures.partition(":")[0] for analysis in analyses if analysis.figures]
    forkserver.set_forkserver_preload(["doxa.report.preload", "pandas", __name__, *figures])
    os.environ["PYTHONSAFEPATH"] = "1"  # Or it would import from the user's folder.
    with contextlib.suppress(*_NO_PROCESSES), contextlib.ExitStack() as starting:
        resource_tracker.ensure_running()
        # They inherit the mask, and so leave Ctrl-C for this process to report.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        starting.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        forkserver.ensure_running()
        _in_processes = True


def draw_all(result: Result, suffixes: Sequence[str] = ("svg",)) -> list[Drawing]:
    try:
        plots = plots_of(result)
    except Exception as error:
        return [_failed(Plot("figures", "This analysis's figures.", lambda _: None), "svg", error)]
    wanted = [(index, suffix) for suffix in suffixes for index in range(len(plots))]
    drawn: dict[tuple[int, str], Drawing] = {}
    if _in_processes and len(wanted) > 1:
        context = multiprocessing.get_context("forkserver")
        with (
            contextlib.suppress(*_NO_PROCESSES),
            ProcessPoolExecutor(_PROCESSES, context, _begin, (result,)) as pool,
        ):
            found = zip(wanted, pool.map(_draw_here, wanted), strict=True)
            drawn = {key: drawing for key, drawing in found if not drawing.fault}
    # What failed there is drawn here, where a fault goes to this program's log.
    return [drawn.get((index, suffix)) or draw(plots[index], suffix) for index, suffix in wanted]


def draw(plot: Plot, suffix: str) -> Drawing:
    try:
        return Drawing(plot.name, plot.caption, plot.size, suffix, render(plot, suffix))
    except Exception as error:
        return _failed(plot, suffix, error)


def _failed(plot: Plot, suffix: str, error: Exception) -> Drawing:
    _log.warning("the figure %r could not be drawn", plot.name, exc_info=error)
    return Drawing(plot.name, plot.caption, plot.size, suffix, fault=type(error).__name__)


def _begin(result: Result) -> None:
    logging.disable()  # A fault's message can quote the data, and this is not the server's logger.
    warnings.simplefilter("ignore")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _plots.extend(plots_of(result))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _draw_here(wanted: tuple[int, str]) -> Drawing:
    return draw(_plots[wanted[0]], wanted[1])
