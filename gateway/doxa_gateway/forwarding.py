"""Routes that the model service and the embedding service answer."""

import shutil
import tempfile
from typing import Any
from urllib.parse import quote, urlencode

from flask import Response, g, request
from flask_smorest import Api, Blueprint
from marshmallow import RAISE

from doxa.connection import OWNER_HEADER, Connection
from doxa.framework.declarations import Family, families
from doxa.server.http.paging import PageQuery
from doxa.spaces import schemas as spaces
from doxa_gateway import schemas, slots
from doxa_gateway.backend import backend
from doxa_gateway.openapi import request_body


def models_blueprint(api: Api) -> Blueprint:
    blueprint = Blueprint("models", __name__, url_prefix="/v1/models", description="Fitted models")

    def add_route(family: Family) -> None:
        @blueprint.post(f"/{family.name}/fit", endpoint=f"fit_{family.name}")
        @blueprint.doc(
            summary=f"Fit a {family.name} model",
            description=family.description,
            requestBody=request_body(api, family.fit),
        )
        @blueprint.response(201, schemas.Model)
        def fit() -> Response:
            return _forward(backend().models, slots.fitting)

    for family in families().values():
        add_route(family)

    @blueprint.post("/<model_id>/predict")
    @blueprint.doc(requestBody=request_body(api, *(f.predict for f in families().values())))
    @blueprint.response(200, schemas.Predictions)
    def predict(model_id: str) -> Response:
        """Predict for each of the table `rows`"""
        return _forward(backend().models)

    @blueprint.get("")
    @blueprint.arguments(PageQuery, location="query", unknown=RAISE)
    @blueprint.response(200, schemas.ModelList)
    def list_models(query: dict[str, Any]) -> Response:
        """List your models, newest first"""
        return _forward(backend().models)

    @blueprint.get("/<model_id>")
    @blueprint.response(200, schemas.Model)
    def show_model(model_id: str) -> Response:
        """Get a model's family and summary"""
        return _forward(backend().models)

    @blueprint.delete("/<model_id>")
    @blueprint.response(204)
    def delete_model(model_id: str) -> Response:
        """Delete a model"""
        return _forward(backend().models)

    return blueprint


spaces_blueprint = Blueprint("spaces", __name__, url_prefix="/v1/spaces", description="Vectors")


def _takes(schema: type) -> dict[str, Any]:
    return {"required": True, "content": {"application/json": {"schema": schema}}}


@spaces_blueprint.get("")
@spaces_blueprint.response(200, spaces.SpaceList)
def list_spaces() -> Response:
    """List the vector spaces"""
    return _forward(backend().embedding)


@spaces_blueprint.post("/<name>/vectors")
@spaces_blueprint.doc(requestBody=_takes(spaces.VectorsQuery))
@spaces_blueprint.response(200, spaces.Vectors)
def look_up(name: str) -> Response:
    """Look up the vectors of words or phrases"""
    return _forward(backend().embedding)


@spaces_blueprint.post("/<name>/nearest")
@spaces_blueprint.doc(requestBody=_takes(spaces.NearestQuery))
@spaces_blueprint.response(200, spaces.Nearest)
def find_nearest(name: str) -> Response:
    """Find the nearest words in the whole vocabulary"""
    return _forward(backend().embedding)


def _forward(service: Connection, room: slots.Slots = slots.asking) -> Response:
    # Quoted again, so that a name in the path cannot steer it to another inner route.
    path = "/".join(quote(part, safe="").replace(".", "%2E") for part in request.path.split("/"))
    headers = {
        name: request.headers.get(name, "application/json") for name in ("Content-Type", "Accept")
    }
    headers[OWNER_HEADER] = g.owner
    target = f"{path}?{urlencode(request.args)}"
    # The body waits on disk, since a client can be slow to send it and a slot slow to come.
    with tempfile.SpooledTemporaryFile(2**20) as body:
        shutil.copyfileobj(request.stream, body)
        body.seek(0)
        with room.held(g.owner):
            answer = service.request(request.method, target, body=body.read(), headers=headers)
    kept = {name: answer.headers[name] for name in ("Location",) if name in answer.headers}
    return Response(answer.data, answer.status, kept, content_type=answer.headers["Content-Type"])
