"""A result as a folder's files."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

from doxa.jsonvalues import plain
from doxa.result import Result, describe_model
from doxa.tables.write import to_csv


def result_files(result: Result, report: str | None = None) -> dict[str, bytes]:
    """`summary.json`, a CSV file for each table and any `report.html`, by name."""
    summary = {
        "finding": result.finding,
        "methods": result.methods,
        "summary": result.summary,
        "warnings": result.warnings,
        "tables": [
            {"name": name, "rows": len(table), "columns": list(table), "link": f"{name}.csv"}
            for name, table in result.tables.items()
        ],
        "models": [{"name": n, **describe_model(model)} for n, model in result.models.items()],
        "provenance": result.provenance,
    }
    files = {"summary.json": json_file(summary)}
    files |= {f"{name}.csv": to_csv(table) for name, table in result.tables.items()}
    if report:
        files["report.html"] = report.encode()
    return files


def zipped(files: Mapping[str, bytes], compresslevel: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # Dated 1980, so that one job is always the same bytes.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel)
    return file.getvalue()


def json_file(value: Any) -> bytes:
    return f"{json.dumps(plain(value), indent=2, ensure_ascii=False)}\n".encode()
