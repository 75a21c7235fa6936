"""The routes: JSON ones that the gateway forwards, and binary ones for the other services."""

from typing import Any

from flask import Flask, Response, request
from marshmallow import Schema, ValidationError

from doxa.codec import decode, encode
from doxa.connection import BINARY
from doxa.framework.params import refusal
from doxa.server.http.app import create_api, require_secret
from doxa.server.http.body import given_in_body
from doxa.spaces.local import LocalSpaces
from doxa.spaces.schemas import NearestQuery, VectorsQuery
from doxa_embedding import answers
from doxa_embedding.fetching import fetch_in_background


def create_app() -> Flask:
    app, _ = create_api("embedding")
    require_secret(app)
    spaces = LocalSpaces(fetch_in_background)

    @app.get("/v1/spaces")
    def list_spaces() -> dict[str, Any]:
        return {"spaces": spaces.describe()}

    @app.post("/v1/spaces/<name>/vectors")
    def vectors(name: str) -> dict[str, Any]:
        query = _query(VectorsQuery())
        texts = query.get("items") or query["words"]
        return answers.vectors(spaces.open(name), texts, query["case"])

    @app.post("/v1/spaces/<name>/nearest")
    def nearest(name: str) -> dict[str, Any]:
        query = _query(NearestQuery())
        space, count = spaces.open(name), query["count"]
        if "words" in query:
            return answers.nearest_to_words(space, query["words"], query["case"], count)
        return answers.nearest_to_vectors(space, query["vectors"], count)

    @app.post("/inner/<any(lookup, nearest):method>")
    def inner(method: str) -> Response:
        answer = getattr(spaces, method)(**decode(request.get_data()))
        return Response(encode(answer), content_type=BINARY)

    return app


def _query(schema: Schema) -> dict[str, Any]:
    try:
        return schema.load(given_in_body(tables=()))
    except ValidationError as error:
        raise refusal(error.normalized_messages(), {}) from None
