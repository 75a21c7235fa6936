"""Results and models as stored documents, which is also how a result travels to the client."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.codec import Sealed, decode, unpack_head
from doxa.framework.declarations import find_analysis
from doxa.result import Model, Result, describe_model

CHUNK_CELLS = 2_000_000


def model_document(model: Model) -> dict[str, Any]:
    return {"family": model.family, "summary": model.summary, "state": model.state}


def result_document(result: Result) -> dict[str, Any]:
    """Each table is in chunks of rows that are read one at a time: `data`, and then any `more`."""
    tables = {}
    for name, table in result.tables.items():
        first, *more = map(Sealed, _chunks(table))
        columns = table.columns.tolist()
        tables[name] = {"rows": len(table), "columns": columns, "data": first, "more": more}
    return {
        "format": 2 if any(table["more"] for table in tables.values()) else 1,
        "finding": result.finding,
        "methods": result.methods,
        "summary": result.summary,
        "warnings": result.warnings,
        "tables": tables,
        "models": {name: describe_model(model) for name, model in result.models.items()},
        "provenance": result.provenance,
    }


def describe_result(document: Mapping[str, Any], link: str) -> dict[str, Any]:
    """A result as clients see it in JSON. `link` has {} for a table's name."""
    return {
        **{name: document[name] for name in ("finding", "methods", "summary", "warnings")},
        "tables": [
            {"name": name, "rows": t["rows"], "columns": t["columns"], "link": link.format(name)}
            for name, t in document["tables"].items()
        ],
        "models": [{"name": name, **model} for name, model in document["models"].items()],
        "provenance": document["provenance"],
    }


class StoredResult:
    """A result's document, of which `read` gives the bytes between two offsets.

    `head` is the document without the tables' cells, which are read when they are asked for.
    """

    def __init__(self, read: Callable[[int, int], Any]) -> None:
        self._read = read
        self.head = unpack_head(read)

    def chunks(self, name: str) -> Iterator[pd.DataFrame]:
        table = self.head["tables"][name]
        for chunk in [table["data"], *table.get("more", [])]:
            # In what 0.1.0 stored, the head holds the bytes themselves.
            yield decode(chunk if isinstance(chunk, bytes) else self._read(*chunk))

    def open(self) -> Result:
        head = self.head
        tables = {name: _joined(list(self.chunks(name))) for name in head["tables"]}
        models = {name: Model(**model) for name, model in head["models"].items()}
        captions = find_analysis(head["provenance"]["kind"]).captions
        return Result(**{**head, "tables": tables, "models": models}, captions=captions)


def open_result(packed: bytes) -> Result:
    view = memoryview(packed)
    return StoredResult(lambda start, stop: view[start:stop]).open()


def _chunks(table: pd.DataFrame) -> list[pd.DataFrame]:
    if table.size <= CHUNK_CELLS:
        return [table]
    rows = max(CHUNK_CELLS // table.shape[1], 1)
    return [table[at : at + rows].reset_index(drop=True) for at in range(0, len(table), rows)]


def _joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(chunks, ignore_index=True) if len(chunks) > 1 else chunks[0]
