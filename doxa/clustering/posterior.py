"""The posterior over partitions of people, as tables that the compiled moves look up.

A partition's weight is a product over its clusters: of the prior's factor, and for each question
of B(a + α, b + α) / B(α, α), where a and b count the cluster's two answers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

MISSING = -1


@dataclass(frozen=True)
class Priors:
    """`partition` is "crp" or "uniform", and `alpha` the α of each answer's Beta(α, α)."""

    partition: str
    concentration: float
    alpha: float

    def seats(self, sizes: np.ndarray) -> np.ndarray:
        """The prior weight of joining clusters of these sizes, 0 being a new cluster."""
        if self.partition == "uniform":
            return np.ones(len(sizes))
        return np.where(sizes > 0, sizes, self.concentration)

    def log_normaliser(self, people: int) -> float:
        """The log of the prior's weights, summed over all partitions."""
        if self.partition == "crp":
            return float(gammaln(self.concentration + people) - gammaln(self.concentration))
        k = np.arange(1, 2 * people + 50)  # Dobiński's series for the Bell number
        return float(logsumexp(people * np.log(k) - gammaln(k + 1)) - 1)


class Posterior(NamedTuple):
    """One concept's answers and priors.

    Option 2q is the commoner answer to question q, and 2q + 1 the other. Person i chose
    `chosen[chosen_from[i]:chosen_from[i + 1]]`. `unusual` lists, in the same way, only where they
    depart from what is usual, which is all that scoring them has to visit. The usual thing is
    option 2q where `answered[q]` is 1, and 2q then stands in `unusual` for no answer; where it is
    0, the usual thing is no answer.

    `log_count[c + 1]` is ln(c + α), `log_total[c + 1]` is ln(c + 2α), and `log_seat[s]` the prior
    for joining s people. Each `sum_` table at c adds the logs for 0 to c − 1.
    """

    chosen: np.ndarray
    chosen_from: np.ndarray
    unusual: np.ndarray
    unusual_from: np.ndarray
    answered: np.ndarray
    log_count: np.ndarray
    log_total: np.ndarray
    log_seat: np.ndarray
    log_alone: np.ndarray  # each person's log weight as a cluster of one
    sum_count: np.ndarray
    sum_total: np.ndarray
    sum_seat: np.ndarray
    keys: np.ndarray  # a random number for each person, from which partitions get fingerprints


def tabulate(answers: np.ndarray, priors: Priors) -> Posterior:
    """`answers` is people × questions: 0, 1 or MISSING."""
    people = len(answers)
    missing = answers == MISSING
    rare = answers == ((answers == 1).sum(axis=0) <= (answers == 0).sum(axis=0))
    common = ~missing & ~rare
    answered = common.sum(axis=0) >= missing.sum(axis=0)
    counts = np.arange(people + 1)
    logs = [
        _exactly_summable(np.log(values))
        for values in (counts + priors.alpha, counts + 2 * priors.alpha, priors.seats(counts))
    ]
    log_count, log_total = (np.r_[0, table] for table in logs[:2])
    sum_count, sum_total, sum_seat = (np.r_[0, table.cumsum()] for table in logs)
    return Posterior(
        *_listed(common, rare),
        *_listed(np.where(answered, missing, common), rare),
        answered.astype(float),
        log_count,
        log_total,
        logs[2],
        logs[2][0] + (~missing).sum(axis=1) * (logs[0][0] - logs[1][0]),
        sum_count,
        sum_total,
        sum_seat,
        np.random.default_rng(0).integers(2**64, size=people, dtype=np.uint64),
    )


def answer_counts(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Clusters × questions × 2: how many of each cluster gave each answer."""
    shape = (int(labels.max()) + 1, answers.shape[1], 2)
    person, question = np.nonzero(answers != MISSING)
    cells = np.ravel_multi_index((labels[person], question, answers[person, question]), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def log_evidence(counts: np.ndarray, alpha: float) -> np.ndarray:
    """ln B(a + α, b + α) / B(α, α), for counts a and b on the last axis."""
    answers = (gammaln(counts + alpha) - gammaln(alpha)).sum(axis=-1)
    return answers - gammaln(counts.sum(axis=-1) + 2 * alpha) + gammaln(2 * alpha)


def _listed(even: np.ndarray, odd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's marked options. Unsigned indices spare Numba its test for negative ones."""
    marked = np.stack([even, odd], axis=2).reshape(len(even), -1)
    options = np.flatnonzero(marked) % marked.shape[1]
    return options.astype(np.uint32), np.r_[0, marked.sum(axis=1).cumsum()].astype(np.uint32)


def _exactly_summable(logs: np.ndarray) -> np.ndarray:
    """Multiples of 2⁻²⁸ add without rounding, so a partition has one weight by whatever path."""
    return np.round(logs * 2**28) / 2**28
