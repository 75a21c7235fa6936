"""Figures of the margins and the weights, and the pieces that prevalence draws with too."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from doxa.report.plots import COLOURS, Plot, name_rows, panels, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_MOST_CATEGORIES, _ROWS_PER_PANEL = 90, 30


def weight_figures(result: Result) -> Iterator[Plot]:
    if "margins" in result.tables:
        margins = result.tables["margins"]
        gaps = (margins["before"] - margins["target"]).abs()
        shown = margins.loc[gaps.nlargest(_MOST_CATEGORIES).index.sort_values()]
        caption = "Each category's share of the sample, and its target, which the weights meet."
        if len(shown) < len(margins):
            caption += f" Of {len(margins):,} categories, these {len(shown)} differ most."
        columns = 1 if len(shown) <= _ROWS_PER_PANEL else 2
        size = (6.5, rows_height(math.ceil(len(shown) / columns)))
        yield Plot("margins", caption, functools.partial(_margins, shown, columns), size)
    if result.summary["weight_min"] < result.summary["weight_max"]:
        caption = (
            "The weights. The line is their mean of 1, and the design effect is "
            f"{result.summary['design_effect']:.2f}."
        )
        weights = result.tables["weights"]["weight"].to_numpy()
        yield Plot("weights", caption, functools.partial(_weights, weights), (6.5, 2.8))


def rows_height(rows: int, each: float = 0.16) -> float:
    return 1.1 + each * max(rows, 5)


def as_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%".replace("-", "−"))


def boxes(axes: Axes, left: Any, right: Any, bottom: Any, top: Any, **style: Any) -> None:
    """Rectangles as one artist, where `bar` makes one of each. A common base gets no margin."""
    from matplotlib.collections import PolyCollection

    x0, x1, y0, y1 = np.broadcast_arrays(left, right, bottom, top)
    corners = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]).transpose(2, 0, 1)
    drawn = PolyCollection(list(corners), **{"linewidth": 0, "zorder": 0.9, **style})
    for start, edges in ((left, drawn.sticky_edges.x), (bottom, drawn.sticky_edges.y)):
        if isinstance(start, int | float):
            edges.append(start)
    axes.add_collection(drawn)
    axes.autoscale_view()


def legend_above(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), 4))


def _margins(margins: pd.DataFrame, columns: int, figure: Figure) -> None:
    grid = panels(figure, columns, sharex=True)
    for axes, places in zip(grid, np.array_split(np.arange(len(margins)), columns), strict=True):
        part = margins.iloc[places]
        pairs = zip(part["variable"], part["category"], strict=True)
        rows = name_rows(axes, [f"{shortened(v, 12)}: {c}" for v, c in pairs], 60 // columns)
        axes.hlines(rows, part["before"], part["target"], color="0.6", linewidth=1)
        axes.plot(part["before"], rows, "o", mfc="white", color="black", ms=4, label="Sample")
        axes.plot(part["target"], rows, "D", color=COLOURS[0], ms=3, label="Target")
        breaks = np.flatnonzero(part["variable"].ne(part["variable"].shift()))[1:] - 0.5
        axes.hlines(breaks, 0, 1, "0.85", linewidth=0.6, transform=axes.get_yaxis_transform())
        axes.set_xlabel("Share of people")
        as_percent(axes.xaxis)
    grid[0].set_xlim(left=0)
    legend_above(figure, grid[0])


def _weights(weights: np.ndarray, figure: Figure) -> None:
    axes = figure.subplots()
    counts, edges = np.histogram(weights, 50, (0, weights.max()))
    axes.stairs(counts, edges, fill=True, color=COLOURS[3])
    axes.axvline(1, color="black", linestyle="--", linewidth=1)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="Weight", ylabel="People", xlim=(0, None))
