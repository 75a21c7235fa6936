"""The parameters that every call takes, and how all parameters are read."""

import re
import secrets
from collections.abc import Mapping
from typing import Any

import msgpack
from marshmallow import Schema, ValidationError, fields, validate

from doxa import limits
from doxa.errors import InputError, LimitError
from doxa.jsonvalues import parse_json, plain
from doxa.tables.options import ReadingOptions


class Params(ReadingOptions):
    """The base of each declared schema.

    Give every field a `load_default` (None if it has none). Its metadata make the web form:

    | description | what it does. Every field has one |
    | section     | the title of its group of settings. Those without one come first |
    | automatic   | with no default, what is used: a few words, or for a list of choices the list |
    | without     | what is used instead when the data lack a column: {column: list} |
    | columns_of  | the tables whose undeclared columns are its values |
    | including   | beside `columns_of`, the declared columns that it may name too |
    | values_of   | the columns whose cells are its values, or an object's keys: ["table.column"].
                    Beside `columns_of`, they name the default columns; "table" is its header |
    | prefix      | beside `columns_of`, how the default columns' names start |
    | ends        | it is a range, which needs "both" ends or "either" |
    | model_of    | it is the id of a fitted model of this family |
    """

    seed = fields.Integer(
        load_default=None,
        validate=validate.Range(0, 2**53),
        metadata={
            "description": "Fixes every random draw. One is drawn if none is given.",
            "automatic": "drawn at random",
        },
    )


class Sweepable(Schema):
    sweep = fields.Dict(
        keys=fields.String(),
        load_default=None,
        metadata={
            "description": "Runs the analysis at every combination of these parameters' values, "
            'such as {"seed": [1, 2, 3]}.'
        },
    )


def scale_ends(description: str, **metadata: Any) -> fields.List:
    """A parameter that gives a rating scale's lowest and highest values."""

    def increasing(ends: list[float]) -> None:
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValidationError("Give the scale's lowest and highest values, such as 1,7.")

    return fields.List(
        fields.Float(),
        load_default=None,
        validate=increasing,
        metadata={"description": description, "ends": "both", **metadata},
    )


def load_params(schema: Params, given: Mapping[str, Any]) -> dict[str, Any]:
    """Typed parameters with every default, from Python values, JSON or a form's text."""
    values = {}
    for name, value in given.items():
        values[name] = _as_declared(name, schema.fields[name], value)
        _check_storable(name, values[name])
    try:
        params = schema.load({name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        raise refusal(error.normalized_messages(), given) from None
    if params["seed"] is None:
        params["seed"] = secrets.randbelow(2**31)
    return params


def refusal(messages: Mapping[str, Any], given: Mapping[str, Any]) -> InputError:
    """The first of marshmallow's nested messages, with the parameter and the value it is about."""
    name, reason = next(iter(messages.items()))
    while not isinstance(reason, str):
        reason = next(iter(reason.values() if isinstance(reason, dict) else reason))
    if name == "_schema":
        return InputError(reason)
    shown = f" cannot be {given[name]!r:.200}" if name in given else ""
    return InputError(f"The parameter {name[:100]!r}{shown}: {reason}", parameter=name[:100])


def _as_declared(name: str, field: fields.Field, value: Any) -> Any:
    """Undo what forms, shells and R do to a value: all is text, or a list of one is a scalar."""
    if not isinstance(value, float):  # NaN is to be refused, not taken for the default.
        value = plain(value)
    if value == {}:
        return None
    many = isinstance(field, fields.List | fields.Tuple)
    if isinstance(value, list) and len(value) == 1 and not many:
        value = value[0]
    if isinstance(value, str):
        value = value.strip()
        if value == "" or (value == "NA" and isinstance(field, fields.Number)):
            return None
        if value[0] in "[{":
            return _as_declared(name, field, parse_json(f"The parameter {name!r}", value))
        if many:
            return [part.strip() for part in value.split(",")]
        if isinstance(field, fields.Integer) and re.fullmatch(r"\d(\.\d+)?e\+?\d\d?", value):
            value = float(value)
    if many and not isinstance(value, list | dict | None):
        return [value]
    if isinstance(field, fields.Integer) and isinstance(value, float) and not value.is_integer():
        raise InputError(
            f"The parameter {name!r} cannot be {value}: give a whole number.", parameter=name
        )
    if isinstance(field, fields.String) and isinstance(value, int):
        return str(value)
    return value


def _check_storable(name: str, value: Any) -> None:
    try:
        if not _is_deeper(value, limits.PARAMETER_DEPTH):
            _check_size(name, len(msgpack.packb(value)))
            return
        fault = f"is nested more than {limits.PARAMETER_DEPTH} deep. Give it flat values"
    except (OverflowError, UnicodeError, TypeError):
        fault = "holds what is not valid text or a number of usual size. Give such a value as text"
    raise InputError(f"The parameter {name!r} {fault}.", parameter=name)


def _check_size(name: str, size: int) -> None:
    """Parameters stand in the job's record, which every poll, list and shard reads."""
    if size > limits.FIELD_BYTES:
        raise LimitError(
            f"The parameter {name!r} is longer than {limits.FIELD_BYTES >> 20} MB. Give fewer "
            "values, or make the change in the table itself.",
            parameter=name,
        )


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(member, levels - 1) for member in members)
