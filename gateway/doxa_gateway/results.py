"""Routes to a finished job's result and its tables."""

from typing import Any

from flask import Response, request
from flask_smorest import Blueprint

from doxa.codec import decode, unpack
from doxa.connection import BINARY
from doxa.errors import ConflictError, NotFoundError, suggestion
from doxa.framework.documents import open_result
from doxa.result import Result
from doxa.tables.write import FORMATS
from doxa_gateway import schemas
from doxa_gateway.backend import backend, own_job

blueprint = Blueprint("results", __name__, url_prefix="/v1/jobs", description="What jobs found")


@blueprint.get("/<job_id>/result")
@blueprint.response(200, schemas.Result)
def show_result(job_id: str) -> dict[str, Any] | Response:
    """Get a job's finding, summary, warnings, tables, models and provenance"""
    packed = _packed_result(job_id)
    if request.headers.get("Accept") == BINARY:
        return Response(packed, mimetype=BINARY)
    document = unpack(packed)
    tables = [
        {"name": name, **table, "link": f"/v1/jobs/{job_id}/result/{name}.csv"}
        for name, table in document["tables"].items()
    ]
    models = [{"name": name, **model} for name, model in document["models"].items()]
    return {**document, "tables": tables, "models": models}


@blueprint.get("/<job_id>/result/<table>.<suffix>")
@blueprint.doc(responses={200: {"description": "The table, as csv, json or parquet."}})
def download_table(job_id: str, table: str, suffix: str) -> Response:
    """Download one result table"""
    tables = unpack(_packed_result(job_id))["tables"]
    if table not in tables:
        raise NotFoundError(f"The job has no table {table[:60]!r}. {suggestion(table, tables)}")
    if suffix not in FORMATS:
        raise NotFoundError(f"There is no format {suffix[:60]!r}. {suggestion(suffix, FORMATS)}")
    media_type, write = FORMATS[suffix]
    return Response(write(decode(tables[table]["data"])), content_type=media_type)


def own_result(job_id: str) -> Result:
    return open_result(unpack(_packed_result(job_id)))


def _packed_result(job_id: str) -> bytes:
    """The stored result of the caller's job, once it has succeeded."""
    job = own_job(job_id)
    if job.state != "succeeded":
        why = job.error["detail"] if job.error else "Rerun it." if job.has_ended else "Poll it."
        raise ConflictError(
            f"The job has no result: its state is {job.state}. {why}", state=job.state
        )
    try:
        return backend().deployment.files(job).packed_result()
    except FileNotFoundError:
        raise NotFoundError("The job's result is gone from the store. Rerun the job.") from None
