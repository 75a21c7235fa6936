"""A request's tables and parameters, from a multipart form or a JSON object."""

import codecs
from collections.abc import Collection
from typing import Any

from flask import abort, request

from doxa import limits
from doxa.errors import InputError, listing
from doxa.jsonvalues import parse_json
from doxa.tables.sources import JsonTable, Upload


def receive_body() -> None:
    """Wait for the whole body, which a slow client may take long to send. Files go to disk."""
    if request.mimetype == "multipart/form-data":
        request.files.keys()
    elif len(request.get_data()) >= limits.JSON_BYTES:
        abort(413)  # A chunked body is cut at the limit without a word.


def given_in_body(tables: Collection[str]) -> dict[str, Any]:
    """Everything in the body by name. A table is only ever its content, never a path to open."""
    if request.args:
        raise InputError(f"Put {listing(request.args)} in the body. The URL takes no parameters.")
    receive_body()
    # curl -d labels JSON as a form, unless it is told otherwise.
    if request.is_json or request.get_data().removeprefix(codecs.BOM_UTF8).lstrip()[:1] == b"{":
        given = parse_json("The body", request.get_data() or b"{}")
    else:
        given = {name: _one_or_all(values) for name, values in request.form.lists()}
        if request.get_data() and not given:
            raise InputError("Send a multipart form (curl -F table=@file.csv) or a JSON object.")
    if not isinstance(given, dict):
        raise InputError("The body must be one JSON object, of tables and parameters by name.")
    for name in given.keys() & set(tables):
        given[name] = _inline_table(name, given[name])
    for name, files in request.files.lists():
        uploads = [Upload(file.filename or name, file.read()) for file in files]
        # R and browsers send a long parameter as a file.
        values = uploads if name in tables else [u.data.decode(errors="replace") for u in uploads]
        given[name] = _one_or_all(values)
    return given


def _inline_table(name: str, value: Any) -> JsonTable | None:
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        value = parse_json(f"The table {name!r}", value)
    if value is None or value == "":
        return None
    if not isinstance(value, list | dict):
        raise InputError(
            f"The table {name!r} must be a file or JSON rows, and the server opens no paths. "
            f"With curl, put @ before the file's name: -F {name}=@file.csv",
            table=name,
        )
    return JsonTable(value)


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
