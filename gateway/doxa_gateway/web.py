"""The web page and the API reference, and the routes that only a form has need of."""

import functools
from pathlib import Path
from typing import Any

import flask
from flask import Response, send_from_directory
from flask_smorest import Blueprint
from marshmallow import Schema, fields

import doxa
from doxa.errors import NotFoundError, suggestion
from doxa.framework.declarations import Example
from doxa.jsonvalues import plain
from doxa.report.page import style_source
from doxa.tables.write import to_csv
from doxa_gateway.auth import open_to_all
from doxa_gateway.schemas import ResultTable

_STATIC = Path(__file__).with_name("static")
# Stated here, since a machine's own list of types can have .js wrong.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

# A plain Flask blueprint's routes stay out of the OpenAPI document.
pages = flask.Blueprint("pages", __name__)
blueprint = Blueprint(
    "inputs", __name__, url_prefix="/v1/analyses", description="Examples of input"
)


class ExampleInputs(Schema):
    params = fields.Dict()
    tables = fields.List(fields.Nested(ResultTable))


@pages.get("/", defaults={"name": "index.html"})
@pages.get("/docs", defaults={"name": "docs.html"})
@open_to_all
def page(name: str) -> Response:
    return static_file(name)


@pages.get("/static/<name>")
@open_to_all
def static_file(name: str) -> Response:
    response = send_from_directory(_STATIC, name, mimetype=_MEDIA_TYPES.get(Path(name).suffix))
    # A report is shown in a frame, which inherits this policy: hence its style and data: images.
    response.headers["Content-Security-Policy"] = (
        f"default-src 'none'; script-src 'self'; style-src 'self' {style_source()}; "
        "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'self'"
    )
    response.headers["Referrer-Policy"] = "no-referrer"
    return response


@blueprint.get("/<kind>/example")
@blueprint.response(200, ExampleInputs)
def show_example(kind: str) -> dict[str, Any]:
    """List an analysis's simulated tables, and the parameters to run them with"""
    example, folder = _example(kind), f"/v1/analyses/{kind}/example"
    tables = [
        {"name": name, "rows": len(table), "columns": list(table), "link": f"{folder}/{name}.csv"}
        for name, table in example.tables.items()
    ]
    return {"params": plain(example.params), "tables": tables}


@blueprint.get("/<kind>/example/<table>.csv")
@blueprint.doc(responses={200: {"description": "The table, as CSV."}})
def download_example(kind: str, table: str) -> Response:
    """Download one simulated table"""
    tables = _example(kind).tables
    if table not in tables:
        raise NotFoundError(f"The example has no table {table[:60]!r}. {suggestion(table, tables)}")
    return Response(to_csv(tables[table]), mimetype="text/csv")


@functools.cache
def _example(kind: str) -> Example:
    return doxa.example(kind)
