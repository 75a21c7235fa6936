"""Routes for operators: readiness and Prometheus metrics."""

import collections
import threading
from collections.abc import Iterator
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from redis import RedisError

from doxa.errors import DoxaError, UnavailableError
from doxa_gateway import schemas
from doxa_gateway.auth import open_to_all
from doxa_gateway.backend import backend

blueprint = Blueprint("operations", __name__, description="Health and metrics")

# Counted here and added to Redis's totals each second, so that any gateway reports for all.
_answers: collections.Counter[str] = collections.Counter()
_answers_lock = threading.Lock()


@blueprint.get("/readyz")
@open_to_all
@blueprint.doc(security=[])
@blueprint.response(200, schemas.Readiness)
def readyz() -> dict[str, Any]:
    """200 if a job could run now; otherwise 503, naming the parts that are down"""
    down, workers = [], None
    try:
        workers = len(backend().deployment.records.workers())
    except RedisError:
        down.append("redis")
    try:
        backend().deployment.store.check_room()
        backend().deployment.store.exists("deployments")
    except DoxaError:
        down.append("store")
    parts = {
        "workers": workers != 0,
        "embedding": backend().embedding.is_up(),
        "models": backend().models.is_up(),
    }
    down += [name for name, is_up in parts.items() if not is_up]
    if down:
        raise UnavailableError(f"Down, or still starting: {', '.join(down)}.", down=down)
    return {"status": "ready", "workers": workers}


@blueprint.get("/metrics")
@blueprint.doc(responses=schemas.file_answer("Prometheus's text format.", "text/plain"))
def metrics() -> Response:
    """The whole deployment's metrics"""
    publish_answers()
    return Response(generate_latest(_Totals()), content_type=CONTENT_TYPE_LATEST)


def count_answer(response: Response) -> Response:
    if request.path.startswith("/v1/"):
        with _answers_lock:
            _answers[f"answers {response.status_code}"] += 1
    return response


def publish_answers() -> None:
    with _answers_lock:
        counted = _answers.copy()
        _answers.clear()
    backend().deployment.records.add_counts(counted)


class _Totals:
    def collect(self) -> Iterator[Metric]:
        records = backend().deployment.records
        totals = records.counts()
        by_job = ["kind", "state"]
        families: dict[str, Any] = {
            "jobs": GaugeMetricFamily("doxa_jobs", "Stored jobs", labels=by_job),
            "shards": CounterMetricFamily("doxa_shards", "Shards finished"),
            "retries": CounterMetricFamily("doxa_retries", "Shards lost", labels=["cause"]),
            "answers": CounterMetricFamily("doxa_http_requests", "API answers", labels=["status"]),
        }
        ended = SummaryMetricFamily("doxa_job_seconds", "From submission to end", labels=by_job)
        for key, value in sorted(totals.items()):
            name, *labels = key.split()
            if name == "ended":
                ended.add_metric(labels, int(value), totals[" ".join(["seconds", *labels])])
            elif name in families:
                families[name].add_metric(labels, value)
        yield from [*families.values(), ended]
        yield GaugeMetricFamily("doxa_workers", "Worker processes", len(records.workers()))
        yield GaugeMetricFamily("doxa_leases", "Shards running", records.count_leases())
