"""The parts of the OpenAPI document that derive from the analyses' declarations."""

from typing import Any

from flask_smorest import Api

from doxa import limits
from doxa.framework.declarations import Inputs
from doxa.framework.describe import header
from doxa.tables.columns import Table

WAIT = {
    "name": "Prefer",
    "in": "header",
    "schema": {"type": "string", "examples": ["wait=30"]},
    "description": "wait=N holds the answer until the job ends, for up to N seconds "
    f"(at most {limits.WAIT_SECONDS}).",
}
IDEMPOTENCY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "A repeated submission with the same key returns the first job.",
}


def request_body(api: Api, inputs: Inputs) -> dict[str, Any]:
    params = api.ma_plugin.converter.schema2jsonschema(inputs.schema)
    required = [t.name for t in inputs.tables if t.required] + params.get("required", [])

    def body(tables: dict[str, Any]) -> dict[str, Any]:
        properties = tables | params["properties"]
        return {"schema": {"type": "object", "properties": properties, "required": required}}

    files = {
        table.name: {"type": "string", "format": "binary", "description": _about(table)}
        for table in inputs.tables
    }
    rows = {table.name: _json_table(table) for table in inputs.tables}
    content = {"multipart/form-data": body(files), "application/json": body(rows)}
    return {"required": True, "content": content}


def _about(table: Table) -> str:
    return f"{table.description} Columns: {header(table)}."


def _json_table(table: Table) -> dict[str, Any]:
    cells = {column.name: {"description": column.description} for column in table.columns}
    as_rows = {"type": "array", "items": {"type": "object", "properties": cells}}
    return {"description": _about(table), "oneOf": [as_rows, {"type": "object"}]}
