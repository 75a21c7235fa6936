"""The categories of people that results are wanted by."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.survey.messages import Messages
from doxa.analyses.survey.names import distinct, key
from doxa.analyses.survey.sample import without_unused
from doxa.analyses.survey.targets import Margin
from doxa.numerics.contrasts import in_order, pairs
from doxa.prose import counted
from doxa.tables.columns import header_key

MOST_COMPARED, _MOST_NUMBERS = 60, 7


@dataclass(frozen=True)
class Subgroups:
    """`codes`: (people,) indices into `categories`, -1 for no answer, or None for one category.

    `pairs` are the indices of each category that is compared, and of the one it is against.
    """

    variable: str
    categories: list[str]
    codes: np.ndarray | None
    pairs: list[tuple[int, int]]

    def members(self) -> Sequence[np.ndarray | None]:
        """Each category's people. None is everyone."""
        if self.codes is None:
            return [None]
        sizes = np.bincount(self.codes + 1, minlength=len(self.categories) + 1)
        return np.split(np.argsort(self.codes, kind="stable"), sizes.cumsum())[1:-1]


EVERYONE = Subgroups("all", ["all"], None, [])


def read_subgroups(
    people: pd.DataFrame, by: list[str], margins: list[Margin], messages: Messages
) -> Iterator[Subgroups]:
    """`people` has a row for each person with a weight, in their order."""
    for name in named_columns(people, by):
        targets = next((m.indices for m in margins if m.variable == name), ())
        categories, codes = read_levels(people[name], targets)
        if skipped := int((codes < 0).sum()):
            messages.notes.append(
                f"Results by {name!r} leave out {counted(skipped, 'person')} with no answer."
            )
        compared = categories if people[name].cat.ordered else in_order(categories)
        if len(categories) < 2:
            messages.notes.append(
                f"People do not differ in {name!r}, so nothing is compared by it."
            )
        elif len(categories) > MOST_COMPARED:
            compared = []
            messages.notes.append(
                f"{name!r} has {len(categories):,} categories, and 'contrasts' compares at most "
                f"{MOST_COMPARED}. Combine them with 'bands' or 'recode'."
            )
        elif count_numbers(categories) > _MOST_NUMBERS:
            messages.notes.append(
                f"The numbers in {name!r} are compared in pairs, and no trend is tested. For "
                "fewer and larger groups, cut them into ranges with 'bands'."
            )
        indices = [(categories.index(a), categories.index(b)) for a, b in pairs(compared)]
        yield Subgroups(name, categories, codes, indices)


def count_numbers(categories: list[str]) -> int:
    return int(pd.notna(pd.to_numeric(categories, "coerce")).sum())


def named_columns(frame: pd.DataFrame, typed: Iterable[str]) -> list[str]:
    """The columns that a parameter names, in whatever spelling, each once."""
    names = distinct(frame.columns, header_key)
    return [names[k] for k in distinct(typed, header_key)]


def read_levels(column: pd.Series, targets: Iterable[str] = ()) -> tuple[list[str], np.ndarray]:
    """A column's values, each in its first spelling, and each row's index among them or -1.

    They are in the user's order if there is one, or that of the keys `targets`, or else sorted.
    """
    answers = without_unused(column.array)
    labels = answers.categories.tolist()
    levels = list(distinct(labels).values())
    if not answers.ordered:
        ranks = {k: rank for rank, k in enumerate(targets)}
        levels = sorted(in_order(levels), key=lambda level: ranks.get(key(level), len(ranks)))
    index = {key(level): i for i, level in enumerate(levels)}
    codes = [*(index[key(label)] for label in labels), -1]
    # Short codes are sorted in linear time.
    return levels, np.array(codes, np.min_scalar_type(-len(codes) - 1))[answers.codes]
