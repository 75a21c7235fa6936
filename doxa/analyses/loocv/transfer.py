"""Whether domains share their weights: pooled fits, and one domain predicted from another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.models.ridge import Ridge
from doxa.analyses.estimation.models.tuning import usual_penalty
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.vectors import fold
from doxa.numerics.statistics import standardised

MOST_POOLED_ITEMS = 100_000
MOST_PEOPLE_PAIRED = 3_000


def left_out_pooled(domains: Sequence[Domain], penalty: float | str) -> list[NDArray]:
    """Each domain's predictions from one fit to all. An item leaves all of its domains at once.

    There are none if the vectors are too ill-scaled for the penalty.
    """
    vectors = np.vstack([domain.vectors for domain in domains])
    y = np.concatenate([domain.observed for domain in domains])
    try:
        ridge = Ridge(vectors, usual_penalty(vectors) if isinstance(penalty, str) else penalty)
    except UnfitError:
        return []
    residuals = ridge.residuals(y)
    errors = residuals / ridge.diagonal
    rows_of = defaultdict(list)
    for row, item in enumerate(item for domain in domains for item in domain.items):
        rows_of[fold(item)].append(row)
    for rows in (np.array(rows) for rows in rows_of.values() if len(rows) > 1):
        errors[rows] = np.linalg.solve(ridge.block(rows), residuals[rows])
    return np.split(y - errors, np.cumsum([len(domain.items) for domain in domains])[:-1])


def agreement_of_weights(weights: NDArray) -> tuple[float, float]:
    """The mean of people's pairwise correlations, and the share of them that are negative."""
    if weights.shape[1] < 3:
        return np.nan, np.nan
    units = standardised(weights.T)
    units = units[:, np.isfinite(units[0])]
    if (people := units.shape[1]) > MOST_PEOPLE_PAIRED:
        units = units[:, np.linspace(0, people - 1, MOST_PEOPLE_PAIRED).astype(int)]
    if (people := units.shape[1]) < 2:
        return np.nan, np.nan
    r, pairs = units.T @ units, people * (people - 1)
    return (r.sum(dtype=float) - people) / pairs, np.count_nonzero(r < 0) / pairs
