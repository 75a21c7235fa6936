"""A result as one self-contained page."""

import base64
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from doxa.framework.declarations import find_analysis
from doxa.report.drawings import Drawing, draw_all
from doxa.report.figures import DRAWN_POINTS
from doxa.result import Result
from doxa.typeset import summary
from doxa.typeset.excerpts import REPORT, Excerpt, FirstRows, all_rows, excerpts
from doxa.typeset.html import template


def report_html(
    result: Result,
    drawings: Sequence[Drawing] | None = None,
    first_rows: FirstRows | None = None,
) -> str:
    """The report.

    `drawings` are the result's SVG figures, for a caller who has them already. `first_rows` are a
    stored result's, and save reading its tables whole.
    """
    tables = first_rows or all_rows(result.tables)
    analysis, provenance = find_analysis(result.kind), result.provenance
    swept = bool(provenance["params"].get("sweep"))
    facts, more_facts = summary.facts({} if swept else result.summary)
    return template("report.html", "doxa.report").render(
        result=result,
        analysis=analysis,
        policy=report_policy(),
        style=Markup(_style()),
        drawings=draw_all(result) if drawings is None else drawings,
        undrawn_points=max(0, len(result.summary["points"]) - DRAWN_POINTS) if swept else 0,
        tables=printed_tables(result, tables),
        unprinted=[name for name in analysis.unprinted if name in tables and tables[name][1]],
        empty_tables=[name for name, (_, rows) in tables.items() if not rows],
        references=cited(result),
        facts=facts,
        more_facts=more_facts,
        parameters={
            name: value for name, value in provenance["params"].items() if value is not None
        },
    )


def printed_tables(result: Result, tables: FirstRows) -> list[Excerpt]:
    unprinted = find_analysis(result.kind).unprinted
    printed = {name: rows for name, rows in tables.items() if name not in unprinted}
    return excerpts(printed, result.captions, result.finding, REPORT)


def report_policy() -> str:
    """The report's Content-Security-Policy: its own style and pictures, and nothing else."""
    return (
        f"default-src 'none'; img-src data:; style-src {style_source()}; base-uri 'none'; "
        "form-action 'none'"
    )


def style_source() -> str:
    """The report's stylesheet, as a Content-Security-Policy names it."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()}'"


def cited(result: Result) -> list[str]:
    """The references whose first author the text names, since a job may skip the others' work."""
    references = find_analysis(result.kind).references
    text = " ".join([result.methods, *result.warnings])
    named = [reference for reference in references if reference.partition(",")[0] in text]
    return sorted(named or references, key=str.casefold)


@functools.cache
def _style() -> str:
    return (Path(__file__).parent / "templates" / "report.css").read_text(encoding="utf-8")
