"""Running an analysis in this process, with its shards on threads."""

import functools
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from doxa import settings
from doxa.framework.shards import Analyse, Plan, Shard
from doxa.framework.tasks import Context, part_of
from doxa.result import Result


class _StoppedError(Exception):
    """Ends a shard because another failed, or the user pressed Ctrl-C."""


def run_here(analyse: Analyse, study: Any, context: Context) -> Result:
    plan = Plan(analyse, study, context)
    while plan.shards:
        progress = part_of(context.progress, plan.start, plan.until)
        plan.advance(run_shards(plan.shards, study, replace(context, progress=progress)))
    return plan.result


def run_shards(shards: Sequence[Shard], study: Any, context: Context) -> list[list[Any]]:
    if len(shards) == 1:
        return [shards[0].run(study, context)]
    shares, stop = [0.0] * len(shards), threading.Event()

    def report(index: int, share: float) -> None:
        if stop.is_set():
            raise _StoppedError
        shares[index] = share
        context.progress(sum(shares) / len(shares))

    def run(index: int) -> list[Any]:
        return shards[index].run(study, replace(context, progress=functools.partial(report, index)))

    pool = ThreadPoolExecutor(settings.cores())
    try:
        futures = [pool.submit(run, index) for index in range(len(shards))]
        finished, _ = wait(futures, return_when=FIRST_EXCEPTION)
        for future in finished:
            future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
