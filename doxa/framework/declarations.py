"""What an analysis and a model family declare, and the registry that finds the declarations.

A field's folder has a `declaration.py` with the lists `ANALYSES` and `FAMILIES`. It names its code
by import path, so that routes, options and forms are built without importing any science.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from doxa.errors import InputError, NotFoundError, suggestion
from doxa.framework.params import Params, Sweepable
from doxa.framework.tasks import Progress

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from doxa.result import Model, Result
    from doxa.spaces.interface import Spaces
    from doxa.tables.columns import Table


@dataclass(frozen=True)
class Request:
    """A user's tables and parameters, each valid on its own.

    `params` has every default, and a seed. `model` opens one of the user's fitted models by id.
    """

    tables: Mapping[str, pd.DataFrame]
    params: Mapping[str, Any]
    spaces: Spaces
    model: Callable[[str], Model]


@dataclass(frozen=True)
class Round:
    """Independent shards, and the share of the job that should be done when they are."""

    shards: Sequence[Any]
    until: float = 1.0


@dataclass(frozen=True)
class Context:
    """What a running shard may use.

    `place` is the shard's round and its index there. `progress` takes the share of the shard that
    is done, and raises if the job was canceled, so call it about twice a second.
    """

    seed: int
    place: tuple[int, int]
    progress: Progress
    spaces: Spaces

    def rng(self) -> np.random.Generator:
        """The shard's own random stream, the same wherever and however often it runs."""
        import numpy as np

        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self.place))


class Steps(Protocol):
    """The four functions of an analysis.

    The study, the shards and their outputs travel between processes, so they are made of what
    `doxa.codec` holds: scalars, lists, tuples, dicts, arrays, DataFrames and doxa's
    dataclasses. They are shared between threads too, so no step changes what it is given.
    `rounds` holds each finished round's outputs, in the order of its shards.
    """

    def check(self, request: Request, /) -> Any:
        """Refuse bad input, quickly, and return the study: all that the other steps need."""

    def plan(self, study: Any, rounds: Sequence[Sequence[Any]], /) -> Round | None:
        """The next round, sized by work and never by the clock; None when it is time to merge."""

    def run(self, study: Any, shard: Any, context: Context, /) -> Any:
        """One shard's output. Raising a `DoxaError` fails the job with that message."""

    def merge(self, study: Any, rounds: Sequence[Sequence[Any]], /) -> Result: ...


class Estimator(Protocol):
    """The two functions of a model family. Both answer at once, or refuse work that is too big."""

    def fit(self, request: Request, /) -> Model: ...

    def predict(self, model: Model, request: Request, /) -> pd.DataFrame:
        """Predictions for the table `rows`, in its order."""


@dataclass(frozen=True)
class Inputs:
    """The tables, read in this order, and the parameters that a call takes."""

    tables: Sequence[Table]
    params: type[Params]

    @functools.cached_property
    def schema(self) -> Params:
        return self.params()

    @property
    def table_names(self) -> list[str]:
        return [table.name for table in self.tables]

    def split(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The tables and the parameters among what was given by name."""
        tables, known = self.table_names, [*self.table_names, *self.schema.fields]
        for name in given:
            if name not in known:
                message = f"Unknown parameter or table {name[:100]!r}. {suggestion(name, known)}"
                raise InputError(message, parameter=name[:100])
        return (
            {name: value for name, value in given.items() if name in tables and value is not None},
            {name: value for name, value in given.items() if name not in tables},
        )


@dataclass(frozen=True)
class Example:
    """Simulated tables, and the parameters to run them with."""

    tables: dict[str, pd.DataFrame]
    params: dict[str, Any]


@dataclass(frozen=True)
class Analysis:
    """A kind of job.

    `results` describes each result table, in the order of the report. `steps` names a module that
    is a `Steps`. `figures` and `example` name functions, as "module:function".
    """

    kind: str
    title: str
    description: str
    inputs: Inputs
    results: Mapping[str, str]
    references: Sequence[str]
    steps: str
    figures: str
    example: str

    def __post_init__(self) -> None:
        # Every kind of job can be swept, which a declaration need not say.
        params = type(self.inputs.params.__name__, (self.inputs.params, Sweepable), {})
        object.__setattr__(self, "inputs", Inputs(self.inputs.tables, params))

    @property
    def captions(self) -> dict[str, str]:
        sweep = "The settings that the analysis was run at, and the finding at each."
        return {"sweep": sweep, **self.results}

    def load(self) -> Steps:
        return cast(Steps, importlib.import_module(self.steps))

    def simulate(self, rng: np.random.Generator, scale: float = 1) -> Example:
        """The paper's design, with `scale` times its people."""
        return pkgutil.resolve_name(self.example)(rng, scale)


@dataclass(frozen=True)
class Family:
    """A kind of fitted model. `estimator` names a module that is an `Estimator`."""

    name: str
    description: str
    fit: Inputs
    predict: Inputs
    estimator: str

    def load(self) -> Estimator:
        return cast(Estimator, importlib.import_module(self.estimator))


@functools.cache
def analyses() -> dict[str, Analysis]:
    return {analysis.kind: analysis for analysis in _declared("ANALYSES")}


@functools.cache
def families() -> dict[str, Family]:
    return {family.name: family for family in _declared("FAMILIES")}


def find_analysis(kind: str) -> Analysis:
    if kind not in analyses():
        raise NotFoundError(f"There is no analysis {kind!r}. {suggestion(kind, analyses())}")
    return analyses()[kind]


def find_family(name: str) -> Family:
    if name not in families():
        raise NotFoundError(f"There is no model family {name!r}. {suggestion(name, families())}")
    return families()[name]


def _declared(name: str) -> Iterator[Any]:
    for path in sorted(Path(__file__).parents[1].glob("analyses/*/declaration.py")):
        declaration = importlib.import_module(f"doxa.analyses.{path.parent.name}.declaration")
        yield from getattr(declaration, name, [])
