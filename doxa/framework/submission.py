"""From what a user gave, through any interface, to a checked request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

import doxa
from doxa.framework import sweep
from doxa.framework.declarations import Inputs, Request, find_analysis, find_family
from doxa.framework.params import load_params
from doxa.framework.shards import Analyse
from doxa.jsonvalues import plain
from doxa.result import Model, Result, replaced_space
from doxa.spaces.interface import Spaces
from doxa.tables.checks import implied_params, reading_notes
from doxa.tables.read import read_tables


@dataclass(frozen=True)
class Submission:
    """A job that passed its checks.

    `tables` are as they are stored for reruns, and `notes` are from reading them.
    `rerun_of` has each earlier job on these tables, oldest first, with how it read them and its
    space.
    """

    kind: str
    params: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]
    hashes: Mapping[str, str]
    notes: list[str]
    study: Any
    rerun_of: Sequence[dict[str, Any]] = ()

    @property
    def analyse(self) -> Analyse:
        return sweep.analyse if self.params.get("sweep") else find_analysis(self.kind).load()[1]


@dataclass(frozen=True)
class Resources:
    """The spaces and fitted models that a user may draw on, here or on a server."""

    spaces: Spaces
    model: Callable[[str], Model]

    def check(self, kind: str, given: Mapping[str, Any]) -> Submission:
        analysis = find_analysis(kind)
        request, hashes = self._read(analysis.inputs, given)
        check, _ = analysis.load()
        study = sweep.check(analysis, request) if request.params["sweep"] else check(request)
        notes = reading_notes(request.tables)
        return Submission(kind, plain(request.params), request.tables, hashes, notes, study)

    def fit(self, family: str, given: Mapping[str, Any]) -> Model:
        declared = find_family(family)
        request, _ = self._read(declared.fit, given)
        model = declared.load().fit(request)
        warnings = reading_notes(request.tables) + model.summary.get("warnings", [])
        return replace(model, summary=plain({**model.summary, "warnings": warnings}))

    def predict(self, model: Model, given: Mapping[str, Any]) -> pd.DataFrame:
        declared = find_family(model.family)
        request, _ = self._read(declared.predict, given)
        return declared.load().predict(model, request)

    def _read(self, inputs: Inputs, given: Mapping[str, Any]) -> tuple[Request, Mapping[str, str]]:
        sources, values = inputs.split(given)
        params, declared = load_params(inputs.schema, values), inputs.tables
        if params.get("sweep"):
            points = sweep.grid(inputs.schema, params)
            declared = [sweep.for_all_points(table, points) for table in declared]
        tables, hashes = read_tables(declared, sources, params)
        # Arrow would keep the memory of the files' text, and all that follows would add to it.
        pa.default_memory_pool().release_unused()
        return Request(tables, params | implied_params(tables), self.spaces, self.model), hashes


def stamp(result: Result, job: Submission) -> Result:
    """The result with its provenance, and with summaries that are strict JSON."""
    notes = [*job.notes, *result.notes]
    provenance = {
        "kind": job.kind,
        "version": doxa.__version__,
        "seed": job.params["seed"],
        "params": job.params,
        "inputs": {name: {"sha256": sha256} for name, sha256 in job.hashes.items()},
        "notes": notes,
        **({"rerun_of": job.rerun_of} if job.rerun_of else {}),
    }
    earlier = job.rerun_of[-1] if job.rerun_of else {}
    return replace(
        result,
        summary=plain(result.summary),
        warnings=[*replaced_space(earlier, result.provenance), *result.warnings, *notes],
        notes=notes,
        models={name: replace(m, summary=plain(m.summary)) for name, m in result.models.items()},
        provenance=provenance | plain(result.provenance),
        captions=find_analysis(job.kind).captions,
    )
