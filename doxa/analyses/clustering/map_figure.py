"""The t-SNE maps of the concepts (Figure 3-2 of Martí, 2021).

They are tiles of one pair of axes, which draws several times faster than a pair for each.
"""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from doxa.report.plots import Plot, series_style, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SYMBOLS, _MOST_IN_LEGEND, _SURE = 40, 16, 0.8
# A tile is 1 wide. These are the distances between tiles' centres, across and down.
_ACROSS, _DOWN = 1.08, 1.17
_FRAME = np.array([[-1, 1, 1, -1, -1, np.nan], [-1, -1, 1, 1, -1, np.nan]]).T / 2


def plot(assignments: pd.DataFrame, titles: dict[str, str], note: str) -> Plot:
    """`titles` has the concepts to show, and `note` ends the caption."""
    people, count = assignments[assignments["concept"].isin(list(titles))], len(titles)
    columns = min(count, 4 if count > 9 else 2 if count == 4 else 3)
    caption = (
        "People mapped by t-SNE, so that those who answered alike lie close. Colour and shape give "
        "their cluster in the best partition, which the map knows nothing of. Open symbols have a "
        f"confidence under {_SURE}."
    )
    if people["cluster"].max() > _SYMBOLS:
        caption += f" Symbols repeat after {_SYMBOLS} clusters."
    width = 4.4 if count == 1 else 6.5
    size = width, 0.6 + math.ceil(count / columns) * width / columns * _DOWN / _ACROSS
    return Plot("map", caption + note, partial(_draw, people, titles, columns), size)


def _draw(people: pd.DataFrame, titles: dict[str, str], columns: int, figure: Figure) -> None:
    axes, concept = figure.subplots(), pd.Index(list(titles)).get_indexer(people["concept"])
    size = float(np.clip(32 / np.sqrt(np.bincount(concept).max()), 1.5, 6))
    places, cluster = people[["x", "y"]].to_numpy(copy=True), people["cluster"].to_numpy()
    down, across = np.divmod(np.arange(len(titles)), columns)
    centres = np.column_stack([across * _ACROSS, -down * _DOWN])
    axes.plot(*(centres[:, None] + _FRAME).reshape(-1, 2).T, color="black", linewidth=0.6)
    for tile, title in enumerate(titles.values()):
        centre, own = centres[tile], concept == tile
        low, high = places[own].min(axis=0), places[own].max(axis=0)
        places[own] = centre + 0.88 * (places[own] - (low + high) / 2) / (max(high - low) or 1)
        axes.text(centre[0], centre[1] + 0.53, shortened(title, 72 // columns), ha="center")
        if size < 2 and columns < 3:  # shapes this small cannot be told apart
            _number_clusters(axes, places[own], cluster[own])
    symbols, sure = (cluster - 1) % _SYMBOLS, people["confidence"].to_numpy() >= _SURE
    for symbol in np.unique(symbols).tolist():
        style = {**series_style(symbol), "linestyle": "", "markersize": size, "mew": 0.6}
        axes.plot(*places[(symbols == symbol) & sure].T, label=f"Cluster {symbol + 1}", **style)
        if len(unsure := places[(symbols == symbol) & ~sure]):
            axes.plot(*unsure.T, markerfacecolor="none", **style)
    axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2", aspect="equal")
    axes.set(frame_on=False, xmargin=0.005, ymargin=0.005)
    if 1 < (clusters := cluster.max()) <= _MOST_IN_LEGEND:
        wide = math.ceil(clusters / math.ceil(clusters / (4 if columns == 1 else 6)))
        figure.legend(loc="outside upper center", ncols=wide, markerscale=max(5 / size, 1))


def _number_clusters(axes: Axes, places: np.ndarray, cluster: np.ndarray) -> None:
    for number in np.flatnonzero(np.bincount(cluster) >= len(cluster) / 50):
        x, y = np.median(places[cluster == number], axis=0)
        box = {"fc": "w", "ec": "none", "pad": 1}
        axes.text(x, y, str(number), ha="center", va="center", bbox=box)
