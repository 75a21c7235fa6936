"""What the figures of estimates and of associations share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from doxa.report.plots import COLOURS, GREY, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


def titled(*parts: str) -> str:
    """A panel's title, which leaves out the name that a lone domain is given."""
    return "\n".join(shortened(part, 24) for part in parts if part != "all")


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    usual = {"marker": "o", "markersize": 3, "color": COLOURS[0], "alpha": 0.6, "mew": 0}
    axes.plot(x, y, linestyle="none", **{**usual, **style})


def diagonal(axes: Axes, **style: Any) -> None:
    """The line y = x, which leaves the limits as the data set them."""
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    axes.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1, **style)
    axes.set(**limits)


def first_of(shown: int, total: int) -> str:
    """The end of a caption, where a figure has room for only some domains."""
    return f" The first {shown} of {total} domains are shown." if shown < total else ""
