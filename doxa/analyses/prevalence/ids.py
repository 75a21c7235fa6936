"""Matching participants across tables."""

import numpy as np
import pandas as pd

from doxa.errors import InputError, listing


def ids_of(table: pd.DataFrame) -> pd.Series:
    """Each participant once: in the order of the codes if they have any, or else of the rows."""
    column = table["participant"]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Series(column.cat.categories, dtype="str")
    return column.reset_index(drop=True)


def indices_among(ids: pd.Series, known: pd.Series) -> np.ndarray:
    """Each id's index among the distinct `known`, or -1."""
    # `Index.get_indexer` would make a Python object of every id.
    codes = pd.concat([known, ids]).factorize()[0][len(known) :]
    return np.where(codes < len(known), codes, -1)


def refuse_strangers(table: str, raters: pd.Series, indices: np.ndarray) -> None:
    """`indices` are the raters' in that table."""
    if (indices < 0).all():
        raise InputError(
            f"No participant of 'ratings' ({listing(raters.head(3))}) is in the table {table!r}. "
            "Use the same ids in both.",
            table=table,
            column="participant",
        )


def excluded(ids: pd.Series, reasons: str | list[str]) -> pd.DataFrame:
    return pd.DataFrame({"participant": ids, "reason": reasons}, dtype="str")
