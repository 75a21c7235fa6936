"""Word clouds, drawn as text so that they stay sharp and searchable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from doxa.report.plots import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In points: a little less than a panel of half the page's width.
_HALF_SIZE = np.array([108, 74])
_SMALLEST, _LARGEST = 6, 17


def draw_cloud(axes: Axes, words: Sequence[str], strengths: NDArray, colour: str) -> None:
    """The strongest word comes first, and is largest and in the middle."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    axes.set_axis_off()
    if not len(words):
        return
    words, font = [shortened(word, 20) for word in words], FontProperties(size=10)
    widths = [text_to_path.get_text_width_height_descent(w, font, False)[0] / 10 for w in words]
    shares = (strengths - strengths.min()) / np.ptp(strengths) if np.ptp(strengths) else 0.3
    sizes = np.broadcast_to(_SMALLEST + (_LARGEST - _SMALLEST) * shares, len(words))
    while (centres := _layout(np.column_stack([sizes * widths + 4, sizes * 1.15]) / 2)) is None:
        sizes = sizes * 0.9
    for word, size, centre in zip(words, sizes, centres, strict=True):
        style = {"ha": "center", "va": "center", "size": size, "color": colour, "in_layout": False}
        axes.annotate(word, (0.5, 0.5), centre, "axes fraction", "offset points", **style)


def _layout(halves: NDArray) -> NDArray | None:
    """Each box at the free spot nearest the middle, or None if one does not fit."""
    spots = np.mgrid[-1:1:61j, -1:1:75j].reshape(2, -1).T
    spots = spots[np.argsort((spots**2).sum(axis=1), kind="stable")] * _HALF_SIZE
    centres = np.empty_like(halves)
    for index, half in enumerate(halves):
        reach = halves[:index] + half
        overlaps = np.abs(spots[:, :1] - centres[:index, 0]) < reach[:, 0]
        overlaps &= np.abs(spots[:, 1:] - centres[:index, 1]) < reach[:, 1]
        free = ~overlaps.any(axis=1) & (np.abs(spots) + half <= _HALF_SIZE).all(axis=1)
        if not free.any():
            return None
        centres[index] = spots[free.argmax()]
    return centres
