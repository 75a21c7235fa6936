"""Declarations as plain data, from which the web form, the options and the reference are made."""

from typing import Any

from marshmallow import fields, validate

from doxa.framework.declarations import Analysis, Family, Inputs
from doxa.framework.params import Params, Sweepable
from doxa.tables.columns import Table
from doxa.tables.options import READING_OPTIONS

_COMMON = {*Params().fields, *Sweepable().fields}
_TYPES = (
    (fields.Boolean, "boolean"),
    (fields.Integer, "integer"),
    (fields.Number, "number"),
    (fields.String, "text"),
    ((fields.List, fields.Tuple), "list"),
    (fields.Mapping, "object"),
)
_FOR_THE_FORM = (
    "section",
    "automatic",
    "without",
    "columns_of",
    "including",
    "values_of",
    "prefix",
    "ends",
    "model_of",
)


def describe_analysis(analysis: Analysis) -> dict[str, Any]:
    return {
        "kind": analysis.kind,
        "title": analysis.title,
        "description": analysis.description,
        **describe_inputs(analysis.inputs),
        "results": dict(analysis.results),
        "references": list(analysis.references),
    }


def describe_family(family: Family) -> dict[str, Any]:
    return {
        "family": family.name,
        "description": family.description,
        "fit": describe_inputs(family.fit),
        "predict": describe_inputs(family.predict),
    }


def describe_inputs(inputs: Inputs) -> dict[str, Any]:
    """A parameter's `group` is own, common (to all kinds) or reading (about files)."""
    parameters = [_parameter(name, field) for name, field in inputs.schema.fields.items()]
    parameters.sort(key=lambda parameter: ("own", "common", "reading").index(parameter["group"]))
    return {"tables": [_table(table) for table in inputs.tables], "parameters": parameters}


def header(table: Table) -> str:
    """The columns' names, the optional ones in brackets."""
    return ", ".join(c.name if c.required else f"[{c.name}]" for c in table.columns)


def _table(table: Table) -> dict[str, Any]:
    columns = [
        {key: getattr(c, key) for key in ("name", "kind", "required", "description", "role")}
        | {"filled_in": c.is_filled_in}
        for c in table.columns
    ]
    return {
        "name": table.name,
        "description": table.description,
        "required": table.required,
        "wide": table.wide,
        "header": header(table),
        "columns": columns,
    }


def _parameter(name: str, field: fields.Field) -> dict[str, Any]:
    default = field.load_default() if callable(field.load_default) else field.load_default
    rules = getattr(field, "inner", field).validators + field.validators
    choices = [rule.choices for rule in rules if isinstance(rule, validate.OneOf)]
    return {
        "name": name,
        "group": _group(name),
        "type": next((label for kind, label in _TYPES if isinstance(field, kind)), "any"),
        "required": field.required,
        "default": None if field.required else default,
        "choices": list(choices[0] if choices else field.metadata.get("choices", [])),
        "description": field.metadata["description"],
        **{key: field.metadata.get(key) for key in _FOR_THE_FORM},
    }


def _group(name: str) -> str:
    if name in READING_OPTIONS:
        return "reading"
    return "common" if name in _COMMON else "own"
