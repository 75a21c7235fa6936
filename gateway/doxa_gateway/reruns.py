"""Checking a rerun: a job's stored tables, in the space that it used, with changed parameters."""

import contextlib
from dataclasses import replace
from typing import Any

from doxa.errors import NotFoundError
from doxa.framework.reruns import check_stored, in_space
from doxa.framework.submission import Submission
from doxa.server.job_record import JobRecord
from doxa.tables.columns import label
from doxa.tables.options import READING_OPTIONS
from doxa_gateway.backend import backend, own_resources

_MOST_VALUES = 100


def check_rerun(job: JobRecord, changes: dict[str, Any]) -> Submission:
    files, params, space = backend().deployment.files(job), job.params, None
    if "space" in params:
        with contextlib.suppress(NotFoundError):
            space = files.result().head["provenance"].get("space")
    # The job's space is named if it is no longer the default. A fitted model brings its own.
    named = in_space(params, space)
    if space and named != params and not params.get("model") and space["name"] != _default_space():
        params = named
    submission = check_stored(own_resources(), job.kind, params, files.inputs(), changes)
    reading = {name: job.params[name] for name in READING_OPTIONS if job.params.get(name)}
    earlier = {"job": job.id, **reading, **({"space": space} if space else {})}
    return replace(submission, rerun_of=[*submission.rerun_of, earlier])


def describe_stored(job: JobRecord) -> dict[str, Any]:
    """The columns and categories that a rerun's settings can name."""
    described = {}
    for name, table in backend().deployment.files(job).inputs()["tables"].items():
        distinct = {column: cells.dropna().unique() for column, cells in table.items()}
        values = {c: [*map(label, own)] for c, own in distinct.items() if len(own) <= _MOST_VALUES}
        described[name] = {"header": list(table), "row_count": len(table), "values": values}
    return described


def _default_space() -> str | None:
    spaces = backend().embedding.request("GET", "/v1/spaces").json()["spaces"]
    return next((space["name"] for space in spaces if space["default"]), None)
