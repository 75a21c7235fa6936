"""The order in which items were judged. If people shared one, a drift passes for beliefs."""

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain

# The share of the variance in position that items must explain, beyond chance.
_SHARED = 0.1


def order_terms(domain: Domain) -> NDArray:
    """(items, 2): each item's mean position and its square. (items, 0) if orders were random.

    Positions run from −½ to ½ in each person's trials, or without those in the person's rows.
    """
    rows = domain.rows
    order = np.lexsort((rows.trials, rows.people) if rows.trials.size else (rows.people,))
    people, items, counts = rows.people[order], rows.items[order], np.bincount(rows.people)
    ranks = np.arange(len(order)) - (counts.cumsum() - counts)[people]
    positions = (ranks + 0.5) / counts[people] - 0.5
    sums, judged = (np.bincount(items, cells, len(domain.kept)) for cells in (positions, None))
    means, judged = sums[domain.kept] / judged[domain.kept], judged[domain.kept]
    # Positions have a variance of 1/12. In random orders, an item's mean has that over its count.
    chance = np.mean(1 / judged)
    if 12 * means.var() < min(chance + _SHARED, 0.9):
        return np.empty((domain.size, 0))
    return np.column_stack([means, np.square(means)])
