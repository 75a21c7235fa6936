"""Certainty in two experiments, matched by condition and position (the paper's Figure 2-15)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.certainty.curves import Points, squared_correlations
from doxa.analyses.certainty.trials import Trials, read_certainty, read_trials
from doxa.errors import InputError, listing

_TABLE = "other_trials"


@dataclass(frozen=True)
class Comparison:
    """`table` has the points that both experiments rated, and `unmatched` counts the others."""

    table: pd.DataFrame
    unmatched: int

    def r2(self) -> dict[str, float]:
        """Over the points, and over their means at each trial."""
        by_trial = self.table.groupby("trial")[["certainty", "other_certainty"]].mean()
        return {
            name: squared_correlations(means[["certainty"]], means["other_certainty"])[0]
            for name, means in (("comparison_r2", self.table), ("comparison_r2_by_trial", by_trial))
        }


def compare(
    trials: Trials, certainty: np.ndarray, frame: pd.DataFrame, simultaneous: bool
) -> Comparison:
    """`certainty` has each of our trials' ratings or NaN, and `frame` is the other experiment."""
    if np.isnan(certainty).all():
        raise InputError(
            f"Table 'trials' has no column 'certainty' to compare with {_TABLE!r}. "
            f"Add it, or leave out {_TABLE!r}.",
            table="trials",
            column="certainty",
        )
    others = read_trials(_TABLE, frame, [])
    ours = _mean_ratings(trials, certainty, simultaneous)
    theirs = _mean_ratings(
        others, read_certainty(_TABLE, frame, others, simultaneous), simultaneous
    )
    table = ours.merge(theirs.rename(columns={"certainty": "other_certainty"}))
    if table.empty:
        raise InputError(
            f"Table {_TABLE!r} has no rating in the same condition and trial as one in 'trials'. "
            f"Its conditions are {listing(others.names['condition'], 5)}, against "
            f"{listing(trials.names['condition'], 5)}. Name them alike.",
            table=_TABLE,
            column="condition",
        )
    return Comparison(table, len(ours) + len(theirs) - 2 * len(table))


def _mean_ratings(trials: Trials, certainty: np.ndarray, simultaneous: bool) -> pd.DataFrame:
    points, rated = Points(trials, simultaneous), ~np.isnan(certainty)
    means = points.curve(certainty[rated], rated).mean
    return pd.DataFrame({**points.keys, "certainty": means}).dropna()
