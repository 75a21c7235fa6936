"""Differences in mean scores between the levels of `by`, over both people and items."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.loocv.scores import Judgments, contributions, mean_score
from doxa.framework.tasks import Progress
from doxa.numerics.contrasts import pairs, two_way_variance

# With fewer people or items of its own, a level's few clusters set the degrees of freedom.
_FEW = 10


def contrasts(domain: Domain, judged: Judgments, progress: Progress) -> Iterator[dict[str, Any]]:
    """Rows for `contrast_table`."""
    for variable, (levels, codes) in domain.rows.groups.items():
        own = codes[judged.rows]
        for category, against in pairs(levels):
            sides = [np.flatnonzero(own == levels.index(level)) for level in (category, against)]
            keys = {"variable": variable, "category": category, "against": against}
            for row in _differences(judged, sides):
                yield {"domain": domain.name, **keys, **row}
            progress(0.5)


def _differences(judged: Judgments, sides: list[NDArray]) -> Iterator[dict[str, Any]]:
    """`sides` has the rows of each level."""
    for units in judged.people, judged.items:
        sides = _shared_if_most(units, sides)
    if not all(map(len, sides)):
        return
    both = [judged.cells(rows) for rows in sides]
    people, items = [cells.people for cells in both], [cells.items for cells in both]
    (first, plus), (second, minus) = (
        mean_score(cells.people, contributions(cells, judged.truth)) for cells in both
    )
    variance, df = two_way_variance(
        np.vstack([plus, -minus]), np.concatenate(people), np.concatenate(items)
    )
    # Where everyone has the same score, what is left of its variance is rounding.
    variance[variance < 1e-24 * (np.square(first) + np.square(second))] = 0
    fewest = min(len(np.unique(units)) for units in people + items)
    for index, measure in enumerate(judged.measures):
        yield {
            "measure": measure,
            "difference": first[index] - second[index],
            "se": np.sqrt(variance[index]),
            "df": fewest - 1 if fewest < _FEW else df,
            "category_mean": first[index],
            "against_mean": second[index],
            "people": len(np.union1d(*people)),
            "items": len(np.union1d(*items)),
        }


def _shared_if_most(units: NDArray, sides: list[NDArray]) -> list[NDArray]:
    """If most of the people or items are in both levels, only their rows."""
    first, second = (np.bincount(units[rows], minlength=units.max() + 1) > 0 for rows in sides)
    shared = first & second
    if 2 * shared.sum() <= (first | second).sum():
        return sides
    return [rows[shared[units[rows]]] for rows in sides]
