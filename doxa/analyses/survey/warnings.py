"""Warnings about the weights and the intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.survey.sample import Sample
from doxa.errors import listing
from doxa.prose import counted

FEW = 30
_FEW_CLUSTERS = 10


def about_spread(weights: np.ndarray, summary: Mapping[str, Any]) -> Iterator[str]:
    if summary["design_effect"] > 3:
        yield (
            f"The weights are very unequal (the largest is {summary['weight_max']:.3g}), so "
            f"{len(weights):,} people count as {summary['effective_n']:,.0f}. Consider bounding "
            "them or combining small categories."
        )
    if summary["weight_min"] < 1e-4:
        yield (
            f"The weights of {counted(int((weights < 1e-4).sum()), 'person')} are under 0.0001, "
            "which in effect leaves them out. Their kind has next to no room in the population "
            "that the weights describe."
        )


def about_small_groups(
    name: str, table: pd.DataFrame | None, summary: Mapping[str, Any]
) -> Iterator[str]:
    if "clusters" in summary and summary["df"] < _FEW_CLUSTERS:
        yield (
            f"The sample's {summary['clusters']} clusters leave {counted(summary['df'], 'degree')} "
            "of freedom, so every interval is rough."
        )
    if table is None:
        return
    if len(few := table[table["n"] < FEW]):
        groups = [
            "the whole sample"
            if variable == "all"
            else f"{listing(categories.unique(), most=5)} of {variable!r}"
            for variable, categories in few.groupby("variable", sort=False)["category"]
        ]
        lone = " One person gives no interval." if few["n"].eq(1).any() else ""
        yield (
            f"In {name!r}, intervals are rough where fewer than {FEW} people answered: in "
            f"{'; '.join(groups)}.{lone}"
        )
    if "clusters" in summary and (rows := int(((table["n"] > 1) & table["se"].isna()).sum())):
        yield f"In {name!r}, there is no interval for {counted(rows, 'row')} from a single cluster."


def about_small_categories(sample: Sample, counts: Sequence[np.ndarray]) -> str:
    """`counts` has each margin's respondents by category."""
    small = []
    for margin, own in zip(sample.margins, counts, strict=True):
        if few := [margin.categories[i] for i in np.flatnonzero(own < sample.min_count)]:
            small.append(f"{listing(few, most=5)} of {margin.variable!r}")
    return (
        f"Fewer than {sample.min_count:,} respondents are in {'; '.join(small)}, so a few people "
        "stand for many. The summary's 'proposed_merge' joins each to a neighbour in the targets' "
        "order: if that makes sense for the variable, give it as 'merge'."
    )
