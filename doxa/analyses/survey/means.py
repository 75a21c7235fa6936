"""Weighted means and shares, in categories of people, and the differences between categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from doxa.analyses.survey.design import Design, Errors, Matrix, of_columns, of_rows
from doxa.analyses.survey.subgroups import Subgroups
from doxa.framework.tasks import Progress, unwatched
from doxa.numerics.contrasts import holm, ratio, t_interval, two_sided_p

ALPHA = 0.05


@dataclass(frozen=True)
class Estimates:
    """k estimates from one set of people. Each array is (k,), and `size` is Kish's effective n.

    `moments`: (2, k) are Σwz² × Σw and Σw²z², where z is a person's influence: the weighted
    variance of people's values, and the estimate's variance from the weights alone.
    """

    value: np.ndarray
    errors: Errors
    n: np.ndarray
    df: np.ndarray
    size: np.ndarray
    moments: np.ndarray

    @property
    def se(self) -> np.ndarray:
        return np.where(self.df > 0, np.sqrt(self.errors.variance), np.nan)

    def __sub__(self, other: "Estimates") -> "Estimates":
        """The two sets have no person in common."""
        return Estimates(
            self.value - other.value,
            self.errors - other.errors,
            self.n + other.n,
            np.minimum(self.df, other.df),
            1 / (1 / self.size + 1 / other.size),
            self.moments + other.moments,
        )


def weighted_means(
    design: Design,
    values: Matrix,
    present: Matrix,
    rows: np.ndarray | None = None,
    pooling: bool = False,
) -> Estimates:
    """Each column's mean among the people `rows`.

    `values`: (people, k) is 0 wherever `present`, of 0s and 1s, is. That may have one column.
    The `moments` take another pass over the values, and are NaN unless `pooling`.
    """
    values, present, w = (of_rows(matrix, rows) for matrix in (values, present, design.weights))
    ones = np.ones(values.shape[1])
    n, total, square = np.array([np.ones(len(w)), w, w * w]) @ present * ones
    mean = ratio(w @ values, total)
    deviations = present * -np.nan_to_num(mean)
    deviations += values
    errors = design.errors(deviations, rows) / np.where(total > 0, total, np.nan)
    df = design.degrees_of_freedom(n, present, rows) * ones
    squares = np.array([w, w * w]) @ (deviations * deviations) if pooling else np.nan
    moments = ratio(squares, np.array([total, total**2]))
    return Estimates(mean, errors, n.astype(int), df, ratio(total**2, square), moments)


def wilson_interval(design: Design, shares: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval at the effective sample size, with a t quantile."""
    p, people = shares.value.clip(0, 1), len(design.weights)
    # Residuals understate the errors by the degrees of freedom that the margins took.
    variance = shares.se**2 * max(people - 1, 1) / max(people - 1 - design.constraints, 1)
    # Where all agree the variance says nothing, and Kish's effective size stands in.
    inverse_size = np.where(p * (1 - p) < 1e-12, 1 / shares.size, ratio(variance, p * (1 - p)))
    k = special.stdtrit(shares.df, 0.975) ** 2 * inverse_size
    centre, half = (p + k / 2) / (1 + k), np.sqrt(k * p * (1 - p) + k**2 / 4) / (1 + k)
    return np.clip(centre - half, 0, p), np.clip(centre + half, p, 1)


def estimate_columns(
    design: Design, found: Estimates, is_share: np.ndarray | bool
) -> dict[str, np.ndarray]:
    se = found.se
    low, high = np.where(
        is_share, wilson_interval(design, found), t_interval(found.value, se, found.df)
    )
    value = np.where(is_share, found.value.clip(0, 1), found.value)
    return {"n": found.n, "estimate": value, "se": se, "low": low, "high": high, "df": found.df}


def difference_columns(found: Estimates, magnitude: np.ndarray | float) -> dict[str, np.ndarray]:
    """A difference between constants of this `magnitude` has an error from rounding alone."""
    se = found.se
    return {
        "difference": found.value,
        "se": np.where(se < 1e-12 * magnitude, 0, se),
        "df": found.df,
    }


def compare_means(
    design: Design,
    subgroups: Subgroups,
    values: Matrix,
    present: Matrix,
    is_share: np.ndarray,
    progress: Progress = unwatched,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each category, and one for each pair, by each `column` of `values`: (people, k)."""
    members, estimates, differences = subgroups.members(), [], []
    batches = design.batches(len(is_share), len(members) if subgroups.pairs else 1)
    for number, batch in enumerate(batches):
        columns, shares, kept = np.arange(len(is_share))[batch], is_share[batch], []
        own = of_columns(values, batch)
        seen = present if present.shape[1] == 1 else of_columns(present, batch)
        pooling = bool(subgroups.pairs) and not shares.all()
        for index, rows in enumerate(members):
            progress((number + index / len(members)) / len(batches))
            found = weighted_means(design, own, seen, rows, pooling)
            keys = {"column": columns, "category": index}
            estimates.append(keys | estimate_columns(design, found, shares))
            if subgroups.pairs:
                kept.append(found)
        for later, earlier in subgroups.pairs:
            a, b = kept[later], kept[earlier]
            keys = {"column": columns, "category": later, "against": earlier}
            difference = difference_columns(a - b, np.abs(a.value) + np.abs(b.value))
            pooled = np.where(shares, _score_p(a, b), pooled_p(a, b))
            differences.append(keys | difference | {"p_pooled": pooled})
    return labelled(estimates, subgroups), labelled(differences, subgroups)


def labelled(blocks: Sequence[dict[str, Any]], subgroups: Subgroups) -> pd.DataFrame:
    """Blocks of rows as one table. Each has one index as its `category`, and as any `against`."""
    if not blocks:
        return pd.DataFrame()
    columns: dict[str, Any] = {
        key: np.hstack([block[key] for block in blocks]) for key in blocks[0]
    }
    lengths = [len(block["se"]) for block in blocks]
    names = pd.array(subgroups.categories, "str")
    for key in columns.keys() & {"category", "against"}:
        columns[key] = names.take(columns[key].repeat(lengths))
    return pd.DataFrame({"variable": subgroups.variable} | columns)


def mark_clear(contrasts: pd.DataFrame, families: pd.Series | None = None) -> pd.DataFrame:
    """Add `clear`: whether a finding, which chooses among a whole family of rows, may claim one."""
    p = contrasts["p"].mask(contrasts["p_pooled"] > contrasts["p"], contrasts["p_pooled"])
    adjusted = holm(p) if families is None else p.groupby(families).transform(holm)
    return contrasts.assign(clear=adjusted < ALPHA)


def pooled_p(a: Estimates, b: Estimates) -> np.ndarray:
    """The t test of two means, had both sets of people the same variance.

    A small group that misses a long tail has a low mean and a low variance together, so its own
    variance makes chance look clear. The design's error is rescaled, not replaced, to keep what
    raking, strata and clusters do to it.
    """
    difference = a - b
    pooled = ratio(a.size * a.moments[0] + b.size * b.moments[0], a.size + b.size - 2)
    se = difference.se * np.sqrt(ratio(pooled / difference.size, difference.moments[1]))
    return two_sided_p(ratio(difference.value, se), difference.df)


def _score_p(a: Estimates, b: Estimates) -> np.ndarray:
    """The score test of two shares. A small group's own variance is too low when few say yes."""
    share = (a.size * a.value + b.size * b.value) / (a.size + b.size)
    se = np.sqrt(np.fmax(share * (1 - share), 0) * (1 / a.size + 1 / b.size))
    return two_sided_p(ratio(a.value - b.value, se), np.minimum(a.df, b.df))
