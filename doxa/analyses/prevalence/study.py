"""All that a `prevalence` job needs, read from a request and held to its limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.people import People, read_people
from doxa.analyses.prevalence.ratings import Wave, read_statements, read_waves
from doxa.analyses.prevalence.scale import read_threshold
from doxa.analyses.survey.messages import Messages
from doxa.errors import LimitError
from doxa.framework.declarations import Request

MOST_STATEMENTS, MOST_GROUPS = 5_000, 500
MOST_SUBGROUP_ROWS, MOST_SUBGROUP_RATINGS = 500_000, 100_000_000
MOST_STEPS, MOST_STATEMENT_PAIRS = 10**10, 2 * 10**10
MOST_CROSSED_CATEGORIES = 3_000


@dataclass(frozen=True)
class Study:
    """`threshold` is on the scale from 0 to 100."""

    people: People
    statements: pd.DataFrame
    waves: list[Wave]
    threshold: float
    params: dict[str, Any]
    messages: Messages

    def groups(self, wave: Wave) -> dict[str, np.ndarray]:
        """Which of the listed statements were rated in each group."""
        if "group" not in self.statements:
            return {}
        codes, names = self.statements["group"].factorize()
        return {
            names[c]: wave.has_ratings & (codes == c) for c in pd.unique(codes[wave.has_ratings])
        }


def read_study(request: Request) -> Study:
    tables, params, messages = request.tables, request.params, Messages()
    threshold = read_threshold(params)
    people, person = read_people(tables, params, messages)
    statements = read_statements(tables["statements"])
    count = len(people.participants)
    waves = read_waves(tables["ratings"], statements, person, count, threshold, params, messages)
    study = Study(people, statements, waves, threshold, dict(params), messages)
    _check_limits(study)
    return study


def _check_limits(study: Study) -> None:
    statements, people = len(study.statements), study.people
    each = np.concatenate([wave.beliefs.rated for wave in study.waves]).astype(np.int64)
    ratings, categories = int(each.sum()), sum(len(by.categories) for by in people.subgroups)
    estimates = statements * len(study.waves) * (1 + categories)
    groups = study.statements["group"].nunique() if "group" in study.statements else 0
    fewer = "Analyse fewer statements at a time"
    for work, most, what, remedy in [
        (statements, MOST_STATEMENTS, "statements", fewer),
        (int(each @ each), MOST_STATEMENT_PAIRS, "pairs of ratings by one person", fewer),
        (groups, MOST_GROUPS, "groups of statements", "Use broader groups"),
        (
            categories * statements * len(study.waves),
            MOST_SUBGROUP_ROWS,
            "statements × waves × categories of 'by'",
            "Name columns with fewer values",
        ),
        (
            len(people.subgroups) * ratings,
            MOST_SUBGROUP_RATINGS,
            "ratings × columns in 'by'",
            "Name fewer columns",
        ),
        (ratings * study.params["splits"], MOST_STEPS, "ratings × splits", "Lower 'splits'"),
        (
            estimates * people.sampling.counts.get("clusters", 0),
            MOST_STEPS,
            "prevalences × clusters",
            fewer,
        ),
        (
            sum(sorted(people.sample.problem.sizes)[:-1]),
            MOST_CROSSED_CATEGORIES,
            "raking categories outside the largest variable",
            "Combine some with 'merge'",
        ),
    ]:
        if work > most:
            raise LimitError(f"Prevalence takes at most {most:,} {what}, not {work:,}. {remedy}.")
