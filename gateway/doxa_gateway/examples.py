"""Each analysis's simulated inputs: as files, and as requests that are ready to send."""

import functools
import json
import shlex
from typing import Any

from flask import Response
from flask_smorest import Blueprint
from marshmallow import Schema, fields

import doxa
from doxa.errors import check_known
from doxa.framework.declarations import Example, find_analysis
from doxa.framework.params import load_params
from doxa.jsonvalues import plain
from doxa.tables.write import to_csv, to_json
from doxa_gateway.schemas import ResultTable, file_answer

_CURL = 'curl -H "Authorization: Bearer $DOXA_TOKEN"'
# A whole example would make the OpenAPI document a megabyte longer.
_SHOWN_ROWS = 3

blueprint = Blueprint(
    "inputs", __name__, url_prefix="/v1/analyses", description="Examples of input"
)


class ExampleInputs(Schema):
    params = fields.Dict()
    tables = fields.List(fields.Nested(ResultTable))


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
@blueprint.doc(responses=file_answer("The table.", "text/csv"))
def download_example(kind: str, table: str) -> Response:
    """Download one simulated table"""
    tables = _example(kind).tables
    check_known(table, tables, "The example has no table")
    return Response(to_csv(tables[table]), mimetype="text/csv")


@blueprint.get("/<kind>/example.json")
@blueprint.doc(responses=file_answer("A body for the analysis's submission.", "application/json"))
def download_example_request(kind: str) -> Response:
    """Download a whole JSON request, with simulated tables"""
    return Response(_json_request(kind), mimetype="application/json")


def json_example(kind: str) -> dict[str, Any]:
    """An OpenAPI example object."""
    return {
        "summary": f"The first {_SHOWN_ROWS} rows of each simulated table",
        "description": f"Too few to analyse. `/v1/analyses/{kind}/example.json` has them all.",
        "value": json.loads(_json_request(kind, _SHOWN_ROWS)),
    }


def curl_examples(kind: str) -> str:
    """Markdown with the commands that submit the example, as files and as JSON."""
    example, route = _example(kind), f"$DOXA_SERVER/v1/analyses/{kind}"
    form = [f"-F {name}=@{name}.csv" for name in example.tables]
    for name, value in plain(example.params).items():
        text = value if isinstance(value, str) else json.dumps(value)
        form.append(f"--form-string {shlex.quote(f'{name}={text}')}")
    submit = f'{_CURL} -H "Prefer: wait=60" "{route}/jobs"'
    as_files = [f'{_CURL} -O "{route}/example/{name}.csv"' for name in example.tables]
    as_files.append(" \\\n  ".join([submit, *form]))
    as_json = [
        f'{_CURL} -O "{route}/example.json"',
        f'{submit} \\\n  -H "Content-Type: application/json" --data-binary @example.json',
    ]
    blocks = {"With simulated files:": as_files, "The same as JSON:": as_json}
    return "\n\n".join(
        "\n".join([lead, "", "```sh", *lines, "```"]) for lead, lines in blocks.items()
    )


def _json_request(kind: str, rows: int | None = None) -> bytes:
    example = _example(kind)
    members = {name: to_json(table.iloc[:rows]) for name, table in example.tables.items()}
    # As the schema types them: a list of one is not shortened to its member.
    params = load_params(find_analysis(kind).inputs.schema, example.params)
    members |= {name: json.dumps(plain(params[name])).encode() for name in example.params}
    return b"{%s}" % b",".join(b'"%s":%s' % (name.encode(), text) for name, text in members.items())


@functools.cache
def _example(kind: str) -> Example:
    return doxa.example(kind)
