"""Routes to watch, search, rename, cancel and delete jobs, and the names of their downloads."""

import contextlib
import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from flask import Response, g, request
from flask_smorest import Blueprint
from marshmallow import RAISE
from redis import RedisError

from doxa import limits
from doxa.errors import ConflictError, DoxaError, InputError
from doxa.job_names import checked_name, file_stem
from doxa.server.http.body import given_in_body
from doxa.server.http.paging import Page
from doxa.server.job_record import JobRecord
from doxa_gateway import schemas, slots
from doxa_gateway.backend import backend, own_job
from doxa_gateway.openapi import WAIT

blueprint = Blueprint("jobs", __name__, url_prefix="/v1/jobs", description="Jobs and their states")


@blueprint.get("")
@blueprint.arguments(schemas.JobQuery, location="query", unknown=RAISE)
@blueprint.response(200, schemas.JobList)
def list_jobs(query: dict[str, Any]) -> dict[str, Any]:
    """List your jobs, newest first"""
    records, page = backend().deployment.records, Page(query["limit"], query["before"])
    chosen = g.owner, query["kind"], query["state"]
    if query["search"].strip():
        ids = records.search(*chosen, query["search"])
        older = [job_id for job_id in ids if not page.before or job_id < page.before]
        found, total = records.get_all(older[: page.limit + 1]), len(ids)
    else:
        found, total = records.page(*chosen, page.before, page.limit + 1), records.count(*chosen)
    return page.answer("jobs", [describe_job(job) for job in found], total)


@blueprint.get("/<job_id>")
@blueprint.doc(parameters=[WAIT])
@blueprint.response(200, schemas.Job)
def show_job(job_id: str) -> dict[str, Any]:
    """Get a job's state and progress"""
    return describe_job(waited_for(own_job(job_id)))


@blueprint.patch("/<job_id>")
@blueprint.doc(
    requestBody={"required": True, "content": {"application/json": {"schema": schemas.JobChanges}}}
)
@blueprint.response(200, schemas.Job)
def rename_job(job_id: str) -> dict[str, Any]:
    """Rename a job"""
    job, changes = own_job(job_id), given_in_body(tables=())
    if changes.keys() != {"name"}:
        raise InputError("Send the job's new `name` alone. To change its settings, rerun it.")
    backend().deployment.relabel(replace(job, name=checked_name(changes["name"])))
    return describe_job(own_job(job_id))


@blueprint.post("/<job_id>/cancel")
@blueprint.response(200, schemas.Job)
def cancel_job(job_id: str) -> dict[str, Any]:
    """Cancel a job that has not ended"""
    deployment = backend().deployment
    deployment.records.cancel(own_job(job_id).id)
    job = own_job(job_id)
    if job.state != "canceled":
        raise ConflictError(f"The job has already {job.state}. Delete it if it is not wanted.")
    with contextlib.suppress(DoxaError):  # Upkeep comes back to it.
        deployment.clean_up(job.owner, job.id)
    return describe_job(job)


@blueprint.delete("/<job_id>")
@blueprint.response(204)
def delete_job(job_id: str) -> None:
    """Delete a job with its inputs, results and models, even while it runs"""
    backend().deployment.delete(own_job(job_id))


@blueprint.after_app_request
def name_download(response: Response) -> Response:
    """Names every file of a job after the job: wave2-bundle.zip, wave2-weights.csv."""
    last = request.path.rpartition("/")[2]
    stem, _, suffix = ("report.html" if last == "report" else last).rpartition(".")
    if stem and "job_id" in g and response.status_code == 200:
        with contextlib.suppress(RedisError, DoxaError):  # Without its name, it is still sent.
            parts = [own_job(g.job_id).title, stem, request.args.get("only")]
            name = "-".join(file_stem(part) for part in parts if part) + f".{suffix}"
            # RFC 6266: the first is for clients that know only ASCII.
            in_ascii = re.sub("[^!-~]", "_", name)
            names = f"filename=\"{in_ascii}\"; filename*=UTF-8''{quote(name)}"
            shown = "inline" if suffix in ("html", "svg", "png", "pdf") else "attachment"
            response.headers["Content-Disposition"] = f"{shown}; {names}"
    return response


def waited_for(job: JobRecord) -> JobRecord:
    """The job after the wait that the request prefers, if it prefers one."""
    preference = re.search(r'\bwait\s*=\s*"?(\d+\.?\d*)', request.headers.get("Prefer", ""), re.I)
    # With no slot to wait in, a client is answered at once, so that threads are left for others.
    if job.has_ended or not preference or not slots.waiting.take(g.owner, wait=False):
        return job
    try:
        # The job is accepted whatever happens to Redis now, and the answer must say so.
        with contextlib.suppress(RedisError):
            seconds = min(float(preference[1]), limits.WAIT_SECONDS)
            backend().deployment.records.wait(job.id, seconds)
            return own_job(job.id)
        return job
    finally:
        slots.waiting.release(g.owner)


def describe_job(job: JobRecord) -> dict[str, Any]:
    times = {"created": job.created, "started": job.started, "finished": job.finished}
    path = f"/v1/jobs/{job.id}"
    links = {name: f"{path}/{name}" for name in ("result", "report", "cancel", "rerun")}
    if job.rerun_of:
        links["rerun_of"] = f"/v1/jobs/{job.rerun_of}"
    return {
        **vars(job),
        "name": job.title,
        **{name: time and datetime.fromtimestamp(time, UTC) for name, time in times.items()},
        "links": {"self": path, **links, "bundle": f"{path}/bundle.zip"},
    }
