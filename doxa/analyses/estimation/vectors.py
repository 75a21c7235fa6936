"""Vectors for texts, from one space, several joined, or the user's own table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.errors import ConflictError, InputError, LimitError, listing
from doxa.spaces.interface import Case, Spaces
from doxa.tables.checks import refuse_rows

MOST_DIMENSIONS = 5_000
_METHODS = ["exact", "variant", "words", "partial", "missing"]


@dataclass(frozen=True)
class Found:
    """The vectors of n texts, NaN where `method` is "missing".

    `spaces` has the name, hash and dimensions of each space, and the case that it settled on. It
    is empty for the user's own vectors.
    """

    vectors: NDArray
    matched: list[str | None]
    method: list[str]
    ambiguous: list[str]
    suggestions: dict[str, list[str]]
    spaces: list[dict[str, Any]]

    @property
    def present(self) -> NDArray:
        return np.array([method != "missing" for method in self.method], dtype=bool)

    def vectors_of(self, chosen: NDArray) -> NDArray:
        """The rows in a mask, with no copy if that is all of them."""
        return self.vectors if chosen.all() else self.vectors[chosen]


@dataclass(frozen=True)
class OwnVectors:
    """The user's table: `values` is (items, columns)."""

    items: list[str]
    columns: list[str]
    values: NDArray

    def find(self, texts: Sequence[str]) -> Found:
        """A text that is not there may match the one item that differs in case or spacing."""
        exact = {item: row for row, item in enumerate(self.items)}
        loose: dict[str, int | None] = {}
        if not exact.keys() >= set(texts):
            for item, row in exact.items():
                loose[fold(item)] = None if fold(item) in loose else row
        rows = [exact[text] if text in exact else loose.get(fold(text)) for text in texts]
        vectors = self.values[[row or 0 for row in rows]]
        vectors[[row is None for row in rows]] = np.nan
        method = [
            "missing" if row is None else "exact" if text in exact else "variant"
            for text, row in zip(texts, rows, strict=True)
        ]
        matched = [None if row is None else self.items[row] for row in rows]
        return Found(vectors, matched, method, [], {}, [])


def fold(text: str) -> str:
    """The text without its differences of case and spacing."""
    return " ".join(text.replace("_", " ").casefold().split())


def read_vectors(table: pd.DataFrame) -> OwnVectors:
    columns = [name for name in table if name not in ("item", "domain")]
    if not columns:
        raise InputError(
            "Table 'vectors' has no column of numbers. Add one for each dimension.",
            table="vectors",
        )
    if len(columns) > MOST_DIMENSIONS:
        raise LimitError(
            f"Table 'vectors' has {len(columns):,} dimensions. Reduce them to {MOST_DIMENSIONS:,}.",
            table="vectors",
        )
    values, codes = table[columns].to_numpy(float), table["item"].array.codes
    if (huge := np.abs(values) > 1e50).any():
        column = huge.any(axis=0).argmax()
        refuse_rows("vectors", table, columns[column], huge[:, column], "is too large. Rescale it.")
    items = table["item"].array.categories.tolist()
    first = np.unique(codes, return_index=True)[1]
    if len(items) < len(codes):
        differs = (values != values[first[codes]]).any(axis=1)
        why = "has another vector above. Keep one of them."
        refuse_rows("vectors", table, "item", differs, why)
    return OwnVectors(items, columns, np.ascontiguousarray(values[first]))


def look_up(
    spaces: Spaces, names: Sequence[str | None], texts: Sequence[str], cases: Sequence[Case]
) -> Found:
    """Joined vectors are of unit length too, and a text needs a vector in every space."""
    parts = [spaces.lookup(name, texts, case) for name, case in zip(names, cases, strict=True)]
    vectors = np.hstack([part.vectors for part in parts]) / np.float32(len(parts) ** 0.5)
    # A text is described by the space that knows it least.
    worst = np.array([[_METHODS.index(m) for m in part.method] for part in parts]).argmax(axis=0)
    method = [parts[part].method[row] for row, part in enumerate(worst)]
    vectors[[name == "missing" for name in method]] = np.nan
    return Found(
        vectors,
        [parts[part].matched[row] for row, part in enumerate(worst)],
        method,
        list(dict.fromkeys(text for part in parts for text in part.ambiguous)),
        {text: near for part in parts for text, near in part.suggestions.items() if near},
        [
            {
                "name": part.space.name,
                "sha256": part.space.sha256,
                "dimensions": part.space.dimensions,
                "words": part.space.words,
                "case": part.case,
            }
            for part in parts
        ],
    )


def look_up_again(
    spaces: Spaces,
    recorded: Sequence[Mapping[str, Any]],
    texts: Sequence[str],
    case: Case | None = None,
) -> Found:
    """Vectors from the very spaces that a model was fitted in, by default in its items' case."""
    names = [space["name"] for space in recorded]
    found = look_up(spaces, names, texts, [case or space["case"] for space in recorded])
    for then, now in zip(recorded, found.spaces, strict=True):
        if then["sha256"] != now["sha256"]:
            raise ConflictError(
                f"The space {then['name']!r} has changed since the model was fitted, so its "
                "weights no longer apply. Fit the model again, or install the earlier vectors "
                f"(SHA-256 {then['sha256']}) under that name."
            )
    return found


def space_name(spaces: Sequence[Mapping[str, Any]]) -> str | None:
    return " + ".join(space["name"] for space in spaces) or None


def space_provenance(spaces: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    if not spaces:
        return {}
    return {"space": {key: " + ".join(s[key] for s in spaces) for key in ("name", "sha256")}}


def describe_missing(texts: Sequence[str], found: Found) -> str:
    """The texts with no vector, and near spellings of the first few."""
    missing = [text for text, present in zip(texts, found.present, strict=True) if not present]
    hints = [
        f"{found.suggestions[text][0]!r} for {text!r}"
        for text in missing[:10]
        if text in found.suggestions
    ]
    return listing(missing) + (f" (near spellings: {', '.join(hints)})" if hints else "")
