"""A truth table in words."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from doxa.analyses.certainty.learner.grammar import conjunctions, literals, prior, table_count


def describe(table: int, features: Mapping[str, Sequence[str]]) -> str:
    """The table's shortest disjunction of conjunctions. `features` names each one's two values."""
    count = len(features)
    if table in (0, table_count(count) - 1):
        return "everything" if table else "nothing"
    names = [f"{name} = {value}" for name, values in features.items() for value in values]
    tests = list(zip(names, literals(count), strict=True))
    terms = sorted(
        ([name for name, test in tests if term & test == term] for term in _terms(table, count)),
        key=lambda term: (len(term), term),
    )
    shape = "({})" if len(terms) > 1 else "{}"
    return " or ".join(shape.format(" and ".join(t)) if len(t) > 1 else t[0] for t in terms)


@functools.cache
def _terms(table: int, features: int) -> tuple[int, ...]:
    """The conjunctions of the table's best formula under `dnf`, traced back through the prior."""
    single, whole = conjunctions(features).top, prior("dnf", features).top
    if single[table]:
        return (table,)
    smaller = np.flatnonzero(np.arange(table) | table == table)
    firsts = smaller[single[smaller] > 0]
    chances = np.outer(single[firsts], whole[smaller]) * (firsts[:, None] | smaller == table)
    first, rest = np.unravel_index(chances.argmax(), chances.shape)
    return (int(firsts[first]), *_terms(int(smaller[rest]), features))
