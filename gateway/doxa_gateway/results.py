"""Routes to a finished job's result and its tables."""

from typing import Any

from flask import Response, g, request
from flask_smorest import Blueprint

from doxa.connection import BINARY
from doxa.errors import ConflictError, check_known
from doxa.framework.documents import StoredResult, describe_result
from doxa.tables.write import FORMATS
from doxa_gateway import schemas, slots
from doxa_gateway.backend import backend, own_job

blueprint = Blueprint("results", __name__, url_prefix="/v1/jobs", description="What jobs found")


@blueprint.get("/<job_id>/result")
@blueprint.response(200, schemas.Result)
def show_result(job_id: str) -> dict[str, Any] | Response:
    """Get a job's finding, summary, warnings, tables, models and provenance"""
    document = own_result(job_id).head
    if request.headers.get("Accept") == BINARY:
        return Response(
            backend().deployment.files(own_job(job_id)).packed_result(), mimetype=BINARY
        )
    return describe_result(document, link=f"/v1/jobs/{job_id}/result/{{}}.csv")


@blueprint.get("/<job_id>/result/<table>.<suffix>", parameters=schemas.suffix_among(FORMATS))
@blueprint.doc(
    responses=schemas.file_answer(
        "The table. As JSON it is an array of rows.", *(media for media, _ in FORMATS.values())
    ),
)
def download_table(job_id: str, table: str, suffix: str) -> Response:
    """Download one result table"""
    result = own_result(job_id)
    tables = result.head["tables"]
    check_known(table, tables, "The job has no table")
    check_known(suffix, FORMATS, "There is no format")
    media_type, write = FORMATS[suffix]
    pieces = slots.writing.paced(g.owner, write(result.chunks(table)))
    return Response(pieces, content_type=media_type)


def own_result(job_id: str) -> StoredResult:
    """The stored result of the caller's job, once it has succeeded."""
    job = own_job(job_id)
    if job.state != "succeeded":
        why = job.error["detail"] if job.error else "Rerun it." if job.has_ended else "Poll it."
        raise ConflictError(
            f"The job has no result: its state is {job.state}. {why}", state=job.state
        )
    return backend().deployment.files(job).result()
