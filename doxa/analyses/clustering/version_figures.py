"""The figures of what the finding says: versions and their answers, or people along a continuum."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from doxa.analyses.clustering import map_figure
from doxa.analyses.clustering.class_results import telling_answers
from doxa.analyses.clustering.figure_parts import (
    MOST_PANELS,
    MOST_QUESTIONS,
    MOST_ROWS,
    Tables,
    concept_panels,
    detailed,
    draw_shares,
    evenly,
    left_out,
    of_concept,
    rows_of,
    shares_plot,
    title_of,
)
from doxa.report.contrasts import contrast_plots
from doxa.report.plots import COLOURS, Plot, name_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CLASS_PLOTS, _MOST_FITS = 2, 12
_BLUES = ("#0072B2", "#56B4E9")


def version_plots(tables: Tables) -> Iterator[Plot]:
    concepts = tables["concepts"]
    shown = concepts.head(MOST_ROWS)
    yield Plot(
        "structure",
        "The people who hold each version, the largest first, or who lie along a continuum. Any "
        "in grey answered carelessly, or unlike the rest." + left_out(len(shown), len(concepts)),
        partial(_structure, shown, tables["versions"]),
        (6.5, 1.0 + 0.24 * len(shown)),
    )
    for structure, plot in (("versions", _answers), ("continuum", _continuum), ("one", _shared)):
        names = concepts["concept"][concepts["structure"] == structure]
        chosen = names.head(detailed(len(concepts)))
        for number, name in enumerate(chosen, 1):
            yield plot(tables, name, number, left_out(len(chosen), len(names), "such "))
    if "contrasts" in tables:
        yield from _contrasts(tables["contrasts"])
    if "classes" in tables:
        for number, name in enumerate(concepts["concept"].head(_MOST_CLASS_PLOTS), 1):
            yield _classes(tables, name, number, left_out(_MOST_CLASS_PLOTS, len(concepts)))
    elif "class_fits" in tables:
        yield _class_fits(tables["class_fits"])
    if (concepts["structure"] == "versions").any():
        titles = {name: title_of(name) for name in concepts["concept"].head(MOST_PANELS)}
        note = left_out(len(titles), len(concepts))
        yield map_figure.plot(tables["assignments"], "version", titles, note)


def _contrasts(table: pd.DataFrame) -> Iterable[Plot]:
    """Shares are drawn in percentage points, as the finding gives them."""
    kind = table["measure"].map({"share": "% in version ", "class_share": "% in class "})
    title = (kind + table["version"].astype(str)).fillna("Position (SD)")
    scale = np.where(kind.isna(), 1, 100)
    scaled = {name: table[name] * scale for name in ("difference", "low", "high")}
    panels = ["concept", "measure"] if table["concept"].nunique() > 1 else ["measure"]
    return contrast_plots(table.assign(measure=title, **scaled).drop(columns="version"), panels)


def _structure(concepts: pd.DataFrame, versions: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    rows = name_rows(axes, concepts["concept"].map(title_of))
    versions = versions[versions["concept"].isin(concepts["concept"])]
    row = pd.Index(concepts["concept"]).get_indexer(versions["concept"])
    sizes = versions["size"].to_numpy()
    graded = (concepts["structure"] == "continuum").to_numpy()[row]
    starts = versions.groupby("concept")["size"].cumsum().to_numpy() - sizes
    colours = np.where(graded, COLOURS[1], np.take(_BLUES, (versions["version"] - 1) % 2))
    for label, own in (("A version", ~graded), ("A continuum", graded)):
        if own.any():
            axes.barh(
                row[own], sizes[own], 0.8, starts[own], color=colours[own], ec="w", label=label
            )
    if (careless := concepts["careless"]).any():
        axes.barh(
            rows,
            careless,
            0.8,
            concepts["n"] - careless,
            color="0.8",
            ec="w",
            label="Careless or unlike",
        )
    wide = sizes >= 0.015 * concepts["n"].max() * np.log10(10 * np.maximum(sizes, 1))
    for at in np.flatnonzero(wide):
        ink, middle = "w" if colours[at] == _BLUES[0] else "k", starts[at] + sizes[at] / 2
        axes.text(
            middle, row[at], f"{sizes[at]:,}", c=ink, ha="center", va="center", in_layout=False
        )
    axes.grid(False)
    axes.set_xlabel("People")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=3)


def _leading(profiles: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each question's first answer, by `column`, for the questions that rank first."""
    first = profiles.groupby("question")["answer"].transform("first")
    rows = profiles[profiles["answer"] == first]
    asked = pd.MultiIndex.from_frame(rows[["question", "answer"]].drop_duplicates())
    return rows.pivot(index=["question", "answer"], columns=column, values="share").reindex(asked)


def _sizes(tables: Tables, name: str, column: str, concept: str) -> pd.Series:
    return rows_of(tables[name], concept).set_index(column)["size"]


def _answers(tables: Tables, concept: str, number: int, note: str) -> Plot:
    shares = _leading(rows_of(tables["version_profiles"], concept), "version")
    caption = (
        f"What each version{of_concept(concept)} believes: the percentage of its people who "
        f"gave the answer in brackets, on the questions that most divide the versions.{note}"
    )
    sizes = _sizes(tables, "versions", "version", concept)
    return shares_plot(f"version-answers-{number}", caption, shares, sizes)


def _shared(tables: Tables, concept: str, number: int, note: str) -> Plot:
    shares = _leading(rows_of(tables["version_profiles"], concept), "version")
    caption = (
        f"The one version{of_concept(concept)}: the percentage of its people who gave the "
        "commonest answer, in brackets, for questions taken evenly from most to least agreed."
        + note
    )
    sizes = _sizes(tables, "versions", "version", concept)
    return shares_plot(f"one-version-{number}", caption, evenly(shares, MOST_QUESTIONS), sizes)


def _classes(tables: Tables, concept: str, number: int, note: str) -> Plot:
    telling = telling_answers(rows_of(tables["class_profiles"], concept))
    caption = (
        f"The plain latent classes{of_concept(concept)}: each one's percentage chance of the "
        f"answer in brackets, on the questions where they differ most.{note}"
    )
    sizes = _sizes(tables, "classes", "class", concept)
    return shares_plot(f"classes-{number}", caption, telling, sizes)


def _continuum(tables: Tables, concept: str, number: int, note: str) -> Plot:
    shares = _leading(rows_of(tables["continuum"], concept), "step").head(MOST_QUESTIONS)
    shares = shares.iloc[np.argsort(-shares.mean(axis=1).to_numpy(), kind="stable")]
    people = rows_of(tables["assignments"], concept)
    positions = people["position"][~people["careless"]].dropna()

    def draw(figure: Figure) -> None:
        above, below = figure.subplots(2, height_ratios=[1.2, 0.22 * len(shares)])
        bins = int(np.clip(np.sqrt(len(positions)), 6, 25))
        above.hist(positions, bins, color=COLOURS[1], ec="w")
        above.set(xlabel="Position (standard deviations)", ylabel="People")
        above.locator_params(axis="y", integer=True, nbins=4)
        columns = ["Lowest", *map(str, shares.columns[1:-1]), "Highest"][: shares.shape[1]]
        draw_shares(below, shares, columns, "People, in steps along the continuum")

    caption = (
        f"Above: people along the main axis of the continuum{of_concept(concept)}. Below: the "
        "percentage who gave the answer in brackets, in steps of about equal numbers of people, on "
        "the questions that best order them."
    )
    return Plot(f"continuum-{number}", caption + note, draw, (6.5, 2.6 + 0.22 * len(shares)))


def _class_fits(fits: pd.DataFrame) -> Plot:
    names = fits["concept"].unique()

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        bic = rows.set_index("classes")["bic"]
        axes.plot(bic, marker="o", color=COLOURS[0])
        axes.plot(bic.idxmin(), bic.min(), "o", mec="k", mfc="none", ms=9)
        axes.locator_params(axis="x", integer=True)

    titles = {name: title_of(name) for name in names[:_MOST_FITS]}
    caption = (
        "The BIC of the plain latent class model, with the least ringed. That model also makes "
        "classes of carelessness and of degree, so its number need not be that of the versions."
    ) + left_out(len(titles), len(names))
    return concept_panels("class-fits", caption, fits, titles, draw, ("Classes", "BIC"))
