"""What a field's figures are made of. Drawing one needs no more than the result."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, ordered so that neighbours differ in lightness too.
COLOURS = ("#0072B2", "#E69F00", "#000000", "#56B4E9", "#D55E00", "#009E73", "#CC79A7", "#999999")
GREY = "#666666"
_MARKERS = "os^vDPX*<>"
_LINES = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn on demand.

    `name` is made of a-z, 0-9 and hyphens, never of users' text, since it goes into file names and
    URLs. `size` is in inches.
    """

    name: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = (6.5, 4.0)


def series_style(index: int) -> dict[str, Any]:
    """Keywords for `Axes.plot` that tell a series apart in colour and in greyscale."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _LINES[index % len(_LINES)],
    }


def panel_grid(
    name: str,
    caption: str,
    cells: Sequence[Any],
    draw_cell: Callable[[Axes, Any], None],
    labels: tuple[str, str] | None = None,
    *,
    columns: int | None = None,
    height: float | None = None,
    share_y: bool = False,
) -> Plot:
    """A panel for each cell, with the x and y `labels` and the legend given once.

    `columns`, and a panel's `height` in inches, follow from the number of cells unless given.
    """
    usual = {2: 2, 4: 2, 7: 4, 8: 4}.get(len(cells), 3 if len(cells) < 10 else 4)
    across = min(columns or usual, len(cells))
    rows = math.ceil(len(cells) / across)

    def draw(figure: Figure) -> None:
        legend: dict[str, Any] = {}
        grid = figure.subplots(rows, across, squeeze=False, sharey=share_y).ravel()
        for unused in grid[len(cells) :]:
            unused.remove()
        x, y = (wrapped(label) if across > 2 else label for label in labels or ("", ""))
        for index, (axes, cell) in enumerate(zip(grid, cells, strict=False)):
            axes.locator_params(nbins=5)  # Ticks are slow to draw.
            draw_cell(axes, cell)
            handles, names = axes.get_legend_handles_labels()
            legend |= dict(zip(names, handles, strict=True))
            if x and index + across >= len(cells):
                axes.set_xlabel(x)
            if y and index % across == 0:
                axes.set_ylabel(y)
        if legend:
            figure.legend(list(legend.values()), list(legend), loc="outside upper center", ncols=4)

    tall = 0.4 + rows * (height or {1: 3.1, 2: 2.6, 3: 2.0}.get(across, 1.7))
    return Plot(name, caption, draw, (4.6 if len(cells) == 1 else 6.5, tall))


def wrapped(label: str) -> str:
    return textwrap.fill(label, 32)


def shortened(name: str, width: int) -> str:
    """One line, cut in the middle, since long names often differ only at one end."""
    name = " ".join(name.split())
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - (width + 1) // 2 :]}"


def name_rows(axes: Axes, names: Iterable[str], width: int = 32) -> np.ndarray:
    """Label a row for each name, from the top, and return the rows' positions."""
    labels = [shortened(name, width) for name in names]
    rows = np.arange(len(labels))
    axes.set_yticks(rows, labels)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y")
    axes.set_ylim(len(rows) - 0.4, -0.6)
    return rows
