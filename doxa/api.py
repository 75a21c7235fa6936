"""Analyses and models in this process."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from doxa.codec import pack, unpack
from doxa.errors import InputError
from doxa.framework.declarations import Context, Example, Round, find_analysis, find_family
from doxa.framework.documents import model_document
from doxa.framework.progress import Watcher, progress_reporter
from doxa.framework.submission import Resources, stamp, steps_of
from doxa.framework.tasks import part_of
from doxa.result import Model, Result
from doxa.spaces.local import local_spaces


def run(kind: str, /, *, progress: Watcher = None, **given: Any) -> Result:
    """Run an analysis. Each keyword is a table (a path or a DataFrame) or a parameter.

    `progress` is True or False for a bar, or a function that takes the share that is done.
    """
    given, resources = _take_models(given)
    find_analysis(kind).load()
    rounds: list[list[Any]] = []
    done = 0.0
    with _one_native_thread(), progress_reporter(progress, kind) as report:
        job = resources.check(kind, given)
        steps = steps_of(kind, job.params)
        while planned := steps.plan(job.study, rounds):
            start, done = done, max(done, planned.until)
            own = part_of(report, start, done)
            context = Context(job.params["seed"], (len(rounds), 0), own, resources.spaces)
            rounds.append(_run_round(functools.partial(steps.run, job.study), planned, context))
        return stamp(steps.merge(job.study, rounds), job)


def fit(family: str, /, **given: Any) -> Model:
    """Fit a model. Each keyword is a table or a parameter."""
    given, resources = _take_models(given)
    find_family(family).load()
    with _one_native_thread():
        return resources.fit(family, given)


def predict(model: Model, /, **given: Any) -> pd.DataFrame:
    """A fitted model's predictions for the table `rows`."""
    given, resources = _take_models(given)
    return resources.predict(_held_here(model), given)


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, for `load_model` or `doxa predict`."""
    Path(path).write_bytes(pack(model_document(_held_here(model))))


def load_model(path: str | os.PathLike[str]) -> Model:
    try:
        return Model(**unpack(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{os.fspath(path)!r} is not a file that holds a model. Give one that `doxa fit` "
            "wrote or, for a model's id, use the server that holds it."
        ) from None


def example(kind: str, /, *, seed: int = 0, scale: float = 1) -> Example:
    """Simulated inputs of the paper's design, with `scale` times its people."""
    return find_analysis(kind).simulate(np.random.default_rng(seed), scale)


class _StoppedError(Exception):
    """Ends a shard because another failed, or the user pressed Ctrl-C."""


def _run_round(run: Callable[[Any, Context], Any], planned: Round, whole: Context) -> list[Any]:
    """The shards' outputs. `whole` is the round's context, from which each shard gets its own."""
    shares = [0.0] * len(planned.shards)
    stop = threading.Event()

    def advance(index: int, share: float) -> None:
        if stop.is_set():
            raise _StoppedError
        shares[index] = share
        whole.progress(sum(shares) / len(shares))

    def run_one(index: int) -> Any:
        place, progress = (whole.place[0], index), functools.partial(advance, index)
        output = run(planned.shards[index], replace(whole, place=place, progress=progress))
        advance(index, 1)
        return output

    if len(shares) == 1:
        return [run_one(0)]
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [pool.submit(run_one, index) for index in range(len(shares))]
        finished, _ = wait(futures, return_when=FIRST_EXCEPTION)
        for future in finished:
            future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _one_native_thread() -> AbstractContextManager[Any]:
    """As in the services: BLAS's threads only slow our small matrices, and change last digits.

    It holds for the libraries that are loaded, so load the science first.
    """
    return _native_libraries(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _native_libraries(modules: int) -> ThreadpoolController:
    """Finding the loaded libraries is slow, and they change only with an import."""
    return ThreadpoolController()


def _take_models(given: Mapping[str, Any]) -> tuple[dict[str, Any], Resources]:
    """A model given as a keyword stands in the parameters by name, as by id on a server."""
    names = {key: f"local-{key}" for key, value in given.items() if isinstance(value, Model)}
    models = {name: _held_here(given[key]) for key, name in names.items()}

    def find(name: str) -> Model:
        return models[name] if name in models else load_model(name)

    return {**given, **names}, Resources(local_spaces(), find)


def _held_here(model: Model) -> Model:
    if model.id is not None:
        raise InputError(f"The model {model.id} is on a server. Use it through doxa.Client.")
    return model
