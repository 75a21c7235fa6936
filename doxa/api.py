"""Analyses and models in this process."""

import functools
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from doxa.codec import pack, unpack
from doxa.errors import InputError
from doxa.framework.declarations import Example, find_analysis, find_family
from doxa.framework.documents import model_document
from doxa.framework.local import run_here
from doxa.framework.progress import Watcher, progress_reporter
from doxa.framework.submission import Resources, stamp
from doxa.framework.tasks import Context
from doxa.result import Model, Result
from doxa.spaces.local import local_spaces


def run(kind: str, /, *, progress: Watcher = None, **given: Any) -> Result:
    """Run an analysis. Each keyword is a table (a path or a DataFrame) or a parameter.

    `progress` is True or False for a bar, or a function that takes the share that is done.
    """
    given, resources = _take_models(given)
    with (
        _one_native_thread(find_analysis(kind).load()),
        progress_reporter(progress, kind) as report,
    ):
        job = resources.check(kind, given)
        context = Context(job.params["seed"], report, resources.spaces)
        return stamp(run_here(job.analyse, job.study, context), job)


def fit(family: str, /, **given: Any) -> Model:
    """Fit a model. Each keyword is a table or a parameter."""
    given, resources = _take_models(given)
    with _one_native_thread(find_family(family).load()):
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


def _one_native_thread(loaded: Any) -> AbstractContextManager[Any]:
    """As in the services: BLAS's threads only slow our small matrices, and change last digits."""
    return _thread_pools(loaded).limit(limits=1)


@functools.cache
def _thread_pools(loaded: Any) -> ThreadpoolController:
    """It finds only the libraries that are loaded, so each analysis's code has its own."""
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
