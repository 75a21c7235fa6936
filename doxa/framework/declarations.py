"""What an analysis and a model family declare, and the registry that finds the declarations.

Each folder of `doxa.analyses` may have a `declaration.py` with the lists `ANALYSES` and `FAMILIES`.
It names its code by import path, so that routes, options and forms are built without importing it.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from doxa.errors import InputError, check_known, suggestion
from doxa.framework.params import Params, Sweepable

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from doxa.framework.shards import Analyse
    from doxa.result import Model
    from doxa.spaces.interface import Spaces
    from doxa.tables.columns import Table


@dataclass(frozen=True)
class Request:
    """A user's tables and parameters, each valid on its own.

    `params` has every default, and a seed. `model` opens one of the user's fitted models by id.
    `kept` is shared by the points of a sweep, for what their checks have in common.
    """

    tables: Mapping[str, pd.DataFrame]
    params: Mapping[str, Any]
    spaces: Spaces
    model: Callable[[str], Model]
    kept: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """The study of an analysis that needs no check beyond its declaration."""

    tables: Mapping[str, pd.DataFrame]
    params: Mapping[str, Any]


def plain_study(request: Request) -> Study:
    return Study(request.tables, request.params)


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

    `results` describes each result table, in the order of the report. Those that are `unprinted`
    are data for further work, which the report only names. These name functions, as
    "module:function":

    | analyse | (study, context) -> the result, at once or by rounds of `doxa.framework.tasks` |
    | example | (rng, scale) -> an `Example` with `scale` times the usual people |
    | check   | (request) -> the study, which is all that `analyse` needs. Without one, a `Study` |
    | figures | (result) -> its plots |

    `check` runs while the user waits, and once for each point of a sweep. It refuses bad input and
    work past a limit, and fits nothing. `figures_by` is a column of the results, such as `domain`,
    to one value of which a user can narrow the figures.
    """

    kind: str
    title: str
    description: str
    inputs: Inputs
    results: Mapping[str, str]
    analyse: str
    example: str
    check: str = "doxa.framework.declarations:plain_study"
    figures: str | None = None
    figures_by: str | None = None
    unprinted: Sequence[str] = ()
    references: Sequence[str] = ()

    def __post_init__(self) -> None:
        # Every kind of job can be swept, which a declaration need not say.
        params = type(self.inputs.params.__name__, (self.inputs.params, Sweepable), {})
        object.__setattr__(self, "inputs", Inputs(self.inputs.tables, params))

    @property
    def captions(self) -> dict[str, str]:
        sweep = "The settings that the analysis was run at, and the finding at each."
        return {"sweep": sweep, **self.results}

    def load(self) -> tuple[Callable[[Request], Any], Analyse]:
        """Its `check` and its `analyse`."""
        return pkgutil.resolve_name(self.check), pkgutil.resolve_name(self.analyse)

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
    check_known(kind, analyses(), "There is no analysis")
    return analyses()[kind]


def find_family(name: str) -> Family:
    check_known(name, families(), "There is no model family")
    return families()[name]


def _declared(name: str) -> Iterator[Any]:
    for path in sorted(Path(__file__).parents[1].glob("analyses/*/declaration.py")):
        declaration = importlib.import_module(f"doxa.analyses.{path.parent.name}.declaration")
        yield from getattr(declaration, name, [])
