"""A domain's estimates as arrays."""

import functools
import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation.aggregation import Answers, average_repeats
from doxa.analyses.estimation.scales import LOG, RAW, Scale
from doxa.analyses.estimation.text import Messages
from doxa.analyses.estimation.vectors import OwnVectors

# Above this, penalty=auto is 1, since tuning within folds holds matrices of items by items.
MOST_ITEMS_TUNED = 3_000


@dataclass(frozen=True)
class Rows:
    """Every estimate as it was given, also of items that the models leave out.

    `people` indexes `names`, and `items` and `truth` follow the domain's `listed`. `truth` is NaN
    where unknown. `groups` has, for each column in `by`, its levels and each row's, or -1.
    `trials` is empty unless the table numbers them.
    """

    people: NDArray
    items: NDArray
    values: NDArray
    truth: NDArray
    names: list[str]
    groups: dict[str, tuple[list[str], NDArray]]
    trials: NDArray

    def modelled(self, kept: NDArray, scale: Scale) -> tuple[Answers, NDArray]:
        """The answers to the items in the mask `kept`, and which people they are from."""
        chosen = kept[self.items]
        people, present = pd.factorize(self.people[chosen])
        items = (kept.cumsum() - 1)[self.items[chosen]]
        return average_repeats(people, items, scale.finite(self.values[chosen], items)), present


@dataclass(frozen=True)
class Aggregate:
    """`observed` is (items,), by the `rule`. One extreme estimate moves each item in `swayed`."""

    rule: str
    observed: NDArray
    swayed: list[int]


@dataclass(frozen=True)
class Domain:
    """The n items that are modelled, which are those of `listed` that the mask `kept` marks.

    `listed` has the columns of the table `items`, and each `text`. `answers`, `truth` (n,) and
    `observed` (n,) are on the `scale`. `truth` and `vectors` (n, dimensions) are empty where there
    are none. Until it has its `Aggregate`, `observed` is empty and `rule` may be "auto".
    """

    name: str
    listed: dict[str, list[Any]]
    kept: NDArray
    rows: Rows
    participants: list[str]
    answers: Answers
    truth: NDArray
    vectors: NDArray
    spaces: list[dict[str, Any]]
    scale: Scale
    allows_logs: bool
    loses_levels: bool
    rule: str
    observed: NDArray = field(default_factory=lambda: np.empty(0))
    swayed: list[int] = field(default_factory=list)

    def with_aggregate(self, aggregate: Aggregate) -> "Domain":
        return replace(self, **vars(aggregate))

    @functools.cached_property
    def items(self) -> list[str]:
        return list(itertools.compress(self.listed["item"], self.kept))

    @property
    def texts(self) -> list[str]:
        return list(itertools.compress(self.listed["text"], self.kept))

    @property
    def size(self) -> int:
        return len(self.vectors)

    @property
    def verdict_scale(self) -> Scale:
        if self.scale.name == "logit":
            return self.scale
        return LOG if self.allows_logs else RAW

    def on_scale(self, scale: Scale) -> tuple[Answers, NDArray]:
        """The answers and true values on any scale."""
        if scale == self.scale:
            return self.answers, self.truth
        return self.rows.modelled(self.kept, scale)[0], scale.finite(self.rows.truth[self.kept])

    def penalty(self, asked: float | str) -> float | None:
        """The ridge penalty, or None if it is to be tuned."""
        if isinstance(asked, str):
            return 1.0 if asked == "auto" and self.size > MOST_ITEMS_TUNED else None
        return asked


@dataclass(frozen=True)
class Estimates:
    """`warnings` bear on trusting a result, and `notes` only say how the data were taken."""

    domains: list[Domain]
    own: OwnVectors | None
    warnings: Messages
    notes: Messages

    @property
    def spaces(self) -> list[dict[str, Any]]:
        return next((domain.spaces for domain in self.domains if domain.spaces), [])
