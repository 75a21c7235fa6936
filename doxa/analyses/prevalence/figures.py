"""The counterparts of Martí's Figures 4-2 to 4-7, and prevalence by subgroup."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from doxa.analyses.survey.figures import (
    GUIDE,
    as_percent,
    difference_plots,
    estimate_plot,
    rows_height,
    weight_figures,
)
from doxa.framework.documents import LazyTables
from doxa.report.plots import COLOURS, Plot, name_rows, panel_grid
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_SUBGROUP_FIGURES, _MOST_SUBGROUP_STATEMENTS = 40, 3, 6
_KINDS = ((False, "Non-factual statements"), (True, "Factual statements"))
_TITLES = {
    "discernment": "Discernment (rating points)",
    "bias": "Bias (rating points)",
    "share": "Share misinformed",
    "d_prime": "d′",
}


def figures(result: Result) -> Iterator[Plot]:
    """With waves, those of the first, which the summary describes, and then the comparisons."""
    waves = result.summary.get("waves")

    def of_first_wave(name: str) -> pd.DataFrame:
        table = result.tables[name]
        return table[table["wave"] == waves[0]] if waves else table

    tables = LazyTables(result.tables, of_first_wave)
    scale = result.provenance["params"]["rating_range"] or (0, 100)
    for plot in _of_one_wave(tables, result.summary, scale):
        yield replace(plot, caption=f"Wave {waves[0]}. {plot.caption}") if waves else plot
    yield from _comparisons(result, scale)
    yield from weight_figures(result)


def _of_one_wave(
    tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any], scale: Sequence[float]
) -> Iterator[Plot]:
    weighted = summary["weight_min"] < summary["weight_max"]
    in_shares = summary["score_basis"] == "share"
    ranked = tables["statements"].dropna(subset="prevalence")
    ranked = ranked.sort_values("prevalence", ascending=False, kind="stable")
    shown, note = _spaced(ranked, "prevalence")
    yield Plot(
        "prevalence",
        "The share who hold each misinformed belief, with its 95% interval. For a factual "
        f"statement, that is the share who reject it.{note}",
        partial(_prevalence, shown, weighted),
        (6.5, rows_height(len(shown))),
    )
    yield Plot(
        "scores",
        "How many misinformed beliefs people hold. Bars above the dots at both ends would mean "
        "that beliefs go together, or that people differ in how they answer.",
        partial(_distribution, tables["distribution"], in_shares),
        (6.5, 3.2),
    )
    yield panel_grid(
        "ratings",
        "How strongly the statements are believed, to the nearest twentieth of the scale. Past "
        "the dashed line a belief counts as misinformed.",
        list(tables["rating_distribution"].groupby("factual")),
        partial(_ratings, summary["threshold"], weighted, scale),
        (f"Rating ({scale[0]:g} surely false, {scale[1]:g} surely true)", "Share of ratings"),
        share_y=True,
    )
    if summary.get("slopes_tested"):
        tested = tables["slippery_slope"].dropna(subset="p")
        tested = tested.sort_values("difference", ascending=False)
        shown, note = _spaced(tested, "difference")
        adjusted = bool(summary.get("adjusted_slopes_tested"))
        if note and adjusted and 0 < summary["slippery_slopes"] <= _MOST_ROWS // 2:
            shown, note = _with_slopes_found(tested)
        dots = ", with a dot for the median before weighting" if weighted else ""
        third = " Last: the same, allowing for agreeing and guessing, and tested one-sided."
        yield Plot(
            "slippery-slope",
            "Scores on the other statements, by whether people hold each belief. Left: quartiles "
            f"and median{dots}. Next: the difference of "
            "the means and its 95% interval, filled where p < .05 after Holm's adjustment."
            f"{third if adjusted else ' Answering style alone can make such differences.'}{note}",
            partial(_slope, shown, in_shares, adjusted, weighted),
            (6.5, rows_height(len(shown), 0.22) + 0.2),
        )
    if "split_half_r" in summary and len(tables.get("split_scores", ())):
        yield Plot(
            "split-half",
            "Left: scores on two random halves of the statements, with areas in proportion to the "
            "share of people. Right: the halves' correlation in each split, whose mean is "
            f"{summary['split_half_r']:z.2f}. Independent beliefs would give 0.",
            partial(_split_half, tables["split_scores"], tables["split_half"], in_shares),
            (6.5, 3.1),
        )
    if "prediction_kind" in summary:
        yield Plot(
            "predictions",
            "What people predicted of others, against what others said, for each statement. "
            "Factual statements are reversed. Perfect predictions would lie on the line.",
            partial(_predictions, tables["calibration"], summary["prediction_kind"]),
            (4.4, 4.4),
        )
    if "prevalence_by" in tables:
        yield from _subgroup_figures(tables["prevalence_by"].dropna(subset="prevalence"), ranked)


def _comparisons(result: Result, scale: Sequence[float]) -> Iterator[Plot]:
    """A result stored by 0.2.0 has neither table."""
    if (contrasts := result.tables.get("contrasts")) is None:
        return
    table = _in_rating_points(result.tables["discernment"], "estimate", scale)
    if "waves" in result.summary:
        # A row for each wave of everyone, and then for each wave of each category.
        everyone = table["variable"].eq("all") & table["category"].eq("all")
        table["category"] = (table["category"] + ", " + table["wave"]).mask(everyone, table["wave"])
        table["variable"] = table["variable"].mask(everyone, "wave")
        table = table.iloc[np.argsort(table["variable"].factorize()[0], kind="stable")]
        table = table.reset_index(drop=True)
    table = table[table["measure"].isin(_TITLES)]
    shown = table.assign(title=table["measure"].map(_TITLES), is_share=table["measure"] == "share")
    yield estimate_plot("discernment", "How people tell true statements from false", shown)
    contrasts = contrasts[contrasts["measure"].isin(_TITLES)].drop(columns="statement")
    contrasts = _in_rating_points(contrasts, "difference", scale)
    of_groups = contrasts["variable"].isin(_group_variable(result))
    for name, rows in [("contrasts", contrasts[~of_groups]), ("topics", contrasts[of_groups])]:
        plots = difference_plots(rows, rows["measure"] == "share", ["measure"], _TITLES)
        yield from (replace(plot, name=name) for plot in plots)


def _group_variable(result: Result) -> list[str]:
    """What `contrasts` calls the groups of statements, where `by` may have taken `group`."""
    people = result.tables["prevalence_by"]["variable"] if "prevalence_by" in result.tables else []
    return [name for name in ("group", "statement group") if name not in set(people)]


def _in_rating_points(table: pd.DataFrame, value: str, scale: Sequence[float]) -> pd.DataFrame:
    factor = np.where(table["measure"].isin(["discernment", "bias"]), np.ptp(scale) / 100, 1)
    return table.assign(**{name: table[name] * factor for name in (value, "low", "high")})


def _spaced(ranked: pd.DataFrame, order: str, most: int = _MOST_ROWS) -> tuple[pd.DataFrame, str]:
    """Rows from the whole ranking, since the top alone would mislead, and a note on that."""
    if len(ranked) <= most:
        return ranked, ""
    rows = np.linspace(0, len(ranked) - 1, most).round().astype(int)
    note = f" These {most} of the {len(ranked):,} are evenly spaced in order of {order}."
    return ranked.iloc[rows], note


def _with_slopes_found(ranked: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The slopes that the finding counts, among evenly spaced others."""
    found = ranked["adjusted_p_holm"] < 0.05
    others = _spaced(ranked[~found], "difference", _MOST_ROWS - found.sum())[0]
    note = (
        f" Of {len(ranked):,} statements, those with an adjusted slope are shown, and "
        f"{len(others)} others evenly spaced in order of difference."
    )
    return ranked[found | ranked.index.isin(others.index)], note


def _score_ticks(axis: Axis, in_shares: bool) -> None:
    if in_shares:
        as_percent(axis)
    else:
        axis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _prevalence(table: pd.DataFrame, weighted: bool, figure: Figure) -> None:
    axes = figure.subplots()
    rows = name_rows(axes, table["statement"], 40)
    for (factual, label), colour in zip(_KINDS, (COLOURS[1], "0.85"), strict=True):
        if (kind := (table["factual"] == factual).to_numpy()).any():
            axes.barh(rows[kind], table["prevalence"][kind], 0.75, color=colour, label=label)
    axes.hlines(rows, table["low"], table["high"], color="black", linewidth=0.9)
    if weighted:
        axes.plot(table["unweighted"], rows, "ko", mfc="white", ms=3.5, label="Before weighting")
    axes.set(xlabel="People with the misinformed belief", xlim=(0, min(axes.get_xlim()[1], 1)))
    as_percent(axes.xaxis)
    figure.legend(loc="outside upper center", ncols=3)


def _distribution(table: pd.DataFrame, in_shares: bool, figure: Figure) -> None:
    axes, score = figure.subplots(), table["score"]
    half = 0.5 / (len(table) - 1 if in_shares else 1)
    edges = np.r_[score - half, score.max() + half]
    axes.stairs(table["observed"], edges, fill=True, color=COLOURS[3], label="Observed")
    size, label = 4 if len(table) < 60 else 1.5, "If beliefs were independent"
    axes.plot(score, table["expected"], "o", color="black", ms=size, label=label, clip_on=False)
    name = "Misinformed beliefs" + (", as a share of the statements rated" if in_shares else "")
    axes.set(xlabel=name, ylabel="Share of people")
    as_percent(axes.yaxis)
    _score_ticks(axes.xaxis, in_shares)
    figure.legend(loc="outside upper center", ncols=3)


def _ratings(
    threshold: float,
    weighted: bool,
    scale: Sequence[float],
    axes: Axes,
    cell: tuple[bool, pd.DataFrame],
) -> None:
    (factual, table), low, unit = cell, scale[0], (scale[1] - scale[0]) / 100
    x, width = low + unit * table["rating"], 4.3 * unit
    # The bins of a short scale lie just beside its points.
    if 0.015 < unit <= 0.1 and (np.abs(x - x.round()) <= 2.5 * unit).all():
        x, width = x.round(), min(0.7, 9 * unit)
    axes.bar(x, table["weighted"], width, color=COLOURS[3], label="Weighted" if weighted else None)
    if weighted:
        axes.plot(x, table["unweighted"], "ko", ms=3, label="Unweighted")
    line = low + unit * (100 - threshold if factual else threshold)
    axes.axvline(line, **GUIDE)
    axes.set(title=dict(_KINDS)[factual], xlim=(low - 5 * unit, low + 105 * unit))
    axes.locator_params(axis="x", nbins=8, integer=bool(unit > 0.015))
    as_percent(axes.yaxis)


def _slope(
    table: pd.DataFrame, in_shares: bool, adjusted: bool, weighted: bool, figure: Figure
) -> None:
    left, *tests = figure.subplots(1, 2 + adjusted, width_ratios=[3, 2, 2][: 2 + adjusted])
    rows = name_rows(left, table["statement"], 30)
    left.use_sticky_edges = False
    sides = [("believers", "Hold the belief", COLOURS[1], -0.2), ("others", "Do not", "0.88", 0.2)]
    for side, label, colour, shift in sides:
        low, high, y = table[f"{side}_q1"], table[f"{side}_q3"], rows + shift
        left.barh(y, high - low, 0.36, low, fc=colour, ec="0.3", linewidth=0.4, label=label)
        left.vlines(table[f"{side}_median"], y - 0.18, y + 0.18, color="black", linewidth=1.2)
        if weighted:
            left.plot(table[f"{side}_unweighted_median"], y, "ko", ms=2.5)
    left.set_xlabel("Other misinformed beliefs" + ("\n(share of those rated)" if in_shares else ""))
    _score_ticks(left.xaxis, in_shares)
    for axes, prefix, label in zip(
        tests, ("", "adjusted_"), ("Difference", "Adjusted"), strict=False
    ):
        axes.set(yticks=[], ylim=left.get_ylim())  # A shared axis would make every tick again.
        axes.hlines(rows, table[f"{prefix}low"], table[f"{prefix}high"], "black", linewidth=0.9)
        fills = np.where(table[f"{prefix}p_holm"] < 0.05, "black", "white")
        x = table[f"{prefix}difference"].where(table[f"{prefix}p"].notna())
        axes.scatter(x, rows, 16, fills, edgecolors="black", linewidth=0.8, zorder=3)
        axes.axvline(0, **GUIDE)
        axes.locator_params(axis="x", nbins=3)
        axes.set_xlabel(label)
    if in_shares:
        as_percent(tests[0].xaxis)
    figure.legend(loc="outside upper center", ncols=2)


def _split_half(
    scores: pd.DataFrame, splits: pd.DataFrame, in_shares: bool, figure: Figure
) -> None:
    left, right = figure.subplots(1, 2)
    first, second = scores["first_half"], scores["second_half"]
    steps = max(first.max(), second.max()) * (20 if in_shares else 1) + 2
    areas = scores["share"] / scores["share"].max() * (150 / steps) ** 2
    left.scatter(first, second, areas, color=COLOURS[0], alpha=0.8, linewidths=0)
    left.margins(0.7 / steps + 0.03)
    left.set(xlabel="Score on the first half", ylabel="Score on the second half")
    for axis in (left.xaxis, left.yaxis):
        _score_ticks(axis, in_shares)
    r = splits["r"].dropna()
    counts, edges = np.histogram(r, 60, (min(r.min(), 0) - 0.02, 1))
    right.stairs(counts, edges, fill=True, color=COLOURS[3])
    right.axvline(0, **GUIDE)
    right.locator_params(axis="y", integer=True)
    right.set(xlabel="Correlation of the halves", ylabel="Splits")


def _predictions(table: pd.DataFrame, kind: str, figure: Figure) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], **GUIDE)
    size = 4 if len(table) < 100 else 2.5
    for (factual, label), marker, colour in zip(_KINDS, "os", (COLOURS[1], "0.25"), strict=True):
        if len(part := table[table["factual"] == factual]):
            x, y = part["predicted"], part["actual"]
            axes.plot(x, y, marker, color=colour, ms=size, label=label, clip_on=False)
    what = "mean rating, towards the wrong answer" if kind == "mean_rating" else "prevalence"
    axes.set(xlabel=f"Predicted {what}", ylabel=f"Actual {what}", xlim=(0, 1), ylim=(0, 1))
    axes.set_aspect("equal")
    as_percent(axes.xaxis, axes.yaxis)
    figure.legend(loc="outside upper center", ncols=3)


def _subgroup_figures(table: pd.DataFrame, ranked: pd.DataFrame) -> Iterator[Plot]:
    commonest = ranked[:_MOST_SUBGROUP_STATEMENTS].assign(variable="all", category="all")
    which = f"the {len(commonest)} commonest beliefs" if len(commonest) < len(ranked) else "beliefs"
    table = table[table["statement"].isin(commonest["statement"])]
    for number, variable in enumerate(table["variable"].unique()[:_MOST_SUBGROUP_FIGURES], 1):
        rows = pd.concat([commonest, table[table["variable"] == variable]], ignore_index=True)
        rows = rows.assign(title=rows["statement"], estimate=rows["prevalence"], is_share=True)
        yield estimate_plot(f"prevalence-by-{number}", f"Prevalence of {which} by {variable}", rows)
