"""The columns that prevalence is wanted by."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.frames import columns_of, labels_of
from doxa.analyses.survey.names import distinct, key
from doxa.analyses.survey.sample import without_unused
from doxa.analyses.survey.targets import Margin
from doxa.prose import counted
from doxa.tables.columns import header_key


@dataclass(frozen=True)
class Subgroups:
    """`codes` has each person's place in `categories`, or -1 for no answer."""

    variable: str
    categories: list[str]
    codes: np.ndarray


def read_subgroups(
    respondents: pd.DataFrame,
    rows: np.ndarray,
    by: list[str],
    margins: list[Margin],
    warnings: list[str],
) -> Iterator[Subgroups]:
    """`rows` has each person's place in `respondents`, or -1."""
    columns = columns_of(respondents)
    names = distinct(columns, header_key)
    for name in [names[k] for k in distinct(by, header_key)]:
        answers = without_unused(columns[name].take(rows, allow_fill=True))
        labels = labels_of(answers)
        spellings = _in_order(
            labels, next((m.category_of for m in margins if m.variable == name), {})
        )
        place = {k: i for i, k in enumerate(spellings)}
        codes = np.array([*(place[key(label)] for label in labels), -1], np.int32)[answers.codes]
        if skipped := int((codes < 0).sum()):
            warnings.append(
                f"Prevalence by {name!r} leaves out {counted(skipped, 'person')} with no answer."
            )
        yield Subgroups(name, list(spellings.values()), codes)


def _in_order(labels: list[str], targets: Iterable[str]) -> dict[str, str]:
    """Spellings by key, in the targets' order where there is one, and else with 2 before 10."""
    ranks, spellings = {k: rank for rank, k in enumerate(targets)}, distinct(labels)

    def position(k: str) -> tuple[int, str]:
        return ranks.get(k, len(ranks)), re.sub(r"\d+", lambda digits: digits[0].zfill(20), k)

    return {k: spellings[k] for k in sorted(spellings, key=position)}
