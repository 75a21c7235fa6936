"""Columns that every regression holds beside its predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.certainty.mixed.regression import independent, is_constant
from doxa.analyses.certainty.trials import Trials, once_per_sequence, refuse_extremes
from doxa.errors import InputError, LimitError, listing
from doxa.numerics.contrasts import in_order
from doxa.tables.columns import header_key

_MOST_TERMS = 50
_MOST_VALUES = 20_000_000


@dataclass(frozen=True)
class Covariate:
    """`values` holds numbers, or indices into `levels` if it has any. NaN is an empty cell."""

    name: str
    values: np.ndarray
    levels: list[str]

    def of_rows(self, rows: np.ndarray) -> "Covariate":
        """These rows, none of them empty, with only the levels that they have."""
        if not self.levels:
            return Covariate(self.name, self.values[rows], [])
        codes = self.values[rows].astype(np.int32)
        used = np.bincount(codes) > 0
        levels = [self.levels[code] for code in np.flatnonzero(used)]
        return Covariate(self.name, (used.cumsum(dtype=np.int32) - 1)[codes], levels)

    def columns(self) -> Iterator[tuple[str | None, np.ndarray]]:
        """The numbers, or each level but the first with its indicator."""
        if not self.levels:
            yield None, self.values
        for code, level in enumerate(self.levels[1:], 1):
            yield level, self.values == code


@dataclass(frozen=True)
class Term:
    """One column of the design: (a covariate, or its level's indicator, less `centre`)/`scale`."""

    covariate: str
    level: str | None
    centre: float
    scale: float

    @property
    def name(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate} = {self.level}"


def read_covariates(
    frame: pd.DataFrame, names: Sequence[str], trials: Trials, simultaneous: bool
) -> list[Covariate]:
    """At every trial."""
    columns, covariates = {header_key(column): column for column in frame}, []
    if absent := [name for name in names if header_key(name) not in columns]:
        raise InputError(
            f"Table 'trials' lacks {listing(absent)}, named in 'covariates'. Add or remove it.",
            parameter="covariates",
        )
    for name in dict.fromkeys(columns[header_key(name)] for name in names):
        column, levels = frame[name], []
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories.tolist()
            levels = levels if column.cat.ordered else in_order(levels)
            column = column.cat.reorder_categories(levels).cat.codes.where(column.notna())
        values = column.to_numpy(float, na_value=np.nan)[trials.order]
        refuse_extremes("trials", frame, name, values)
        if simultaneous:
            values = once_per_sequence("trials", frame, name, trials, values)
        covariates.append(Covariate(name, values, levels))
    return covariates


def count_terms(covariates: Sequence[Covariate]) -> int:
    return sum(len(covariate.levels) - 1 if covariate.levels else 1 for covariate in covariates)


def refuse_too_many(covariates: Sequence[Covariate], ratings: int) -> None:
    terms, most = count_terms(covariates), min(_MOST_TERMS, _MOST_VALUES // ratings)
    if terms <= most:
        return
    widest = max(covariates, key=lambda covariate: len(covariate.levels))
    cause = ""
    if len(widest.levels) > 2:
        cause = (
            f" {widest.name!r} is read as {len(widest.levels):,} categories "
            f"({listing(widest.levels, 3)}), each of which takes a term."
        )
    raise LimitError(
        f"The covariates make {terms:,} terms, and {ratings:,} ratings may have {most}.{cause} "
        "Give fewer covariates, or merge their categories.",
        parameter="covariates",
    )


def design(covariates: Sequence[Covariate], ratings: int) -> tuple[list[Term], np.ndarray]:
    """The terms and their values, (terms, ratings), less any that earlier ones determine.

    Numbers are standardised. Indicators are only centred, so that their slopes are differences.
    """
    terms: list[Term] = []
    values = np.empty((count_terms(covariates), ratings))
    for covariate in covariates:
        for level, column in covariate.columns():
            centre, sd = column.mean(), column.std(ddof=1)
            if not is_constant(centre, sd):
                term = Term(covariate.name, level, float(centre), 1.0 if level else float(sd))
                values[len(terms)] = (column - term.centre) / term.scale
                terms.append(term)
    kept = independent(values[: len(terms)] @ values[: len(terms)].T)
    return [terms[index] for index in kept], values[kept]
