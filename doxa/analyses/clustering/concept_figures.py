"""The figures that have a row for each concept or each question."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.declaration import ONE_CONCEPT
from doxa.report.plots import COLOURS, Plot, name_rows, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_COLUMNS, MOST_QUESTIONS = 12, 16
_IN_CELL: dict[str, Any] = {"ha": "center", "va": "center", "size": "small", "in_layout": False}


def title_of(concept: str) -> str:
    return "Everyone" if concept == ONE_CONCEPT else concept


def of_concept(concept: str) -> str:
    """For a caption, which need not name the only concept."""
    return "" if concept == ONE_CONCEPT else f" of “{shortened(concept, 60)}”"


def clusters(concepts: pd.DataFrame, counts: pd.DataFrame, figure: Figure) -> None:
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


def sharing(concepts: pd.DataFrame, figure: Figure) -> None:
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


def reliability(concepts: pd.DataFrame, people: pd.DataFrame, figure: Figure) -> None:
    axes, shares = figure.subplots(), (100 * people["reliability"]).groupby(people["concept"])
    rows = name_rows(axes, concepts["title"])
    least, low, middle, high, most = (
        shares.quantile(share)[concepts["concept"]] for share in (0, 0.25, 0.5, 0.75, 1)
    )
    axes.hlines(rows, least, most, color=COLOURS[0], linewidth=0.8)
    axes.hlines(rows, low, high, color=COLOURS[0], linewidth=5)
    axes.plot(middle, rows, "o", mec="k", mfc="w", ms=5)
    axes.set(xlim=(min(50, axes.get_xlim()[0]), 101), xlabel="Reliability (%)")


def questions(table: pd.DataFrame, titles: dict[str, str], figure: Figure) -> None:
    most = 7 if len(titles) > 2 else 12
    grid = figure.subplots(len(titles), 1, sharex=True, squeeze=False).ravel()
    for axes, (name, title) in zip(grid, titles.items(), strict=True):
        ranked = table[table["concept"] == name].sort_values("share", kind="stable")
        shown = ranked.iloc[np.unique(np.linspace(0, len(ranked) - 1, most).round().astype(int))]
        rows = name_rows(axes, _asked(shown), width=64)
        axes.axvline(50, color=COLOURS[-1], linestyle="--", linewidth=1)
        axes.plot(100 * shown["share"], rows, "o", color=COLOURS[0], markersize=5)
        axes.set_title(shortened(title, 36), fontsize="medium")
    grid[-1].set(xlim=(-3, 103), xlabel="People who gave this answer (%)")


def profiles(name: str, concept: str, title: str, table: pd.DataFrame) -> Plot:
    """The largest clusters, on each one's most distinctive questions in turn."""
    shown = table[table["cluster"] <= MOST_COLUMNS]
    asked = shown.sort_values(["rank", "cluster"]).drop_duplicates("question").head(MOST_QUESTIONS)
    asked = asked.sort_values(["cluster", "rank"])
    caption = (
        f"What each of Martí's clusters{of_concept(concept)} believes: the percentage "
        "of its people who gave the answer in brackets, on the questions that best tell clusters "
        "apart."
    )
    if len(shown) < len(table):
        caption += f" The {MOST_COLUMNS} largest of {table['cluster'].max():,} clusters."
    if title.startswith("†"):
        caption += " † Its chains did not converge."
    return Plot(
        name, caption, partial(_profiles, title, shown, asked), (6.5, 1.2 + 0.22 * len(asked))
    )


def _profiles(title: str, table: pd.DataFrame, asked: pd.DataFrame, figure: Figure) -> None:
    axes, sizes = figure.subplots(), table.groupby("cluster")["size"].first()
    grid = table.pivot(index="question", columns="cluster", values="share").loc[asked["question"]]
    grid.index = pd.MultiIndex.from_frame(asked[["question", "answer"]])
    draw_shares(axes, grid, [f"{k}\n({n})" for k, n in sizes.items()], "Cluster (people)")
    figure.suptitle(f"{shortened(title, 50)}: % who gave the answer in brackets", size="medium")


def draw_shares(axes: Axes, shares: pd.DataFrame, columns: list[str], label: str) -> None:
    """A shaded table of percentages. `shares` is indexed by question and answer."""
    percents = 100 * shares.to_numpy()
    edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(*edges, percents, cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(percents):
        text, colour = "–" if np.isnan(share) else f"{share:.0f}", "w" if share > 60 else "k"
        axes.text(column, row, text, color=colour, **_IN_CELL)
    name_rows(axes, _asked(shares.index.to_frame()), width=72)
    axes.grid(False)
    axes.set_xticks(range(len(columns)), columns, fontsize="small")
    axes.set(xlabel=label)


def _asked(table: pd.DataFrame) -> list[str]:
    pairs = zip(table["question"], table["answer"], strict=True)
    return [
        f"{shortened(question, 34)} [{shortened(answer, max(17, 51 - len(question)))}]"
        for question, answer in pairs
    ]
