"""The tables that the analyses and models of estimates read."""

from collections.abc import Iterator

from doxa.errors import InputError
from doxa.tables.columns import Column, Reading, Table, header_key


def _dimensions(reading: Reading) -> Iterator[Column]:
    for name in reading.header:
        if name.strip().casefold() not in ("item", "domain"):
            yield Column(name, "number", "A dimension of the vectors.", if_numeric=True)


def _conditions(reading: Reading) -> Iterator[Column]:
    for name in dict.fromkeys(reading.params.get("by") or []):
        if header_key(name) in {column.name for column in ESTIMATES.columns} - {"trial"}:
            raise InputError(
                f"'by' cannot be {name!r}, which has a role of its own. Name a column of groups, "
                "conditions or times.",
                parameter="by",
            )
        yield Column(name, "text", "A group, condition or time to compare.", blank=True)


_LOOKUP = Column(
    "lookup", "text", "The text to look up in place of the item's name.", required=False, blank=True
)
_ROW_DOMAIN = Column("domain", "text", "Needed if the model has several domains.", required=False)

ESTIMATES = Table(
    "estimates",
    "One row for each estimate that a person gave.",
    [
        Column("participant", "text", "Who gave the estimate.", role="person"),
        Column(
            "item",
            "text",
            "What was judged, as a word or phrase.",
            told_apart_by=("truth", "lookup", "domain"),
            role="item",
        ),
        Column("estimate", "number", "The number that they gave.", blank=True, role="answer"),
        Column("truth", "number", "The item's true value.", required=False, blank=True),
        Column("domain", "text", "The quantity judged. Each is analysed apart.", required=False),
        _LOOKUP,
        # Not a number, so that a label such as "practice" refuses no file.
        Column(
            "trial",
            "choice",
            "The trial's number, to tell a drift over the session from beliefs.",
            required=False,
            blank=True,
            role="order",
            aliases=("trial_index", "trial_number", "trial_nr"),
        ),
    ],
    wide=("item", "estimate"),
    more=_conditions,
)
VECTORS = Table(
    "vectors",
    "Your own cues or vectors, used as given in place of a space. Columns of text are left out.",
    [Column("item", "text", "The item, as in the estimates.")],
    required=False,
    more=_dimensions,
)
ITEM_ROWS = Table(
    "rows",
    "The items whose estimates to predict.",
    [Column("item", "text", "Any word or phrase."), _ROW_DOMAIN, _LOOKUP],
)
TRUTH_ROWS = Table(
    "rows",
    "The true values whose estimates to predict.",
    [
        Column("truth", "number", "A true value."),
        Column("item", "text", "A name, which is passed through.", required=False, blank=True),
        _ROW_DOMAIN,
    ],
)
RESPONSES = [
    Table(
        "words",
        "The words to score. Without it, the 5,000 most frequent English words.",
        [Column("word", "text", "A word or phrase.")],
        required=False,
    ),
    Table(
        "ratings",
        "How related people find words to the low (negative) or high (positive) end.",
        [
            Column("participant", "text", "Who rated.", role="person"),
            Column("word", "text", "The word that was rated.", role="item"),
            Column("rating", "number", "The rating.", blank=True, role="answer"),
        ],
        required=False,
        wide=("word", "rating"),
    ),
    Table(
        "lists",
        "The words that came to people's minds for the high and the low end.",
        [
            Column("participant", "text", "Who listed the word.", role="person"),
            Column("condition", "text", "Which end they were asked about."),
            Column("position", "number", "The word's position in the list, from 1.", role="order"),
            Column("word", "text", "The word.", blank=True, is_name=True),
        ],
        required=False,
    ),
    Table(
        "protocols",
        "People's accounts, in English, of how they reached high and low estimates.",
        [
            Column("participant", "text", "Whose account it is.", role="person"),
            Column("condition", "text", "Which end it is about."),
            Column("text", "text", "What they said or wrote.", blank=True),
        ],
        required=False,
    ),
]
