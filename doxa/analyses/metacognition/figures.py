"""The calibration curve, the type 2 ROC, people's M-ratios, and the forest plot."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from doxa.analyses.metacognition.finding import NAMES, in_a_sentence, level_name
from doxa.analyses.metacognition.scales import CERTAIN
from doxa.numerics.contrasts import t_interval
from doxa.report.contrasts import contrast_plots
from doxa.report.plots import COLOURS, GREY, Plot, name_rows, panel_grid, series_style, shortened
from doxa.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_STUDIES, _MOST_LEVELS, _MOST_TICKS = 12, 8, 7
_FOREST_ROWS, _MOST_FORESTS = 50, 4
_REFERENCE = {"m_ratio": 1.0, "auroc2": 0.5, "overconfidence": 0.0}
_IN_POINTS = ("accuracy", "overconfidence")
_LABELS = NAMES | {measure: f"{NAMES[measure]} (points)" for measure in _IN_POINTS}


@dataclass(frozen=True)
class _Panel:
    """A study's rows of a table, for each level of `by`. One study alone has no `title`."""

    study: str
    title: str
    levels: dict[str, pd.DataFrame]


def figures(result: Result) -> Iterator[Plot]:
    tables = result.tables
    if "forest" in tables and len(tables["studies"]) > 1:
        for measure in _REFERENCE:
            yield from _forests(tables, measure)
    yield _calibration(tables)
    yield from _roc(tables)
    yield from _people(tables)
    if (contrasts := tables.get("contrasts")) is not None:
        shown = contrasts[contrasts["measure"].isin(NAMES)]
        if len(tables["studies"]) > 1:  # Each study has its own scale.
            shown = shown[shown["measure"] != "mean_confidence"]
        if len(by := _by(tables)) == 1:  # With more, each row names its variable.
            shown = shown.assign(category=[level_name(by[0], name) for name in shown["category"]])
        yield from contrast_plots(_in_points(shown), ["measure"], _LABELS)


def _in_points(table: pd.DataFrame) -> pd.DataFrame:
    """Shares as percentage points, which is how the finding gives them."""
    factor = np.where(table["measure"].isin(_IN_POINTS), 100, 1)
    columns = ("estimate", "difference", "low", "high", "prediction_low", "prediction_high")
    return table.assign(**{name: table[name] * factor for name in columns if name in table})


def _by_level(table: pd.DataFrame, by: list[str]) -> dict[str, pd.DataFrame]:
    if not (by := [name for name in by if table[name].notna().any()]):
        return {"": table}
    return {
        ", ".join(map(level_name, by, levels)): rows
        for levels, rows in table.groupby(by, sort=False)
    }


def _by(tables: dict[str, pd.DataFrame]) -> list[str]:
    columns = list(tables["groups"])
    return columns[1 : columns.index("measure")]


def _grid(
    name: str,
    caption: str,
    tables: dict[str, pd.DataFrame],
    table: pd.DataFrame,
    draw: Callable[[Axes, _Panel], None],
    labels: tuple[str, str],
    height: float | None = None,
) -> Plot:
    """A panel for each of the first studies."""
    studies, several = list(table.groupby("study", sort=False)), len(tables["studies"]) > 1
    panels = []
    for study, rows in studies[:_MOST_STUDIES]:
        levels = list(_by_level(rows, _by(tables)).items())
        if len(levels) > _MOST_LEVELS and "levels are drawn" not in caption:
            caption += f" The first {_MOST_LEVELS} levels are drawn."
        title = textwrap.fill(shortened(study, 40).replace("_", " "), 22) if several else ""
        panels.append(_Panel(study, title, dict(levels[:_MOST_LEVELS])))
    if len(studies) > _MOST_STUDIES:
        caption += f" The first {_MOST_STUDIES} of the {len(studies):,} studies are drawn."
    columns = 3 if panels[4:] else None
    plot = panel_grid(name, caption, panels, draw, labels, columns=columns, height=height)
    # The legend of several levels needs the page's whole width.
    return replace(plot, size=(6.5, plot.size[1])) if _by(tables) else plot


def _styles() -> Callable[[str], dict]:
    """A level looks the same in every panel, since they share one legend."""
    order: dict[str, int] = {}
    return lambda level: {
        **series_style(order.setdefault(level, len(order))),
        "label": shortened(level, 18),
    }


def _calibration(tables: dict[str, pd.DataFrame]) -> Plot:
    table, scales = tables["calibration"], tables["studies"].set_index("study")["scale"]
    style = _styles()

    def draw(axes: Axes, panel: _Panel) -> None:
        values = np.unique(np.concatenate([rows["confidence"] for rows in panel.levels.values()]))
        axes.update_datalim([(values[0], 0.5), (values[0], 1)])
        # Side by side, so that no level's interval hides another's.
        shifts = (
            0.01 * np.ptp(values) * (np.arange(len(panel.levels)) - (len(panel.levels) - 1) / 2)
        )
        for shift, (level, rows) in zip(shifts, panel.levels.items(), strict=True):
            ends = t_interval(rows["accuracy"], rows["se"], rows["people"] - 1)
            x = rows["confidence"] + shift
            line = axes.plot(x, rows["accuracy"], **style(level))[0]
            axes.vlines(x, *np.clip(ends, 0, 1), color=line.get_color(), lw=0.6)
        if certain := CERTAIN.get(scales[panel.study]):
            low = min(values.min() / certain, 0.5)
            axes.plot([low * certain, certain], [low, 1], color=GREY, linewidth=0.8, zorder=0)
            axes.xaxis.set_major_formatter(lambda value, _: f"{value / certain:.0%}")
        if len(values) <= _MOST_TICKS and (values == values.round(2)).all():
            axes.set_xticks(values[:: 2 if certain and panel.title else 1])
        elif (values == values.round()).all():
            axes.locator_params("x", integer=True)
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.set_title(panel.title)

    caption = "Accuracy at each level of confidence, with 95% intervals over people."
    if scales.isin(CERTAIN).any():
        caption += " The grey line is perfect calibration."
    return _grid(
        "calibration", caption, tables, table, draw, ("Confidence", "Answers that were right")
    )


def _roc(tables: dict[str, pd.DataFrame]) -> Iterator[Plot]:
    if (table := tables["roc"].dropna(subset="hit_rate")).empty:
        return
    style = _styles()

    def draw(axes: Axes, panel: _Panel) -> None:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        for level, rows in panel.levels.items():
            axes.plot([*rows["false_alarm_rate"], 0], [*rows["hit_rate"], 0], **style(level))
        axes.set(title=panel.title, aspect=1, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])

    caption = (
        "The type 2 ROC: the shares of right and of wrong answers that got at least each level of "
        "confidence, averaged over people. On the grey line, confidence says nothing of accuracy."
    )
    yield _grid(
        "roc", caption, tables, table, draw, ("Share of wrong answers", "Share of right answers")
    )


def _people(tables: dict[str, pd.DataFrame]) -> Iterator[Plot]:
    measure = "m_ratio" if tables["participants"]["m_ratio"].notna().any() else "auroc2"
    if (table := tables["participants"].dropna(subset=measure)).empty:
        return
    groups = tables["groups"][tables["groups"]["measure"] == measure]

    def draw(axes: Axes, panel: _Panel) -> None:
        means = _by_level(groups[groups["study"] == panel.study], _by(tables))
        levels = [level for level in means if level in panel.levels]
        axes.axvline(_REFERENCE[measure], color=GREY, linewidth=0.8)
        for y, level in zip(
            name_rows(axes, levels, 16 if panel.title else 32), levels, strict=True
        ):
            rows, mean = panel.levels[level], means[level]
            spread = y - 0.3 + 0.35 * (np.arange(len(rows)) * 0.618 % 1)
            fill = np.where(rows["flag"] == "", COLOURS[0], "#FFFFFF")
            axes.scatter(rows[measure], spread, 9, fill, edgecolors=COLOURS[0], linewidths=0.6)
            axes.hlines(y + 0.22, mean["low"], mean["high"], color="black")
            axes.plot(mean["estimate"], y + 0.22, "D", color="black")
        axes.set_title(panel.title)

    caption = (
        f"Each person's {NAMES[measure]}, open where few errors or a low d′ make it imprecise."
    )
    if groups["estimate"].notna().any():
        caption += " The diamond is the group's, with its 95% interval."
    if withheld := len(tables["participants"]) - len(table):
        caption += f" Values that could not be estimated ({withheld:,}) are not drawn."
    yield _grid(
        "people",
        caption,
        tables,
        table,
        draw,
        (NAMES[measure], ""),
        height=None if _by(tables) else 1.4,
    )


def _forests(tables: dict[str, pd.DataFrame], measure: str) -> Iterator[Plot]:
    rows = _in_points(tables["forest"].query("measure == @measure")).sort_values("estimate")
    if rows.empty:
        return
    mean = _in_points(tables["pooled"]).set_index("measure").loc[measure]
    pages = math.ceil(len(rows) / _FOREST_ROWS)
    caption = (
        f"Each study's {in_a_sentence(measure)} with its 95% interval. The diamond "
        f"spans the interval of the random-effects mean of {len(rows):,} studies"
    )
    caption += ", and its line the prediction interval for a new study." if len(rows) > 3 else "."
    if pages > _MOST_FORESTS:
        pages, caption = 1, f"{caption} Evenly spaced studies stand for the rest."
        rows = rows.iloc[np.linspace(0, len(rows) - 1, _FOREST_ROWS).astype(int)]
    name = f"forest-{measure.replace('_', '-')}"
    for page, indices in enumerate(np.array_split(np.arange(len(rows)), pages), 1):
        part = f" Part {page} of {pages}." if pages > 1 else ""
        draw = _forest(rows, indices, mean, measure)
        yield Plot(
            f"{name}-{page}" if part else name, caption + part, draw, (6.5, 1 + 0.15 * len(indices))
        )


def _forest(
    studies: pd.DataFrame, indices: np.ndarray, mean: pd.Series, measure: str
) -> Callable[[Figure], None]:
    def draw(figure: Figure) -> None:
        axes, rows = figure.subplots(), studies.iloc[indices]
        *y, last = name_rows(axes, [*rows["study"], "Random-effects mean"], width=36)
        axes.axvline(_REFERENCE[measure], color=GREY, linewidth=0.8)
        axes.hlines(y, rows["low"], rows["high"], color=COLOURS[0])
        sizes = 4 + 22 * rows["weight"] / studies["weight"].max()
        axes.scatter(rows["estimate"], y, sizes, COLOURS[0], marker="s", zorder=3)
        corners = mean[["low", "estimate", "high", "estimate"]].to_numpy(float)
        axes.fill(corners, last + np.array([0, 0.35, 0, -0.35]), color="black")
        if mean["studies"] > 3:
            axes.hlines(
                last, mean["prediction_low"], mean["prediction_high"], color="black", lw=0.8
            )
        # Every part has the same axis.
        axes.update_datalim([(studies["low"].min(), 0), (studies["high"].max(), 0)])
        axes.autoscale(axis="x")
        axes.set_xlabel(_LABELS[measure])

    return draw
