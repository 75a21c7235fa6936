"""The series of a `loocv` job, in batches that are fitted together and know their rough cost."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.models.catalogue import METHODS, tuning_seconds
from doxa.analyses.estimation.models.folds import ESTIMATES_AT_ONCE
from doxa.framework.tasks import SHARD_SECONDS

# Among a domain's series, this stands beside people's numbers, and always first.
AGGREGATE = -1
_TASK_SECONDS = 1e-3
# Past this in a domain, penalty=auto gives one penalty to all the people who skipped items.
_MOST_SECONDS_TUNING = 0.25


@dataclass(frozen=True)
class Batch:
    """Series of one domain that have equally many items."""

    seconds: float
    domain: int
    series: list[int]
    shares_penalty: bool


def batches_of(
    domains: Sequence[Domain], models: Sequence[str], params: Mapping[str, Any]
) -> list[Batch]:
    batches = []
    for index, domain in enumerate(domains):
        d, signed = domain.vectors.shape[1], domain.answers.values.min() < 0
        alike = list(_alike(domain, params["individuals"]))
        tunes = d > 0 and domain.penalty(params["penalty"]) is None
        apart = sum(tuning_seconds(n, d) * (1 if same else len(s)) for n, s, same in alike[1:])
        shortcut = tunes and params["penalty"] == "auto" and apart > _MOST_SECONDS_TUNING
        for n, series, shared in alike:
            shares_penalty = shortcut and n < domain.size
            tuned = tunes and not shares_penalty
            first, further = (_seconds(models, tuned, signed, n, d, s) for s in (False, shared))
            # Each piece pays again for what its series share, so it must be worth that.
            longest = max(SHARD_SECONDS / 4, 4 * (first - further))
            pieces = max(further / longest, 0 if shared else n / ESTIMATES_AT_ONCE) * len(series)
            pieces = min(math.ceil(pieces), len(series))
            for piece in (series[start::pieces] for start in range(pieces)):
                seconds = _TASK_SECONDS + first + further * (len(piece) - 1)
                batches.append(Batch(seconds, index, piece, shares_penalty))
    return batches


def _alike(domain: Domain, individuals: bool) -> Iterator[tuple[int, list[int], bool]]:
    """Series of the same items, and then lone ones by their number of items. True if the same."""
    n, complete = domain.size, [AGGREGATE]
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
        factor = (method.shared if shared else 1) * (method.signed if signed else 1)
        seconds += factor * method.seconds(n, d)
    return seconds
