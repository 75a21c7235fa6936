"""The t-SNE maps of the concepts (Figure 3-2 of Martí, 2021).

They are tiles of one pair of axes, which draws several times faster than a pair for each.
"""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from doxa.report.plots import COLOURS, Plot, series_style, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SYMBOLS, _MOST_IN_LEGEND, _SURE = 40, 16, 0.8
_SPOT = 0.005  # People closer than this share of a tile are one mark.
# A tile is 1 wide. These are the distances between tiles' centres, across and down.
_ACROSS, _DOWN = 1.08, 1.17
_FRAME = np.array([[-1, 1, 1, -1, -1, np.nan], [-1, -1, 1, 1, -1, np.nan]]).T / 2


def plot(assignments: pd.DataFrame, by: str, titles: dict[str, str], note: str) -> Plot:
    """`by` is "version" or "cluster". `titles` has the concepts to show."""
    people, count = assignments[assignments["concept"].isin(list(titles))], len(titles)
    columns = min(count, 4 if count > 9 else 2 if count == 4 else 3)
    if by == "version":  # The careless are group 0.
        group, confidence = people["version"].mask(people["careless"], 0), "version_confidence"
    else:
        group, confidence = people["cluster"].astype(int), "confidence"
    people = people.assign(group=group, is_sure=people[confidence] >= _SURE)
    caption = (
        "People mapped by t-SNE, so that those who answered alike lie close. Colour and shape give "
        f"their {'version' if by == 'version' else 'cluster in the best partition'}, which the map "
        f"knows nothing of. Open symbols have a confidence under {_SURE}, and larger ones are "
        "several people on one spot."
    )
    if group.max() > _SYMBOLS:
        caption += f" Symbols repeat after {_SYMBOLS} clusters."
    width = 4.4 if count == 1 else 6.5
    size = width, 0.6 + math.ceil(count / columns) * width / columns * _DOWN / _ACROSS
    draw = partial(_draw, people, by.capitalize(), titles, columns)
    return Plot("map" if by == "cluster" else "version-map", caption + note, draw, size)


def _draw(
    people: pd.DataFrame, noun: str, titles: dict[str, str], columns: int, figure: Figure
) -> None:
    axes, concept = figure.subplots(), pd.Index(list(titles)).get_indexer(people["concept"])
    size = float(np.clip(32 / np.sqrt(np.bincount(concept).max()), 1.5, 6))
    points, cluster = people[["x", "y"]].to_numpy(copy=True), people["group"].to_numpy()
    down, across = np.divmod(np.arange(len(titles)), columns)
    centres = np.column_stack([across * _ACROSS, -down * _DOWN])
    axes.plot(*(centres[:, None] + _FRAME).reshape(-1, 2).T, color="black", linewidth=0.6)
    for tile, title in enumerate(titles.values()):
        centre, own = centres[tile], concept == tile
        low, high = points[own].min(axis=0), points[own].max(axis=0)
        points[own] = centre + 0.88 * (points[own] - (low + high) / 2) / (max(high - low) or 1)
        axes.text(centre[0], centre[1] + 0.53, shortened(title, 72 // columns), ha="center")
        # Shapes this small cannot be told apart, which matters once the colours repeat.
        if size < 2 and columns < 3 and cluster[own].max() > len(COLOURS):
            _number_clusters(axes, points[own], cluster[own])
    spots = pd.DataFrame((points / _SPOT).round() * _SPOT, columns=["x", "y"])
    spots["symbol"] = np.where(cluster, (cluster - 1) % _SYMBOLS + 1, 0)
    spots["is_sure"] = people["is_sure"].to_numpy()
    handles = []
    for symbol, own in spots.value_counts().reset_index().groupby("symbol"):
        style = series_style(symbol - 1) if symbol else {"color": "#999999", "marker": "X"}
        colour, marker = style["color"], style["marker"]
        areas = size**2 * np.minimum(own["count"], 25)
        fills = np.where(own["is_sure"], colour, "none")
        axes.scatter(own["x"], own["y"], areas, marker=marker, fc=fills, ec=colour, lw=0.6)
        label = f"{noun} {symbol}" if symbol else "Careless"
        handles += axes.plot([], [], marker, color=colour, markersize=5, label=label)
    axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2", aspect="equal")
    axes.set(frame_on=False, xmargin=0.005, ymargin=0.005)
    if 1 < (clusters := len(handles)) <= _MOST_IN_LEGEND:
        wide = math.ceil(clusters / math.ceil(clusters / (4 if columns == 1 else 6)))
        figure.legend(loc="outside upper center", ncols=wide)


def _number_clusters(axes: Axes, points: np.ndarray, cluster: np.ndarray) -> None:
    for number in 1 + np.flatnonzero(np.bincount(cluster)[1:] >= len(cluster) / 50):
        x, y = np.median(points[cluster == number], axis=0)
        box = {"fc": "w", "ec": "none", "pad": 1}
        # Raised, since many identical people are one mark at the median.
        axes.annotate(
            str(number), (x, y), (0, 8), textcoords="offset points", ha="center", bbox=box
        )
