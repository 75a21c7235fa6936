"""Results and models as stored documents, which is also how a result travels to the client."""

from collections.abc import Callable, Iterable, Iterator, Mapping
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
        first, *more = map(Sealed, in_chunks(table))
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

    def table(self, name: str) -> pd.DataFrame:
        first, *more = self.chunks(name)
        return pd.concat([first, *more], ignore_index=True) if more else first

    def open(self, lazily: bool = False) -> Result:
        """`lazily`, a table is read when it is first used, as a figure needs few of them."""
        lazy = LazyTables(self.head["tables"], self.table)
        tables = lazy if lazily else dict(lazy)
        models = {name: Model(**model) for name, model in self.head["models"].items()}
        captions = find_analysis(self.head["provenance"]["kind"]).captions
        notes = self.head["provenance"].get("notes", [])
        members = {**self.head, "tables": tables, "models": models}
        return Result(**members, notes=notes, captions=captions)

    def first_rows(self) -> dict[str, tuple[pd.DataFrame, int]]:
        """Each table's first chunk, and its number of rows."""
        tables = self.head["tables"]
        return {name: (next(self.chunks(name)), table["rows"]) for name, table in tables.items()}


class LazyTables(Mapping[str, pd.DataFrame]):
    """Tables that are made when they are first used."""

    def __init__(self, names: Iterable[str], make: Callable[[str], pd.DataFrame]) -> None:
        self._make = make
        self._tables: dict[str, Any] = dict.fromkeys(names)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if self._tables[name] is None:
            self._tables[name] = self._make(name)
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)


def open_result(packed: bytes) -> Result:
    view = memoryview(packed)
    return StoredResult(lambda start, stop: view[start:stop]).open()


def in_chunks(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Views of its rows, each small enough to convert or write without much memory."""
    if table.size <= CHUNK_CELLS:
        return [table]
    rows = max(CHUNK_CELLS // table.shape[1], 1)
    return [table[at : at + rows].reset_index(drop=True) for at in range(0, len(table), rows)]
