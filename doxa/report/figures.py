"""Finding a result's figures, and drawing one in the house style."""

from __future__ import annotations

import functools
import io
import itertools
import pkgutil
import threading
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from doxa.errors import check_known
from doxa.framework.declarations import find_analysis
from doxa.framework.documents import LazyTables
from doxa.prose import minus
from doxa.report.plots import COLOURS, Plot
from doxa.result import Result
from doxa.typeset.cells import NOT_XML

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
DRAWN_POINTS = 3

# Without dates, one figure is always the same bytes.
_METADATA = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
_MOST_VECTOR_POINTS = 5000
_WIDER_SCRIPTS = (
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)
_STYLE = {
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    # An SVG's text stays text. Verdana has DejaVu's widths, for viewers who lack that font.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "doxa",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "font.size": 8,
    "axes.titlesize": 8.5,
    "figure.titlesize": 9,
    "figure.labelsize": 8,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 3,
    "ytick.major.size": 3,
    "grid.color": "#e3e3e3",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "image.cmap": "cividis",
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
    "savefig.dpi": 300,
}
# matplotlib's settings and fonts belong to the whole process.
_drawing = threading.Lock()


def plots_of(result: Result, only: str | None = None) -> list[Plot]:
    """The figures of a result, or of the first few points of a sweep.

    `only` is one of `parts_of(result)`, whose figures are then drawn as if it were alone.
    """
    if only is not None:
        result = _narrowed(result, only)
    if not (name := find_analysis(result.kind).figures):
        return []
    figures = pkgutil.resolve_name(name)
    if not result.provenance["params"].get("sweep"):
        return list(figures(result))
    from doxa.framework.sweep import point_results

    points = itertools.islice(point_results(result), DRAWN_POINTS)
    return [
        replace(plot, name=f"point-{number}-{plot.name}", caption=f"At {label}. {plot.caption}")
        for number, (label, point) in enumerate(points, 1)
        for plot in figures(point)
    ]


def parts_of(result: Result) -> list[str]:
    """The domains, concepts or studies that figures can be narrowed to."""
    if column := find_analysis(result.kind).figures_by:
        for name in result.tables:
            if column in result.tables[name]:
                return result.tables[name][column].dropna().unique().tolist()
    return []


def _narrowed(result: Result, part: str) -> Result:
    column, parts = find_analysis(result.kind).figures_by, parts_of(result)
    check_known(part, parts, "The result has no part")

    def own_rows(name: str) -> Any:
        table = result.tables[name]
        return table[table[column] == part].reset_index(drop=True) if column in table else table

    tables: Any = LazyTables(result.tables, own_rows)
    return replace(result, tables=tables)


def render(plot: Plot, suffix: str) -> bytes:
    """The figure as an svg, png or pdf file."""
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with _drawing, matplotlib.rc_context(_settings()), warnings.catch_warnings():
        if suffix == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")  # The viewer's fonts draw it.
        figure = Figure(figsize=plot.size, layout="constrained")
        FigureCanvasAgg(figure)
        plot.draw(figure)
        _finish(figure)
        figure.savefig(file, format=suffix, metadata=_METADATA[suffix])
    if suffix == "svg":
        return NOT_XML.sub("\ufffd", file.getvalue().decode()).encode()
    return file.getvalue()


@functools.cache
def _settings() -> dict[Any, Any]:
    """The house style over matplotlib's defaults, so that a user's own settings change nothing."""
    import matplotlib
    from matplotlib import font_manager, rcsetup

    installed = set(font_manager.get_font_names())
    return {
        **{name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"},
        **_STYLE,
        "font.family": ["sans-serif", *(name for name in _WIDER_SCRIPTS if name in installed)],
        "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    }


def _finish(figure: Figure) -> None:
    from matplotlib import ticker

    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            # A logarithmic axis would write its labels in mathtext, which is off.
            if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
                axis.set_major_formatter(lambda value, _: minus(f"{value:,.10g}"))
            if isinstance(axis.get_minor_formatter(), ticker.LogFormatterMathtext):
                axis.set_minor_formatter(ticker.LogFormatter())
        marks = sum(len(line.get_xydata()) for line in axes.lines)  # type: ignore[arg-type, misc]
        marks += sum(len(dots.get_offsets()) for dots in axes.collections)  # type: ignore[arg-type, misc]
        if marks > _MOST_VECTOR_POINTS:
            for artist in (*axes.lines, *axes.collections):
                artist.set_rasterized(True)
    # Laid out here, since savefig would draw everything twice to do it.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
