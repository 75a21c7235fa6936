"""Means and shares of everyone and of each group, with their differences.

People are the units, and are taken to be sampled independently, with their weights.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from doxa.analyses.clustering.latent.shares import group_shares
from doxa.analyses.clustering.responses import Concept
from doxa.numerics.contrasts import contrast_table, design_variance, pairs, t_interval, welch_df

LEAST_PEOPLE = 5
GROUP_COLUMNS = {
    **{"concept": "str", "version": "int64"},
    **dict.fromkeys(["variable", "category", "measure"], "str"),
    **{"n": "int64", **dict.fromkeys(["estimate", "se", "low", "high"], "float64")},
}


@dataclass(frozen=True)
class Measure:
    """`values`: (people, 1) of a "position", or for a share (people, versions) of likelihoods."""

    name: str
    values: np.ndarray
    included: np.ndarray  # (people,)


@dataclass(frozen=True)
class Estimates:
    """The arrays are (versions,). `effective_n` is Kish's."""

    n: int
    effective_n: float
    estimate: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray


def estimate(measure: Measure, weights: np.ndarray, who: np.ndarray | bool = True) -> Estimates:
    counted = who & measure.included & (weights > 0)
    values, weights, n = measure.values[counted], weights[counted], int(counted.sum())
    if n == 0:
        return Estimates(0, 0, *np.full((4, values.shape[1]), np.nan))
    weights = weights / weights.sum()
    effective = 1 / (weights @ weights)
    if measure.name == "position":
        mean = weights @ values
        se = np.sqrt(design_variance(weights[:, None] * (values - mean))[0])
        return Estimates(n, effective, mean, se, *t_interval(mean, se, n - 1))
    shares, influence = group_shares(values, weights)
    shares, se = shares.clip(0, 1).round(9), np.sqrt(design_variance(influence)[0]).round(9)
    # Jeffreys' interval, for as many people of certain membership as would give this se.
    people = np.fmin(shares * (1 - shares) / np.where(se > 1e-6, se**2, np.nan), effective)
    low, high = betaincinv(people * shares + 0.5, people * (1 - shares) + 0.5, [[0.025], [0.975]])
    return Estimates(n, effective, shares, se, np.minimum(low, shares), np.maximum(high, shares))


def compare(concept: Concept, measure: Measure) -> dict[str, pd.DataFrame]:
    """The tables `groups` and `contrasts`, if they have rows. `tested` completes the second."""
    groups, contrasts = [], []
    for variable, column in concept.groups.items():
        found = {
            category: estimate(measure, concept.weights, (column == category).to_numpy())
            for category in column.cat.categories
        }
        found = {category: own for category, own in found.items() if own.n}
        for v in range(measure.values.shape[1]):
            keys = {"version": v + 1, "variable": variable}
            groups += [
                {**keys, "category": category, "measure": measure.name, "n": own.n}
                | {name: getattr(own, name)[v] for name in ("estimate", "se", "low", "high")}
                for category, own in found.items()
            ]
            contrasts += [
                {**keys, "category": later, "against": earlier, "measure": measure.name}
                | _difference(measure, found[later], found[earlier], v)
                for later, earlier in pairs(list(found))
            ]
    tables = {"groups": groups, "contrasts": contrasts}
    return {name: pd.DataFrame(rows) for name, rows in tables.items() if rows}


def tested(differences: pd.DataFrame | None) -> pd.DataFrame:
    """The table `contrasts`. A family of tests is a concept's, for one variable and measure.

    The tests of two versions are one test, so Holm's correction counts them once.
    """
    keys, family = ["concept", "version"], ["concept", "variable", "measure"]
    table = contrast_table(differences, keys, family).astype({"concept": "str", "version": "int64"})
    of_two = table.groupby(family)["version"].transform("max") == 2
    apart = contrast_table(differences, keys, [*family, "version"])
    return table.assign(p_holm=table["p_holm"].mask(of_two, apart["p_holm"]))


def _difference(measure: Measure, a: Estimates, b: Estimates, v: int) -> dict[str, float]:
    """Groups share no people, so their variances add."""
    values, variances = np.array([a.estimate[v], b.estimate[v]]), np.square([a.se[v], b.se[v]])
    people = np.array([a.effective_n, b.effective_n])
    if measure.name != "position":
        # A group that happens to have nobody of a version does not know its share exactly. It gets
        # at least the variance of Agresti and Caffo's interval, which adds two people.
        shares = (values * people + 1) / (people + 2)
        variances = np.maximum(variances, shares * (1 - shares) / (people + 2))
    if min(a.n, b.n) < LEAST_PEOPLE or not variances.any():
        return {"difference": values[0] - values[1], "se": np.nan, "df": np.nan}
    df = welch_df(variances, np.maximum(people - 1, 1))
    return {"difference": values[0] - values[1], "se": np.sqrt(variances.sum()), "df": df}
