"""The requests and answers of the public routes on spaces."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_load, validate, validates_schema

from doxa.errors import suggestion
from doxa.jsonvalues import parse_json
from doxa.spaces.interface import CASES

MOST_ITEMS = 10_000
MOST_CHARACTERS = 1_000
MOST_QUERIES = 1_000
MOST_RETURNED = 100_000


def _about(description: str) -> dict[str, str]:
    return {"description": description}


def _texts(most: int, description: str, **options: Any) -> fields.List:
    text = fields.String(validate=validate.Length(max=MOST_CHARACTERS))
    return fields.List(text, validate=_up_to(most), metadata=_about(description), **options)


def _up_to(most: int) -> validate.Length:
    return validate.Length(1, most, error=f"Give from 1 to {most:,} in one request.")


class _Query(Schema):
    case = fields.String(
        load_default="auto",
        validate=validate.OneOf(CASES),
        metadata=_about("The case to try first. With auto, the texts settle it together."),
    )

    @pre_load
    def _as_declared(self, given: dict[str, Any], **_: Any) -> dict[str, Any]:
        """A form holds a list as JSON text, and R mixes up scalars and lists of one."""
        values = {}
        for name, value in given.items():
            if name not in self.fields:
                raise ValidationError(f"Unknown parameter. {suggestion(name, self.fields)}", name)
            many = isinstance(self.fields[name], fields.List)
            if many and isinstance(value, str) and value.startswith("["):
                value = parse_json(f"The parameter {name!r}", value)
            if many and not isinstance(value, list):
                value = [value]
            elif not many and isinstance(value, list) and len(value) == 1:
                value = value[0]
            if name == "vectors" and value and not isinstance(value[0], list):
                value = [value]
            values[name] = value
        return values

    def _require_one(self, query: dict[str, Any], first: str, second: str) -> None:
        if (first in query) == (second in query):
            raise ValidationError(f"Give either {first!r} or {second!r}, as a list.")


class VectorsQuery(_Query):
    items = _texts(MOST_ITEMS, "The words or phrases of one domain.")
    words = _texts(MOST_ITEMS, "Another name for items.")

    @validates_schema
    def _check(self, query: dict[str, Any], **_: Any) -> None:
        self._require_one(query, "items", "words")


class NearestQuery(_Query):
    words = _texts(MOST_QUERIES, "Words or phrases, each of which gets its own neighbours.")
    vectors = fields.List(
        fields.List(fields.Float()),
        validate=_up_to(MOST_QUERIES),
        metadata=_about("Vectors in place of words, such as a belief model's weights."),
    )
    count = fields.Integer(
        load_default=10,
        validate=validate.Range(min=1),
        metadata=_about(f"Neighbours for each query; at most {MOST_RETURNED:,} in all."),
    )

    @validates_schema
    def _check(self, query: dict[str, Any], **_: Any) -> None:
        self._require_one(query, "words", "vectors")
        if len({len(vector) for vector in query.get("vectors", [])}) > 1:
            raise ValidationError("Give vectors that are all of one length.", "vectors")


class SpaceSummary(Schema):
    name = fields.String()
    sha256 = fields.String(metadata=_about("Of the file that the space was made from."))
    dimensions = fields.Integer()
    words = fields.Integer(allow_none=True, metadata=_about("Null if it encodes any phrase."))


class ListedSpace(SpaceSummary):
    default = fields.Boolean()
    installed = fields.Boolean()
    note = fields.String(metadata=_about("About a space that is not installed."))


class SpaceList(Schema):
    spaces = fields.List(fields.Nested(ListedSpace))


class _Match(Schema):
    item = fields.String()
    matched = fields.String(allow_none=True, metadata=_about("What was found in the space."))
    method = fields.String(metadata=_about("exact, variant, words, partial or missing."))
    ambiguous = fields.Boolean(metadata=_about("Its forms in two cases are far apart."))
    suggestions = fields.List(fields.String(), metadata=_about("Near spellings, if it is missing."))


class ItemVector(_Match):
    vector = fields.List(
        fields.Float(), allow_none=True, metadata=_about("Of unit length; null if it is missing.")
    )


class Vectors(Schema):
    space = fields.Nested(SpaceSummary)
    case = fields.String()
    items = fields.List(fields.Nested(ItemVector))


class Neighbour(Schema):
    word = fields.String()
    cosine = fields.Float()
    score = fields.Float(metadata=_about("The query's dot product with the word's unit vector."))


class Neighbourhood(_Match):
    """A query that is a vector has `neighbours` alone."""

    neighbours = fields.List(fields.Nested(Neighbour))


class Nearest(Schema):
    space = fields.Nested(SpaceSummary)
    results = fields.List(fields.Nested(Neighbourhood))
