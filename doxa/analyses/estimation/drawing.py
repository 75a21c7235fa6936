"""What the figures of estimates and of associations share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from doxa.prose import minus
from doxa.report.plots import COLOURS, GREY, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from doxa.analyses.estimation.scales import Scale


def titled(*parts: str) -> str:
    """A panel's title, which leaves out the name that a lone domain is given."""
    return "\n".join(shortened(part, 24) for part in parts if part != "all")


def in_units(axes: Axes, which: str, scale: Scale) -> None:
    """Space the axes "x", "y" or "xy" by the scale, with ticks in the user's units."""
    from matplotlib import ticker

    for name in which:
        axis, set_scale = getattr(axes, f"{name}axis"), getattr(axes, f"set_{name}scale")
        low, high = axis.get_data_interval()
        if scale.name == "logit":
            set_scale("function", functions=(scale.forward, scale.inverse))
            ends = scale.forward(np.array([low, high])) + np.array([-0.3, 0.3])
            shares = (
                [0.001, 0.1, 0.9, 0.999] if np.ptp(ends) > 9 else [0.01, 0.05, 0.2, 0.5, 0.8, 0.95]
            )
            axis.set_ticks(scale.top * np.array(shares))
            axes.set(**{f"{name}lim": scale.inverse(ends)})
        elif scale.name == "log":
            set_scale("log")
            steps = (1,) if high > 300 * low else (1, 3) if high > 20 * low else (1, 2, 5)
            axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=5))
            axis.set_minor_locator(ticker.NullLocator())
        if scale.name != "raw" or max(-low, high) >= 1e4:
            axis.set_major_formatter(lambda value, _: _short(value))


def _short(value: float) -> str:
    """20k and 3M, since long numbers run into each other."""
    for size, suffix in (1e15, ""), (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= size:
            return minus(f"{value / size:g}{suffix}" if suffix else f"{value:g}")
    return minus(f"{value:g}")


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    usual = {"marker": "o", "markersize": 3, "color": COLOURS[0], "alpha": 0.6, "mew": 0}
    axes.plot(x, y, linestyle="none", **{**usual, **style})


def diagonal(axes: Axes) -> None:
    """The line y = x, on axes of one scale. It leaves the limits as the data set them."""
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    axes.plot(limits["xlim"], limits["xlim"], ":", color=GREY, linewidth=1)
    axes.set(**limits)


def first_of(shown: int, total: int) -> str:
    """The end of a caption, where a figure has room for only some domains."""
    return f" The first {shown} of {total} domains are shown." if shown < total else ""
