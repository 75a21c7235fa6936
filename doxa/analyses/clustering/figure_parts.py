"""What several figures share: concepts' names, a panel for each, and shaded tables of answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.declaration import ONE_CONCEPT
from doxa.report.plots import Plot, name_rows, panel_grid, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Tables = Mapping[str, pd.DataFrame]
MOST_ROWS, MOST_PANELS, MOST_COLUMNS, MOST_QUESTIONS = 40, 20, 12, 16
_FEW, _EXAMPLES = 4, 2
_IN_CELL: dict[str, Any] = {"ha": "center", "va": "center", "size": "small", "in_layout": False}


def title_of(concept: str) -> str:
    return "Everyone" if concept == ONE_CONCEPT else concept


def of_concept(concept: str) -> str:
    """For a caption, which need not name the only concept."""
    return "" if concept == ONE_CONCEPT else f" of “{shortened(concept, 60)}”"


def detailed(concepts: int) -> int:
    """A few concepts all get figures of their own. Of more, a couple serve as examples."""
    return concepts if concepts <= _FEW else _EXAMPLES


def left_out(shown: int, of: int, such: str = "") -> str:
    return f" {shown} of the {of:,} {such}concepts are shown." if shown < of else ""


def rows_of(table: pd.DataFrame, concept: str) -> pd.DataFrame:
    return table[table["concept"] == concept]


def evenly(table: pd.DataFrame, most: int) -> pd.DataFrame:
    return table.iloc[np.unique(np.linspace(0, len(table) - 1, most).round().astype(int))]


def concept_panels(
    name: str,
    caption: str,
    table: pd.DataFrame,
    titles: Mapping[str, str],
    draw_rows: Callable[[Axes, pd.DataFrame], None],
    labels: tuple[str, str],
    share_y: bool = False,
) -> Plot:
    """A panel for each concept of `titles`, drawn from its rows of the table."""

    def draw(axes: Axes, concept: str) -> None:
        draw_rows(axes, rows_of(table, concept))
        axes.set_title(shortened(titles[concept], 36 if len(titles) < 3 else 18))

    return panel_grid(name, caption, list(titles), draw, labels, share_y=share_y)


def shares_plot(name: str, caption: str, shares: pd.DataFrame, sizes: pd.Series) -> Plot:
    """`shares` has a column for each version, class or cluster, and `sizes` is indexed by them."""
    shares, noun = shares.iloc[:MOST_QUESTIONS, :MOST_COLUMNS], str(sizes.index.name)
    columns = [f"{k}\n({sizes[k]:,})" for k in shares.columns]
    if len(columns) < len(sizes):
        caption += f" The {len(columns)} largest of {len(sizes):,} are shown."

    def draw(figure: Figure) -> None:
        draw_shares(figure.subplots(), shares, columns, f"{noun.capitalize()} (people)")

    return Plot(name, caption, draw, (min(4.2 + 0.4 * len(columns), 6.5), 1.0 + 0.22 * len(shares)))


def draw_shares(axes: Axes, shares: pd.DataFrame, columns: list[str], label: str) -> None:
    """A shaded table of percentages. `shares` is indexed by question and answer."""
    percents = 100 * shares.to_numpy()
    edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(*edges, percents, cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(percents):
        text, colour = "–" if np.isnan(share) else f"{share:.0f}", "w" if share > 60 else "k"
        axes.text(column, row, text, color=colour, **_IN_CELL)
    name_rows(axes, question_labels(shares.index.to_frame()), width=72)
    axes.grid(False)
    axes.set_xticks(range(len(columns)), columns, fontsize="small")
    axes.set(xlabel=label)


def question_labels(table: pd.DataFrame) -> list[str]:
    pairs = zip(table["question"], table["answer"], strict=True)
    return [
        f"{shortened(question, 34)} [{shortened(answer, max(17, 51 - len(question)))}]"
        for question, answer in pairs
    ]
