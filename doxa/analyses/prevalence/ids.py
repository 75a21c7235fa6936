"""Matching participants across tables, in Arrow: pandas would make an object of every id."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doxa.errors import InputError, listing

# Some people's ids, and why each was left out.
Excluded = tuple[pa.Array, pa.Array]


def places_among(ids: pa.Array, known: pa.Array) -> np.ndarray:
    """Each id's place in `known`, or -1."""
    return pc.index_in(ids, known).fill_null(-1).to_numpy()


def refuse_strangers(table: str, raters: pa.Array, places: np.ndarray) -> None:
    """`places` are the raters' in that table."""
    if (places < 0).all():
        raise InputError(
            f"No participant of 'ratings' ({listing(raters[:3].to_pylist())}) is in the table "
            f"{table!r}. Use the same ids in both.",
            table=table,
            column="participant",
        )


def excluded(ids: pa.Array, reason: str) -> Excluded:
    return ids, pa.repeat(pa.scalar(reason, pa.large_string()), len(ids))


def strings(texts: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.array(texts, dtype="str")


def texts_of(cells: Any) -> pa.Array:
    """The texts in a column of ids, or a column's categories."""
    texts = pa.array(pd.Series(getattr(cells, "categories", cells)), pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
