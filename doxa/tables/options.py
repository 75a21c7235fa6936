"""The parameters that say how to read users' tables."""

import codecs
from collections.abc import Callable
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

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


def _option(description: str, check: Callable[[Any], Any] | None = None) -> fields.Raw:
    return fields.Raw(
        load_default=None,
        validate=check and _each_table(check),
        metadata={"description": description},
    )


def _choice(description: str, *choices: str, also: tuple[str, ...] = ()) -> fields.Raw:
    return fields.Raw(
        load_default=None,
        validate=_each_table(validate.OneOf((*choices, *also))),
        metadata={"description": description, "choices": choices},
    )


class _Names(fields.List):
    """A list, or an object of lists."""

    def __init__(self, description: str) -> None:
        super().__init__(fields.Raw(), load_default=None, metadata={"description": description})

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return value


class ReadingOptions(Schema):
    """They apply wherever they fit. All but `FOR_ALL_TABLES` may be keyed by table."""

    columns = _option('Your names for our columns, such as {"estimate": "judgment"}.')
    where = _option(
        "Keeps the rows that meet conditions, such as Finished=1,site!=pilot,age>=18 or "
        '{"Finished": [1], "site": {"not": ["pilot"]}, "age": {"min": 18}}.'
    )
    layout = _choice(
        "long (the default) has a row for each answer. participant_rows has a row for each "
        "person and a column for each item or question, and participant_columns the reverse.",
        *("long", "participant_rows", "participant_columns"),
    )
    value_columns = _Names(
        "In a wide layout, the columns that hold the answers: names, patterns such as Q1_*, or "
        "ranges such as apple:yogurt. -Age leaves one out. By default, all that have no other use."
    )
    item_names = _choice(
        "Whether a wide table's items are named by their whole headers, or by the questions' "
        "wording. By default, by what differs between them.",
        *("headers", "wording"),
    )
    keep_columns = _Names("Other columns to store with the job, for reruns. The rest are dropped.")
    recode = _option(
        'For a column or an item: new values, as in {"sex": {"1": "male"}}; its labels from lowest '
        'to highest, as in {"rating": ["No", "Maybe", "Yes"]}; or {"Q3": "reverse 1-7"}.'
    )
    bands = _option('Cut points that turn numbers into groups, such as {"age": [18, 30, 65]}.')
    true_values = fields.List(
        fields.Raw(),
        load_default=None,
        metadata={"description": "The values that mean true, where they are not 1, true or yes."},
    )
    missing_values = _Names("Codes for no answer, such as -99, or certainty=9 for one column.")
    valid_values = _Names("Values that look like codes and are real answers, such as 99, or all.")
    spellings = fields.String(
        load_default=None,
        validate=validate.OneOf(("merge", "keep")),
        metadata={
            "description": "Whether to merge names that differ only in capitals, spacing or a full "
            "stop, or keep them apart. By default they are one, unless the data shows two."
        },
    )
    decimal = _choice(
        "The decimal mark, a point or a comma. Needed only where a number such as 1,234 could be "
        "read two ways.",
        *(".", ","),
        also=("point", "comma"),
    )
    percentages = _choice(
        "Whether 45% is 45 (points) or 0.45 (fractions). Needed only among plain numbers.",
        *("points", "fractions"),
    )
    hidden_rows = _choice("What to do with the rows that a workbook hides.", "keep", "drop")
    copies = _choice("What to do with files or rows that seem copies of others.", "keep", "drop")
    separator = _choice(
        "What separates a text file's columns. Needed only if they come out wrong.",
        *SEPARATORS,
        also=(",", ";", "|"),
    )
    sheet = _option(
        "The sheets to read as one table, by name, number or pattern, or all. In an R file, the "
        "data frames."
    )
    encoding = _option(
        "A text file's encoding, such as cp1252. Needed only if accented letters come out wrong.",
        _known_encoding,
    )
    as_read = fields.Boolean(
        load_default=None,
        metadata={
            "description": "Says that doxa has read these tables before, so that its questions "
            "about them are settled. Reruns set it."
        },
    )


READING_OPTIONS = tuple(ReadingOptions().fields)
FOR_ALL_TABLES = ("true_values", "spellings", "as_read")
