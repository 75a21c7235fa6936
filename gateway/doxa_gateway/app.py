"""The gateway's application, assembled from its routes."""

import functools
from typing import Any

from flask import Flask, Response, request
from redis import RedisError

from doxa.framework.declarations import find_analysis, find_family
from doxa.server.deployment import every_second, redis_down, redis_explained
from doxa.server.http.app import answer_error, create_api
from doxa.server.recovery import reconcile
from doxa_gateway import (
    comparisons,
    cors,
    examples,
    forwarding,
    jobs,
    openapi,
    operations,
    previews,
    reports,
    results,
    slots,
    submissions,
    web,
)
from doxa_gateway.auth import authenticate, open_to_all
from doxa_gateway.backend import backend


def create_app() -> Flask:
    app, api = create_api("doxa_gateway")
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    api.spec.options["security"] = [{"token": []}]
    api.spec.options["info"] = {"description": openapi.INTRODUCTION}
    for blueprint in (
        submissions.make_blueprint(api),
        examples.blueprint,
        previews.blueprint,
        jobs.blueprint,
        comparisons.blueprint,
        results.blueprint,
        reports.blueprint,
        forwarding.models_blueprint(api),
        forwarding.spaces_blueprint,
        operations.blueprint,
    ):
        api.register_blueprint(blueprint)
    app.register_blueprint(web.pages)
    cors.allow_listed_origins(app)

    @app.get("/openapi.json")
    @open_to_all
    def describe() -> dict[str, Any]:
        return openapi.document(app, api, request.args.get("tables") == "files")

    # Each declared name has a route of its own, so these only ever suggest the nearest.
    app.add_url_rule("/v1/analyses/<kind>/jobs", view_func=find_analysis, methods=["POST"])  # type: ignore[arg-type]
    app.add_url_rule("/v1/models/<name>/fit", view_func=find_family, methods=["POST"])  # type: ignore[arg-type]
    open_to_all(app.view_functions["healthz"])
    app.before_request(authenticate)
    app.before_request(slots.admit)
    app.after_request(slots.dismiss)
    app.after_request(operations.count_answer)
    app.after_request(_keep_private)
    app.register_error_handler(RedisError, lambda error: answer_error(redis_down(error)))
    with redis_explained():
        backend().deployment.announce()
    every_second(_upkeep)
    every_second(lambda: _reconcile(backend().deployment.records.deployment_id()))
    return app


def _upkeep() -> None:
    deployment = backend().deployment
    if deployment.records.version() is None:  # Redis was emptied, and the workers wait for this.
        deployment.announce()
    deployment.requeue()
    operations.publish_answers()
    deployment.records.forget_deleted()
    deployment.clean_up_overdue()


@functools.lru_cache(maxsize=1)
def _reconcile(deployment_id: str) -> None:
    """At the start, and again whenever Redis has been emptied, which changes the id."""
    reconcile(backend().deployment)


def _keep_private(response: Response) -> Response:
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
