"""All that a `raking` job needs, read from a request."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.survey.messages import Messages
from doxa.analyses.survey.names import chosen_outcomes
from doxa.analyses.survey.parameters import MOST_OUTCOMES
from doxa.analyses.survey.sample import SKIPPED, Sample, read_sample, unraked
from doxa.analyses.survey.sampling import Sampling, read_sampling
from doxa.analyses.survey.subgroups import Subgroups, named_columns, read_levels, read_subgroups
from doxa.analyses.survey.targets import refuse_too_large
from doxa.errors import InputError, LimitError, listing
from doxa.framework.declarations import Request

MOST_LEVELS, MOST_ROWS, MOST_STEPS = 200, 1_000_000, 10**10


@dataclass(frozen=True)
class Outcome:
    """`values`: (people,) numbers, NaN for none, or else indices into `levels`, -1 for none."""

    name: str
    values: np.ndarray
    levels: list[str] | None

    @property
    def columns(self) -> int:
        return 1 if self.levels is None else len(self.levels)

    @property
    def is_share(self) -> bool:
        """The mean of 0s and 1s is a share too."""
        if self.levels is not None:
            return True
        return bool(
            np.nanmax(self.values) <= 1 and np.isin(np.nan_to_num(self.values), [0, 1]).all()
        )


@dataclass(frozen=True)
class Study:
    """`people` is the table of those who get a weight. Only outcomes need `sampling`."""

    people: pd.DataFrame
    exclusions: pd.DataFrame
    sample: Sample
    sampling: Sampling
    has_clusters: bool
    outcomes: list[Outcome]
    subgroups: list[Subgroups]
    messages: Messages


def read_study(request: Request) -> Study:
    tables, params, messages = request.tables, request.params, Messages()
    people = tables["respondents"]
    if params["by"] and not params["outcomes"]:
        raise InputError(
            "The parameter 'by' compares outcomes. Name their columns in 'outcomes'.",
            parameter="by",
        )
    if params["outcomes"] and "targets" not in tables and "population" not in tables:
        sample = unraked(people, params, messages)
    else:
        sample = read_sample(people, tables, params, messages)
    dropped = people[:0]
    if sample.kept is not None:
        people, dropped = people[sample.kept], people[~sample.kept]
    study = Study(
        people[["participant"]].reset_index(drop=True),
        pd.DataFrame({"participant": dropped["participant"].array, "reason": SKIPPED}),
        sample,
        read_sampling(people) if params["outcomes"] else Sampling(),
        "cluster" in people and bool(people["cluster"].notna().any()),
        list(_outcomes(people, chosen_outcomes(params["outcomes"], people.columns), messages)),
        list(read_subgroups(people, params["by"] or [], sample.margins, messages)),
        messages,
    )
    _check_limits(study)
    return study


def _outcomes(people: pd.DataFrame, typed: list[str], messages: Messages) -> Iterator[Outcome]:
    incomplete = []
    for name in named_columns(people, typed):
        column = people[name]
        if not (answered := column.count()):
            raise InputError(
                f"Nobody with a weight has a value of the outcome {name!r}. Leave it out.",
                table="respondents",
                column=name,
            )
        if answered < len(people):
            incomplete.append(name)
        if not isinstance(column.dtype, pd.CategoricalDtype):
            refuse_too_large("respondents", people, name)
            yield Outcome(name, column.to_numpy(), None)
            continue
        levels, codes = read_levels(column)
        if len(levels) > MOST_LEVELS:
            raise LimitError(
                f"The outcome {name!r} has {len(levels):,} different answers, and shares are given "
                f"for at most {MOST_LEVELS}. Combine them with 'recode'. If it holds numbers, name "
                "whatever else is in it in 'missing_values'.",
                parameter="recode",
            )
        yield Outcome(name, codes, levels)
    if incomplete:
        messages.notes.append(
            f"Some people have no value of {listing(incomplete)}. Each estimate describes those "
            "who have one, and 'n' counts them."
        )


def _check_limits(study: Study) -> None:
    columns = sum(outcome.columns for outcome in study.outcomes)
    rows = columns * (1 + sum(len(by.categories) + len(by.pairs) for by in study.subgroups))
    steps = columns * len(study.people) * (1 + len(study.subgroups))
    for work, most, what in [
        (len(study.outcomes), MOST_OUTCOMES, "outcomes"),
        (rows, MOST_ROWS, "estimates and contrasts"),
        (rows * study.sampling.counts.get("clusters", 0), MOST_STEPS, "estimates × clusters"),
        (steps, MOST_STEPS, "people × outcomes × columns in 'by'"),
    ]:
        if work > most:
            raise LimitError(
                f"Raking takes at most {most:,} {what}, not {work:,}. Name fewer columns in "
                "'outcomes' or 'by'.",
                parameter="outcomes",
            )
