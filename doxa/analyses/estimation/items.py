"""One domain's items: each one's rows, its truth, and the text to look up."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.errors import listing
from doxa.tables.checks import refuse_rows


@dataclass(frozen=True)
class Items:
    """`codes` gives each row's item. `truth` is NaN for an item that has none.

    As the domain is read, `left_out` gains the reason for each item that cannot be analysed, and
    `warnings` and `notes` gain what the user should be told.
    """

    domain: str
    codes: NDArray
    names: list[str]
    texts: list[str]
    truth: NDArray
    left_out: NDArray
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def kept(self) -> NDArray:
        return self.left_out == ""

    def named(self, chosen: NDArray) -> str:
        return listing(self.names[i] for i in np.flatnonzero(chosen))


def read_items(domain: str, rows: pd.DataFrame) -> Items:
    codes, names = in_use(rows["item"].array)
    truth = np.full(len(names), np.nan)
    if "truth" in rows:
        truth = _one_each(rows, "truth", rows["truth"].to_numpy(), codes, names)
    texts = list(names)
    if "lookup" in rows:
        cells = rows["lookup"].array
        given = np.where(cells.isna(), np.nan, cells.codes)
        chosen = _one_each(rows, "lookup", given, codes, names)
        lookups = cells.categories.tolist()
        texts = [n if np.isnan(c) else lookups[int(c)] for n, c in zip(names, chosen, strict=True)]
    return Items(domain, codes, names, texts, truth, np.full(len(names), "", object))


def in_use(cells: pd.Categorical) -> tuple[NDArray, list[str]]:
    """Codes from 0 for a text column, and the names that they stand for."""
    codes, used = pd.factorize(cells.codes)
    return codes, cells.categories.take(used).tolist()


def _one_each(
    rows: pd.DataFrame, column: str, values: NDArray, codes: NDArray, names: list[str]
) -> NDArray:
    """Each item's value, which any of its rows may give and none may contradict."""
    given = np.flatnonzero(~np.isnan(values))
    first = np.full(len(names), len(values))
    np.minimum.at(first, codes[given], given)
    chosen = np.append(values, np.nan)[first]
    differs = np.abs(values - chosen[codes]) > 1e-12 * np.abs(values)
    if differs.any():
        code = codes[differs.argmax()]
        earlier = rows[column].iloc[first[code]]
        shown = repr(earlier) if isinstance(earlier, str) else f"{earlier:.12g}"
        why = (
            f"differs from the {column} of {names[code]!r} in row {rows.index[first[code]]}, "
            f"{shown}. Give each item one, or tell quantities apart with a 'domain' column."
        )
        refuse_rows("estimates", rows, column, differs, why)
    return chosen
