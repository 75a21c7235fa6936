"""What the two families of fitted models share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation.domains import Domain
from doxa.analyses.estimation.scales import Scale
from doxa.analyses.estimation.text import Messages, by_domain
from doxa.errors import ConflictError, InputError, listing
from doxa.numerics.statistics import accuracy, correlation_p
from doxa.result import Model
from doxa.tables.checks import refuse_rows

# From format 2 each domain has its own scale. Before, the model had one.
FORMAT = 2
# One data set of pure noise in six gives some model an r2 above 0. With this test of r, one in 70.
PREDICTS_P = 0.005


def state_of(model: Model) -> Mapping[str, Any]:
    if model.state["format"] > FORMAT:
        raise ConflictError("This model was fitted by a later version of doxa. Upgrade to use it.")
    return model.state


def scale_of(state: Mapping[str, Any], name: str) -> Scale:
    domain = state["domains"][name]
    return Scale(domain.get("scale", state["scale"]), domain.get("top", 1.0))


def settings_of(domains: Sequence[Domain], params: Mapping[str, Any]) -> dict[str, str]:
    """The scale and the aggregate that were used, or "auto" where domains differ in them."""
    used = {"aggregate": {d.rule for d in domains}, "scale": {d.scale.name for d in domains}}
    return {
        name: values.pop() if params[name] == "auto" and len(values) == 1 else params[name]
        for name, values in used.items()
    }


def predicts(r: float, r2: float, n: int) -> bool:
    """Whether predictions of n left-out items are reliably better than their mean."""
    return bool(r2 > 0 and correlation_p(r, n) / 2 < PREDICTS_P)


def accuracy_warnings(observed: NDArray, left_out: NDArray) -> Iterator[str]:
    r, r2, _ = accuracy(observed, left_out)
    if not predicts(r, r2, len(observed)):
        yield (
            "This model predicts nothing: on left-out items it is not reliably better than their "
            f"mean (R² = {r2:.2g}). Do not rely on its predictions."
        )


def with_warnings(model: Model, warnings: Messages) -> Model:
    texts = by_domain(warnings, len(model.summary["domains"]))
    return replace(model, summary={**model.summary, "warnings": texts})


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
