"""The finding's figures, those that describe the answers, and then Martí's clusters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from doxa.analyses.clustering.cluster_figures import cluster_plots
from doxa.analyses.clustering.figure_parts import (
    MOST_ROWS,
    detailed,
    evenly,
    left_out,
    question_labels,
    rows_of,
    title_of,
)
from doxa.analyses.clustering.version_figures import version_plots
from doxa.report.plots import COLOURS, Plot, name_rows, series_style, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figures(result: Result) -> Iterator[Plot]:
    tables, concepts = result.tables, result.tables["concepts"]
    if "structure" in concepts:  # Results of 0.2.0 have only Martí's clusters.
        yield from version_plots(tables)
    if len(tables.get("agreement", ())):
        scope = result.summary["agreement"] if len(concepts) > 1 else concepts.iloc[0]
        yield Plot(
            "agreement",
            "The agreement that people expected with their answers, against the share of other "
            "people who did agree, in bins of ten points: means, and the middle half of "
            "predictions. People who knew how far others agree would lie on the diagonal.",
            partial(_agreement, tables["agreement"], scope["spearman_rho"]),
            (4.4, 4.2),
        )
    names = concepts["concept"].head(detailed(len(concepts)))
    yield Plot(
        "questions",
        "The share of people who gave the answer in brackets, for questions taken evenly from "
        "lowest to highest." + left_out(len(names), len(concepts)),
        partial(_questions, tables["questions"], names),
        (6.5, 0.6 + len(names) * (1.8 if len(names) > 2 else 2.4)),
    )
    rows = concepts.head(MOST_ROWS)
    if rows["repeats"].any():
        yield Plot(
            "reliability",
            "The share of each person's repeated answers that matched the first: the median, "
            "the middle half of people, and the range." + left_out(len(rows), len(concepts)),
            partial(_reliability, rows["concept"], tables["assignments"]),
            (6.5, 0.9 + 0.24 * len(rows)),
        )
    if concepts["converged"].notna().any():
        yield from cluster_plots(tables, result.summary["alpha"])


def _agreement(answers: pd.DataFrame, rho: float | None, figure: Figure) -> None:
    axes = figure.subplots()
    bins = answers.groupby((answers["actual"] // 10).clip(upper=9))
    actual, predicted = bins["actual"].mean(), bins["predicted"]
    low, high = predicted.quantile(0.25), predicted.quantile(0.75)
    axes.plot([0, 100], [0, 100], color=COLOURS[-1], linestyle="--", linewidth=1)
    axes.fill_between(actual, low, high, color=COLOURS[0], alpha=0.2, linewidth=0)
    axes.plot(actual, predicted.mean(), clip_on=False, **series_style(0))
    if pd.notna(rho):
        axes.text(97, 4, f"Spearman's ρ = {rho:z.2f}", horizontalalignment="right")
    axes.set(xlim=(0, 100), ylim=(0, 100), aspect="equal")
    axes.set(xlabel="Actual agreement (%)", ylabel="Predicted agreement (%)")


def _questions(table: pd.DataFrame, concepts: pd.Series, figure: Figure) -> None:
    grid = figure.subplots(len(concepts), 1, sharex=True, squeeze=False).ravel()
    for axes, concept in zip(grid, concepts, strict=True):
        ranked = rows_of(table, concept).sort_values("share", kind="stable")
        shown = evenly(ranked, 7 if len(concepts) > 2 else 12)
        rows = name_rows(axes, question_labels(shown), width=64)
        axes.axvline(50, color=COLOURS[-1], linestyle="--", linewidth=1)
        axes.plot(100 * shown["share"], rows, "o", color=COLOURS[0], markersize=5)
        axes.set_title(shortened(title_of(concept), 36), fontsize="medium")
    grid[-1].set(xlim=(-3, 103), xlabel="People who gave this answer (%)")


def _reliability(concepts: pd.Series, people: pd.DataFrame, figure: Figure) -> None:
    axes, shares = figure.subplots(), (100 * people["reliability"]).groupby(people["concept"])
    rows = name_rows(axes, concepts.map(title_of))
    least, low, middle, high, most = (
        shares.quantile(share)[concepts] for share in (0, 0.25, 0.5, 0.75, 1)
    )
    axes.hlines(rows, least, most, color=COLOURS[0], linewidth=0.8)
    axes.hlines(rows, low, high, color=COLOURS[0], linewidth=5)
    axes.plot(middle, rows, "o", mec="k", mfc="w", ms=5)
    axes.set(xlim=(min(50, axes.get_xlim()[0]), 101), xlabel="Reliability (%)")
