"""Analyses and models in this process."""

import functools
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from doxa.analysis import Context, Example, Round, find_analysis, find_family
from doxa.errors import InputError
from doxa.result import Model, Result, plain
from doxa.spaces.interface import Spaces
from doxa.spaces.local import local_spaces
from doxa.submission import check_submission, read_request, stamp, steps_of


def run(kind: str, /, *, progress: Callable[[float], None] | None = None, **given: Any) -> Result:
    """Run an analysis. Each keyword is a table (a path or a DataFrame) or a parameter.

    `progress` is called now and then with the share of the job that is done.
    """
    spaces = local_spaces()
    given, find_model = _take_models(given)
    job = check_submission(kind, given, spaces, find_model)
    steps = steps_of(kind, job.params)
    rounds: list[list[Any]] = []
    done = 0.0
    # One BLAS thread, as in a worker: the shards fill the cores, and both give the same digits.
    with _native_threads(kind).limit(limits=1):
        while planned := steps.plan(job.study, rounds):
            run_shard = functools.partial(steps.run, job.study)
            seed, number = job.params["seed"], len(rounds)
            rounds.append(_run_round(run_shard, planned, seed, number, spaces, done, progress))
            done = max(done, planned.until)
        return stamp(steps.merge(job.study, rounds), kind, job.params, job.hashes)


def fit(family: str, /, **given: Any) -> Model:
    """Fit a model. Each keyword is a table or a parameter."""
    declared = find_family(family)
    request, _ = read_request(declared.fit, given, local_spaces(), _take_models({})[1])
    model = declared.load().fit(request)
    return replace(model, summary=plain(model.summary))


def predict(model: Model, /, **given: Any) -> pd.DataFrame:
    """A fitted model's predictions for the table `rows`."""
    declared = find_family(_held_here(model).family)
    request, _ = read_request(declared.predict, given, local_spaces(), _take_models({})[1])
    return declared.load().predict(model, request)


def example(kind: str, /, *, seed: int = 0, scale: float = 1) -> Example:
    """Simulated inputs of the paper's design, with `scale` times its people."""
    return find_analysis(kind).simulate(np.random.default_rng(seed), scale)


class _StoppedError(Exception):
    """Ends a shard because another failed, or the user pressed Ctrl-C."""


def _run_round(
    run_shard: Callable[[Any, Context], Any],
    planned: Round,
    seed: int,
    number: int,
    spaces: Spaces,
    start: float,
    progress: Callable[[float], None] | None,
) -> list[Any]:
    shares = np.zeros(len(planned.shards))
    stop = threading.Event()

    def advance(index: int, share: float) -> None:
        if stop.is_set():
            raise _StoppedError
        shares[index] = share
        if progress:
            progress(start + max(planned.until - start, 0) * shares.mean())

    def run_one(index: int) -> Any:
        context = Context(seed, (number, index), functools.partial(advance, index), spaces)
        output = run_shard(planned.shards[index], context)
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


@functools.cache
def _native_threads(kind: str) -> ThreadpoolController:
    """Finding the loaded libraries is slow, and they change only when a new kind is imported."""
    return ThreadpoolController()


def _take_models(given: Mapping[str, Any]) -> tuple[dict[str, Any], Callable[[str], Model]]:
    """A model given as a keyword stands in the parameters by name, as by id on a server."""
    names = {key: f"local-{key}" for key, value in given.items() if isinstance(value, Model)}
    models = {name: _held_here(given[key]) for key, name in names.items()}

    def find(name: str) -> Model:
        if name not in models:
            raise InputError(
                f"The model {name!r} is not in this process. Pass the result of doxa.fit, "
                "or run on the server that holds it."
            )
        return models[name]

    return {**given, **names}, find


def _held_here(model: Model) -> Model:
    if model.id is not None:
        raise InputError(f"The model {model.id} is on a server. Use it through doxa.Client.")
    return model
