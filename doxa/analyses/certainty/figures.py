"""The counterparts of the chapter's figures, and pictures of its two main tables."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from doxa.analyses.certainty.curves import predictor_means, sampled
from doxa.analyses.certainty.names import BASELINE, label, stem
from doxa.prose import scientific
from doxa.report.plots import COLOURS, Plot, name_rows, panel_grid, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.gridspec import SubplotSpec

_MOST_PANELS = 12
_MOST_BARS = 30
_MOST_STEPS = 48
_BLUE, _RED, _GREY = COLOURS[0], COLOURS[4], "#999999"
Style = dict[str, Any]
Limits = tuple[float, float]
_SMALL: Style = {"marker": "o", "markersize": 3, "linewidth": 0.8}
_HOLLOW: Style = {"color": _BLUE, "markerfacecolor": "white"}
_CURVES: dict[str, Style] = {
    "accuracy": _SMALL | {"color": _RED, "label": "Accuracy"},
    "model_accuracy": {"color": "black", "ls": "--", "lw": 1, "label": "Ideal learner's accuracy"},
    "certainty": _SMALL | _HOLLOW | {"label": "Certainty"},
}
_PROPORTIONS = (-0.03, 1.03)
_FAMILIES: dict[str, Style] = {
    "behavioural": {"color": _RED, "marker": "o", "label": "Behavioural"},
    "learner": _HOLLOW | {"marker": "s", "label": "Ideal learner"},
    "time": {"color": COLOURS[5], "marker": "^", "label": "Time"},
    "sensitivity": {"color": COLOURS[6], "marker": "D", "label": "Sensitivity"},
    "covariate": {"color": _GREY, "marker": "v", "label": "Covariate"},
    "baseline": {"color": "black", "marker": "x", "label": "No predictor"},
}


def figures(result: Result) -> Iterator[Plot]:
    tables = result.tables
    scale = _rating_scale(result)
    unit = "concept" if result.summary["feedback"] == "simultaneous" else "trial of each condition"
    if "ranking" in tables and len(ranked := tables["ranking"].dropna(subset="aic")):
        caption = "Each predictor's AIC above the best model's. Further left is better."
        if "in_best_set" in ranked:
            caption += " Those in bold, on a band, did not fit reliably worse than the first."
        yield Plot("ranking", caption, partial(_ranking, ranked), (6.5, 1.1 + 0.17 * len(ranked)))
        yield from _fit_plots(cache(partial(_predictor_means, tables)), ranked, unit, scale)
    if "joint" in tables and len(terms := tables["joint"].iloc[1:].dropna(subset="beta")) > 1:
        caption = "Standardised coefficients of the joint regression, with 95% intervals."
        if (terms["family"] == "covariate").any():
            caption += " A covariate's category is compared with its first."
        draw = partial(_joint, terms, "rating" if scale else "log odds")
        yield Plot("joint", caption, draw, (6.5, 1.3 + 0.28 * len(terms)))
    yield _curve_plot(tables["curves"], scale)
    if "model_accuracy" in tables["curves"]:
        caption = f"People's accuracy against the ideal learner's, at each {unit}."
        caption += " On the dashed line they are equal."
        r2 = result.summary.get("accuracy_r2")
        yield Plot(
            "accuracy", caption, partial(_accuracy, sampled(tables["curves"]), r2), (4.5, 4.2)
        )
    if "comparison" in tables:
        caption = f"Mean certainty in this experiment against the other's, at each {unit}."
        draw = partial(_comparison, tables["comparison"], result.summary)
        yield Plot("comparison", caption, draw, (4.5, 4.2))


def _rating_scale(result: Result) -> Limits | None:
    """The limits of an axis of ratings, unless they are yes or no."""
    if result.summary.get("regression") != "linear":
        return None
    # A stored result may lack the range.
    ends = pd.Series(result.summary.get("certainty_range") or result.tables["curves"]["certainty"])
    margin = 0.03 * (ends.max() - ends.min()) or 0.5
    return ends.min() - margin, ends.max() + margin


def _predictor_means(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Results stored by 0.2.0 lack the table, so every trial is read, but only to draw a fit."""
    if "predictor_means" in tables:
        return tables["predictor_means"]
    return sampled(predictor_means(tables["predictors"]))


def _fit_plots(
    means: Callable[[], pd.DataFrame], ranked: pd.DataFrame, unit: str, scale: Limits | None
) -> Iterator[Plot]:
    distinct = ranked[ranked["predictor"] != BASELINE]
    distinct = distinct[~distinct["predictor"].map(stem).duplicated()]
    key = distinct.groupby("family").cumcount() < 3
    for name, which, chosen in (
        ("key-fits", "the best predictors of each family", distinct[key]),
        ("other-fits", "the other predictors", distinct[~key]),
    ):
        if len(chosen):
            caption = (
                f"Certainty against {which}. Grey dots are means for each {unit}; blue squares "
                "are their means in five quantiles of the predictor. Means that share a trend over "
                "trials line up whether or not people follow the predictor."
            )
            draw, cells = partial(_fit, means, scale or _PROPORTIONS), list(chosen.itertuples())
            labels, columns = ("", "Mean certainty"), 2 if len(cells) == 4 else 3
            yield panel_grid(name, caption, cells, draw, labels, columns=columns, share_y=True)


def _curve_plot(curves: pd.DataFrame, scale: Limits | None) -> Plot:
    # Probabilities and percentages are drawn level with accuracy, since readers will compare them.
    if scale and scale[0] > -0.04 and scale[1] < 1.04:
        scale = None
    elif scale and scale[0] > -4 and 99 < scale[1] < 104:
        scale = (100 * _PROPORTIONS[0], 100 * _PROPORTIONS[1])
    conditions, by_trial = curves["condition"].unique(), curves["trial"].max() > 1
    shown = conditions[: _MOST_PANELS if by_trial else _MOST_BARS]
    curves = curves[curves["condition"].isin(shown)]
    caption = (
        "Mean certainty (hollow) and accuracy (filled)"
        if "certainty" in curves
        else "Mean accuracy"
    )
    caption += " over trials" if by_trial else " with standard errors"
    caption += ", by condition." if len(conditions) > 1 else "."
    width = -(-curves["trial"].max() // _MOST_STEPS)
    if width > 1:
        caption += f" Each point pools {width} trials."
    if by_trial:
        counts = curves.groupby("condition")["n"]
        if (counts.last() < 0.8 * counts.first()).any():
            caption += " Later points rest on fewer people, who may be the slower learners."
        caption += " The dotted line is an accuracy of one half."
        caption += " Certainty has its own scale, on the right." if scale else ""
    if len(shown) < len(conditions):
        caption += f" The first {len(shown)} of {len(conditions):,} conditions are shown."
    if not by_trial:
        measures = [name for name in ("certainty", "accuracy") if name in curves]
        draw, height = partial(_conditions, curves, scale), 0.8 + 0.3 * len(shown)
        return panel_grid("conditions", caption, measures, draw, height=height, share_y=True)
    pooled = _pooled(curves, width)
    cells = list(pooled.groupby(level=0, sort=False))
    labels = ("Trial", "Proportion" if "certainty" in curves and not scale else "Accuracy")
    draw = partial(_curve, curves["trial"].max(), shown[-1], scale)
    return panel_grid("curves", caption, cells, draw, labels, share_y=True)


def _curve(
    trials: int, last: str, limits: Limits | None, axis: Axes, cell: tuple[str, pd.DataFrame]
) -> None:
    """One condition. Certainty has an axis of its own if it has `limits`."""
    condition, points = cell
    if limits:
        points = points.assign(certainty=np.interp(points["certainty"], limits, _PROPORTIONS))
    for name, style in _CURVES.items():
        if name in points:
            axis.plot(points["trial"].to_numpy(), points[name].to_numpy(), **style)
    axis.axhline(0.5, color=_GREY, linewidth=0.6, linestyle=":", zorder=0)
    grid = cast("SubplotSpec", axis.get_subplotspec())
    if (columns := grid.get_gridspec().ncols) > 1:
        axis.set_title(_on_two_lines(condition, 72 // columns), y=1)
    axis.set(ylim=_PROPORTIONS, xlim=(0, trials + 1), yticks=(0, 0.5, 1))
    axis.locator_params(axis="x", integer=True, nbins=4)
    if limits and (grid.is_last_col() or condition == last):
        other = axis.twinx()
        other.set(ylim=limits, ylabel="Certainty")
        other.spines["right"].set_visible(True)
        other.locator_params(axis="y", nbins=4)


def _pooled(curves: pd.DataFrame, width: int) -> pd.DataFrame:
    """The means over every `width` trials, by condition."""
    names = [name for name in ("trial", *_CURVES) if name in curves]
    counts = pd.DataFrame({n: curves["ratings" if n == "certainty" else "n"] for n in names})
    steps = [curves["condition"], (curves["trial"] - 1) // width]
    sums = (curves[names] * counts).groupby(steps, sort=False).sum()
    return sums / counts.groupby(steps, sort=False).sum()


def _conditions(curves: pd.DataFrame, scale: Limits | None, axis: Axes, measure: str) -> None:
    style: Style = _CURVES[measure] | {"label": None, "markersize": 4}
    rows = np.arange(len(curves))
    axis.errorbar(curves[measure], rows, xerr=curves[f"{measure}_se"], linestyle="", **style)
    axis.set_xlabel(f"Mean {measure}")
    axis.set_xlim(scale if scale and measure == "certainty" else _PROPORTIONS)
    axis.set_yticks(rows, [_on_two_lines(name, 24) for name in curves["condition"]])
    axis.set_ylim(len(curves) - 0.5, -0.5)


def _accuracy(curves: pd.DataFrame, r2: float | None, figure: Figure) -> None:
    axis = figure.subplots()
    _scatter(axis, curves["model_accuracy"], curves["accuracy"])
    ends = curves["model_accuracy"].agg(["min", "max"])
    axis.plot(ends, ends, "k--", linewidth=0.8)
    axis.set(xlabel="Ideal learner's accuracy", ylabel="People's accuracy")
    axis.set_title("" if r2 is None else f"R² = {r2:.2f}")
    figure.legend(loc="outside upper center", ncols=2)


def _comparison(points: pd.DataFrame, summary: Mapping[str, Any], figure: Figure) -> None:
    def labelled(words: str, key: str) -> str:
        return f"{words} (R² = {summary[key]:.2f})" if key in summary else words

    axis = figure.subplots()
    name = labelled("Means in one condition", "comparison_r2")
    _means(axis, points["other_certainty"], points["certainty"], name)
    trials = points.groupby("trial")[["other_certainty", "certainty"]].mean()
    if 1 < len(trials) < len(points):
        name = labelled("Means over conditions, by trial", "comparison_r2_by_trial")
        axis.plot(*trials.to_numpy().T, "s", color=_BLUE, markersize=4, label=name)
    axis.set(xlabel="Mean certainty in the other experiment", ylabel="Mean certainty")
    figure.legend(loc="outside upper center")


def _fit(means: Callable[[], pd.DataFrame], limits: Limits, axis: Axes, model: Any) -> None:
    name = model.predictor
    _scatter(axis, means()[name], means()["certainty"])
    axis.set_ylim(limits)
    axis.locator_params(nbins=4)
    words = _title(name.removeprefix("log_"))
    if name.startswith("log_"):
        _tick_in_own_units(axis, name, means()[name])
        words += ", log scale"
    axis.set_xlabel(_on_two_lines(words, 33))
    kind = _FAMILIES[model.family]["label"]
    axis.set_title(f"{kind}, ΔAIC = {model.delta_aic:,.0f}", size="medium", y=1)


def _tick_in_own_units(axis: Axes, name: str, logs: pd.Series) -> None:
    """Counts of right answers may be 0, so their logs are of one more."""
    added = int(name.startswith(("log_total_correct", "log_local_accuracy")))
    values = np.exp(np.linspace(logs.min(), logs.max(), 4)) - added
    # One digit gives round ticks, unless it leaves too few.
    for digits in (1, 2, 3):
        ticks = np.unique([float(f"{value:.{digits}g}") for value in values])
        if len(ticks) > 2:
            break
    axis.set_xticks(np.log(ticks + added), [scientific(tick) for tick in ticks])


def _means(axis: Axes, x: pd.Series, y: pd.Series, name: str) -> None:
    size, alpha = (6, 1) if len(x) < 40 else (2.5, 0.6)
    axis.plot(x, y, "o", color=_GREY, markersize=size, alpha=alpha, markeredgewidth=0, label=name)


def _scatter(axis: Axes, x: pd.Series, y: pd.Series) -> None:
    _means(axis, x, y, "Means")
    # Equal values stay in one bin.
    _, quantile = np.unique((x.rank().to_numpy() - 0.5) * 5 // len(x), return_inverse=True)
    binned = (np.bincount(quantile, values) / np.bincount(quantile) for values in (x, y))
    axis.plot(*binned, "s-", color=_BLUE, markersize=4.5, label="In five quantiles")


def _ranking(ranked: pd.DataFrame, figure: Figure) -> None:
    axis = figure.subplots()
    axis.hlines(range(len(ranked)), 0, ranked["delta_aic"], color=_GREY, linewidth=0.5)
    _dots(axis, ranked, "delta_aic")
    for row in np.flatnonzero(ranked.get("in_best_set", False)).tolist():
        axis.axhspan(row - 0.5, row + 0.5, color="#eeeeee", linewidth=0, zorder=0)
        axis.get_yticklabels()[row].set_fontweight("bold")
    axis.set_xlabel("AIC above the best model")


def _joint(terms: pd.DataFrame, unit: str, figure: Figure) -> None:
    axis = figure.subplots()
    # A stored result may have only Wald errors.
    low = terms.get("low", terms["beta"] - 1.96 * terms["se"])
    axis.hlines(range(len(terms)), low, 2 * terms["beta"] - low, color="black", linewidth=1)
    axis.axvline(0, color=_GREY, linewidth=0.8)
    _dots(axis, terms, "beta")
    axis.set_xlabel(f"Change in {unit} per standard deviation of the predictor")


def _dots(axis: Axes, table: pd.DataFrame, column: str) -> None:
    for kind, style in _FAMILIES.items():
        if (rows := np.flatnonzero(table["family"] == kind)).size:
            axis.plot(table[column].iloc[rows], rows, linestyle="", markersize=5, **style)
    names = table["predictor"]
    name_rows(axis, names.where(table["family"] == "covariate", names.map(_title)), width=40)
    if table["family"].nunique() > 1:
        axis.figure.legend(loc="outside upper right", ncols=5)


def _title(name: str) -> str:
    words = label(name)
    return words[0].upper() + words[1:]


def _on_two_lines(name: str, width: int) -> str:
    first, *rest = textwrap.wrap(name, width) or [""]
    return f"{first}\n{shortened(' '.join(rest), width)}".strip()
