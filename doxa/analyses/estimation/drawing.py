"""What the figures of estimates and of associations share."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from doxa.report.plots import COLOURS, Plot, panels, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

GREY = "#666666"


def titled(*parts: str) -> str:
    """A panel's title, which leaves out the name that a lone domain is given."""
    return "\n".join(shortened(part, 24) for part in parts if part != "all")


def wrapped(label: str) -> str:
    return textwrap.fill(label, 32)


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    usual = {"marker": "o", "markersize": 3, "color": COLOURS[0], "alpha": 0.6, "mew": 0}
    axes.plot(x, y, linestyle="none", **{**usual, **style})


def diagonal(axes: Axes, **style: Any) -> None:
    """The line y = x, which leaves the limits as the data set them."""
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    axes.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1, **style)
    axes.set(**limits)


def grid_plot(
    name: str,
    caption: str,
    cells: Sequence[Any],
    draw_cell: Callable[[Axes, Any], None],
    labels: tuple[str, str] | None = None,
) -> Plot:
    """A panel for each cell, with the axes' labels and the legend given once."""
    columns = {1: 1, 2: 2, 4: 2, 7: 4, 8: 4}.get(len(cells), 3 if len(cells) < 10 else 4)
    height = {1: 3.1, 2: 2.6, 3: 2.0, 4: 1.7}[columns]

    def draw(figure: Figure) -> None:
        legend: dict[str, Any] = {}
        grid = panels(figure, len(cells), columns)
        for index, (axes, cell) in enumerate(zip(grid, cells, strict=True)):
            axes.locator_params(nbins=5)  # Ticks are slow to draw.
            draw_cell(axes, cell)
            handles, names = axes.get_legend_handles_labels()
            legend |= dict(zip(names, handles, strict=True))
            if labels and index + columns >= len(cells):
                axes.set_xlabel(wrapped(labels[0]) if columns > 2 else labels[0])
            if labels and index % columns == 0:
                axes.set_ylabel(wrapped(labels[1]) if columns > 2 else labels[1])
        if legend:
            figure.legend(list(legend.values()), list(legend), loc="outside upper center", ncols=4)

    rows = -(-len(cells) // columns)
    return Plot(name, caption, draw, (4.6 if columns == 1 else 6.5, 0.4 + height * rows))


def first_of(shown: int, total: int) -> str:
    """The end of a caption, where a figure has room for only some domains."""
    return f" The first {shown} of {total} domains are shown." if shown < total else ""
