"""The figures of Martí's clusters, which are the counterparts of those in Martí (2021)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from doxa.analyses.clustering import map_figure
from doxa.analyses.clustering.figure_parts import (
    MOST_COLUMNS,
    MOST_PANELS,
    MOST_QUESTIONS,
    MOST_ROWS,
    Tables,
    concept_panels,
    detailed,
    left_out,
    of_concept,
    rows_of,
    shares_plot,
    title_of,
)
from doxa.report.plots import COLOURS, Plot, name_rows, series_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CURVES = 4


def cluster_plots(tables: Tables, alpha: float) -> Iterator[Plot]:
    concepts = tables["concepts"].dropna(subset="converged")
    concepts = concepts.astype({"converged": bool, "p_single_is_bound": bool})
    # Concepts that did not converge must not pass unnoticed in a figure either.
    failed = set(concepts["concept"][~concepts["converged"]])
    titles = {name: "† " * (name in failed) + title_of(name) for name in concepts["concept"]}

    def note(shown: int) -> str:
        dagger = " † marks a concept that did not converge." if failed else ""
        return left_out(shown, len(titles)) + dagger

    def panels(name: str, caption: str, table: pd.DataFrame, *how: Any) -> Plot:
        shown = {concept: titles[concept] for concept in table["concept"].unique()[:MOST_PANELS]}
        return concept_panels(name, caption + note(len(shown)), table, shown, *how)

    rows = concepts.assign(title=titles.values()).head(MOST_ROWS)
    size = 6.5, 0.9 + 0.24 * len(rows)
    yield Plot(
        "versions",
        "Martí's clusters of each concept: their posterior mean number (with a line over its "
        "central 95% interval, if that holds several values), "
        "the best partition, and the iChao1 lower bound for the population." + note(len(rows)),
        partial(_clusters, rows, tables["cluster_counts"]),
        size,
    )
    mapped = dict(list(titles.items())[:MOST_PANELS])
    yield map_figure.plot(tables["assignments"], "cluster", mapped, note(len(mapped)))
    bounds = "; a triangle is an upper bound" if rows["p_single_is_bound"].any() else ""
    yield Plot(
        "sharing",
        f"Left: the probability that everyone is in one cluster{bounds}. "
        "Right: the probability that two people are in the same cluster." + note(len(rows)),
        partial(_sharing, rows),
        size,
    )
    divided = concepts["concept"][concepts["clusters_map"] > 1].head(detailed(len(titles)))
    for number, name in enumerate(divided, 1):
        yield _profiles(rows_of(tables["profiles"], name), name, number, name in failed)
    if (curves := tables.get("sample_curve")) is not None:
        alphas = sorted(curves["alpha"].unique(), key=lambda other: other != alpha)
        for number, value in enumerate(alphas[:_MOST_CURVES], 1):
            caption = (
                f"Clusters against the number of people sampled, at α = {value:.3g}: medians over "
                "random subsamples, with their middle half. A cross marks a size at which some "
                "chains did not converge."
            )
            own, labels = curves[curves["alpha"] == value], ("People sampled", "Clusters")
            yield panels(f"sample-curve-{number}", caption, own, _sample_curve, labels)
    if len(tables.get("sensitivity", ())):
        caption = "Clusters at each value of α. A cross marks chains that did not converge."
        yield panels(
            "sensitivity", caption, tables["sensitivity"], _alphas, ("α", "Clusters"), True
        )
    caption = "Each chain's log posterior from its own start. Converged chains end level."
    worst = concepts.sort_values(["converged", "ess"], kind="stable").head(detailed(len(titles)))
    if len(worst) < len(titles):
        caption += " These concepts mixed most slowly."
    traces = tables["traces"][tables["traces"]["concept"].isin(worst["concept"])]
    yield panels("chains", caption, traces, _traces, ("Iteration", "Log posterior"))


def _clusters(concepts: pd.DataFrame, counts: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    rows = name_rows(axes, concepts["title"])
    below = counts.groupby("concept")["probability"].cumsum()
    low, high = (
        counts[below >= share].groupby("concept")["clusters"].min()[concepts["concept"]]
        for share in (0.025, 0.975)
    )
    axes.hlines(rows, low, high, color=COLOURS[0], linewidth=2)
    axes.plot(concepts["clusters_mean"], rows, "o", color=COLOURS[0], ms=4, label="Posterior mean")
    axes.plot(
        concepts["clusters_map"], rows, "s", mec="k", mfc="none", ms=6.5, label="Best partition"
    )
    axes.plot(concepts["ichao1"], rows, "D", mec=COLOURS[4], mfc="none", ms=9, label="iChao1")
    axes.set(xlim=(0, 1.05 * axes.get_xlim()[1] + 0.3), xlabel="Clusters")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)


def _sharing(concepts: pd.DataFrame, figure: Figure) -> None:
    single, same = figure.subplots(1, 2)
    rows, bound = name_rows(single, concepts["title"]), concepts["p_single_is_bound"].to_numpy()
    logs = concepts["log10_p_single"]
    for which, marker in ((~bound, "o"), (bound, "<")):
        if which.any():
            single.plot(logs[which], rows[which], marker, color=COLOURS[0], clip_on=False)
    single.set(xlim=(min(1.1 * logs.min(), -2), 0), xlabel="log₁₀ P(one cluster)")
    same.hlines(rows, 0, 1, color="0.92", linewidth=0.5, zorder=0)
    single.locator_params(axis="x", nbins=4)
    same.plot(concepts["p_same"], rows, "o", color=COLOURS[0], clip_on=False)
    same.set(xlim=(0, 1), ylim=single.get_ylim(), yticks=[])
    same.set(xlabel="P(two people share a cluster)")


def _profiles(table: pd.DataFrame, concept: str, number: int, has_failed: bool) -> Plot:
    """The largest clusters, on each one's most distinctive questions in turn."""
    shown = table[table["cluster"] <= MOST_COLUMNS]
    asked = shown.sort_values(["rank", "cluster"]).drop_duplicates("question").head(MOST_QUESTIONS)
    asked = asked.sort_values(["cluster", "rank"])[["question", "answer"]]
    shares = shown.pivot(index=["question", "answer"], columns="cluster", values="share")
    caption = (
        f"What each of Martí's clusters{of_concept(concept)} believes: the percentage of its "
        "people who gave the answer in brackets, on the questions that best tell clusters apart."
        + " Its chains did not converge."
        * has_failed
    )
    shares, sizes = shares.loc[pd.MultiIndex.from_frame(asked)], table.groupby("cluster")["size"]
    return shares_plot(f"profiles-{number}", caption, shares, sizes.first())


def _sample_curve(axes: Axes, curve: pd.DataFrame) -> None:
    series = (
        ("Best partition, CRP prior", "crp", "clusters_map"),
        ("Best partition, uniform prior", "uniform", "clusters_map"),
        ("iChao1, CRP prior", "crp", "ichao1"),
    )
    for index, (label, prior, column) in enumerate(series):
        sizes = curve[curve["prior"] == prior].groupby("sample_size")
        low, middle, high = (sizes[column].quantile(share) for share in (0.25, 0.5, 0.75))
        style = _nested_style(index)
        axes.plot(middle, label=label, **style)
        axes.fill_between(middle.index, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(middle[~sizes["converged"].all()], "x", color="black", markersize=13)
    _count_axis(axes)


def _alphas(axes: Axes, runs: pd.DataFrame) -> None:
    series = {
        "Best partition": "clusters_map",
        "Posterior mean": "clusters_mean",
        "iChao1": "ichao1",
    }
    for index, (label, column) in enumerate(series.items()):
        axes.plot(runs["alpha"], runs[column], label=label, **_nested_style(index))
    failed = runs[~runs["converged"]]
    axes.plot(failed["alpha"], failed["clusters_mean"], "x", color="black", markersize=13)
    ticks = runs["alpha"].iloc[:: math.ceil(len(runs) / 4)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{alpha:.2g}" for alpha in ticks])
    axes.minorticks_off()
    _count_axis(axes)


def _nested_style(index: int) -> dict[str, Any]:
    """Open symbols of falling size, since counts often coincide."""
    return {**series_style(index), "markerfacecolor": "none", "markersize": 9 - 3 * index}


def _count_axis(axes: Axes) -> None:
    axes.update_datalim([(1, 0)], updatex=False)
    axes.autoscale_view()
    axes.locator_params(axis="y", integer=True, nbins=5)


def _traces(axes: Axes, traces: pd.DataFrame) -> None:
    for number, chain in traces.groupby("chain"):
        style = {**series_style(number - 1), "marker": "", "linewidth": 0.9}
        axes.plot(chain["iteration"], chain["log_posterior"], label=f"Chain {number}", **style)
    decades = len(str(traces["iteration"].max()))
    ticks = [10**power for power in range(0, decades, 1 if decades <= 4 else 2)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    axes.locator_params(axis="y", nbins=4)
