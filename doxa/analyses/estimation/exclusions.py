"""Items that cannot be analysed. `reasons` holds why for each item, or "" if it is still in."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.items import Items
from doxa.analyses.estimation.vectors import (
    Found,
    OwnVectors,
    describe_missing,
    look_up,
    space_name,
)
from doxa.errors import InputError, listing
from doxa.framework.declarations import Request
from doxa.prose import counted

LEAST_ITEMS = 10
LEAST_COVERAGE = 1 / 2

# Whether true values are used: never, if all or most items have one, or always.
Need = Literal["no", "if all", "if most", "yes"]


class TooFewError(InputError):
    """One domain is too small, which need not stop the others."""


class UncoveredError(InputError):
    """Too few of a domain's items have a vector."""


def require_enough(name: str, reasons: NDArray) -> None:
    if (count := int((reasons == "").sum())) < LEAST_ITEMS:
        where = "Table 'estimates'" if name == "all" else f"The domain {name!r}"
        lacks = " or ".join(sorted(set(reasons) - {""}))
        others = f" ({len(reasons) - count:,} more have {lacks})" if lacks else ""
        raise TooFewError(
            f"{where} has too few items: {count}{others}. At least {LEAST_ITEMS} are needed."
        )


def require_truth(items: Items, reasons: NDArray, need: Need, warnings: list[str]) -> bool:
    if need == "no":
        return False
    lacking = np.isnan(items.truth) & (reasons == "")
    spared = (reasons == "").sum() / 2 if need == "if most" else 0
    if need != "yes" and lacking.sum() > spared:
        if not np.isnan(items.truth).all():
            warnings.append(
                f"True values were not used, as {lacking.sum():,} of the items have none."
            )
        return False
    if lacking.any():
        reasons[lacking] = "no truth"
        warnings.append(
            f"Left out {counted(int(lacking.sum()), 'item')} with no true value: "
            f"{items.those(lacking)}."
        )
    return True


def require_vectors(
    name: str,
    items: Items,
    reasons: NDArray,
    request: Request,
    own: OwnVectors | None,
    least: float,
    warnings: list[str],
) -> Found:
    if own:
        found, source = own.find(items.texts), "the table 'vectors'"
    else:
        names = list(dict.fromkeys(request.params["space"] or [None]))
        found = look_up(request.spaces, names, items.texts, [request.params["case"]] * len(names))
        source = f"the space {space_name(found.spaces)!r}"
    missing = ~found.present
    if found.present.mean() < least:
        place = "" if name == "all" else f" of {name!r}"
        remedy = (
            "Name them alike in both tables."
            if own
            else (
                "Give words for them in a 'lookup' column, use another space, or bring a table "
                "of 'vectors'."
            )
        )
        raise UncoveredError(
            f"Most items{place} ({missing.sum():,} of {len(missing):,}) have no vector in "
            f"{source}: {describe_missing(items.texts, found)}. {remedy}",
            table="estimates",
            column="item",
        )
    if missing.any():
        reasons[missing & (reasons == "")] = "no vector"
        warnings.append(
            f"Left out {counted(int(missing.sum()), 'item')} with no vector in {source}: "
            f"{describe_missing(items.texts, found)}."
        )
    warnings += _doubtful_vectors(items, found, reasons == "")
    return found


def _doubtful_vectors(items: Items, found: Found, used: NDArray) -> Iterator[str]:
    if (partial := used & (np.array(found.method) == "partial")).any():
        yield f"Only some words of these items have vectors: {items.those(partial)}."
    if found.ambiguous:
        yield (
            f"These items mean different things in different cases: {listing(found.ambiguous)}. "
            f"The {found.spaces[0]['case']}-case form was tried first; see the table 'items'."
        )
    twins: dict[bytes, list[str]] = {}
    for index in np.flatnonzero(used) if found.spaces else []:
        twins.setdefault(found.vectors[index].tobytes(), []).append(items.names[index])
    if shared := [" / ".join(names) for names in twins.values() if len(names) > 1]:
        yield (
            "These items have the same vector, so one stands in for the other when it is left "
            f"out: {listing(shared)}. A 'lookup' column can tell them apart."
        )
