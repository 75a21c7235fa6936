"""The counterparts of the chapter's figures, and pictures of its two main tables."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from doxa.analyses.certainty.names import BASELINE, family, label, stem
from doxa.report.plots import COLOURS, Plot, name_rows, panels, panels_size, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 12
_MOST_BARS = 30
_MOST_STEPS = 48
_BOTTOM_INCHES = 0.55
_BLUE, _RED, _GREY = COLOURS[0], COLOURS[4], "#999999"
Style = dict[str, Any]
_CERTAINTY: Style = {
    "color": _BLUE,
    "marker": "o",
    "markerfacecolor": "white",
    "label": "Certainty",
}
_ACCURACY: Style = {"color": _RED, "marker": "o", "label": "Accuracy"}
_SMALL: Style = {"markersize": 3, "linewidth": 0.8}
_CURVES: dict[str, Style] = {
    "accuracy": _SMALL | _ACCURACY,
    "model_accuracy": {"color": "black", "ls": "--", "lw": 1, "label": "Ideal learner's accuracy"},
    "certainty": _SMALL | _CERTAINTY,
}
_PROPORTIONS = (-0.03, 1.03)
_FAMILIES: dict[str, Style] = {
    "behavioural": {"color": _RED, "marker": "o", "label": "Behavioural"},
    "learner": {
        "color": _BLUE,
        "marker": "s",
        "markerfacecolor": "white",
        "label": "Ideal learner",
    },
    "baseline": {"color": "black", "marker": "x", "label": "No predictor"},
}


def figures(result: Result) -> Iterator[Plot]:
    tables = result.tables
    rescale = result.summary.get("regression") == "linear"
    unit = "concept" if result.summary["feedback"] == "simultaneous" else "trial of each condition"
    if "ranking" in tables and len(ranked := tables["ranking"].dropna(subset="aic")):
        caption = "Each predictor's AIC above the best model's. Further left is better."
        yield Plot("ranking", caption, partial(_ranking, ranked), (6.5, 1.1 + 0.17 * len(ranked)))
        yield from _fit_plots(tables["predictors"], ranked, unit)
    if "joint" in tables and len(terms := tables["joint"].iloc[1:].dropna(subset="beta")) > 1:
        caption = "Standardised coefficients of the joint regression, with 95% intervals."
        yield Plot("joint", caption, partial(_joint, terms), (6.5, 1.3 + 0.28 * len(terms)))
    yield _curve_plot(tables["curves"], rescale)
    if "model_accuracy" in tables["curves"]:
        caption = f"People's accuracy against the ideal learner's, at each {unit}."
        caption += " On the dashed line they are equal."
        r2 = result.summary.get("accuracy_r2")
        yield Plot("accuracy", caption, partial(_accuracy, tables["curves"], r2), (4.5, 4.2))
    if "comparison" in tables:
        caption = f"Mean certainty in this experiment against the other's, at each {unit}."
        draw = partial(_comparison, tables["comparison"], result.summary)
        yield Plot("comparison", caption, draw, (4.5, 4.2))


def _fit_plots(predictors: pd.DataFrame, ranked: pd.DataFrame, unit: str) -> Iterator[Plot]:
    distinct = ranked[ranked["predictor"] != BASELINE]
    distinct = distinct[~distinct["predictor"].map(stem).duplicated()]
    key = distinct.groupby("family").cumcount() < 3
    for name, which, chosen in (
        (
            "key-fits",
            "the best predictors of each family",
            distinct[key].sort_values("family", kind="stable"),
        ),
        ("other-fits", "the other predictors", distinct[~key]),
    ):
        if len(chosen):
            caption = (
                f"Certainty against {which}. Grey dots are means for each {unit}; blue squares "
                "are their means in five quantiles of the predictor."
            )
            width, height = panels_size(len(chosen), 3, 2)
            size = width * min(len(chosen) + 0.3, 3) / 3, height
            yield Plot(name, caption, partial(_fits, predictors, chosen), size)


def _curve_plot(curves: pd.DataFrame, rescale: bool) -> Plot:
    conditions, by_trial = curves["condition"].unique(), curves["trial"].max() > 1
    shown = conditions[: _MOST_PANELS if by_trial else _MOST_BARS]
    curves = curves[curves["condition"].isin(shown)]
    caption = (
        "Mean certainty (hollow) and accuracy (filled)"
        if "certainty" in curves
        else "Mean accuracy"
    )
    caption += " over trials, by condition." if by_trial else " by condition, with standard errors."
    width = -(-curves["trial"].max() // _MOST_STEPS)
    if width > 1:
        caption += f" Each point pools {width} trials."
    if by_trial:
        caption += " The dotted line is an accuracy of one half."
        caption += " Certainty has its own scale, on the right." if rescale else ""
    if len(shown) < len(conditions):
        caption += f" The first {len(shown)} of {len(conditions):,} conditions are shown."
    if not by_trial:
        size = (6.5, 1.2 + 0.3 * len(shown))
        return Plot("conditions", caption, partial(_conditions, curves), size)
    columns = 2 if len(shown) in (2, 4) else 3 if len(shown) < 10 else 4
    size = panels_size(len(shown), columns, 3 if len(shown) < 3 else 1.9)
    return Plot("curves", caption, partial(_curves, curves, width, columns, rescale), size)


def _grid(
    figure: Figure, count: int, columns: int, top: float, gap: float, right: float
) -> list[Axes]:
    """Panels whose y axis is drawn once to a row, with margins and a gap between rows in inches.

    Laying them out automatically would take longer than drawing them.
    """
    (width, height), rows = figure.get_size_inches(), -(-count // columns)
    panel = (height - top - _BOTTOM_INCHES - gap * (rows - 1)) / rows
    places = {"left": 0.7 / width, "right": 1 - right / width, "wspace": 0.12}
    places |= {"top": 1 - top / height, "bottom": _BOTTOM_INCHES / height}
    figure.set_layout_engine("none")
    axes = panels(figure, count, columns, gridspec_kw={**places, "hspace": gap / panel})
    for index, axis in enumerate(axes):
        axis.yaxis.set_visible(index % columns == 0)
        axis.locator_params(nbins=4)
    return axes


def _limits(values: pd.Series) -> tuple[float, float]:
    margin = 0.05 * (values.max() - values.min()) or 0.5
    return values.min() - margin, values.max() + margin


def _curves(curves: pd.DataFrame, width: int, columns: int, rescale: bool, figure: Figure) -> None:
    pooled, rated = _pooled(curves, width), "certainty" in curves
    if rescale:
        low, high = _limits(pooled["certainty"])
        pooled["certainty"] = np.interp(pooled["certainty"], (low, high), _PROPORTIONS)
    groups = pooled.groupby(level=0, sort=False)
    axes = _grid(figure, len(groups), columns, top=0.65, gap=0.65, right=0.7 if rescale else 0.15)
    for index, (axis, (condition, points)) in enumerate(zip(axes, groups, strict=True)):
        lines = [
            axis.plot(points["trial"].to_numpy(), points[name].to_numpy(), **style)[0]
            for name, style in _CURVES.items()
            if name in points
        ]
        axis.axhline(0.5, color=_GREY, linewidth=0.6, linestyle=":", zorder=0)
        axis.set_title(_on_two_lines(str(condition), 72 // columns), y=1)
        axis.set(ylim=_PROPORTIONS, xlim=(0, curves["trial"].max() + 1))
        axis.locator_params(axis="x", integer=True)
        axis.locator_params(axis="y", nbins=3)
        axis.set_ylabel("Proportion" if rated and not rescale else "Accuracy")
        if index >= len(axes) - columns:
            axis.set_xlabel("Trial")
        if rescale and (index % columns == columns - 1 or index == len(axes) - 1):
            other = axis.twinx()
            other.set(ylim=(low, high), ylabel="Certainty")
            other.spines["right"].set_visible(True)
            other.locator_params(axis="y", nbins=4)
    figure.legend(handles=lines, loc="upper center", ncols=3)


def _pooled(curves: pd.DataFrame, width: int) -> pd.DataFrame:
    """The means over every `width` trials, by condition."""
    names = [name for name in ("trial", *_CURVES) if name in curves]
    counts = pd.DataFrame({n: curves["ratings" if n == "certainty" else "n"] for n in names})
    steps = [curves["condition"], (curves["trial"] - 1) // width]
    sums = (curves[names] * counts).groupby(steps, sort=False).sum()
    return sums / counts.groupby(steps, sort=False).sum()


def _conditions(curves: pd.DataFrame, figure: Figure) -> None:
    measures = {"certainty": _CERTAINTY, "accuracy": _ACCURACY}
    shown = [name for name in measures if name in curves]
    places = np.arange(len(curves))
    for axis, name in zip(panels(figure, len(shown), sharey=True), shown, strict=True):
        errors = curves[f"{name}_se"]
        axis.errorbar(curves[name], places, xerr=errors, linestyle="", **measures[name])
        axis.set_xlabel(f"Mean {name}")
        axis.locator_params(axis="x", nbins=5)
        axis.set_yticks(places, [_on_two_lines(name, 24) for name in curves["condition"]])
        axis.set_ylim(len(curves) - 0.5, -0.5)


def _accuracy(curves: pd.DataFrame, r2: float | None, figure: Figure) -> None:
    axis = figure.subplots()
    _scatter(axis, curves["model_accuracy"], curves["accuracy"])
    ends = curves["model_accuracy"].agg(["min", "max"])
    axis.plot(ends, ends, "k--", linewidth=0.8)
    axis.set(xlabel="Ideal learner's accuracy", ylabel="People's accuracy")
    axis.set_title("" if r2 is None else f"R² = {r2:.2f}")
    axis.legend(loc="lower right")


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


def _fits(predictors: pd.DataFrame, chosen: pd.DataFrame, figure: Figure) -> None:
    columns = ["certainty", *chosen["predictor"]]
    rated = predictors[list({"condition", "trial", *columns})].dropna(subset="certainty")
    means = rated.groupby(["condition", "trial"])[columns].mean()
    axes = _grid(figure, len(chosen), 3, top=0.3, gap=0.75, right=0.15)
    for axis, name, r2 in zip(axes, chosen["predictor"], chosen["r2"], strict=True):
        _scatter(axis, means[name], means["certainty"])
        axis.set_xlabel(_on_two_lines(_title(name), 30))
        kind = _FAMILIES[family(name)]["label"]
        axis.set_title(kind if np.isnan(r2) else f"{kind}, R² = {r2:.2f}", size="medium", y=1)
        axis.set(ylabel="Mean certainty", ylim=_limits(means["certainty"]))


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
    axis.set_xlabel("AIC above the best model")


def _joint(terms: pd.DataFrame, figure: Figure) -> None:
    axis = figure.subplots()
    reach = 1.96 * terms["se"]
    axis.hlines(
        range(len(terms)), terms["beta"] - reach, terms["beta"] + reach, color="black", linewidth=1
    )
    axis.axvline(0, color=_GREY, linewidth=0.8)
    _dots(axis, terms, "beta")
    axis.set_xlabel("Coefficient, per standard deviation of the predictor")


def _dots(axis: Axes, table: pd.DataFrame, column: str) -> None:
    for kind, style in _FAMILIES.items():
        if (places := np.flatnonzero(table["family"] == kind)).size:
            axis.plot(table[column].iloc[places], places, linestyle="", markersize=5, **style)
    name_rows(axis, map(_title, table["predictor"]), width=40)
    if table["family"].nunique() > 1:
        axis.figure.legend(loc="outside upper right", ncols=3)


def _title(name: str) -> str:
    words = label(name)
    return words[0].upper() + words[1:]


def _on_two_lines(name: str, width: int) -> str:
    first, *rest = textwrap.wrap(name, width) or [""]
    return f"{first}\n{shortened(' '.join(rest), width)}".strip()
