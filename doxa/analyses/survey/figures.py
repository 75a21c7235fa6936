"""Figures of the margins and the weights, and the pieces that prevalence draws with too."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from doxa.errors import listing
from doxa.prose import level_text, minus
from doxa.report.contrasts import contrast_plots
from doxa.report.plots import COLOURS, Plot, name_rows, panel_grid, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

GUIDE: dict[str, Any] = {"color": "0.4", "linestyle": "--", "linewidth": 0.8}
_MOST_CATEGORIES, _ROWS_PER_PANEL, _MANY_CATEGORIES, _MOST_FIGURES = 90, 30, 20, 4
_MOST_PANELS = 8
_DIFFERENCES = ("difference", "low", "high")


def weight_figures(result: Result) -> Iterator[Plot]:
    if "margins" in result.tables:
        # The shares of a variable with many categories are too small for the others' axis.
        margins = result.tables["margins"]
        many = margins.groupby("variable")["n"].transform("size") > _MANY_CATEGORIES
        parts = [
            margins[~many],
            *(rows for _, rows in margins[many].groupby("variable", sort=False)),
        ]
        for number, rows in enumerate([rows for rows in parts if len(rows)][:_MOST_FIGURES], 1):
            yield _margin_plot("margins" if number == 1 else f"margins-{number}", rows)
    if result.summary["weight_min"] < result.summary["weight_max"]:
        caption = (
            "The weights. The line is their mean of 1, and the design effect is "
            f"{result.summary['design_effect']:.2f}."
        )
        weights = result.tables["weights"]["weight"].to_numpy()
        yield Plot("weights", caption, functools.partial(_weights, weights), (6.5, 2.8))


def _margin_plot(name: str, margins: pd.DataFrame) -> Plot:
    gaps = (margins["before"] - margins["target"]).abs()
    shown = margins.loc[gaps.nlargest(_MOST_CATEGORIES).index.sort_values()]
    caption = "Each category's share of the sample, and its target, which the weights meet."
    if len(shown) < len(margins):
        caption += f" Of {len(margins):,} categories, these {len(shown)} differ most."
    columns = 1 if len(shown) <= _ROWS_PER_PANEL else 2
    parts = [shown.iloc[rows] for rows in np.array_split(np.arange(len(shown)), columns)]
    draw = functools.partial(_margins, 60 // columns, shown[["before", "target"]].max(axis=None))
    height = rows_height(len(parts[0])) - 0.4
    return _full_width(
        panel_grid(name, caption, parts, draw, ("Share of people", ""), height=height)
    )


def estimate_plot(name: str, what: str, table: pd.DataFrame) -> Plot:
    """A panel for each `title`, with a row for each category. The first row is everyone."""
    panels = list(table.dropna(subset="estimate").groupby("title", sort=False))
    cells = [
        rows.loc[rows["n"].nlargest(_ROWS_PER_PANEL).index.sort_values()]
        for _, rows in panels[:_MOST_PANELS]
    ]
    caption = f"{what}, with 95% intervals."
    if len(cells[0]) > 1:
        caption += " The dashed line marks the first row."
    if len(cells) < len(panels):
        caption += f" These are the first {len(cells)} of {len(panels):,}."
    if any(len(rows) > _ROWS_PER_PANEL for _, rows in panels):
        caption += f" The {_ROWS_PER_PANEL - 1} largest categories are shown."
    height = 0.6 + 0.17 * max(len(rows) for rows in cells)
    return _full_width(panel_grid(name, caption, cells, _estimates, columns=2, height=height))


def difference_plots(
    table: pd.DataFrame,
    is_share: pd.Series,
    panels: Sequence[str],
    titles: Mapping[str, str] | None = None,
) -> Iterator[Plot]:
    """The figure of `contrasts`, with shares in the finding's unit."""
    points = {name: table[name] * np.where(is_share, 100, 1) for name in _DIFFERENCES}
    unit = " Differences of shares are in percentage points." if is_share.any() else ""
    for plot in contrast_plots(table.assign(**points), panels, titles):
        compared = f" The rows compare categories of {listing(table['variable'].unique())}."
        yield replace(plot, caption=plot.caption + compared + unit)


def _estimates(axes: Axes, table: pd.DataFrame) -> None:
    pairs = zip(table["variable"], map(level_text, table["category"]), strict=True)
    names = ["Everyone" if v == c == "all" else f"{shortened(v, 12)}: {c}" for v, c in pairs]
    rows = name_rows(axes, names, 28)
    if len(table) > 1:
        axes.axvline(table["estimate"].iloc[0], **GUIDE)
    axes.hlines(rows, table["low"], table["high"], color=COLOURS[0])
    axes.plot(table["estimate"], rows, "o", color=COLOURS[0], ms=4)
    _separate(axes, table["variable"])
    axes.locator_params(axis="x", nbins=4)
    axes.set_title(shortened(table["title"].iloc[0], 30))
    if table["is_share"].iloc[0]:
        as_percent(axes.xaxis)


def rows_height(rows: int, each: float = 0.16) -> float:
    return 1.1 + each * max(rows, 5)


def _full_width(plot: Plot) -> Plot:
    """A lone panel is narrow, which leaves too little room beside its rows' names."""
    return replace(plot, size=(6.5, plot.size[1]))


def as_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: minus(f"{round(100 * share, 6):zg}%"))


def _margins(width: int, largest: float, axes: Axes, margins: pd.DataFrame) -> None:
    pairs = zip(margins["variable"], margins["category"], strict=True)
    rows = name_rows(axes, [f"{shortened(v, 12)}: {c}" for v, c in pairs], width)
    axes.hlines(rows, margins["before"], margins["target"], color="0.6", linewidth=1)
    axes.plot(margins["before"], rows, "o", mfc="white", color="black", ms=4, label="Sample")
    axes.plot(margins["target"], rows, "D", color=COLOURS[0], ms=3, label="Target")
    _separate(axes, margins["variable"])
    axes.set_xlim(0, 1.06 * largest)
    as_percent(axes.xaxis)


def _separate(axes: Axes, variables: pd.Series) -> None:
    """A rule wherever the rows' variable changes."""
    breaks = np.flatnonzero(variables.ne(variables.shift()))[1:] - 0.5
    axes.hlines(breaks, 0, 1, "0.7", linewidth=0.6, transform=axes.get_yaxis_transform())


def _weights(weights: np.ndarray, figure: Figure) -> None:
    axes = figure.subplots()
    counts, edges = np.histogram(weights, 50, (0, weights.max()))
    axes.stairs(counts, edges, fill=True, color=COLOURS[3])
    axes.axvline(1, color="black", linestyle="--", linewidth=1)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="Weight", ylabel="People", xlim=(0, None))
