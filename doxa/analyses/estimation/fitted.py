"""What the two families of fitted models share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.errors import ConflictError, InputError, listing
from doxa.result import Model
from doxa.tables.checks import refuse_rows

FORMAT = 1


def state_of(model: Model) -> Mapping[str, Any]:
    if model.state["format"] != FORMAT:
        raise ConflictError("This model was fitted by another version of doxa. Fit it again.")
    return model.state


def rows_by_domain(rows: pd.DataFrame, domains: Sequence[str]) -> Iterator[tuple[str, NDArray]]:
    """Each of a model's domains that the rows name, with their positions."""
    if "domain" not in rows or list(domains) == ["all"]:
        if len(domains) > 1:
            raise InputError(
                f"The model has several domains: {listing(domains)}. Name one for each row in a "
                "'domain' column.",
                table="rows",
                column="domain",
            )
        yield domains[0], np.arange(len(rows))
        return
    why = f"is not a domain of the model. Choose from {listing(domains)}."
    refuse_rows("rows", rows, "domain", ~rows["domain"].isin(domains), why)
    yield from rows.groupby("domain", observed=True).indices.items()


def passed_through(rows: pd.DataFrame) -> dict[str, Any]:
    return {name: rows[name].astype("str").array for name in ("domain", "item") if name in rows}
