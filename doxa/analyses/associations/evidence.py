"""Whether people's ratings, lists and protocols bear out the associations (Studies 3 to 8)."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from doxa.numerics import statistics
from doxa.numerics.statistics import TTest

ENDS = ("high", "low")
TEST_COLUMNS = {
    **{"source": "str", "test": "str", "condition": "str", "n": int},
    **dict.fromkeys(["estimate", "t", "df", "p", "low", "high", "p_shuffled"], float),
}


@dataclass(frozen=True)
class Evidence:
    """Result tables, and rows of `TEST_COLUMNS`."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    tests: list[tuple[Any, ...]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(
        self,
        source: str,
        name: str,
        n: int,
        test: TTest,
        condition: str | None = None,
        p_shuffled: float = math.nan,
    ) -> None:
        self.tests.append((source, name, condition, n, *astuple(test), p_shuffled))


def evidence_of(
    responses: Mapping[str, pd.DataFrame],
    vectors: Mapping[str, pd.DataFrame],
    shuffled: NDArray,
    params: Mapping[str, Any],
) -> Evidence:
    """`vectors` has each source's by word, and `shuffled` the weights of models with no beliefs."""
    evidence, frequencies = Evidence(), []
    if "ratings" in responses:
        rows = responses["ratings"].dropna()
        evidence.tables["relatedness"] = table = _mean_ratings(rows)
        _correlate("ratings", table, table["rating"], vectors["ratings"], shuffled, evidence)
        _relatedness(rows, table, params["midpoint"], evidence)
    for source in ("lists", "protocols", "protocols_without_items"):
        if source in responses:
            rows = responses[source]
            table = _frequencies(rows, params["min_count"])
            measure = table["relative_frequency"]
            _correlate(source, table, measure, vectors[source], shuffled, evidence)
            evidence.add(source, "high_against_low", *_between_ends(rows.dropna(), "association"))
            table.insert(0, "source", source)
            frequencies.append(table)
    if frequencies:
        evidence.tables["word_frequencies"] = pd.concat(frequencies, ignore_index=True)
    if "lists" in responses:
        _serial_positions(responses["lists"].dropna(), params, evidence)
    if "lengths" in responses:
        for end, rows in _each_end(responses["lengths"]):
            evidence.add("protocols", "mean_word_count", *_mean(rows["words"]), params[end])
        evidence.add("protocols", "word_count", *_between_ends(responses["lengths"], "words"))
    return evidence


def _mean_ratings(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.groupby("word", as_index=False).agg(
        association=("association", "first"),
        rating=("rating", "mean"),
        se=("rating", "sem"),
        n=("rating", "size"),
    )
    table["end"] = np.where(table["association"] > 0, "high", "low")
    return table.sort_values("association", ascending=False, ignore_index=True)


def _relatedness(
    rows: pd.DataFrame, table: pd.DataFrame, midpoint: float, evidence: Evidence
) -> None:
    high, low = (words["rating"].to_numpy() for _, words in _each_end(table))
    evidence.add("ratings", "high_against_low", len(table), statistics.difference_test(high, low))
    for end, words in _each_end(table):
        evidence.add("ratings", "mean_rating", *_mean(words["rating"]), end)
    agrees = (rows["rating"] - midpoint) * rows["association"] > 0
    always = agrees.groupby(rows["participant"], observed=True).all()
    share = always.mean()
    if not rows["rating"].min() < midpoint < rows["rating"].max():
        share = math.nan
        evidence.warnings.append(
            f"The ratings do not fall on both sides of {midpoint:g}, so there is no agreement in "
            "sign. Set 'midpoint' to the middle of the scale."
        )
    evidence.add("ratings", "sign_agreement", len(always), TTest(share))


def _frequencies(rows: pd.DataFrame, min_count: int) -> pd.DataFrame:
    """Hₖ/H_N − Lₖ/L_N, where N counts all the different words of a condition, however rare."""
    table = (
        rows.assign(high=rows["end"] == "high", low=rows["end"] == "low")
        .groupby("word", as_index=False)
        .agg(high=("high", "sum"), low=("low", "sum"), association=("association", "first"))
    )
    high, low = (table[end] / max((table[end] > 0).sum(), 1) for end in ENDS)
    table["relative_frequency"] = high - low
    kept = table[table["high"] + table["low"] >= min_count].dropna()
    return kept.sort_values("relative_frequency", ascending=False, kind="stable")


def _serial_positions(rows: pd.DataFrame, params: Mapping[str, Any], evidence: Evidence) -> None:
    curves = []
    for end, listed in _each_end(rows):
        by_person = listed.groupby(["participant", "position"], observed=True)["association"].mean()
        curve = by_person.groupby("position").agg(n="size", mean="mean", se="sem").reset_index()
        slope = statistics.slope_test(curve["position"].to_numpy(), curve["mean"].to_numpy())
        evidence.add("lists", "slope", len(curve), slope, params[end])
        # Where lists differ in length, the curve's tail is a few people. This test is unaffected.
        cells = by_person.reset_index()
        people = cells["participant"]
        x = cells["position"] - cells["position"].groupby(people).transform("mean")
        slopes = (x * cells["association"]).groupby(people).sum() / (x * x).groupby(people).sum()
        own = statistics.mean_test(slopes.dropna().to_numpy())
        evidence.add("lists", "slope_within_people", slopes.count(), own, params[end])
        curve.insert(0, "condition", params[end])
        curves.append(curve)
    evidence.tables["serial_positions"] = pd.concat(curves, ignore_index=True)


def _correlate(
    source: str,
    words: pd.DataFrame,
    measure: pd.Series,
    vectors: pd.DataFrame,
    shuffled: NDArray,
    evidence: Evidence,
) -> None:
    a, b, n = words["association"].to_numpy(), measure.to_numpy(), len(measure)
    x = vectors.loc[words["word"]].to_numpy()
    for name, rule in (("pearson", np.asarray), ("spearman", stats.rankdata)):
        r = float(statistics.correlation(rule(a), rule(b))) if n > 2 else math.nan
        df, p = max(n - 2, 0), float(statistics.correlation_p(r, n))
        t = r * math.sqrt(df / (1 - r * r)) if abs(r) < 1 else math.nan
        low, high = statistics.correlation_interval(r, n)
        chance = _shuffled_p(r, b, x, shuffled) if name == "pearson" else math.nan
        test = TTest(r, t, df, p, float(low), float(high))
        evidence.add(source, name, n, test, p_shuffled=chance)


def _shuffled_p(r: float, measure: NDArray, vectors: NDArray, shuffled: NDArray) -> float:
    """How often shuffled estimates give as large an |r|.

    Words come in clusters of like meaning, which most directions in a space tell apart. So the
    usual p, which takes words as independent, is small for many models that know nothing.
    """
    if math.isnan(r):
        return math.nan
    parts = np.array_split(shuffled, 9, axis=1)  # For memory.
    null = np.hstack([statistics.correlation(vectors @ part, measure[:, None]) for part in parts])
    return float((1 + np.sum(np.abs(null) >= abs(r) - 1e-9)) / (1 + len(null)))


def _between_ends(rows: pd.DataFrame, column: str) -> tuple[int, TTest]:
    """High less low, on people's means: paired over those in both conditions, if most are."""
    high, low = (
        given.groupby("participant", observed=True)[column].mean() for _, given in _each_end(rows)
    )
    differences = high.sub(low)
    if 2 * differences.count() > len(differences):
        return differences.count(), statistics.mean_test(differences.dropna().to_numpy())
    return len(differences), statistics.difference_test(high.to_numpy(), low.to_numpy())


def _mean(values: pd.Series) -> tuple[int, TTest]:
    """A mean and its interval, with no test."""
    test = statistics.mean_test(values.to_numpy(dtype=float))
    return len(values), replace(test, t=math.nan, p=math.nan)


def _each_end(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    return ((end, rows[rows["end"] == end]) for end in ENDS)
