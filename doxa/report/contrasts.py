"""The figure of a table `contrasts`, which is the same in every kind."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from doxa.prose import level_text
from doxa.report.plots import COLOURS, GREY, Plot, name_rows, panel_grid, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS, _MOST_ROWS = 8, 12


def contrast_plots(
    table: pd.DataFrame | None, panels: Sequence[str], titles: Mapping[str, str] | None = None
) -> Iterator[Plot]:
    """A panel for each value of the columns `panels`, so that its rows share their unit.

    `titles` puts such a value in words.
    """
    if table is None or (table := table.dropna(subset="low")).empty:
        return
    keys = list(table.columns[: table.columns.get_loc("measure")])
    named = [key for key in keys if key not in [*panels, "category", "against"]]
    named = [key for key in named if table[key].nunique() > 1]
    groups = list(table.groupby(list(panels), sort=False, dropna=False))[:_MOST_PANELS]
    cells = [
        (key, rows.loc[rows["p"].nsmallest(_MOST_ROWS).index].sort_index()) for key, rows in groups
    ]

    def draw(axes: Axes, cell: tuple[tuple[str, ...], pd.DataFrame]) -> None:
        key, rows = cell
        y = name_rows(axes, [_label(row, named) for _, row in rows.iterrows()], width=44)
        axes.locator_params(axis="x", nbins=3)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(y, rows["low"], rows["high"], color=COLOURS[0])
        is_clear = rows.get("clear", rows["p_holm"] < 0.05)
        fill = [COLOURS[0] if clear else "white" for clear in is_clear]
        axes.scatter(rows["difference"], y, 18, fill, edgecolors=COLOURS[0], zorder=3)
        words = [
            (titles or {}).get(part, str(part)) for part in key if pd.notna(part) and part != ""
        ]
        axes.set_title(shortened(", ".join(words), 40))

    variables = table["variable"].unique()
    groups_of = f"levels of {shortened(variables[0], 40)!r}" if len(variables) == 1 else "groups"
    filled = "passes every test of a difference" if "clear" in table else "has Holm's p < .05"
    caption = f"Differences between {groups_of}, with 95% intervals. A filled point {filled}."
    if (shown := sum(len(rows) for _, rows in cells)) < len(table):
        caption += (
            f" {shown} of the {len(table):,} are shown: in each panel, those with the least p."
        )
    height = 0.6 + 0.2 * max(len(rows) for _, rows in cells)
    yield panel_grid(
        "contrasts", caption, cells, draw, ("Difference", ""), columns=2, height=height
    )


def _label(row: pd.Series, named: Sequence[str]) -> str:
    leading = [str(row[key]) for key in named if pd.notna(row[key]) and row[key] != ""]
    return ", ".join([*leading, " − ".join(map(level_text, row[["category", "against"]]))])
