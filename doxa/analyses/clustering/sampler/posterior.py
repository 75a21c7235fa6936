"""The posterior over partitions of people, as tables that the compiled moves look up.

A partition's weight is a product over its clusters: of the prior's factor, and for each question
of B(a + α, b + α) / B(α, α), where a and b count the cluster's two answers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING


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
            return float(_log_rising(self.concentration, people)[-1])
        k = np.arange(1, 2 * people + 50)  # Dobiński's series for the Bell number
        return float(np.logaddexp.reduce(people * np.log(k) - np.log(k).cumsum()) - 1)


class Posterior(NamedTuple):
    """One concept's answers and priors.

    Feature q is 1 for the second answer to question q. The questions that someone left unanswered
    come first, and each has another feature, `questions + q`, which is 1 for no answer.

    `log_count[c + 1]` is ln(c + α), `log_total[c + 1]` is ln(c + 2α), and `log_seat[s]` the prior
    for joining s people. Each `sum_` table at c adds the logs for 0 to c − 1.
    """

    questions: int
    features: np.ndarray  # (people, features)
    log_count: np.ndarray
    log_total: np.ndarray
    log_seat: np.ndarray
    log_alone: np.ndarray  # each person's log weight as a cluster of one
    sum_count: np.ndarray
    sum_total: np.ndarray
    sum_seat: np.ndarray
    keys: np.ndarray  # a random number for each person, from which partitions get fingerprints


def tabulate(answers: np.ndarray, priors: Priors) -> Posterior:
    """`answers`: (people, questions), each 0, 1 or MISSING."""
    (people, questions), answered = answers.shape, answers != MISSING
    complete = answered.all(axis=0)
    features = np.hstack(
        [answers[:, ~complete] == 1, answers[:, complete], ~answered[:, ~complete]]
    )
    counts = np.arange(people + 1)
    values = counts + priors.alpha, counts + 2 * priors.alpha, priors.seats(counts)
    logs = np.zeros((3, people + 2))
    logs[:, 1:] = _exactly_summable(np.log(values))
    log_count, log_total, log_seat = logs
    return Posterior(
        questions,
        np.ascontiguousarray(features, np.int32),
        log_count,
        log_total,
        log_seat[1:],
        log_seat[1] + answered.sum(axis=1) * (log_count[1] - log_total[1]),
        log_count.cumsum(),
        log_total.cumsum(),
        log_seat.cumsum(),
        np.random.default_rng(0).integers(2**64, size=(people,), dtype=np.uint64),
    )


def answer_counts(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(clusters, questions, 2): how many of each cluster gave each answer."""
    shape = (int(labels.max()) + 1, answers.shape[1], 2)
    person, question = np.nonzero(answers != MISSING)
    cells = np.ravel_multi_index((labels[person], question, answers[person, question]), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def log_evidence(counts: np.ndarray, alpha: float) -> np.ndarray:
    """ln B(a + α, b + α) / B(α, α), for counts a and b on the last axis."""
    totals = counts.sum(axis=-1)
    each, both = (_log_rising(start, int(totals.max())) for start in (alpha, 2 * alpha))
    return each[counts].sum(axis=-1) - both[totals]


def _log_rising(start: float, most: int) -> np.ndarray:
    """ln Γ(start + c) / Γ(start), for c from 0 to `most`."""
    return np.append(0, np.log(start + np.arange(most)).cumsum())


def _exactly_summable(logs: np.ndarray) -> np.ndarray:
    """Multiples of 2⁻²⁸ add without rounding, so a partition has one weight by whatever path."""
    return np.round(logs * 2**28) / 2**28
