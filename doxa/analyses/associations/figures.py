"""The figures of an `associations` job: Figures 11 to 15 of Zou and Bhatia (2021)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from doxa.analyses.associations.clouds import draw_cloud
from doxa.analyses.estimation.drawing import dots, first_of
from doxa.prose import fixed
from doxa.report.plots import COLOURS, GREY, Plot, panel_grid, series_style, shortened

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

    from doxa.result import Result

_CLOUD_WORDS = 50
_MOST_DOMAINS = 4
_LEAST_PEOPLE = 5
_SOURCES = {
    "lists": "Lists",
    "protocols": "Protocols",
    "protocols_without_items": "Protocols without the judged items",
}


def figures(result: Result) -> Iterator[Plot]:
    tables = result.tables
    yield _association_clouds(tables["associations"], result.summary.get("target") == "errors")
    if "relatedness" in tables:
        yield _relatedness(tables["relatedness"], tables["tests"])
    if "word_frequencies" in tables:
        by_source = dict(list(tables["word_frequencies"].groupby("source", sort=False)))
        if "lists" in by_source:
            yield _list_clouds(by_source["lists"], result.provenance.get("params", {}))
        for name in ("lists", "protocols"):
            if cells := [cell for cell in by_source.items() if cell[0].startswith(name)]:
                yield _frequencies(name, cells, tables["tests"])
    if "serial_positions" in tables:
        yield _serial_positions(tables["serial_positions"])


def _clouds(name: str, caption: str, cells: Sequence[tuple[str, list[str], NDArray]]) -> Plot:
    def draw(axes: Axes, index: int) -> None:
        title, words, strengths = cells[index]
        draw_cloud(axes, words, strengths, (COLOURS[4], COLOURS[0])[index % 2])
        axes.set_title(title)

    return panel_grid(name, caption, range(len(cells)), draw, columns=2, height=2.4)


def _association_clouds(table: pd.DataFrame, of_errors: bool) -> Plot:
    ends = ("Overestimates", "Underestimates") if of_errors else ("High estimates", "Low estimates")
    cells, domains = [], table["domain"].unique()
    for domain in domains[:_MOST_DOMAINS]:
        rows = table[table["domain"] == domain]
        count = min(_CLOUD_WORDS, max(len(rows) // 2, 1))
        for end, sign in zip(ends, (1, -1), strict=True):
            chosen = rows[::sign].head(count)
            title = end + ("" if domain == "all" else f": {shortened(domain, 24)}")
            cells.append((title, chosen["word"].tolist(), sign * chosen["association"].to_numpy()))
    caption = (
        f"The words that the belief model associates most with {' and '.join(ends).lower()}. "
        f"Larger words are more strongly associated.{first_of(_MOST_DOMAINS, len(domains))}"
    )
    return _clouds("associations", caption, cells)


def _list_clouds(table: pd.DataFrame, params: Mapping[str, Any]) -> Plot:
    cells = []
    for end in ("high", "low"):
        rows = table[table[end] > 0].nlargest(_CLOUD_WORDS, end)
        name = params.get(end, end)
        title = f"Listed for the {end} end" + ("" if name == end else f": {shortened(name, 16)}")
        cells.append((title, rows["word"].tolist(), rows[end].to_numpy()))
    caption = "The words listed for each end. Larger words were listed more often."
    return _clouds("listed-words", caption, cells)


def _labelled(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    """A dot for each word, and the names of those far from the middle that have room."""
    x, y = rows["association"].to_numpy(), rows[column].to_numpy()
    dots(axes, x, y, markersize=4)
    axes.margins(0.12)
    # Boxes are centres and half sizes, (boxes, 2), as shares of a narrow panel's range.
    points = np.column_stack([(v - v.min()) / (np.ptp(v) or 1) for v in (x, y)])
    centres, halves = points, np.full_like(points, 0.01)
    for index in np.argsort(-((points - np.median(points, axis=0)) ** 2).sum(axis=1))[:40]:
        word = shortened(rows["word"].iloc[index], 14)
        half = np.array([0.014 * len(word) + 0.01, 0.035])
        for side, align in (1, "bottom"), (-1, "top"):
            centre = points[index] + (0, side * 0.055)
            if not (np.abs(centres - centre) < half + halves).all(axis=1).any():
                centres, halves = np.vstack([centres, centre]), np.vstack([halves, half])
                style: dict[str, Any] = {"ha": "center", "va": align, "size": "small"}
                at = x[index], y[index]
                axes.annotate(word, at, (0, 3 * side), textcoords="offset points", **style)
                break


def _r(tests: pd.DataFrame, source: str) -> str:
    r = tests[(tests["source"] == source) & (tests["test"] == "pearson")]["estimate"].iloc[0]
    return "" if np.isnan(r) else f"r = {fixed(r)}"


def _relatedness(table: pd.DataFrame, tests: pd.DataFrame) -> Plot:
    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        axes.errorbar(rows["association"], rows["rating"], rows["se"], fmt="none", color=GREY)
        _labelled(axes, rows, "rating")
        axes.set_title(_r(tests, "ratings"))

    caption = "Words' mean relatedness ratings, ± 1 standard error, against their associations."
    return panel_grid("relatedness", caption, [table], draw, ("Association", "Mean rating"))


def _frequencies(name: str, cells: list[tuple[str, pd.DataFrame]], tests: pd.DataFrame) -> Plot:
    def draw(axes: Axes, cell: tuple[str, pd.DataFrame]) -> None:
        axes.grid(axis="y")
        _labelled(axes, cell[1], "relative_frequency")
        axes.set_title(f"{_SOURCES[cell[0]]}\n{_r(tests, cell[0])}")

    caption = (
        f"How much more often each word was given in the {name} for the high end than for the low "
        "one, against its association."
    )
    return panel_grid(name, caption, cells, draw, ("Association", "Relative frequency"))


def _serial_positions(table: pd.DataFrame) -> Plot:
    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        for index, (condition, curve) in enumerate(rows.groupby("condition", sort=False)):
            style = {**series_style(index), "markersize": 3.5, "elinewidth": 0.7}
            # Matplotlib hides a label that starts with an underscore.
            label = f" {shortened(condition, 24)}"
            axes.errorbar(curve["position"], curve["mean"], curve["se"], label=label, **style)
        axes.locator_params(axis="x", integer=True)

    caption = "The mean association of the words at each position in the lists, ± 1 standard error."
    # The tail of lists that differ in length is a person or two, whose noise would set the axis.
    most = table.groupby("condition")["n"].transform("max")
    if (few := (table["n"] < _LEAST_PEOPLE) & (table["n"] < most / 2)).any():
        table = table[~few]
        caption += f" Positions that under {_LEAST_PEOPLE} people reached are left out."
    labels = "Serial position", "Mean association"
    return panel_grid("serial-positions", caption, [table], draw, labels)
