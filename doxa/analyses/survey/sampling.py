"""The strata and clusters in which people were sampled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.errors import InputError, listing
from doxa.prose import counted
from doxa.tables.checks import refuse_rows

COLUMNS = ("stratum", "cluster")


@dataclass(frozen=True)
class Sampling:
    """`strata`, `clusters`: (people,) codes from 0, or None. No cluster is in two strata."""

    strata: np.ndarray | None = None
    clusters: np.ndarray | None = None

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(c.max()) + 1 for name, c in vars(self).items() if c is not None}

    def in_words(self) -> str:
        counts, parts = self.counts, []
        if "clusters" in counts:
            parts.append(counted(counts["clusters"], "cluster"))
        if counts.get("strata", 1) > 1:
            parts.append(f"{counts['strata']:,} strata")
        return " in ".join(parts)


def read_sampling(respondents: pd.DataFrame) -> Sampling:
    """`respondents` has a row for each person with a weight, in their order."""
    codes = {}
    for name in COLUMNS:
        if name in respondents and (given := respondents[name].notna()).any():
            why = f"is not a {name}. Fill it in, or rename the column if it is not the design's."
            refuse_rows("respondents", respondents, name, ~given, why)
            codes[name] = pd.factorize(respondents[name])[0]
    if not codes:
        return Sampling()
    strata = codes.get("stratum", np.zeros(len(respondents), int))
    clusters, units = None, np.bincount(strata)
    if "cluster" in codes:
        # Surveys often number the clusters afresh in each stratum.
        clusters, distinct = pd.factorize(codes["cluster"] * len(units) + strata)
        units = np.bincount(distinct % len(units))
    if (lonely := units[strata] == 1).any():
        raise _too_few(respondents[lonely], "stratum" in codes, clusters is not None)
    return Sampling(codes.get("stratum"), clusters)


def _too_few(respondents: pd.DataFrame, stratified: bool, clustered: bool) -> InputError:
    if not stratified:
        return InputError(
            "Everyone is in one cluster, and a standard error takes at least two. Rename the "
            "column 'cluster' if people were sampled one by one.",
            table="respondents",
            column="cluster",
        )
    return InputError(
        f"There is only one {'cluster' if clustered else 'person'} in the stratum "
        f"{listing(respondents['stratum'].unique())}, and a standard error takes two in each. Give "
        "such a stratum the name of a similar one, in the file or with 'recode'.",
        table="respondents",
        column="stratum",
        parameter="recode",
    )
