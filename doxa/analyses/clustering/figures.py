"""The finding's figures, and then the counterparts of Figures 3-2 to 3-10 of Martí (2021)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from doxa.analyses.clustering import concept_figures, map_figure
from doxa.analyses.clustering.concept_figures import title_of
from doxa.analyses.clustering.version_figures import version_plots
from doxa.report.plots import COLOURS, Plot, panel_grid, series_style, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_ROWS, _MOST_CURVES = 20, 40, 4
# A few concepts all get figures of their own. Of more, a couple serve as examples.
_FEW, _EXAMPLES = 4, 2
Panel = Callable[["Axes", pd.DataFrame], None]


def figures(result: Result) -> Iterator[Plot]:
    tables, concepts = result.tables, result.tables["concepts"]
    names = {name: title_of(name) for name in concepts["concept"]}
    sampled = concepts.dropna(subset="converged").astype(
        {"converged": bool, "p_single_is_bound": bool}
    )

    def note(shown: int) -> str:
        return f" {shown} of the {len(names):,} concepts are shown." if shown < len(names) else ""

    if "structure" in concepts:  # Results of 0.2.0 have only Martí's clusters.
        yield from version_plots(tables)
        if (concepts["structure"] == "versions").any():
            mapped = dict(list(names.items())[:_MOST_PANELS])
            yield map_figure.plot(tables["assignments"], "version", mapped, note(len(mapped)))
    if len(tables.get("agreement", ())):
        rho = (
            result.summary["agreement"]["spearman_rho"]
            if len(names) > 1
            else concepts["spearman_rho"].iloc[0]
        )
        yield Plot(
            "agreement",
            "The agreement that people expected with their answers, against the share of other "
            "people who did agree, in bins of ten points: means, and the middle half of "
            "predictions. People who knew how far others agree would lie on the diagonal.",
            partial(_agreement, tables["agreement"], rho),
            (4.4, 4.2),
        )
    detailed = _detailed(names)
    yield Plot(
        "questions",
        "The share of people who gave the answer in brackets, for questions taken evenly from "
        "lowest to highest." + note(len(detailed)),
        partial(concept_figures.questions, tables["questions"], detailed),
        (6.5, 0.6 + len(detailed) * (1.8 if len(detailed) > 2 else 2.4)),
    )
    rows = concepts.head(_MOST_ROWS).assign(title=lambda table: table["concept"].map(names))
    if rows["repeats"].any():
        yield Plot(
            "reliability",
            "The share of each person's repeated answers that matched the first: the median, "
            "the middle half of people, and the range." + note(len(rows)),
            partial(concept_figures.reliability, rows, tables["assignments"]),
            (6.5, 0.9 + 0.24 * len(rows)),
        )
    if len(sampled):
        yield from _cluster_plots(result, sampled)


def _detailed(titles: dict[str, str]) -> dict[str, str]:
    return titles if len(titles) <= _FEW else dict(list(titles.items())[:_EXAMPLES])


def _cluster_plots(result: Result, concepts: pd.DataFrame) -> Iterator[Plot]:
    tables = result.tables
    # Concepts that did not converge must not pass unnoticed in a figure either.
    failed = set(concepts["concept"][~concepts["converged"]])
    titles = {
        name: ("† " if name in failed else "") + title_of(name) for name in concepts["concept"]
    }

    def note(shown: int) -> str:
        rest = f" {shown} of the {len(titles):,} concepts are shown." if shown < len(titles) else ""
        return rest + (" † marks a concept that did not converge." if failed else "")

    def grid(
        name: str, caption: str, table: pd.DataFrame, panel: Panel, x: str, y: str, share: bool
    ) -> Plot:
        shown = list(table["concept"].unique()[:_MOST_PANELS])

        def draw(axes: Axes, concept: str) -> None:
            panel(axes, table[table["concept"] == concept])
            axes.set_title(shortened(titles[concept], 36 if len(shown) < 3 else 18))

        return panel_grid(name, caption + note(len(shown)), shown, draw, (x, y), share_y=share)

    rows = concepts.head(_MOST_ROWS).assign(title=lambda table: table["concept"].map(titles))
    bounds = "; a triangle is an upper bound" if rows["p_single_is_bound"].any() else ""
    height = (6.5, 0.9 + 0.24 * len(rows))
    yield Plot(
        "versions",
        "Martí's clusters of each concept: their posterior mean number (with a line over its "
        "central 95% interval, if that holds several values), "
        "the best partition, and the iChao1 lower bound for the population." + note(len(rows)),
        partial(concept_figures.clusters, rows, tables["cluster_counts"]),
        height,
    )
    mapped = dict(list(titles.items())[:_MOST_PANELS])
    yield map_figure.plot(tables["assignments"], "cluster", mapped, note(len(mapped)))
    yield Plot(
        "sharing",
        f"Left: the probability that everyone is in one cluster{bounds}. "
        "Right: the probability that two people are in the same cluster." + note(len(rows)),
        partial(concept_figures.sharing, rows),
        height,
    )
    detailed = _detailed(titles)
    divided = concepts["concept"][concepts["clusters_map"] > 1].head(len(detailed))
    for number, name in enumerate(divided, 1):
        profiles = tables["profiles"][tables["profiles"]["concept"] == name]
        yield concept_figures.profiles(f"profiles-{number}", name, titles[name], profiles)
    if "sample_curve" in tables:
        curves = tables["sample_curve"]
        alphas = sorted(curves["alpha"].unique(), key=lambda a: a != result.summary["alpha"])
        for number, alpha in enumerate(alphas[:_MOST_CURVES], 1):
            yield grid(
                f"sample-curve-{number}",
                f"Clusters against the number of people sampled, at α = {alpha:.3g}: medians over "
                "random subsamples, with their middle half. A cross marks a size at which some "
                "chains did not converge.",
                curves[curves["alpha"] == alpha],
                _sample_curve,
                "People sampled",
                "Clusters",
                share=False,
            )
    if len(tables.get("sensitivity", ())):
        caption = "Clusters at each value of α. A cross marks chains that did not converge."
        yield grid("sensitivity", caption, tables["sensitivity"], _alphas, "α", "Clusters", True)
    caption = "Each chain's log posterior from its own start. Converged chains end level."
    worst = concepts.sort_values(["converged", "ess"], kind="stable")["concept"].head(len(detailed))
    traces = tables["traces"][tables["traces"]["concept"].isin(worst)]
    if len(worst) < len(titles):
        caption += " These concepts mixed most slowly."
    yield grid("chains", caption, traces, _traces, "Iteration", "Log posterior", False)


def _sample_curve(axes: Axes, curve: pd.DataFrame) -> None:
    series = (
        ("Best partition, CRP prior", "crp", "clusters_map"),
        ("Best partition, uniform prior", "uniform", "clusters_map"),
        ("iChao1, CRP prior", "crp", "ichao1"),
    )
    for index, (label, prior, column) in enumerate(series):
        sizes = curve[curve["prior"] == prior].groupby("sample_size")
        low, middle, high = (sizes[column].quantile(share) for share in (0.25, 0.5, 0.75))
        style = _nested_style(index)
        axes.plot(middle, label=label, **style)
        axes.fill_between(middle.index, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(middle[~sizes["converged"].all()], "x", color="black", markersize=13)
    _count_axis(axes)


def _alphas(axes: Axes, runs: pd.DataFrame) -> None:
    series = {
        "Best partition": "clusters_map",
        "Posterior mean": "clusters_mean",
        "iChao1": "ichao1",
    }
    for index, (label, column) in enumerate(series.items()):
        axes.plot(runs["alpha"], runs[column], label=label, **_nested_style(index))
    failed = runs[~runs["converged"]]
    axes.plot(failed["alpha"], failed["clusters_mean"], "x", color="black", markersize=13)
    ticks = runs["alpha"].iloc[:: math.ceil(len(runs) / 4)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{alpha:.2g}" for alpha in ticks])
    axes.minorticks_off()
    _count_axis(axes)


def _nested_style(index: int) -> dict[str, Any]:
    """Open symbols of falling size, since counts often coincide."""
    return {**series_style(index), "markerfacecolor": "none", "markersize": 9 - 3 * index}


def _count_axis(axes: Axes) -> None:
    axes.update_datalim([(1, 0)], updatex=False)
    axes.autoscale_view()
    axes.locator_params(axis="y", integer=True, nbins=5)


def _traces(axes: Axes, traces: pd.DataFrame) -> None:
    for number, chain in traces.groupby("chain"):
        style = {**series_style(number - 1), "marker": "", "linewidth": 0.9}
        axes.plot(chain["iteration"], chain["log_posterior"], label=f"Chain {number}", **style)
    decades = len(str(traces["iteration"].max()))
    ticks = [10**power for power in range(0, decades, 1 if decades <= 4 else 2)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    axes.locator_params(axis="y", nbins=4)


def _agreement(answers: pd.DataFrame, rho: float | None, figure: Figure) -> None:
    axes = figure.subplots()
    bins = answers.groupby((answers["actual"] // 10).clip(upper=9))
    actual, predicted = bins["actual"].mean(), bins["predicted"]
    low, high = predicted.quantile(0.25), predicted.quantile(0.75)
    axes.plot([0, 100], [0, 100], color=COLOURS[-1], linestyle="--", linewidth=1)
    axes.fill_between(actual, low, high, color=COLOURS[0], alpha=0.2, linewidth=0)
    axes.plot(actual, predicted.mean(), clip_on=False, **series_style(0))
    if pd.notna(rho):
        axes.text(97, 4, f"Spearman's ρ = {rho:z.2f}", horizontalalignment="right")
    axes.set(xlim=(0, 100), ylim=(0, 100), aspect="equal")
    axes.set(xlabel="Actual agreement (%)", ylabel="Predicted agreement (%)")
