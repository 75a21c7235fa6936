"""Each truth table's most probable formulas, counted and never written out.

Every formula has a prior of 1/n for a whole n, and very many share each n. They are found in order
of n. A formula among the best of its table is built from parts among the best of theirs, so a table
that has enough takes no further part.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doxa.analyses.certainty.learner.grammar import literals, table_count


@dataclass(frozen=True)
class Formulas:
    """`count` formulas have this truth table and this log prior. Entries are sorted by table."""

    table: np.ndarray
    log_prior: np.ndarray
    count: np.ndarray


class _Level(NamedTuple):
    """How many formulas of prior 1/n each of these tables has."""

    n: int
    tables: np.ndarray
    counts: np.ndarray


@functools.lru_cache(maxsize=8)
def best_formulas(grammar: str, features: int, most: int) -> Formulas:
    """At least the `most` best formulas of every table, with all that tie with the last."""
    levels = _dnf(features, most) if grammar == "dnf" else _simple(features, most)
    table = np.concatenate([level.tables for level in levels])
    log_prior = np.concatenate([np.full(len(v.tables), -np.log(float(v.n))) for v in levels])
    count = np.concatenate([level.counts for level in levels])
    order = np.argsort(table, kind="stable")
    return Formulas(table[order], log_prior[order], count[order])


def _dnf(features: int, most: int) -> list[_Level]:
    def chains(links: list[_Level], join: np.ufunc) -> list[_Level]:
        def longer(chain: _Level, _: list[_Level]) -> Iterator[_Level]:
            return (_joined(link, chain, join, 2) for link in links)

        single = [link._replace(n=2 * link.n) for link in links]
        return _best_first(single, longer, table_count(features), most)

    tests = _Level(4 * features, literals(features), np.full(2 * features, 2.0))
    return chains(chains([tests], np.bitwise_and), np.bitwise_or)


def _simple(features: int, most: int) -> list[_Level]:
    size, rules = table_count(features), 2 * features + 3

    def larger(level: _Level, found: list[_Level]) -> Iterator[_Level]:
        yield _Level(rules * level.n, size - 1 - level.tables, level.counts)
        for other in found:
            for join in (np.bitwise_and, np.bitwise_or):
                pairs = _joined(level, other, join, rules)
                yield pairs if other is level else pairs._replace(counts=2 * pairs.counts)

    tests = _Level(rules, literals(features), np.ones(2 * features))
    expressions = _best_first([tests], larger, size, most)
    constants = _Level(3, np.array([0, size - 1]), np.ones(2))
    return [constants, *(level._replace(n=3 * level.n) for level in expressions)]


def _joined(left: _Level, right: _Level, join: np.ufunc, rules: int) -> _Level:
    tables, counts = join.outer(left.tables, right.tables), np.outer(left.counts, right.counts)
    return _Level(rules * left.n * right.n, tables.ravel(), counts.ravel())


def _best_first(
    seeds: list[_Level],
    grow: Callable[[_Level, list[_Level]], Iterator[_Level]],
    size: int,
    most: int,
) -> list[_Level]:
    waiting: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(size))
    for seed in seeds:
        waiting[seed.n] += np.bincount(seed.tables, seed.counts, size)
    found: list[_Level] = []
    totals = np.zeros(size)
    while waiting:
        n = min(waiting)
        counts = waiting.pop(n) * (totals < most)
        tables = np.flatnonzero(counts)
        if tables.size:
            totals += counts
            found.append(_Level(n, tables, counts[tables]))
            for level in grow(found[-1], found):
                waiting[level.n] += np.bincount(level.tables, level.counts, size)
    return found
