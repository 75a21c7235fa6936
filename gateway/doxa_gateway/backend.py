"""What the gateway stands in front of."""

import functools
import os
from dataclasses import dataclass

from flask import g

from doxa import limits, settings
from doxa.connection import Connection
from doxa.errors import NotFoundError
from doxa.framework.submission import Resources
from doxa.server.deployment import Deployment
from doxa.server.job_record import JobRecord
from doxa.server.models import ModelStore
from doxa.server.tokens import default_token
from doxa.spaces.remote import RemoteSpaces


@dataclass(frozen=True)
class Backend:
    deployment: Deployment
    embedding: Connection
    models: Connection
    default_token: str | None
    most_unfinished_jobs: int


@functools.cache
def backend() -> Backend:
    return Backend(
        Deployment(settings.require("DOXA_REDIS_URL"), settings.store_url()),
        Connection.inner("DOXA_EMBEDDING_URL", "the embedding service"),
        Connection.inner("DOXA_MODELS_URL", "the model service"),
        default_token(),
        int(os.environ.get("DOXA_MAX_UNFINISHED_JOBS") or limits.UNFINISHED_JOBS),
    )


def own_resources() -> Resources:
    models = ModelStore(backend().deployment.store, g.owner)
    return Resources(RemoteSpaces(backend().embedding), models.load)


def own_job(job_id: str) -> JobRecord:
    """The caller's job. Another token's job is as unknown as one that does not exist."""
    job = backend().deployment.records.get(job_id)
    if job is None or job.owner != g.owner:
        raise NotFoundError(f"There is no job {job_id[:60]!r}. GET /v1/jobs lists yours.")
    g.job_id = job.id
    return job
