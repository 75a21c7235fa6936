"""The parameters that say how to read users' tables."""

from marshmallow import Schema, fields


class ReadingOptions(Schema):
    true_values = fields.List(
        fields.Raw(),
        load_default=None,
        metadata={"description": "The values that mean true, where they are not 1, true or yes."},
    )
