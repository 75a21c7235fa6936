"""The parts of a prevalence study that can be estimated apart, and what each costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from doxa.analyses.prevalence.beliefs import Beliefs, by_category, by_group, comparable
from doxa.analyses.prevalence.halves import Halves, random_halves, split_halves
from doxa.analyses.prevalence.linearisation import Design, Shares, shares
from doxa.analyses.prevalence.scores import Description, Distribution, describe, distribution
from doxa.analyses.prevalence.slope import Slopes, slopes
from doxa.analyses.prevalence.strength import Strength, strength
from doxa.analyses.prevalence.study import Study
from doxa.analyses.survey.weighting import Weighting
from doxa.framework.tasks import Progress

Part = Literal[
    "weighting", "shares", "strength", "subgroups", "scores", "groups", "distribution", "halves"
]


@dataclass(frozen=True)
class Task:
    """`part` is the member of `Estimates` that it gives, and `column` a place among the `by`."""

    part: Part
    seconds: float
    column: int = 0


@dataclass(frozen=True)
class Scores:
    description: Description
    slopes: Slopes


@dataclass(frozen=True)
class Group:
    """Some statements' scores. `person`, `count` and `rated` are as in their `Beliefs`."""

    name: str
    statements: list[str]
    scores: Scores
    person: np.ndarray
    count: np.ndarray
    rated: np.ndarray


@dataclass(frozen=True)
class Estimates:
    """What all the tasks found."""

    weighting: Weighting
    shares: Shares
    strength: Strength
    subgroups: list[Shares]
    scores: Scores
    groups: list[Group]
    distribution: Distribution
    halves: Halves | None


def tasks_of(study: Study) -> list[Task]:
    beliefs, sample = study.ratings.beliefs, study.people.sample
    ratings, raters, rated = len(beliefs.side), len(beliefs.person), beliefs.rated
    margins = sample.margins if sample else []
    groups = len(set(study.statements.groups or ()))
    categories = sum(len(margin.categories) for margin in margins)
    # Those who rated every statement share one questionnaire. Anyone else may have their own.
    asked = np.r_[beliefs.statements, rated[rated < beliefs.statements]]
    errors = 1e-9 * ratings * (8 + 1.5 * len(margins))
    solves = 1.5e-7 * categories * beliefs.statements
    scores = errors + solves + 2e-8 * ratings + 1e-7 * raters
    halves = 1e-9 * study.params["splits"] * (raters + 0.05 * ratings + 0.3 * asked.sum())
    return [
        Task("weighting", 0),
        Task("shares", errors + solves),
        *(
            Task("subgroups", errors + solves * len(subgroups.categories), column)
            for column, subgroups in enumerate(study.people.subgroups)
        ),
        Task("scores", scores),
        Task("groups", 2 * scores + 1e-3 * groups if groups else 0),
        Task("strength", 3e-8 * ratings),
        Task("distribution", 5e-9 * ratings + 4e-10 * float(asked @ asked)),
        Task("halves", float(halves)),
    ]


def estimate(
    study: Study,
    task: Task,
    weighting: Weighting,
    design: Design,
    rng: np.random.Generator,
    progress: Progress,
) -> Any:
    ratings, weights = study.ratings, design.weights
    beliefs = ratings.beliefs
    match task.part:
        case "weighting":
            return weighting
        case "shares":
            return shares(design, beliefs)
        case "subgroups":
            by = study.people.subgroups[task.column]
            return shares(design, by_category(beliefs, by.codes, len(by.categories)))
        case "scores":
            return _scores(design, beliefs)
        case "groups":
            return list(_groups(study, design, progress))
        case "strength":
            factual = study.statements.factual[study.statements.rated]
            return strength(beliefs, weights, factual, ratings.rating, ratings.prediction)
        case "distribution":
            return distribution(comparable(beliefs), weights, progress)
        case "halves" if beliefs.statements > 1:
            halves = random_halves(rng, study.params["splits"], beliefs.statements)
            return split_halves(comparable(beliefs), weights, halves, progress)
    return None


def gather(found: list[tuple[Part, Any]]) -> Estimates:
    parts: dict[str, Any] = dict(found)
    parts["subgroups"] = [value for part, value in found if part == "subgroups"]
    return Estimates(**parts)


def _scores(design: Design, beliefs: Beliefs) -> Scores:
    sample = comparable(beliefs)
    return Scores(describe(sample, design.weights), slopes(design, sample))


def _groups(study: Study, design: Design, progress: Progress) -> Iterator[Group]:
    statements = study.statements
    if not statements.groups:
        return
    names, groups = statements.of_rated(statements.names), statements.of_rated(statements.groups)
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    codes = np.array([numbers[group] for group in groups])
    for group, own in zip(numbers, by_group(study.ratings.beliefs, codes), strict=True):
        progress(numbers[group] / len(numbers))
        members = [names[i] for i in np.flatnonzero(codes == numbers[group])]
        yield Group(group, members, _scores(design, own), own.person, own.count, own.rated)
