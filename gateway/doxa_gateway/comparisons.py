"""The route that sets two jobs side by side."""

import json
from typing import Any

from flask import g
from flask_smorest import Blueprint
from marshmallow import RAISE, Schema, fields

from doxa.errors import check_known
from doxa.framework.documents import StoredResult
from doxa.server.job_record import JobRecord
from doxa.tables.write import to_json
from doxa_gateway import schemas, slots
from doxa_gateway.backend import own_job
from doxa_gateway.jobs import describe_job
from doxa_gateway.results import own_result

_ROWS = 200

blueprint = Blueprint(
    "comparisons", __name__, url_prefix="/v1/jobs", description="Two jobs side by side"
)


class ComparisonQuery(Schema):
    table = fields.String(
        load_default=None, metadata={"description": "By default, the first that both have."}
    )


class Difference(Schema):
    name = fields.String()
    values = fields.List(fields.Raw(allow_none=True))


class TableHead(Schema):
    name = fields.String()
    columns = fields.List(fields.String())
    row_count = fields.Integer()
    rows = fields.List(fields.Dict(), metadata={"description": f"The first {_ROWS}."})


class Comparison(Schema):
    jobs = fields.List(fields.Nested(schemas.Job))
    differences = fields.List(fields.Nested(Difference))
    table_names = fields.List(fields.String())
    tables = fields.List(fields.Nested(TableHead, allow_none=True))


@blueprint.get("/<job_id>/compare/<other_id>")
@blueprint.arguments(ComparisonQuery, location="query", unknown=RAISE)
@blueprint.response(200, Comparison)
def compare_jobs(query: dict[str, Any], job_id: str, other_id: str) -> dict[str, Any]:
    """Compare two jobs: the inputs and settings that differ, their findings and a table of each"""
    jobs, table = [own_job(job_id), own_job(other_id)], query["table"]
    results = [own_result(job.id) if job.state == "succeeded" else None for job in jobs]
    names = list(dict.fromkeys(name for r in results if r for name in r.head["tables"]))
    if table is not None:
        check_known(table, names, "Neither job has a table")
    shared = (name for name in names if all(r and name in r.head["tables"] for r in results))
    table = table or next(shared, None)
    with slots.writing.held(g.owner):
        tables = [result and _head(result, table) for result in results]
    return {
        "jobs": [describe_job(job) for job in jobs],
        "differences": _differences(jobs, results),
        "table_names": names,
        "tables": tables,
    }


def _differences(jobs: list[JobRecord], results: list[StoredResult | None]) -> list[dict[str, Any]]:
    provenances: list[Any] = [result.head["provenance"] if result else {} for result in results]
    first, second = map(_settings, jobs, provenances)
    if not all(provenances):  # Only a result has the hashes, and the default space's name.
        first, second = (_settings(job, {}) for job in jobs)
    return [
        {"name": name, "values": [first.get(name), second.get(name)]}
        for name in first | second
        # A rerun sets `as_read`, which is no choice of the user's.
        if first.get(name) != second.get(name) and name != "as_read"
    ]


def _settings(job: JobRecord, provenance: dict[str, Any]) -> dict[str, Any]:
    """All that went into a job. Each table has its hash, since two files may share a name."""
    settings: dict[str, Any] = {"kind": job.kind, "version": provenance.get("version")}
    settings |= {table: ", ".join(names) for table, names in job.files.items()}
    for table, source in provenance.get("inputs", {}).items():
        settings[table] = f"{settings.get(table, '')} (SHA-256 {source['sha256'][:8]})".strip()
    settings |= job.params
    # A rerun's tables were read as the jobs before it said.
    for earlier in reversed(provenance.get("rerun_of", [])):
        settings |= {k: v for k, v in earlier.items() if k != "job" and settings.get(k) is None}
    if space := provenance.get("space"):
        settings["space"] = space["name"]
    return settings


def _head(result: StoredResult, name: str | None) -> dict[str, Any] | None:
    tables = result.head["tables"]
    name = name or next(iter(tables), "")
    if name not in tables:
        return None
    rows = json.loads(to_json(next(result.chunks(name)).head(_ROWS)))
    table = tables[name]
    return {"name": name, "columns": table["columns"], "row_count": table["rows"], "rows": rows}
