"""From what a user gave, through any interface, to a checked request."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

import doxa
from doxa.analysis import Inputs, Request, Steps, find_analysis
from doxa.errors import InputError, suggestion
from doxa.params import Params, load_params
from doxa.result import Model, Result, plain
from doxa.spaces.interface import Spaces
from doxa.tables.read import read_tables


@dataclass(frozen=True)
class Submission:
    """A job that passed its checks. `tables` are as they will be stored, for reruns."""

    kind: str
    params: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]
    hashes: Mapping[str, str]
    study: Any


def read_request(
    inputs: Inputs, given: Mapping[str, Any], spaces: Spaces, model: Callable[[str], Model]
) -> tuple[Request, Mapping[str, str]]:
    """The request, and the SHA-256 of each of its tables."""
    names, schema = [table.name for table in inputs.tables], _schema(inputs.params)
    for name in given:
        if name not in names and name not in schema.fields:
            hint = suggestion(name, [*names, *schema.fields])
            raise InputError(f"Unknown parameter or table {name!r}. {hint}", parameter=name)
    params = load_params(schema, {k: v for k, v in given.items() if k not in names})
    sources = {k: v for k, v in given.items() if k in names and v is not None}
    tables, hashes = read_tables(inputs.tables, sources, params)
    return Request(tables, params, spaces, model), hashes


def check_submission(
    kind: str, given: Mapping[str, Any], spaces: Spaces, model: Callable[[str], Model]
) -> Submission:
    request, hashes = read_request(find_analysis(kind).inputs, given, spaces, model)
    study = steps_of(kind, request.params).check(request)
    return Submission(kind, plain(request.params), request.tables, hashes, study)


def steps_of(kind: str, params: Mapping[str, Any]) -> Steps:
    return find_analysis(kind).load()


def stamp(result: Result, kind: str, params: dict[str, Any], hashes: Mapping[str, str]) -> Result:
    """The merged result with its provenance, and with summaries that are strict JSON."""
    provenance = {
        "kind": kind,
        "version": doxa.__version__,
        "seed": params["seed"],
        "params": params,
        "inputs": {name: {"sha256": sha256} for name, sha256 in hashes.items()},
        **result.provenance,
    }
    models = {name: replace(m, summary=plain(m.summary)) for name, m in result.models.items()}
    return replace(
        result, summary=plain(result.summary), models=models, provenance=plain(provenance)
    )


@functools.cache
def _schema(declared: type[Params]) -> Params:
    """Building a marshmallow schema copies every field, which costs more than using it."""
    return declared()
