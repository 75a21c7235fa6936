"""The trials whose certainty is regressed."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.certainty.covariates import Covariate, read_covariates, refuse_too_many
from doxa.analyses.certainty.trials import Trials
from doxa.errors import InputError, listing


@dataclass(frozen=True)
class Ratings:
    """`certainty` and the covariates' values go by `rows`, which are indices of sorted trials.

    `incomplete` counts the ratings that were left out for an empty covariate.
    """

    rows: np.ndarray
    certainty: np.ndarray
    covariates: list[Covariate]
    incomplete: int

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def binary(self) -> bool:
        return bool(((self.certainty == 0) | (self.certainty == 1)).all())

    def of(self, values: np.ndarray) -> np.ndarray:
        """The rated trials' values among every trial's, with no copy if all are rated."""
        return values if len(values) == len(self.rows) else values[self.rows]


def read_ratings(
    frame: pd.DataFrame,
    trials: Trials,
    certainty: np.ndarray,
    names: Sequence[str],
    simultaneous: bool,
) -> Ratings:
    """`certainty` has every sorted trial's rating or NaN, and `names` are the covariates'."""
    rated = ~np.isnan(certainty)
    if names and not rated.any():
        raise InputError(
            "Table 'trials' has no column 'certainty' for the covariates to explain. Add it, or "
            "leave out 'covariates'.",
            parameter="covariates",
        )
    given, covariates = int(rated.sum()), read_covariates(frame, names, trials, simultaneous)
    for covariate in covariates:
        rated &= ~np.isnan(covariate.values)
    rows = np.arange(len(rated), dtype=np.int32)[rated]
    certainty = certainty if rated.all() else certainty[rows]
    if covariates:
        if not rows.size or certainty.min() == certainty.max():
            gaps = [own.name for own in covariates if np.isnan(own.values).any()]
            raise InputError(
                f"Too few ratings are left without the rows where {listing(gaps)} is empty. "
                "Fill it in, or leave it out of 'covariates'.",
                parameter="covariates",
            )
        covariates = [covariate.of_rows(rows) for covariate in covariates]
        refuse_too_many(covariates, len(rows))
    return Ratings(rows, certainty, covariates, given - len(rows))
