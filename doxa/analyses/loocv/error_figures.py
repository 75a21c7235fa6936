"""The figures of how far people are off: by group, by item, and by the size of a crowd."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from doxa.analyses.estimation.drawing import first_of, in_units, titled
from doxa.analyses.estimation.scales import LOG, RAW
from doxa.analyses.loocv.finding import MEASURES
from doxa.numerics.contrasts import t_interval
from doxa.report.contrasts import contrast_plots
from doxa.report.plots import COLOURS, GREY, Plot, name_rows, panel_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOMAINS = 4
_ITEMS_AT_EACH_END = 8


def error_figures(tables: Mapping[str, pd.DataFrame]) -> Iterator[Plot]:
    titles = {measure: words.capitalize() for measure, words in MEASURES.items()}
    if (contrasts := tables.get("contrasts")) is not None:
        # Errors in the user's units cannot share an axis across domains.
        apart = contrasts["domain"].nunique() > 1 and "ome" not in set(contrasts["measure"])
        yield from contrast_plots(contrasts, ["domain"] * apart + ["measure"], titles)
    if len(tables.get("item_errors", ())):
        yield _item_errors(tables["item_errors"])
        crowds = [
            rows for _, rows in tables["crowd"].groupby("domain", sort=False) if len(rows) > 1
        ]
        if crowds:
            yield _crowd(crowds)


def _item_errors(table: pd.DataFrame) -> Plot:
    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        if len(rows) > 2 * _ITEMS_AT_EACH_END:
            rows = pd.concat([rows.head(_ITEMS_AT_EACH_END), rows.tail(_ITEMS_AT_EACH_END)])
            axes.axhline(_ITEMS_AT_EACH_END - 0.5, color=GREY, linewidth=0.6, linestyle=":")
        logs = rows["signed_error"].notna().all()
        error = rows["signed_error" if logs else "raw_error"].to_numpy()
        values = np.array([error, *t_interval(error, rows["se"], rows["n"] - 1)])
        middle, low, high = 10 ** values.clip(-30, 30) if logs else values
        y = name_rows(axes, rows["item"], width=24)
        colours = [COLOURS[4] if value > 0 else COLOURS[0] for value in error]
        axes.axvline(1 if logs else 0, color=GREY, linewidth=0.8)
        axes.hlines(y, low, high, colours, linewidth=1)
        axes.scatter(middle, y, 14, colours, zorder=3)
        in_units(axes, "x", LOG if logs else RAW)
        axes.set_xlabel("Estimate ÷ true value" if logs else "Estimate − true value")
        axes.set_title(titled(rows["domain"].iloc[0]))

    cells = [rows for _, rows in table.groupby("domain", sort=False)]
    caption = (
        "The items whose estimates were highest and lowest for their true values, with 95% "
        f"intervals over people.{first_of(_MOST_DOMAINS, len(cells))}"
    )
    return panel_grid("item-errors", caption, cells[:_MOST_DOMAINS], draw, columns=2, height=3.1)


def _crowd(crowds: list[pd.DataFrame]) -> Plot:
    def draw(axes: Axes, cell: tuple[pd.DataFrame, str]) -> None:
        rows, measure = cell
        axes.plot(rows["size"], rows[measure], marker="o", markersize=3.5, color=COLOURS[0])
        axes.set_xscale("log", base=2)
        sizes = rows["size"].iloc[:: -(-len(rows) // 7)]
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
        highest = 1.1 * rows[measure].max() or 1
        is_rank = measure == "rank_correlation"
        axes.set_ylim(np.fmin(0, 1.1 * rows[measure].min()), 1.02 if is_rank else highest)
        axes.set_ylabel("Rank correlation" if is_rank else MEASURES[measure].capitalize())
        axes.set_title(titled(rows["domain"].iloc[0]))

    cells = [
        (rows, measure)
        for rows in crowds[: _MOST_DOMAINS - 1]
        for measure in (
            "ome" if rows["ome"].notna().all() else "absolute_error",
            "rank_correlation",
        )
    ]
    caption = (
        "The accuracy of a crowd's mean estimate against the truth, averaged over random crowds."
        f"{first_of(_MOST_DOMAINS - 1, len(crowds))}"
    )
    return panel_grid(
        "crowd", caption, cells, draw, ("People in the crowd", ""), columns=2, height=2
    )
