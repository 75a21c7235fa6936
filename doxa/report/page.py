"""A result as one self-contained page, and as a notebook shows it."""

import base64
import functools
import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from doxa.analysis import find_analysis
from doxa.report import typeset
from doxa.report.figures import DRAWN_POINTS, plots_of, render
from doxa.report.plots import Plot
from doxa.result import Result

_WHOLE_ROWS, _HEAD_ROWS, _NOTEBOOK_ROWS = 48, 8, 5
_SWEEP_TABLE = "The settings that the analysis was run at, and the finding at each."
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drawing:
    """A figure's file, or why there is none."""

    plot: Plot
    data: bytes = b""
    fault: str = ""


@dataclass(frozen=True)
class _Table:
    name: str
    caption: str
    blocks: list[list[typeset.Column]]
    note: str


def report_html(result: Result, drawings: Sequence[Drawing] | None = None) -> str:
    """The report. `drawings` are the result's SVG figures, for a caller who has them already."""
    analysis, provenance = find_analysis(result.kind), result.provenance
    swept = bool(provenance["params"].get("sweep"))
    facts, more_facts = typeset.facts({} if swept else result.summary)
    return _template("report.html").render(
        result=result,
        analysis=analysis,
        policy=report_policy(),
        style=Markup(_style()),
        drawings=draw_all(result, "svg") if drawings is None else drawings,
        undrawn_points=max(0, len(result.summary["points"]) - DRAWN_POINTS) if swept else 0,
        tables=list(_tables(result, _WHOLE_ROWS, _HEAD_ROWS, "{}.csv")),
        facts=facts,
        more_facts=more_facts,
        parameters={
            name: value for name, value in provenance["params"].items() if value is not None
        },
    )


def notebook_html(result: Result) -> str:
    """The finding, the warnings and the head of each table. Nothing is drawn."""
    tables = _tables(result, _NOTEBOOK_ROWS, _NOTEBOOK_ROWS, '.tables["{}"]')
    return _template("notebook.html").render(result=result, tables=list(tables))


def report_policy() -> str:
    """The report's Content-Security-Policy: its own style and pictures, and nothing else."""
    return (
        f"default-src 'none'; img-src data:; style-src {style_source()}; base-uri 'none'; "
        "form-action 'none'"
    )


def style_source() -> str:
    """The report's stylesheet, as a Content-Security-Policy names it."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()}'"


def draw_all(result: Result, suffix: str) -> list[Drawing]:
    """Every figure. One that fails is kept with its fault, since the rest are still wanted."""
    try:
        plots = plots_of(result)
    except Exception as error:
        return [_failed(Plot("figures", "This analysis's figures.", lambda _: None), error)]
    return [draw(plot, suffix) for plot in plots]


def draw(plot: Plot, suffix: str) -> Drawing:
    try:
        return Drawing(plot, render(plot, suffix))
    except Exception as error:
        return _failed(plot, error)


def _failed(plot: Plot, error: Exception) -> Drawing:
    _log.warning("the figure %r could not be drawn", plot.name, exc_info=error)
    return Drawing(plot, fault=type(error).__name__)


def _tables(result: Result, whole: int, head: int, place: str) -> Iterator[_Table]:
    captions = {"sweep": _SWEEP_TABLE, **find_analysis(result.kind).results}
    for name in filter(result.tables.__contains__, captions | result.tables):
        table = result.tables[name]
        is_whole = len(table) <= whole or (name == "sweep" and whole > head)
        shown = table if is_whole else table.head(head)
        blocks = typeset.blocks(shown) if len(table) else []
        cut = [] if is_whole else [f"the first {head} of {len(table):,} rows"]
        if not is_whole and len(blocks) > 1:
            blocks = blocks[:1]
            cut.append(f"{len(blocks[0])} of {table.shape[1]:,} columns")
        note = f"Showing {' and '.join(cut)}. All are in {place.format(name)}." if cut else ""
        yield _Table(name, captions.get(name, ""), blocks, note if blocks else "No rows.")


def _prose(text: str) -> Markup:
    """Text with its `parameter_names` set as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", escape(text)))


@functools.cache
def _style() -> str:
    return (Path(__file__).parent / "templates" / "report.css").read_text(encoding="utf-8")


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("doxa.report"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Callable[..., Any]] = {
        "base64": lambda data: base64.b64encode(data).decode(),
        "heading": typeset.heading,
        "prose": _prose,
        "setting": lambda v: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False),
    }
    environment.filters.update(filters)
    return environment.get_template(name)
