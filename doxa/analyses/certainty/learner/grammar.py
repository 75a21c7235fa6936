"""The prior that a grammar puts on truth tables, summed over all its formulas.

dnf     DISJ → CONJ | or(CONJ, DISJ);  CONJ → BOOL | and(BOOL, CONJ);  BOOL → P | not(P)
simple  START → EXPR | true | false;  EXPR → P | and(EXPR, EXPR) | or(EXPR, EXPR) | not(EXPR)

P tests a feature for one of its two values, and each symbol's rules are equally likely. Only
positive terms are ever added, so masses as small as 1e-23 keep their precision.
"""

import functools
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Prior:
    """Over each truth table's formulas: Σp, −Σp·ln p and the largest p."""

    mass: np.ndarray
    surprise: np.ndarray
    top: np.ndarray

    def __add__(self, other: "Prior") -> "Prior":
        """The formulas of either."""
        top = np.maximum(self.top, other.top)
        return Prior(self.mass + other.mass, self.surprise + other.surprise, top)

    def __getitem__(self, tables: np.ndarray | slice) -> "Prior":
        return Prior(self.mass[tables], self.surprise[tables], self.top[tables])

    def chosen(self, p: float) -> "Prior":
        """The same formulas, behind a rule of probability p."""
        return Prior(p * self.mass, p * (self.surprise - np.log(p) * self.mass), p * self.top)

    def pairs(self, other: "Prior") -> "Prior":
        """A formula of each, as (our tables, their tables)."""
        surprise = np.outer(self.surprise, other.mass) + np.outer(self.mass, other.surprise)
        return Prior(np.outer(self.mass, other.mass), surprise, np.outer(self.top, other.top))

    def gathered(self, tables: np.ndarray, size: int) -> "Prior":
        """Summed by the truth table that each entry has."""
        tables, top = tables.ravel(), np.zeros(size)
        np.maximum.at(top, tables, self.top.ravel())
        mass = np.bincount(tables, self.mass.ravel(), size)
        return Prior(mass, np.bincount(tables, self.surprise.ravel(), size), top)


def table_count(features: int) -> int:
    return 2**2**features


def literals(features: int) -> np.ndarray:
    """The truth table of "feature f has value v", at 2f + v."""
    objects = np.arange(2**features)
    tests = [(objects >> f) & 1 == v for f in range(features) for v in (0, 1)]
    return np.array(tests) @ (1 << objects)


@functools.cache
def prior(grammar: str, features: int) -> Prior:
    return _chains(conjunctions(features)) if grammar == "dnf" else _simple(features)


@functools.cache
def conjunctions(features: int) -> Prior:
    """The prior of CONJ. Reversing the tables negates them, and so turns `or` into `and`."""
    tests = np.tile(literals(features), 2)  # "red" and "not green" are two formulas.
    return _chains(_leaves(tests, 1 / len(tests), table_count(features)))[::-1]


def _leaves(tables: np.ndarray, p: float, size: int) -> Prior:
    ones = np.ones(len(tables))
    return Prior(ones, 0 * ones, ones).chosen(p).gathered(tables, size)


def _chains(link: Prior) -> Prior:
    """The fixed point of CHAIN → LINK | or(LINK, CHAIN).

    `or` never removes an object, so tables are settled in order of their number of objects. Links
    that add none lead back to the same table, which is a geometric series.
    """
    size, total = len(link.mass), link.chosen(1 / 2)
    links = np.flatnonzero(link.mass)
    link, members = total[links], np.bitwise_count(np.arange(size))
    for count in range(members.max() + 1):
        tables = np.flatnonzero(members == count)
        joined = links[:, None] | tables
        loops = joined == tables
        leaves = 1 - link.mass @ loops
        total.mass[tables] /= leaves
        total.surprise[tables] += (link.surprise @ loops) * total.mass[tables]
        total.surprise[tables] /= leaves
        total += link.pairs(total[tables])[~loops].gathered(joined[~loops], size)
    return total


def _simple(features: int) -> Prior:
    size, rule = table_count(features), 1 / (2 * features + 3)
    tables = np.arange(size)
    both, either = tables[:, None] & tables, tables[:, None] | tables
    expression = leaves = _leaves(literals(features), rule, size)
    change = np.inf
    while change > 1e-14:
        pairs = expression.pairs(expression)
        compound = pairs.gathered(both, size) + pairs.gathered(either, size) + expression[::-1]
        before, expression = expression.surprise, leaves + compound.chosen(rule)
        change = np.abs(expression.surprise / before - 1).max() if before.all() else np.inf
    return expression.chosen(1 / 3) + _leaves(np.array([0, size - 1]), 1 / 3, size)
