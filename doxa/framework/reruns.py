"""Running a job again, on its tables as they were stored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from doxa.errors import InputError, listing
from doxa.framework.declarations import find_analysis
from doxa.framework.submission import Resources, Submission
from doxa.spaces.catalogue import DEFAULT
from doxa.tables.options import READING_OPTIONS


def check_stored(
    resources: Resources,
    kind: str,
    params: Mapping[str, Any],
    inputs: Mapping[str, Any],
    changes: Mapping[str, Any],
) -> Submission:
    """A job's stored inputs, checked again with these changes to its parameters."""
    given = params_for_stored(kind, params, inputs["tables"]) | inputs["tables"]
    submission = resources.check(kind, changed(kind, given, changes))
    # The first notes still hold, and reading the stored tables would not give them again.
    notes = list(dict.fromkeys([*inputs["notes"], *submission.notes]))
    kept = {name: inputs[name] for name in ("hashes", "rerun_of")}
    return replace(submission, notes=notes, **kept)


def params_for_stored(
    kind: str, params: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    """A job's parameters as they apply to its stored tables, which have been read once already."""
    stored = {name: value for name, value in params.items() if name not in READING_OPTIONS}
    stored["as_read"] = True
    if params.get("spellings") == "keep":
        stored["spellings"] = "keep"
    if params.get("keep_columns"):
        declared = {t.name: [c.name for c in t.columns] for t in find_analysis(kind).inputs.tables}
        extra = {name: [c for c in tables[name] if c not in declared[name]] for name in tables}
        stored["keep_columns"] = {name: columns for name, columns in extra.items() if columns}
    return stored


def in_space(params: Mapping[str, Any], space: Mapping[str, str] | None) -> dict[str, Any]:
    """The parameters with the default space named, as the result's provenance has it."""
    if space and "space" in params and DEFAULT in (params["space"] or [DEFAULT]):
        return {**params, "space": space["name"].split(" + ")}
    return dict(params)


def changed(kind: str, given: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A rerun's tables and parameters. One that is given a value is no longer swept."""
    tables, params = find_analysis(kind).inputs.split(changes)
    if tables:
        raise InputError(
            f"A rerun keeps its tables. To change {listing(tables)}, submit a new job.",
            table=next(iter(tables)),
        )
    swept = {k: v for k, v in (given.get("sweep") or {}).items() if k not in params}
    return {**given, "sweep": swept, **params}
