"""The OpenAPI document: what derives from the declarations, and what generated clients need."""

import functools
import json
import re
from typing import Any

from flask import Flask
from flask_smorest import Api

from doxa import limits
from doxa.connection import PROBLEM
from doxa.framework.declarations import Inputs, analyses
from doxa.framework.describe import describe_inputs, header
from doxa.tables.columns import Table
from doxa_gateway.examples import curl_examples, json_example

_FORM = "multipart/form-data"
_FILE = {"type": "string", "format": "binary"}

INTRODUCTION = (
    "Send the header `Authorization: Bearer TOKEN` with each request. Submit a job, poll it until "
    "it has succeeded, and fetch its result. The curl examples take the server's address and the "
    "token from `DOXA_SERVER` and `DOXA_TOKEN`."
)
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


@functools.cache
def document(app: Flask, api: Api, files_only: bool) -> dict[str, Any]:
    """Made when it is first asked for, since that simulates the examples.

    A generated client sends JSON wherever it may. `files_only` makes one that uploads files.
    """
    spec = json.loads(json.dumps(api.spec.to_dict()), object_hook=_without_null_default)
    for rule in app.url_map.iter_rules():
        item = spec["paths"].get(re.sub(r"<(?:path:)?(\w+)>", r"{\1}", rule.rule), {})
        for method in item.keys() & {method.lower() for method in rule.methods or ()}:
            item[method]["operationId"] = rule.endpoint.rpartition(".")[2]
    # flask-smorest keeps only errors here, and takes them for plain JSON.
    for error in spec["components"]["responses"].values():
        error["content"] = {PROBLEM: error["content"]["application/json"]}
    for kind in analyses():
        submit = spec["paths"][f"/v1/analyses/{kind}/jobs"]["post"]
        submit["description"] += f"\n\n{curl_examples(kind)}"
        as_json = submit["requestBody"]["content"]["application/json"]
        as_json["examples"] = {"simulated": json_example(kind)}
    for path, item in spec["paths"].items():
        # A generated method takes its arguments in this order.
        names = re.findall(r"{(\w+)}", path)
        item.get("parameters", []).sort(key=lambda parameter: names.index(parameter["name"]))
        content = item.get("post", {}).get("requestBody", {}).get("content", {})
        if files_only and _FORM in content:
            content.pop("application/json", None)
    return spec


def request_body(api: Api, *alternatives: Inputs) -> dict[str, Any]:
    """Alternatives share one form, since client generators cannot offer a choice of forms."""
    tables = {table.name: table for inputs in alternatives for table in inputs.tables}
    params: dict[str, Any] = {}
    needs = []
    for inputs in alternatives:
        schema = api.ma_plugin.converter.schema2jsonschema(inputs.schema)
        in_order = (param["name"] for param in describe_inputs(inputs)["parameters"])
        params |= {name: schema["properties"][name] for name in in_order}
        needs.append([t.name for t in inputs.tables if t.required] + schema.get("required", []))
    required = [name for name in needs[0] if all(name in other for other in needs)]
    for name, param in params.items():
        # Clients send a default, which an alternative without that parameter would refuse.
        if not all(name in inputs.schema.fields for inputs in alternatives):
            param.pop("default", None)

    def body(tables: dict[str, Any]) -> dict[str, Any]:
        return {"schema": {"type": "object", "properties": tables | params, "required": required}}

    files = {name: {**_FILE, "description": _about(table)} for name, table in tables.items()}
    rows = {name: _json_table(table) for name, table in tables.items()}
    # A generated client takes the first one's fields, and labels them as JSON whichever it is.
    content = {"application/json": body(rows), _FORM: body(files)}
    return {"required": True, "content": content}


def any_tables() -> dict[str, Any]:
    """A form with a file for any table of any analysis."""
    names = sorted({name for kind in analyses().values() for name in kind.inputs.table_names})
    properties = dict.fromkeys(names, _FILE) | {
        name: {"type": "string"} for name in ("sheet", "encoding")
    }
    return {"content": {_FORM: {"schema": {"type": "object", "properties": properties}}}}


def _without_null_default(node: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI Generator would copy it into its code as `null`, whatever the language."""
    return {key: value for key, value in node.items() if (key, value) != ("default", None)}


def _about(table: Table) -> str:
    return f"{table.description} Columns: {header(table)}."


def _json_table(table: Table) -> dict[str, Any]:
    """Rows have no fixed properties, since a generated client would drop every other column."""
    lines = [f"{table.description} An array of rows, or an object of columns.", ""]
    for column in table.columns:
        optional = "" if column.required else " (optional)"
        lines.append(f"- `{column.name}`{optional}: {column.description}")
    row = {"type": "object", "additionalProperties": True}
    return {"description": "\n".join(lines), "type": "array", "items": row}
