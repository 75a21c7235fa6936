"""Routes that make jobs: check, store the inputs, write the record, wake a worker."""

import hashlib
import time
from collections.abc import Mapping
from typing import Any

from flask import g, request
from flask_smorest import Api, Blueprint

from doxa.errors import BusyError, ConflictError, InputError
from doxa.framework.declarations import Analysis, analyses, families, find_analysis
from doxa.framework.describe import describe_analysis, describe_family
from doxa.framework.submission import Submission
from doxa.job_names import checked_name
from doxa.server.http.body import given_in_body, receive_body
from doxa.server.job_record import JobRecord
from doxa.server.logs import log
from doxa.server.store import new_id
from doxa.tables.sources import DATA_SUFFIX, Upload
from doxa_gateway import schemas, slots
from doxa_gateway.backend import backend, own_job, own_resources
from doxa_gateway.jobs import describe_job, waited_for
from doxa_gateway.naming import labels_of_rerun, labels_of_upload
from doxa_gateway.openapi import IDEMPOTENCY, WAIT, request_body
from doxa_gateway.reruns import check_rerun, describe_stored

# The files of a submission that never got its record are removed after this many seconds.
_ABANDONED_SECONDS = 3600

_NAME = {"type": "string", "description": "The job's name. By default, from its files."}

Answer = tuple[dict[str, Any], dict[str, str]]


def make_blueprint(api: Api) -> Blueprint:
    blueprint = Blueprint("analyses", __name__, url_prefix="/v1", description="Submitting jobs")

    @blueprint.get("/analyses")
    @blueprint.response(200, schemas.Catalogue)
    def list_analyses() -> dict[str, Any]:
        """Describe every analysis and model family: tables, parameters and results"""
        return {
            "analyses": [describe_analysis(analysis) for analysis in analyses().values()],
            "families": [describe_family(family) for family in families().values()],
            "data_suffix": DATA_SUFFIX.pattern,
        }

    def add_route(analysis: Analysis) -> None:
        body = request_body(api, analysis.inputs)
        for content in body["content"].values():
            content["schema"]["properties"]["name"] = _NAME

        @blueprint.post(f"/analyses/{analysis.kind}/jobs", endpoint=f"submit_{analysis.kind}")
        @blueprint.doc(
            summary=analysis.title,
            description=analysis.description,
            parameters=[WAIT, IDEMPOTENCY],
            requestBody=body,
        )
        @blueprint.response(202, schemas.Job)
        def submit() -> Answer:
            return _submit(analysis)

    for analysis in analyses().values():
        add_route(analysis)

    changes = {"type": "object", "additionalProperties": True, "examples": [{"seed": 2}]}

    @blueprint.post("/jobs/<job_id>/rerun")
    @blueprint.doc(
        parameters=[WAIT, IDEMPOTENCY],
        requestBody={"content": {"application/json": {"schema": changes}}},
    )
    @blueprint.response(202, schemas.Job)
    def rerun(job_id: str) -> Answer:
        """Run a job's stored tables again, with the parameters that the body changes"""
        job = own_job(job_id)
        return _submit(find_analysis(job.kind), earlier=job)

    @blueprint.get("/jobs/<job_id>/inputs")
    @blueprint.response(200, schemas.StoredTables)
    def show_inputs(job_id: str) -> dict[str, Any]:
        """Describe the stored tables that a rerun would use"""
        with slots.reading.held(g.owner):
            return {"tables": describe_stored(own_job(job_id))}

    @blueprint.delete("/submissions/<path:key>")
    @blueprint.response(204)
    def withdraw_submission(key: str) -> None:
        """Withdraw the submission that has this Idempotency-Key

        It makes no job if it is still being checked, and its job is deleted if it has made one.
        """
        deployment = backend().deployment
        # A header is read as Latin-1, though curl and R send a key that is not ASCII as UTF-8.
        for spelling in {key, key.encode().decode("latin-1")}:
            if job := deployment.records.withdraw(g.owner, _hashed(spelling)):
                deployment.delete(job)

    return blueprint


def _submit(analysis: Analysis, earlier: JobRecord | None = None) -> Answer:
    key = _hashed(request.headers.get("Idempotency-Key", ""))
    job = backend().deployment.records.with_key(g.owner, key)
    if job is None:
        _check_room()
    receive_body()
    with slots.reading.held(g.owner):
        job = _job_of_body(analysis, earlier, key, job)
    g.job_id = job.id
    return describe_job(waited_for(job)), {"Location": f"/v1/jobs/{job.id}"}


def _job_of_body(
    analysis: Analysis, earlier: JobRecord | None, key: str, first: JobRecord | None
) -> JobRecord:
    """A new job, unless the key has made a `first`. The tables are freed when this returns."""
    given = given_in_body(analysis.inputs.table_names)
    fingerprint = _fingerprint(given) if key else ""
    job = first or _enqueue(*_checked(analysis, given, earlier), key, fingerprint)
    if job.fingerprint != fingerprint:
        raise InputError("This Idempotency-Key was used for a different request. Use a new key.")
    return job


def _hashed(key: str) -> str:
    return key and hashlib.sha256(key.encode()).hexdigest()


def _checked(
    analysis: Analysis, given: dict[str, Any], earlier: JobRecord | None
) -> tuple[Submission, dict[str, Any]]:
    """The submission, and what its job is known by."""
    name = given.pop("name", None)
    named = {} if name in (None, "") else {"name": checked_name(name)}
    if earlier:
        submission = check_rerun(earlier, given)
        return submission, labels_of_rerun(submission, earlier) | named
    submission = own_resources().check(analysis.kind, given)
    return submission, labels_of_upload(submission, given) | named


def _check_room() -> None:
    """Before the upload is read, so that a refusal is quick."""
    deployment = backend().deployment
    deployment.store.check_room(request.content_length or 0)
    if deployment.records.unfinished(g.owner) >= backend().most_unfinished_jobs:
        raise _too_many_jobs()


def _too_many_jobs() -> BusyError:
    return BusyError(
        f"This token has {backend().most_unfinished_jobs:,} unfinished jobs, which is the limit. "
        "Wait for some to end, or cancel them.",
        retry_after=10,
    )


def _enqueue(
    submission: Submission, labels: dict[str, Any], key: str, fingerprint: str
) -> JobRecord:
    deployment, kind, params = backend().deployment, submission.kind, submission.params
    new = JobRecord(new_id(), g.owner, kind, params, time.time(), key, fingerprint, **labels)
    deployment.records.clean_up_later(new.owner, new.id, _ABANDONED_SECONDS)
    files = deployment.files(new)
    try:
        files.save_submission(new, submission)
    except Exception:
        files.remove()
        raise
    try:
        job = deployment.records.create(new, backend().most_unfinished_jobs)
    except ConflictError:  # It was withdrawn during the check.
        files.remove()
        raise
    if job is None or job.id != new.id:
        files.remove()
    if job is None:
        raise _too_many_jobs()
    deployment.wake()
    log("job accepted", job=job.id, kind=job.kind, owner=job.owner)
    return job


def _fingerprint(given: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(request.path.encode())
    for name, value in sorted(given.items()):
        digest.update(repr(name).encode())
        for part in value if isinstance(value, list) else [value]:
            is_file = isinstance(part, Upload)
            digest.update(part.data if is_file else repr(getattr(part, "value", part)).encode())
    return digest.hexdigest()
