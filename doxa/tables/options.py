"""The parameters that say how to read users' tables."""

import codecs
from collections.abc import Callable
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

LAYOUTS = ("long", "participant_rows", "participant_columns")
# A file of one column is split at a character that no text has.
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " ", "none": "\x1f"}


def _each_table(check: Callable[[Any], Any]) -> Callable[[Any], None]:
    """Validates one value, or an object with a value for each table."""

    def check_all(given: Any) -> None:
        for value in given.values() if isinstance(given, dict) else [given]:
            check(value[0] if isinstance(value, list) and len(value) == 1 else value)

    return check_all


def _known_encoding(name: Any) -> None:
    try:
        b"a".decode(codecs.lookup(str(name)).name, errors="ignore")
    except (LookupError, ValueError):
        raise ValidationError("Name an encoding, such as utf-8, cp1252 or shift-jis.") from None


def _option(description: str, check: Callable[[Any], Any] | None = None, **more: Any) -> fields.Raw:
    return fields.Raw(
        load_default=None,
        validate=check and _each_table(check),
        metadata={"description": description, **more},
    )


class _Names(fields.List):
    """A list, or an object with a list for each table."""

    def __init__(self, description: str) -> None:
        super().__init__(fields.Raw(), load_default=None, metadata={"description": description})

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return value


class ReadingOptions(Schema):
    """They apply wherever they fit. All but `true_values` and `spellings` may be keyed by table."""

    columns = _option('Your names for our columns, such as {"estimate": "judgment"}.')
    where = _option(
        'Keeps the rows whose column has one of these values, such as {"Finished": [1]}.'
    )
    layout = _option(
        "long (the default) has a row for each answer. participant_rows has a row for each "
        "person and a column for each item or question, and participant_columns the reverse.",
        validate.OneOf(LAYOUTS),
        choices=LAYOUTS,
    )
    value_columns = _Names(
        "In a wide layout, the columns that hold the answers: names, patterns such as Q1_*, or "
        "ranges such as apple:yogurt. By default, all that have no other use."
    )
    keep_columns = _Names("Other columns to store with the job, for reruns. The rest are dropped.")
    true_values = fields.List(
        fields.Raw(),
        load_default=None,
        metadata={"description": "The values that mean true, where they are not 1, true or yes."},
    )
    missing_values = _Names("Codes that stand for no answer, such as -99.")
    spellings = fields.String(
        load_default=None,
        validate=validate.OneOf(("merge", "keep")),
        metadata={
            "description": "Whether to merge names that differ only in capitals, spacing or a full "
            "stop, or keep them apart. By default they are one, unless the data shows two."
        },
    )
    decimal = _option(
        "The decimal mark, a point or a comma. Needed only where a number such as 1,234 could be "
        "read two ways.",
        validate.OneOf((".", ",", "point", "comma")),
        choices=(".", ","),
    )
    separator = _option(
        "What separates a text file's columns. Needed only if they come out wrong.",
        validate.OneOf((*SEPARATORS, ",", ";", "|")),
        choices=tuple(SEPARATORS),
    )
    sheet = _option("The sheet to read, by name or number, where a workbook has several.")
    encoding = _option(
        "A text file's encoding, such as cp1252. Needed only if accented letters come out wrong.",
        _known_encoding,
    )


READING_OPTIONS = tuple(ReadingOptions().fields)
