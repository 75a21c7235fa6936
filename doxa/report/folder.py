"""A result as a folder's files."""

import itertools
import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

import pandas as pd

from doxa.framework.documents import StoredResult, describe_result, result_document
from doxa.jsonvalues import plain
from doxa.result import Result
from doxa.tables.write import csv_pieces

# A file's bytes, whole or piece by piece.
Content = bytes | Iterable[bytes]


def result_files(result: Result, report: str | None = None) -> dict[str, Content]:
    """`summary.json`, a CSV file for each table and any `report.html`, by name."""
    return _files(result_document(result), lambda name: [result.tables[name]], report)


def stored_files(result: StoredResult, report: str | None = None) -> dict[str, Content]:
    """The same, each table being read only as it is written."""
    return _files(result.head, result.chunks, report)


def _files(
    head: Mapping[str, Any], chunks: Callable[[str], Iterable[pd.DataFrame]], report: str | None
) -> dict[str, Content]:
    summary = describe_result(head, link="{}.csv")
    files: dict[str, Content] = {"summary.json": json_file(summary)}
    files |= {f"{name}.csv": csv_pieces(chunks(name)) for name in head["tables"]}
    if report:
        files["report.html"] = report.encode()
    return files


def write_zip(file: IO[bytes], files: Mapping[str, Content], compresslevel: int) -> None:
    # Entries that are opened by name are dated 1980, so one job is always the same bytes.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=compresslevel) as archive:
        for name, content in files.items():
            pieces = iter([content] if isinstance(content, bytes) else content)
            first = list(itertools.islice(pieces, 16))
            # An entry must say beforehand that it may pass 2 GB, which old programs cannot read.
            with archive.open(name, "w", force_zip64=len(first) == 16) as entry:
                entry.writelines(itertools.chain(first, pieces))
            archive.getinfo(name).external_attr = 0o100644 << 16


def whole(content: Content) -> bytes:
    return content if isinstance(content, bytes) else b"".join(content)


def json_file(value: Any) -> bytes:
    return f"{json.dumps(plain(value), indent=2, ensure_ascii=False)}\n".encode()
