"""What the gateway's routes take and give, for validation and for the OpenAPI document."""

from collections.abc import Iterable
from typing import Any

from marshmallow import Schema, fields, validate

from doxa.framework.declarations import analyses
from doxa.server.http.app import Problem
from doxa.server.http.paging import PageQuery
from doxa.states import STATES


def _links(**options: Any) -> fields.Field:
    return fields.Dict(keys=fields.String(), values=fields.String(allow_none=True), **options)


class Job(Schema):
    id = fields.String()
    name = fields.String(metadata={"description": "By default, from its main table's file."})
    kind = fields.String()
    files = fields.Dict(
        keys=fields.String(),
        values=fields.List(fields.String()),
        metadata={"description": "The names of each table's files."},
    )
    simulated = fields.Boolean(metadata={"description": "Its inputs are doxa's own example."})
    rerun_of = fields.String(allow_none=True, metadata={"description": "The job that it reran."})
    finding = fields.String(allow_none=True)
    state = fields.String(validate=validate.OneOf(STATES))
    progress = fields.Float(validate=validate.Range(0, 1))
    attempts = fields.Integer(metadata={"description": "The most that any one shard has needed."})
    created = fields.DateTime()
    started = fields.DateTime(allow_none=True)
    finished = fields.DateTime(allow_none=True)
    params = fields.Dict(metadata={"description": "Every parameter, with the defaults filled in."})
    error = fields.Nested(Problem, allow_none=True)
    links = _links()


class JobQuery(PageQuery):
    kind = fields.String(load_default=None, validate=validate.OneOf(list(analyses())))
    state = fields.String(load_default=None, validate=validate.OneOf(STATES))
    search = fields.String(
        load_default="",
        validate=validate.Length(max=200),
        metadata={"description": "Words that must all be in its name, files, kind, finding or id."},
    )


class JobChanges(Schema):
    name = fields.String(required=True)


class StoredTable(Schema):
    header = fields.List(fields.String())
    row_count = fields.Integer()
    values = fields.Dict(
        keys=fields.String(),
        values=fields.List(fields.String()),
        metadata={"description": "The values of each column that has few."},
    )


class StoredTables(Schema):
    tables = fields.Dict(keys=fields.String(), values=fields.Nested(StoredTable))


class JobList(Schema):
    jobs = fields.List(fields.Nested(Job))
    total = fields.Integer()
    links = _links()


class Model(Schema):
    id = fields.String()
    family = fields.String()
    summary = fields.Dict()


class JobModel(Model):
    name = fields.String()


class ModelList(Schema):
    models = fields.List(fields.Nested(Model))
    total = fields.Integer()
    links = _links()


class Predictions(Schema):
    predictions = fields.List(fields.Dict())


class ResultTable(Schema):
    name = fields.String()
    rows = fields.Integer()
    columns = fields.List(fields.String())
    link = fields.String(metadata={"description": "The CSV file; .json and .parquet work too."})


class Result(Schema):
    finding = fields.String()
    methods = fields.String()
    summary = fields.Dict()
    warnings = fields.List(fields.String())
    tables = fields.List(fields.Nested(ResultTable))
    models = fields.List(fields.Nested(JobModel))
    provenance = fields.Dict()


class Catalogue(Schema):
    analyses = fields.List(fields.Dict())
    families = fields.List(fields.Dict())
    data_suffix = fields.String(
        metadata={"description": "A regular expression for the files of a folder that are read."}
    )


class Readiness(Schema):
    status = fields.String()
    workers = fields.Integer()


def file_answer(description: str, *media_types: str) -> dict[int, Any]:
    """The responses of a route that gives a file, which a generated client keeps as bytes."""
    content = {
        media_type.partition(";")[0]: {"schema": {"type": "string", "format": "binary"}}
        for media_type in media_types
    }
    return {200: {"description": description, "content": content}}


def suffix_among(suffixes: Iterable[str]) -> list[dict[str, Any]]:
    """The parameters of a route whose path ends in a format."""
    schema = {"type": "string", "enum": list(suffixes)}
    return [{"name": "suffix", "in": "path", "required": True, "schema": schema}]
