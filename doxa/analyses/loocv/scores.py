"""How accurate each person is, and how each item is misjudged.

Errors are in orders of magnitude where logarithms are allowed, and otherwise in the user's units.
Items that the models leave out for want of a vector count here too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation.aggregation import Answers, average_repeats
from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.ranks import ranks_within
from doxa.analyses.estimation.scales import off_zero
from doxa.numerics.contrasts import t_interval, totals_by, two_way_variance

LOG_MEASURES = ["ome", "signed_error", "rank_correlation", "exponent"]
RAW_MEASURES = ["absolute_error", "raw_error", "rank_correlation", "slope"]
_LEAST_ITEMS = 3


@dataclass(frozen=True)
class Accuracy:
    """How far people are off: overall, as result tables, and as rows of `contrasts`."""

    overall: dict[str, float]
    tables: dict[str, pd.DataFrame]
    contrasts: list[dict[str, Any]]


@dataclass(frozen=True)
class Judgments:
    """Estimates, (rows,), of items whose `truth`, (items,), is known, in the unit of the errors.

    `rows` marks them among the domain's. Without true values `truth` is empty, and the only
    measure is the estimate itself.
    """

    rows: NDArray
    people: NDArray
    items: NDArray
    values: NDArray
    truth: NDArray
    measures: list[str]

    def cells(self, chosen: NDArray | slice = slice(None)) -> Answers:
        return average_repeats(self.people[chosen], self.items[chosen], self.values[chosen])


def judgments_of(domain: Domain) -> Judgments:
    rows = domain.rows
    if not domain.truth.size:
        logs = domain.scale.name == "log"
        values = np.log10(off_zero(rows.values, rows.items)) if logs else rows.values
        every, measure = np.ones(len(values), bool), "log_estimate" if logs else "estimate"
        return Judgments(every, rows.people, rows.items, values, np.empty(0), [measure])
    known = ~np.isnan(rows.truth)[rows.items]
    people, items, values = rows.people[known], rows.items[known], rows.values[known]
    if not domain.allows_logs:
        return Judgments(known, people, items, values, rows.truth, RAW_MEASURES)
    with np.errstate(invalid="ignore"):  # An item that nobody estimated may have any truth.
        logs, truth = np.log10(off_zero(values, items)), np.log10(off_zero(rows.truth))
    return Judgments(known, people, items, logs, truth, LOG_MEASURES)


def contributions(cells: Answers, truth: NDArray) -> NDArray:
    """(cells, measures), whose mean over a person's cells is that person's score.

    For an error it is the cell's own. For a correlation or slope it is the person's, plus the
    cell's influence on it. It is NaN for a person who has no such score.
    """
    if not truth.size:
        return cells.values[:, None]
    people, counts, true = cells.people, np.diff(cells.starts), truth[cells.items]

    def mean(values: NDArray) -> NDArray:
        return (np.bincount(people, values, len(counts)) / np.maximum(counts, 1))[people]

    middle = (counts[people] + 1) / 2
    a, b = (ranks_within(cells.starts, values) - middle for values in (cells.values, true))
    x, y, error = true - mean(true), cells.values - mean(cells.values), cells.values - true
    defined = (counts[people] >= _LEAST_ITEMS) & (mean(b * b) > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        a, b = a / np.sqrt(mean(a * a)), b / np.sqrt(mean(b * b))
        r, spread = mean(a * b), mean(x * x)
        slope = mean(x * y) / spread
        fits = [r + a * b - r * (a * a + b * b) / 2, slope + x * (y - slope * x) / spread]
    return np.column_stack([np.abs(error), error, *np.where(defined, fits, np.nan)])


def mean_score(people: NDArray, x: NDArray) -> tuple[NDArray, NDArray]:
    """The mean of people's scores, (measures,), and each cell's influence, (cells, measures)."""
    scored = ~np.isnan(x)
    weights, x = scored / np.bincount(people)[people, None], np.where(scored, x, 0)
    total = weights.sum(axis=0)
    weights /= np.where(total > 0, total, np.nan)
    mean = (weights * x).sum(axis=0)
    return mean, weights * (x - mean)


def person_scores(domain: Domain, judged: Judgments) -> pd.DataFrame:
    """A row for each person, in each combination of the levels of `by` that they were in."""
    keys = {"participant": (domain.rows.names, domain.rows.people), **domain.rows.groups}
    units = np.zeros(len(judged.values), int)
    for names, codes in keys.values():
        combined = units * (len(names) + 1) + codes[judged.rows] + 1
        _, first, units = np.unique(combined, return_index=True, return_inverse=True)
    cells = average_repeats(units, judged.items, judged.values)
    counts = np.diff(cells.starts)
    scores = totals_by(cells.people, contributions(cells, judged.truth)) / counts[:, None]
    labels = {
        column: pd.array(names, "str").take(codes[judged.rows][first], allow_fill=True)
        for column, (names, codes) in keys.items()
    }
    measures = _by_measure(judged, LOG_MEASURES, scores.T)
    return pd.DataFrame({"domain": domain.name, **labels, "n": counts, **measures})


def item_errors(domain: Domain, judged: Judgments, cells: Answers) -> pd.DataFrame:
    """From the most overestimated item to the most underestimated."""
    counts, error = np.bincount(cells.items), cells.values - judged.truth[cells.items]
    rated = np.flatnonzero(counts)
    absolute, signed, square = (
        np.bincount(cells.items, values)[rated] / counts[rated]
        for values in (np.abs(error), error, error * error)
    )
    n, order = counts[rated], np.argsort(-signed, kind="stable")
    columns = {
        "item": np.array(domain.listed["item"], object)[rated],
        "n": n,
        "truth": domain.rows.truth[rated],
        **_by_measure(judged, LOG_MEASURES[:2], [absolute, signed]),
        "se": np.sqrt(np.maximum(square - signed**2, 0) / np.where(n > 1, n - 1, np.nan)),
    }
    return pd.DataFrame({"domain": domain.name, **{k: v[order] for k, v in columns.items()}})


def overall_errors(judged: Judgments, cells: Answers) -> dict[str, float]:
    """The mean errors, and an interval for the signed one over both people and items."""
    error, people = cells.values - judged.truth[cells.items], cells.people
    (absolute, signed), influence = mean_score(people, np.column_stack([np.abs(error), error]))
    variance, df = two_way_variance(influence[:, 1], people, cells.items)
    low, high = t_interval(signed, np.sqrt(variance), df)
    size, name = judged.measures[:2]
    return {size: absolute, name: signed, f"{name}_low": low, f"{name}_high": high}


def _by_measure(judged: Judgments, always: list[str], values: Sequence[Any]) -> dict[str, Any]:
    """The columns in `always` are there even where logarithms are not allowed."""
    empty = dict.fromkeys(always, np.full(len(values[0]), np.nan))
    return empty | dict(zip(judged.measures, values, strict=False))
