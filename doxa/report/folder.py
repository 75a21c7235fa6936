"""A result as a folder's files."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from doxa.codec import pack
from doxa.framework.documents import StoredResult, describe_result, model_document, result_document
from doxa.jsonvalues import plain
from doxa.report.archive import Content
from doxa.result import Model, Result
from doxa.tables.write import csv_pieces
from doxa.typeset.excerpts import FirstRows


def result_files(result: Result, page: str | None = None) -> dict[str, Content]:
    """`summary.json`, a CSV file for each table and a file for each model, by name.

    With the report's `page`, also `report.html` and `report.docx`.
    """
    files = _files(result_document(result), lambda name: [result.tables[name]], result.models)
    return files | (_reports(page, result, None) if page else {})


def stored_files(
    stored: StoredResult, models: Mapping[str, Model], page: str | None = None
) -> dict[str, Content]:
    """The same, each table being read only as it is written. `models` are those to save."""
    files = _files(stored.head, stored.chunks, models)
    return files | (_reports(page, stored.open(lazily=True), stored.first_rows()) if page else {})


def _files(
    head: Mapping[str, Any],
    chunks: Callable[[str], Iterable[pd.DataFrame]],
    models: Mapping[str, Model],
) -> dict[str, Content]:
    summary, saved = describe_result(head, link="{}.csv"), dict[str, Content]()
    for number, described in enumerate(summary["models"], 1):
        # A model that lives on a server has no state to save.
        if (model := models.get(described["name"])) and model.state:
            # A name may hold a user's text, such as a domain's.
            name = re.sub(r"[^a-z0-9]+", "-", described["name"].lower())[:60].strip("-")
            is_taken = not name or f"{name}.model" in saved
            described["file"] = f"{name}_{number}.model" if is_taken else f"{name}.model"
            saved[described["file"]] = pack(model_document(model))
    tables = {f"{name}.csv": csv_pieces(chunks(name)) for name in head["tables"]}
    return {"summary.json": json_file(summary), **tables, **saved}


def _reports(page: str, result: Result, first_rows: FirstRows | None) -> dict[str, Content]:
    from doxa.report.word import report_docx

    return {"report.html": page.encode(), "report.docx": report_docx(result, first_rows)}


def json_file(value: Any) -> bytes:
    return f"{json.dumps(plain(value), indent=2, ensure_ascii=False)}\n".encode()
