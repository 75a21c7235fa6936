"""The input tables of raking and of prevalence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from doxa.analyses.survey.names import (
    RESERVED,
    chosen_outcomes,
    chosen_variables,
    distinct,
    population_variables,
)
from doxa.errors import InputError
from doxa.tables.columns import Column, Reading, Table, header_key

_COUNT_HEADERS = ("n", "count", "freq", "frequency", "proportion", "wt", "pwgtp", "perwt")


def _population_columns(reading: Reading) -> Iterator[Column]:
    header = distinct(reading.header, header_key)
    counts = [header[name] for name in _COUNT_HEADERS if name in header]
    if counts and "weight" not in header:
        raise InputError(
            f"Table 'population' has no column 'weight', so each row would count once, but its "
            f"column {counts[0]!r} looks like one. Rename it to 'weight', or else remove it.",
            table="population",
            column=counts[0],
        )
    theirs = reading.headers.get("respondents", ())
    return _categorical(population_variables(reading.header, theirs, reading.params["variables"]))


def _respondent_columns(reading: Reading) -> Iterator[Column]:
    """The raking variables, the columns that results are wanted by, and the outcomes."""
    names: list[str] = []
    categories: dict[str, tuple[str, ...]] = {}
    chosen = reading.params["variables"]
    if "targets" in reading.tables:
        targets = reading.tables["targets"]
        names = list(chosen_variables(targets["variable"].unique(), chosen).values())
        for name, own in targets.groupby("variable")["category"]:
            categories[header_key(name)] = (*categories.get(header_key(name), ()), *own.dropna())
    elif "population" in reading.tables:
        names = population_variables(reading.tables["population"], reading.header, chosen)
        for name, own in reading.tables["population"].select_dtypes("category").items():
            categories[header_key(name)] = tuple(own.cat.categories)
    names += [name for name in reading.params["by"] or () if not _only_in_ratings(name, reading)]
    for column in _categorical(names):
        yield replace(column, categories=categories.get(header_key(column.name), ()))
    taken = distinct([*names, "stratum", "cluster"], header_key)
    outcomes = chosen_outcomes(reading.params.get("outcomes"), reading.header)
    for k, name in distinct(outcomes, header_key).items():
        if k in ("participant", "baseweight"):
            raise InputError(
                f"{name!r} cannot be an outcome, since that column has its own meaning. Rename it.",
                parameter="outcomes",
            )
        if k not in taken:
            yield Column(name, "outcome", "An outcome.", blank=True, role="answer")


def _rating_columns(reading: Reading) -> Iterator[Column]:
    """The statements that a wide table's headers name, and the conditions that it holds."""
    if "statements" in reading.tables:
        yield replace(_STATEMENT, categories=tuple(reading.tables["statements"]["statement"]))
    conditions = [name for name in reading.params["by"] or () if _only_in_ratings(name, reading)]
    yield from _categorical(name for name in conditions if header_key(name) not in RATINGS.names)


def _only_in_ratings(name: str, reading: Reading) -> bool:
    def has(table: str) -> bool:
        return header_key(name) in distinct(reading.headers.get(table, ()), header_key)

    return "respondents" not in reading.headers or (has("ratings") and not has("respondents"))


def _categorical(names: Iterable[str]) -> Iterator[Column]:
    for k, name in distinct(names, header_key).items():
        if k in RESERVED:
            raise InputError(
                f"{name!r} cannot be a variable, since that column has its own meaning. Rename it.",
                column=name,
            )
        yield Column(name, "text", "A demographic variable.", blank=True)


_PARTICIPANT = Column("participant", "text", "The person's id.", role="person")
_EACH_PARTICIPANT = replace(_PARTICIPANT, kind="id")
_STATEMENT = Column("statement", "text", "The statement's name or id.", role="item")
_DESIGN = [
    Column(name, "text", description, required=False, blank=True)
    for name, description in [
        ("stratum", "The stratum that the person was sampled from, for standard errors."),
        ("cluster", "The school, household or other unit that the person was sampled with."),
    ]
]

TARGETS = Table(
    "targets",
    "The population's share of each category of each variable. Give this or `population`.",
    [
        Column("variable", "text", "A column of `respondents`."),
        Column("category", "text", "One of its values, in any letter case.", blank=True),
        Column("proportion", "number", "A share, a percentage or a count."),
    ],
    required=False,
)
POPULATION = Table(
    "population",
    "Census-style rows, with a column for each raking variable. Give this or `targets`.",
    [Column("weight", "number", "How many people the row stands for.", required=False)],
    required=False,
    more=_population_columns,
)
RESPONDENTS = Table(
    "respondents",
    "One row for each person, with a column for each demographic variable.",
    [
        _EACH_PARTICIPANT,
        Column("base_weight", "number", "A design weight to start from.", required=False),
        *_DESIGN,
    ],
    more=_respondent_columns,
)
RATINGS = Table(
    "ratings",
    "How likely each person finds each statement. Repeats within a wave are averaged.",
    [
        _PARTICIPANT,
        _STATEMENT,
        Column(
            "rating",
            "number",
            "From 0 (surely false) to 100 (surely true).",
            blank=True,
            role="answer",
            scale="rating_range",
        ),
        Column(
            "prediction",
            "number",
            "The percentage of people that they expect to think it true.",
            required=False,
            blank=True,
            role="answer",
        ),
        Column(
            "wave",
            "text",
            "When they rated it, such as before or after a treatment.",
            required=False,
        ),
        *_DESIGN,
    ],
    more=_rating_columns,
    wide=("statement", "rating"),
)
STATEMENTS = Table(
    "statements",
    "One row for each statement.",
    [
        replace(_STATEMENT, kind="id"),
        Column("factual", "boolean", "Whether the evidence supports it."),
        Column(
            "group",
            "text",
            "Its topic, for scores by topic.",
            required=False,
            blank=True,
            is_name=True,
        ),
        Column("text", "text", "Its wording.", required=False, blank=True),
    ],
)
WEIGHTS = Table(
    "weights",
    "Ready-made weights, in place of raking.",
    [_EACH_PARTICIPANT, Column("weight", "number", "On any scale.", blank=True)],
    required=False,
)
CHECKS = Table(
    "checks",
    "Attention checks. Those who fail are excluded before raking.",
    [
        _PARTICIPANT,
        Column("check", "text", "The check's name.", role="item"),
        Column(
            "passed",
            "boolean",
            "Whether they passed. Empty is a failure.",
            blank=True,
            role="answer",
        ),
        Column("required", "boolean", "Whether failing it excludes.", required=False, blank=True),
    ],
    required=False,
    wide=("check", "passed"),
)
