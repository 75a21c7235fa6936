"""Finding jobs again in the store, when Redis has lost their records."""

import contextlib
import logging
from dataclasses import replace

from doxa.errors import DoxaError, NotFoundError, UnavailableError
from doxa.framework.declarations import analyses
from doxa.server.deployment import Deployment
from doxa.server.job_files import JobFiles
from doxa.server.job_record import JobRecord
from doxa.server.logs import log, log_exception
from doxa.server.models import ModelStore
from doxa.server.store import Store, is_id, time_of
from doxa.server.tokens import DEFAULT_OWNER

_LOST = DoxaError(
    "This job's record was lost before it had a result. Submit its files again, and delete it."
)


def reconcile(deployment: Deployment) -> None:
    """Give Redis each job that the store alone has, and the store each record that it lacks."""
    store, records = deployment.store, deployment.records
    ids = [name for name in store.names("jobs") if is_id(name)]
    if unknown := records.unknown(ids):
        owners = _owners_by_models(store)
        for job_id in unknown:
            files = JobFiles(store, owners.get(job_id, DEFAULT_OWNER), job_id)
            if records.restore(_found(files)):
                log("job recovered", logging.WARNING, job=job_id)
    for job in records.get_all(ids):
        # 0.2.0 kept no record in the store, and a finding in the result alone.
        files, lacks_finding = deployment.files(job), job.state == "succeeded" and not job.finding
        if lacks_finding:
            with contextlib.suppress(NotFoundError, ValueError, KeyError):
                job = _succeeded(job, files)
        if lacks_finding or not files.has_record():
            deployment.relabel(job)


def _found(files: JobFiles) -> JobRecord:
    """The job as its files show it. One that is past reading is still listed, to be deleted."""
    job = JobRecord(files.id, files.owner, "unknown", {}, time_of(files.id))
    try:
        if not files.has_record():
            return _guessed(job, files)
        job = files.record()
        if job.has_ended:
            return job
        if files.has_result():
            return _succeeded(job, files)
        # With no version, it starts again from its inputs.
        return replace(job, state="queued", progress=0, version="")
    except (ValueError, KeyError, TypeError, DoxaError) as error:
        if isinstance(error, UnavailableError):
            raise
        log_exception("a job's files are damaged", job=files.id)
        return replace(job, state="failed", error=_LOST.problem())


def _succeeded(job: JobRecord, files: JobFiles) -> JobRecord:
    """The job with what its result says of it."""
    head = files.result().head
    earlier = head["provenance"].get("rerun_of")
    rerun_of = earlier[-1]["job"] if earlier else None
    return replace(job, state="succeeded", progress=1, finding=head["finding"], rerun_of=rerun_of)


def _guessed(job: JobRecord, files: JobFiles) -> JobRecord:
    """A job that 0.2.0 or earlier stored, whose record was in Redis alone."""
    with contextlib.suppress(NotFoundError):
        provenance = files.result().head["provenance"]
        kind, params = provenance["kind"], provenance["params"]
        return _succeeded(replace(job, kind=kind, params=params), files)
    tables = files.inputs()["tables"].keys()
    kinds = [kind for kind, a in analyses().items() if tables <= set(a.inputs.table_names)]
    kind = min(kinds, key=lambda kind: len(analyses()[kind].inputs.tables), default=job.kind)
    return replace(job, kind=kind, state="failed", error=_LOST.problem())


def _owners_by_models(store: Store) -> dict[str, str]:
    """The owner of each job that has models, for a job whose record is not in the store."""
    return {
        model_id.partition("-")[0]: owner
        for owner in store.names("models")
        for model_id in ModelStore(store, owner).ids()
    }
