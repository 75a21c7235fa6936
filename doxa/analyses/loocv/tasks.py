"""The work of a `loocv` job, cut into tasks that know their rough cost."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.models.catalogue import METHODS, ridge_seconds, tuning_seconds
from doxa.analyses.estimation.models.folds import ESTIMATES_AT_ONCE
from doxa.analyses.loocv.transfer import MOST_POOLED_ITEMS
from doxa.framework.tasks import SHARD_SECONDS

# Among a domain's series, this stands beside people's numbers, and always first.
AGGREGATE = -1
_TASK_SECONDS = 1e-3


@dataclass(frozen=True)
class Task:
    """The "ceilings" or the "pooled" fit of all domains, or some "series" of one.

    A task's series have equally many items, so they are fitted together.
    """

    kind: str
    seconds: float
    domain: int = 0
    series: list[int] = field(default_factory=list)


def tasks_of(
    domains: Sequence[Domain], models: Sequence[str], params: Mapping[str, Any]
) -> list[Task]:
    answers = sum(len(domain.answers.values) + 2_000 for domain in domains)
    # One task draws all that is random, and comes first, so that shards do not change the draws.
    tasks = [Task("ceilings", answers * (1e-6 if params["aggregate"] == "median" else 1e-7))]
    for index, domain in enumerate(domains):
        d, signed = domain.vectors.shape[1], domain.answers.values.min() < 0
        tuned = d > 0 and params["penalty"] == "auto"
        for n, series, shared in _batches(domain, params["individuals"]):
            first, further = (_seconds(models, tuned, signed, n, d, s) for s in (False, shared))
            # Each piece pays again for what its series share, so it must be worth that.
            longest = max(SHARD_SECONDS / 4, 4 * (first - further))
            pieces = max(further / longest, 0 if shared else n / ESTIMATES_AT_ONCE) * len(series)
            pieces = min(math.ceil(pieces), len(series))
            for piece in (series[start::pieces] for start in range(pieces)):
                seconds = _TASK_SECONDS + first + further * (len(piece) - 1)
                tasks.append(Task("series", seconds, index, piece))
    items = sum(len(domain.items) for domain in domains)
    if "belief" in models and len(domains) > 1 and items <= MOST_POOLED_ITEMS:
        tasks.append(Task("pooled", ridge_seconds(items, domains[0].vectors.shape[1])))
    return tasks


def _batches(domain: Domain, individuals: bool) -> Iterator[tuple[int, list[int], bool]]:
    """Series of the same items, and then lone ones by their number of items. True if the same."""
    n, complete = len(domain.items), [AGGREGATE]
    alike: dict[tuple[int, bytes], list[int]] = defaultdict(list)
    lone: dict[int, list[int]] = defaultdict(list)
    for person in range(len(domain.participants) if individuals else 0):
        items = domain.answers.of(person)[0]
        (complete if len(items) == n else alike[len(items), items.tobytes()]).append(person)
    yield n, complete, True
    for (count, _), people in alike.items():
        if len(people) > 1:
            yield count, people, True
        else:
            lone[count] += people
    for count, people in lone.items():
        yield count, people, False


def _seconds(
    models: Sequence[str], tuned: bool, signed: bool, n: int, d: int, shared: bool
) -> float:
    """A series costs far less where an earlier one has the same items."""
    seconds = tuning_seconds(n, d) * (0.02 if shared else 1) if tuned else 0
    for method in (METHODS[model] for model in models):
        seconds += (
            method.seconds(n, d)
            * (method.shared if shared else 1)
            * (method.signed if signed else 1)
        )
    return seconds
