"""Fit and predict, for the owner that the gateway names. All state is in the store."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from flask import Flask, Response, request

from doxa import settings
from doxa.codec import pack
from doxa.connection import BINARY, OWNER_HEADER, Connection
from doxa.errors import ConflictError, NotFoundError
from doxa.framework.declarations import find_family
from doxa.framework.submission import Resources
from doxa.result import Model, describe_model
from doxa.server.http.app import create_api, require_secret
from doxa.server.http.body import given_in_body
from doxa.server.http.paging import read_page
from doxa.server.models import ModelStore
from doxa.server.store import Store, new_id
from doxa.spaces.remote import RemoteSpaces
from doxa.tables.write import to_json


def create_app() -> Flask:
    app, _ = create_api("doxa_models")
    require_secret(app)
    store = Store(settings.store_url())
    spaces = RemoteSpaces(Connection.inner("DOXA_EMBEDDING_URL", "the embedding service"))

    def models() -> ModelStore:
        return ModelStore(store, request.headers[OWNER_HEADER])

    @app.post("/v1/models/<family>/fit")
    def fit(family: str) -> tuple[dict[str, Any], int, dict[str, str]]:
        given = given_in_body(find_family(family).fit.table_names)
        model, model_id = Resources(spaces, models().load).fit(family, given), new_id()
        models().save(model_id, model)
        location = {"Location": f"/v1/models/{model_id}"}
        return describe_model(replace(model, id=model_id)), 201, location

    @app.post("/v1/models/<model_id>/predict")
    def predict(model_id: str) -> Response:
        model = models().load(model_id)
        given = given_in_body(find_family(model.family).predict.table_names)
        predictions = Resources(spaces, models().load).predict(model, given)
        if request.headers.get("Accept") == BINARY:
            return Response(pack({"predictions": predictions}), mimetype=BINARY)
        return Response(b'{"predictions":%b}' % to_json(predictions), mimetype="application/json")

    @app.get("/v1/models/<model_id>")
    def show(model_id: str) -> dict[str, Any]:
        return describe_model(models().load(model_id))

    @app.delete("/v1/models/<model_id>")
    def delete(model_id: str) -> tuple[str, int]:
        models().check_exists(model_id)
        models().remove(model_id)
        return "", 204

    @app.get("/v1/models")
    def list_models() -> dict[str, Any]:
        page, ids = read_page(), models().ids()
        older = [model_id for model_id in ids if not page.before or model_id < page.before]
        found = list(itertools.islice(_described(models(), older), page.limit + 1))
        return page.answer("models", found, len(ids))

    return app


def _described(models: ModelStore, ids: list[str]) -> Iterator[dict[str, Any]]:
    """One that was deleted meanwhile is left out, and one that cannot be opened says why."""
    for model_id in ids:
        try:
            yield describe_model(models.load(model_id))
        except NotFoundError:
            continue
        except ConflictError as error:
            yield describe_model(Model("unknown", {"error": error.detail}, id=model_id))
