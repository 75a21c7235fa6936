"""All that a `prevalence` job needs, read from a request and held to its limits."""

from dataclasses import dataclass
from typing import Any

from doxa.analyses.prevalence.people import People, read_people
from doxa.analyses.prevalence.ratings import Ratings, Statements, read_ratings
from doxa.errors import LimitError
from doxa.framework.declarations import Request

MOST_STATEMENTS, MOST_GROUPS = 5_000, 500
MOST_SUBGROUP_ROWS, MOST_SUBGROUP_RATINGS = 500_000, 100_000_000
MOST_SPLIT_RATINGS, MOST_STATEMENT_PAIRS = 10**10, 2 * 10**10
MOST_CROSSED_CATEGORIES = 3_000


@dataclass(frozen=True)
class Study:
    people: People
    ratings: Ratings
    statements: Statements
    params: dict[str, Any]
    warnings: list[str]


def read_study(request: Request) -> Study:
    tables, params, warnings = request.tables, request.params, list[str]()
    people, places = read_people(tables, params, warnings)
    study = Study(people, *read_ratings(tables, params, places, warnings), dict(params), warnings)
    _check_limits(study)
    return study


def _check_limits(study: Study) -> None:
    statements, people = len(study.statements.names), study.people
    ratings, each = len(study.ratings.rating), study.ratings.beliefs.rated
    subgroups = sum(len(subgroups.categories) for subgroups in people.subgroups)
    margins = people.sample.margins if people.sample else []
    fewer = "Analyse fewer statements at a time"
    for work, most, what, remedy in [
        (statements, MOST_STATEMENTS, "statements", fewer),
        (each @ each, MOST_STATEMENT_PAIRS, "pairs of ratings by one person", fewer),
        (
            len(set(study.statements.groups or ())),
            MOST_GROUPS,
            "groups of statements",
            "Use broader groups",
        ),
        (
            subgroups * statements,
            MOST_SUBGROUP_ROWS,
            "statements × categories of 'by'",
            "Name columns with fewer values",
        ),
        (
            len(people.subgroups) * ratings,
            MOST_SUBGROUP_RATINGS,
            "ratings × columns in 'by'",
            "Name fewer columns",
        ),
        (
            ratings * study.params["splits"],
            MOST_SPLIT_RATINGS,
            "ratings × splits",
            "Lower 'splits'",
        ),
        (
            sum(sorted(len(margin.categories) for margin in margins)[:-1]),
            MOST_CROSSED_CATEGORIES,
            "raking categories outside the largest variable",
            "Combine some with 'merge'",
        ),
    ]:
        if work > most:
            raise LimitError(f"Prevalence takes at most {most:,} {what}, not {work:,}. {remedy}.")
