"""The route that shows how tables are read, before a job is submitted."""

from typing import Any

from flask import g
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from doxa.errors import InputError, listing
from doxa.framework.declarations import find_analysis
from doxa.framework.params import load_params
from doxa.server.http.body import given_in_body, receive_body
from doxa.tables.preview import preview
from doxa_gateway import slots
from doxa_gateway.openapi import any_tables

blueprint = Blueprint(
    "previews", __name__, url_prefix="/v1/analyses", description="How tables are read"
)


class Previews(Schema):
    tables = fields.Dict(
        keys=fields.String(),
        values=fields.Dict(),
        metadata={
            "description": "For each table: its header, first rows and row_count; the values of "
            "columns that have few; the matches for our columns; the counts of observations, "
            "people and items; notes on how it was read; and the faults that would stop a job, "
            "with their remedies."
        },
    )


@blueprint.post("/<kind>/preview")
@blueprint.doc(requestBody=any_tables())
@blueprint.response(200, Previews)
def preview_tables(kind: str) -> dict[str, Any]:
    """See how tables are read

    Send any of a submission's tables, and its parameters. Nothing is stored.
    """
    inputs = find_analysis(kind).inputs
    receive_body()
    with slots.reading.held(g.owner):
        sources, values = inputs.split(given_in_body(inputs.table_names))
        if not sources:
            raise InputError(f"Send a table to look at: {listing(inputs.table_names)}.")
        return {"tables": preview(inputs.tables, sources, load_params(inputs.schema, values))}
