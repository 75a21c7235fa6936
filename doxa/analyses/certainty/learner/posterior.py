"""The exact posterior over formulas, given the evidence about each object.

A table's likelihood is a product over objects, so it splits into a factor for the low half of its
bits and one for the high half. With the prior as a matrix (high half, low half), every sum over
tables is a matrix product: 256 × 256 for the 65,536 tables of four features.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from doxa.analyses.certainty.learner.grammar import Prior
from doxa.framework.tasks import Progress
from doxa.numerics.kernel import kernel

# Probabilities that differ by less than this share are equal but for rounding.
TIE = 1e-9


@dataclass(frozen=True)
class Beliefs:
    """The posterior in each of several states, with L(table) = exp(Σ evidence of its members).

    `membership` is (objects, states): the chance that each belongs to the concept. `log_total` is
    ln Σ prior·L, and `log_map` is of the best formula's posterior. The surprises are the posterior
    means of −ln prior, for formulas and for tables.
    """

    membership: np.ndarray
    log_total: np.ndarray
    log_map: np.ndarray
    surprise: np.ndarray
    table_surprise: np.ndarray

    @classmethod
    def empty(cls, objects: int, states: int) -> "Beliefs":
        return cls(np.empty((objects, states)), *np.empty((4, states)))


@functools.cache
def bits(count: int) -> np.ndarray:
    """(bit, number): the bits of every number that has this many."""
    return ((np.arange(2**count) >> np.c_[:count]) & 1).astype(float)


def blocks(states: int, width: int) -> Iterator[slice]:
    """Slices small enough that `width` numbers for each state stay in the processor's cache."""
    size = max(1, 2**15 // width)
    return (slice(start, start + size) for start in range(0, states, size))


def half_count(evidence: np.ndarray) -> int:
    """The number of half tables."""
    return 2 ** (len(evidence) // 2)


def likelihoods(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The high and the low factors, each (half tables, states), with the largest scaled to 1."""
    # Nothing is lost below e⁻⁹⁰, even against the smallest prior, and denormal numbers are slow.
    factors = np.empty((2, half_count(evidence), evidence.shape[1]))
    _multiply_out(np.exp(np.clip(evidence, -90, 90)), factors)
    return factors[1], factors[0]


def exact_beliefs(prior: Prior, evidence: np.ndarray, progress: Progress) -> Beliefs:
    """`evidence` is (objects, states)."""
    (objects, states), side = evidence.shape, half_count(evidence)
    half = objects // 2
    mass, top = prior.mass.reshape(side, side), prior.top.reshape(side, side)
    surprise, table_surprise = prior.surprise.reshape(side, side), -mass * np.log(mass)
    beliefs = Beliefs.empty(objects, states)
    for block in blocks(states, side):
        progress(block.start / states)
        high, low = likelihoods(evidence[:, block])
        by_high = high * (mass @ low)
        total = by_high.sum(axis=0)
        beliefs.membership[half:, block] = bits(half) @ by_high / total
        beliefs.membership[:half, block] = bits(half) @ (low * (mass.T @ high)) / total
        beliefs.log_total[block] = np.log(total) + np.maximum(evidence[:, block], 0).sum(axis=0)
        beliefs.log_map[block] = np.log(_largest(top, high, low)[1] / total)
        beliefs.surprise[block] = (high * (surprise @ low)).sum(axis=0) / total
        beliefs.table_surprise[block] = (high * (table_surprise @ low)).sum(axis=0) / total
    return beliefs


def table_posteriors(
    prior: Prior, evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tables' posterior averaged over states, and each state's best table and its posterior."""
    side, states = half_count(evidence), evidence.shape[1]
    mass, summed = prior.mass.reshape(side, side), np.zeros((side, side))
    tables, chances = np.empty(states, np.int64), np.empty(states)
    for block in blocks(states, side):
        high, low = likelihoods(evidence[:, block])
        total = (high * (mass @ low)).sum(axis=0)
        summed += (high / total) @ low.T
        tables[block], largest = _largest(mass, high, low)
        chances[block] = largest / total
    return (mass * summed).ravel() / states, tables, chances


def _largest(prior: np.ndarray, high: np.ndarray, low: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each state, the first table with the largest prior × likelihood, and that product."""
    tables, largest = np.empty(high.shape[1], np.int64), np.empty(high.shape[1])
    _find_largest(prior, prior.max(axis=1), high, low, tables, largest)
    return tables, largest


@kernel(reorder_sums=True)
def _multiply_out(odds: np.ndarray, factors: np.ndarray) -> None:
    """Fills `factors`, (low and high, half tables, states), five times as fast as NumPy does."""
    half, states = len(odds) // 2, odds.shape[1]
    for side in range(2):
        for s in range(states):
            factors[side, 0, s] = 1
        for bit in range(half):
            ratio = odds[side * half + bit]
            for table in range(1 << bit):
                absent, present = factors[side, table], factors[side, table + (1 << bit)]
                for s in range(states):
                    value = absent[s] if absent[s] > 1e-80 else 0.0
                    absent[s] = value / ratio[s] if ratio[s] > 1 else value
                    present[s] = value if ratio[s] > 1 else value * ratio[s]


@kernel(reorder_sums=True)
def _find_largest(
    prior: np.ndarray,
    best_in_row: np.ndarray,
    high: np.ndarray,
    low: np.ndarray,
    tables: np.ndarray,
    largest: np.ndarray,
) -> None:
    """No low factor is over 1, so most rows of the prior can be passed over."""
    for s in range(len(largest)):
        to_beat = 0.0
        for i in range(len(high)):
            if high[i, s] * best_in_row[i] > to_beat:
                for j in range(len(low)):
                    product = prior[i, j] * low[j, s] * high[i, s]
                    if product > to_beat:
                        tables[s], largest[s] = i * len(low) + j, product
                        to_beat = product * (1 + TIE)
