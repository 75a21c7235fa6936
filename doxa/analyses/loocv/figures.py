"""The figures of a `loocv` job: Figures 2 to 10 of Zou and Bhatia (2021), and an overview."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from doxa.analyses.estimation.drawing import diagonal, dots, first_of, in_units, titled
from doxa.analyses.estimation.models.scaling import scaling_curve
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.scales import LOG, Scale
from doxa.analyses.loocv.error_figures import error_figures
from doxa.prose import fixed, minus
from doxa.report.plots import COLOURS, GREY, Plot, panel_grid, series_style, shortened

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from doxa.result import Result

_MOST_PANELS = 12
_MOST_ROWS = 24
_LOWEST_R2 = -0.5


class _View:
    """A result's tables by domain."""

    def __init__(self, result: Result) -> None:
        self.tables, self._scale = result.tables, result.summary["scale"]
        self.summaries = {d: result.summary["domains"][d] for d in self.tables["domains"]["domain"]}
        self.domains = [name for name, summary in self.summaries.items() if summary["r2"]]
        self.models = [
            model
            for model in result.summary["models"]
            if any(model in summary["r2"] for summary in self.summaries.values())
        ]

    def rows(self, table: str, domain: str) -> pd.DataFrame:
        return self.tables[table][self.tables[table]["domain"] == domain]

    def having(self, *models: str) -> list[str]:
        return [d for d in self.domains if any(m in self.summaries[d]["r2"] for m in models)]

    def parameters(self, domain: str, model: str) -> dict[str, float]:
        rows = self.rows("parameters", domain)
        return dict(rows[rows["model"] == model][["parameter", "value"]].to_numpy())

    def scale(self, domain: str) -> Scale:
        summary = self.summaries[domain]
        return Scale(summary.get("scale", self._scale), summary.get("logit_top", 1.0))


def figures(result: Result) -> Iterator[Plot]:
    view = _View(result)
    yield from error_figures(result.tables)
    if view.domains:
        models = _accuracy, _scaling, _predictions, _people, _pairs, _joint, _mimicry
        for make in (*models, _weights, _transfer):
            yield from make(view)


def _by_domain(
    name: str,
    caption: str,
    domains: list[str],
    draw: Callable[[Axes, str], None],
    labels: tuple[str, str],
    most: int = _MOST_PANELS,
) -> Iterator[Plot]:
    """A titled panel for each of the first domains, if there are any."""

    def panel(axes: Axes, domain: str) -> None:
        draw(axes, domain)
        axes.set_title(titled(domain))

    if domains:
        caption += first_of(most, len(domains))
        yield panel_grid(name, caption, domains[:most], panel, labels)


def _dot_plot(name: str, caption: str, view: _View, label: str, people: bool) -> Plot:
    """R² with a row for each model, or with several domains a row for each of those."""
    domains = view.domains[: max(_MOST_ROWS // len(view.models), 1) * 2][:_MOST_ROWS]
    several = len(domains) > 1

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        rows = view.tables["participants" if people else "accuracy"]
        scores = rows.groupby(["model", "domain"])["r2"].agg(["mean", "sem"])
        if not people and "r2_low" in rows:
            scores["sem"] = scores["mean"] - rows.set_index(["model", "domain"])["r2_low"]
        for index, model in enumerate(view.models):
            mean, se = scores.loc[model].reindex(domains).to_numpy().T
            offset = 0.8 * ((index + 0.5) / len(view.models) - 0.5)
            y = np.arange(len(domains)) + offset if several else np.array([index])
            style = {**series_style(index), "linestyle": "none", "markersize": 5}
            off = mean < _LOWEST_R2
            named = model if several and len(view.models) > 1 else None
            errors = np.where(off, np.nan, se)
            axes.errorbar(np.maximum(mean, _LOWEST_R2), y, xerr=errors, label=named, **style)
            for value, row in zip(mean[off], y[off], strict=True):
                text, at = minus(f"← {value:.3g}"), (_LOWEST_R2, row)
                axes.annotate(text, at, (6, 0), textcoords="offset points", va="center")
        names = domains if several else view.models
        if not people:
            ceilings = np.array([view.summaries[d]["noise_ceiling"] for d in domains], dtype=float)
            top = np.arange(len(domains)) - 0.45
            bottom = top + (0.9 if several else len(names) - 0.1)
            if np.isfinite(ceilings).any():
                axes.vlines(ceilings, top, bottom, GREY, "--", label="Noise ceiling")
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(names)), [shortened(name, 30) for name in names])
        axes.set(xlabel=label, ylabel="Domain" if several else "Model")
        axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(max(axes.get_xlim()[0], -0.6), 1.02))
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper center", ncols=6)

    height = 1.1 + len(domains) * max(0.25, len(view.models) * (0.1 if several else 0.25))
    return Plot(name, caption + first_of(len(domains), len(view.domains)), draw, (6.5, height))


def _accuracy(view: _View) -> Iterator[Plot]:
    caption = (
        "The share of variance in the aggregate estimates that each model predicts for left-out "
        f"items{', with its interval' if 'r2_low' in view.tables['accuracy'] else ''}. The noise "
        "ceiling is the share that is reliable."
    )
    yield _dot_plot("accuracy", caption, view, "Leave-one-out R²", people=False)


def _people(view: _View) -> Iterator[Plot]:
    if view.tables["participants"]["r2"].notna().any():
        caption = "Accuracy for individual participants: the mean of their R², ± 1 standard error."
        yield _dot_plot("participants", caption, view, "Mean leave-one-out R²", people=True)


def _curves(
    axes: Axes, x: pd.Series, y: pd.Series, fits: Mapping[str, Mapping[str, float]], scale: Scale
) -> None:
    """Points and the functions fitted to them, all of which are on the `scale`."""
    dots(axes, scale.inverse(x.to_numpy()), scale.inverse(y.to_numpy()), color=GREY)
    in_units(axes, "xy", scale)
    grid = np.linspace(x.min(), x.max(), 200)
    if scale.name == "raw" and x.min() > 0 and x.max() > 1000 * x.min():
        grid = np.geomspace(x.min(), x.max(), 200)
        in_units(axes, "x", LOG)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for index, function in enumerate(SCALING_MODELS):
        parameters = {k: v for k, v in fits.get(function, {}).items() if k != "r2"}
        if parameters and None not in parameters.values():
            style = {**series_style(index), "marker": "", "label": function.capitalize()}
            axes.plot(scale.inverse(grid), scale.inverse(scaling_curve(parameters, grid)), **style)


def _against_truth(axes: Axes, view: _View, domain: str, column: str, fits: Mapping) -> None:
    rows, scale = view.rows("predictions", domain), view.scale(domain)
    _curves(axes, rows["truth"], rows[column], fits, scale)
    grid = scale.inverse(np.unique(rows["truth"]))
    axes.plot(grid, grid, ":", color=GREY, linewidth=1, label="No error")


def _scaling(view: _View) -> Iterator[Plot]:
    def draw(axes: Axes, domain: str) -> None:
        fits = {function: view.parameters(domain, function) for function in SCALING_MODELS}
        _against_truth(axes, view, domain, "observed", fits)

    caption = "Estimates against true values, with the scaling functions fitted to all items."
    labels = "True value", "Aggregate estimate"
    return _by_domain("scaling", caption, view.having(*SCALING_MODELS), draw, labels)


def _predictions(view: _View) -> Iterator[Plot]:
    def draw(axes: Axes, cell: tuple[str, str]) -> None:
        domain, model = cell
        rows, scores = view.rows("predictions", domain), view.rows("accuracy", domain)
        scale = view.scale(domain)
        axes.locator_params(nbins=3)
        dots(axes, *scale.inverse(rows[["observed", model]].to_numpy().T))
        in_units(axes, "xy", scale)
        ends = [*axes.get_xlim(), *axes.get_ylim()]
        axes.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
        diagonal(axes)
        r, r2 = scores[scores["model"] == model][["r", "r2"]].to_numpy()[0]
        names = [domain] * (len(view.domains) > 1) + [model] * (len(view.models) > 1)
        axes.set_title(f"{titled(*names)}\nr = {fixed(r)}, R² = {fixed(r2)}".strip())

    domains = view.domains[: max(_MOST_PANELS // len(view.models), 1)]
    cells = [(domain, model) for domain in domains for model in view.summaries[domain]["r2"]]
    alone = f" by the {view.models[0]} model" if len(view.models) == 1 else ""
    caption = (
        f"Each item's prediction{alone} when it was left out, against its aggregate estimate. "
        "The dotted line is perfect prediction, and each panel has its own scale."
        f"{first_of(len(domains), len(view.domains))}"
    )
    labels = "Aggregate estimate", "Predicted estimate"
    yield panel_grid("predictions", caption, cells, draw, labels)


def _pairs(view: _View) -> Iterator[Plot]:
    def rival(domain: str) -> tuple[str, str, pd.DataFrame]:
        scores = view.rows("participants", domain).pivot(
            index="participant", columns="model", values="r2"
        )
        scores = scores.dropna(axis=1, how="all")
        scaling = scores.filter(SCALING_MODELS).mean()
        if "belief" not in scores or scaling.empty:
            return domain, "", scores[:0]
        return domain, scaling.idxmax(), scores[[scaling.idxmax(), "belief"]].dropna()

    def draw(axes: Axes, cell: tuple[str, str, pd.DataFrame]) -> None:
        domain, model, scores = cell
        better = (scores["belief"] > scores[model]).to_numpy()
        x, y = scores.clip(lower=_LOWEST_R2).to_numpy().T
        dots(axes, x[better], y[better], color="black", markersize=4, label="Belief is better")
        hollow = {"mfc": "none", "mew": 0.8, "markersize": 4, "alpha": 1}
        dots(axes, x[~better], y[~better], label="Scaling is better", **hollow)
        limits = min(x.min(), y.min()) - 0.05, max(x.max(), y.max()) + 0.05
        axes.set(xlim=limits, ylim=limits, title=titled(domain, f"Belief against {model}"))
        diagonal(axes)

    domains = view.having(*SCALING_MODELS)
    if cells := [cell for cell in map(rival, domains[:_MOST_PANELS]) if len(cell[2])]:
        caption = (
            "Each participant's R² under the belief model and under the scaling model that is best "
            f"on average.{first_of(_MOST_PANELS, len(domains))}"
        )
        if any((cell[2] < _LOWEST_R2).any(axis=None) for cell in cells):
            caption += " Values below −0.5 are drawn at −0.5."
        yield panel_grid(
            "belief-against-scaling", caption, cells, draw, ("Scaling R²", "Belief R²")
        )


def _joint(view: _View) -> Iterator[Plot]:
    def draw(axes: Axes, domain: str) -> None:
        rows = view.rows("predictions", domain)
        fits = {name: view.parameters(domain, f"joint_{name}") for name in ("cubic", "power")}
        _curves(axes, rows["belief"], rows["observed"], fits, view.scale(domain))

    caption = (
        "Estimates against the belief model's predictions, with the scaling functions of the "
        "sequential joint models."
    )
    domains = [d for d in view.having("joint_cubic", "joint_power") if d in view.having("belief")]
    labels = "Estimate predicted by belief", "Aggregate estimate"
    return _by_domain("joint", caption, domains, draw, labels)


def _mimicry(view: _View) -> Iterator[Plot]:
    def draw(axes: Axes, domain: str) -> None:
        _against_truth(axes, view, domain, "belief", view.summaries[domain]["mimicry"])

    caption = (
        "The belief model's predictions against true values, with scaling functions fitted to "
        "them, to see whether beliefs alone mimic scaling."
    )
    domains = [domain for domain in view.domains if view.summaries[domain]["mimicry"]]
    labels = "True value", "Estimate predicted by belief"
    return _by_domain("mimicry", caption, domains, draw, labels)


def _weights(view: _View) -> Iterator[Plot]:
    def draw(axes: Axes, domain: str) -> None:
        rows = view.rows("weights", domain).sort_values("weight")
        axes.stairs(rows["weight"], np.arange(len(rows) + 1) + 0.5, fill=True, color=COLOURS[0])
        if len(rows) <= 12:
            names = [shortened(name, 14) for name in rows["dimension"]]
            axes.set_xticks(np.arange(len(rows)) + 1, names, rotation=90)

    def draw_pair(axes: Axes, pair: tuple[str, str]) -> None:
        dots(axes, *(view.rows("weights", domain)["weight"] for domain in pair))
        axes.set(xlabel=shortened(pair[0], 24), ylabel=shortened(pair[1], 24))
        rows = view.rows("transfer", pair[0])
        r = rows[rows["trained_on"] == pair[1]]["weight_r"].iloc[0]
        axes.set_title(f"r = {fixed(r)}")

    domains, caption = view.having("belief"), "The belief model's weights, from lowest to highest."
    yield from _by_domain("weights", caption, domains, draw, ("Dimension, in order", "Weight"), 4)
    if pairs := list(itertools.combinations(domains[:3], 2)):
        caption = "Domains' weights against each other, with a dot for each dimension."
        yield panel_grid("weight-pairs", caption + first_of(3, len(domains)), pairs, draw_pair)


def _transfer(view: _View) -> Iterator[Plot]:
    believed = view.having("belief")
    domains = believed[:_MOST_PANELS]

    def draw(figure: Figure) -> None:
        axes, r = figure.subplots(), np.empty((len(domains), len(domains) + 1))
        for row, domain in enumerate(domains):
            rows, own = view.rows("transfer", domain), view.rows("accuracy", domain)
            r[row, :-1] = rows.set_index("trained_on")["r"].reindex(domains)
            r[row, row] = own[own["model"] == "belief"]["r"].iloc[0]
            r[row, -1] = rows[rows["kind"] == "pooled"]["r"].mean()
        r = r[:, :-1] if np.isnan(r[:, -1]).all() else r
        image = axes.imshow(r, cmap="PuOr", vmin=-1, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(r):
            text = "" if np.isnan(value) else fixed(value)
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, size="small")
        names = [shortened(name, 20) for name in domains]
        sources = [*names, "all, pooled"][: r.shape[1]]
        axes.set_xticks(range(len(sources)), sources, rotation=40, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Weights fitted to", ylabel="Domain predicted")
        figure.colorbar(image, label="r")

    if len(domains) > 1:
        caption = (
            "How well each domain's weights predict each other domain. The diagonal and any pooled "
            "fit are cross-validated; elsewhere, items that two domains share were not left out."
            f"{first_of(len(domains), len(believed))}"
        )
        yield Plot("transfer", caption, draw, (6.5, 1.8 + 0.3 * len(domains)))
