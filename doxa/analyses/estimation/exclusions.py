"""Items that cannot be analysed, for want of a true value or a vector."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

import numpy as np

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
# A space this small that holds the items' very codes was made for them.
_LARGEST_OWN_SPACE = 50_000
_NUMBERED = re.compile(r"(\D*?)[\W_]*\d[\d\W_]*(?:[a-z]|\.[a-z]{3,4})?")
_OTHER_VECTORS = (
    "Give words for them in a 'lookup' column, use another space, or bring a table of 'vectors'."
)

# Whether true values are used: never, if all or most items have one, or always.
Need = Literal["no", "if all", "if most", "yes"]


class TooFewError(InputError):
    """One domain is too small, which need not stop the others."""


class UncoveredError(InputError):
    """Too few of a domain's items have a vector."""


class MeaninglessError(UncoveredError):
    """Nothing says what a domain's items mean, which need not stop the scaling models."""


def require_enough(items: Items) -> None:
    if (count := int(items.kept.sum())) < LEAST_ITEMS:
        where = "Table 'estimates'" if items.domain == "all" else f"The domain {items.domain!r}"
        lacks = " or ".join(sorted(set(items.left_out) - {""}))
        others = f" ({len(items.names) - count:,} more have {lacks})" if lacks else ""
        raise TooFewError(
            f"{where} has too few items: {count}{others}. At least {LEAST_ITEMS} are needed."
        )


def require_truth(items: Items, need: Need) -> bool:
    """Whether true values are used. If so, the items without one are left out."""
    if need == "no":
        return False
    lacking = np.isnan(items.truth) & items.kept
    spared = items.kept.sum() / 2 if need == "if most" else 0
    if need != "yes" and lacking.sum() > spared:
        if not np.isnan(items.truth).all():
            items.warnings.append(
                f"True values were not used, as {lacking.sum():,} of the items have none."
            )
        return False
    if count := int(lacking.sum()):
        items.left_out[lacking] = "no truth"
        items.notes.append(
            f"Left out {counted(count, 'item')} with no true value: {items.named(lacking)}."
        )
    return True


def require_vectors(items: Items, request: Request, own: OwnVectors | None, least: float) -> Found:
    """`least` is the share of the items that must have one. The others are left out."""
    if own and not own.columns:
        raise MeaninglessError(
            "Every column of 'vectors' only numbers the items or ranks them as the true values do. "
            "Give cues that describe the items.",
            table="vectors",
        )
    found = own.find(items.texts) if own else _look_up_names(items.texts, request)
    source = "the table 'vectors'" if own else f"the space {space_name(found.spaces)!r}"
    missing = ~found.present
    if found.present.mean() < least:
        where = "" if items.domain == "all" else f" of {items.domain!r}"
        remedy = "Name them alike in both tables." if own else _OTHER_VECTORS
        raise UncoveredError(
            f"Most items{where} ({missing.sum():,} of {len(missing):,}) have no vector in "
            f"{source}: {describe_missing(items.texts, found)}. {remedy}",
            table="estimates",
            column="item",
        )
    if missing.any():
        items.left_out[missing & items.kept] = "no vector"
        items.notes.append(
            f"Left out {counted(int(missing.sum()), 'item')} with no vector in {source}: "
            f"{describe_missing(items.texts, found)}."
        )
    items.warnings.extend(_doubtful_vectors(items, found))
    return found


def _look_up_names(texts: list[str], request: Request) -> Found:
    """Names such as item1 are not embedded: a space would give the meaning of their numbers."""
    stems = Counter(code[1] for text in texts if (code := _NUMBERED.fullmatch(text.casefold())))
    stem, count = stems.most_common(1)[0] if stems else ("", 0)
    names = list(dict.fromkeys(request.params["space"] or [None]))
    cases = [request.params["case"]] * len(names)
    if count <= len(texts) / 2:
        return look_up(request.spaces, names, texts, cases)
    # A default space that cannot be fetched was not made for these items either.
    with contextlib.suppress(*[InputError] if names == [None] else []):
        if stem and _is_made_for(found := look_up(request.spaces, names, texts, cases)):
            return found
    raise MeaninglessError(
        f"The items' names are numbered codes ({listing(texts, most=3)}), which say nothing of "
        "what they mean. Give words for them in a 'lookup' column, or bring a table of 'vectors'.",
        table="estimates",
        column="item",
    )


def _is_made_for(found: Found) -> bool:
    whole = found.method.count("exact") + found.method.count("variant")
    is_small = all((space["words"] or np.inf) <= _LARGEST_OWN_SPACE for space in found.spaces)
    return is_small and whole > len(found.method) / 2


def _doubtful_vectors(items: Items, found: Found) -> Iterator[str]:
    if (partial := items.kept & (np.array(found.method) == "partial")).any():
        yield f"Only some words of these items have vectors: {items.named(partial)}."
    matched = dict(zip(items.texts, found.matched, strict=True))
    capitalised = [
        text
        for text in found.ambiguous
        if found.spaces[0]["case"] == "lower" and not (matched[text] or "x").islower()
    ]
    if capitalised:
        yield (
            f"The space has these items only capitalised, as if names: {listing(capitalised)}. "
            "See the table 'items', and give other words in a 'lookup' column if need be."
        )
    if ambiguous := [text for text in found.ambiguous if text not in capitalised]:
        yield (
            f"These items mean different things in different cases: {listing(ambiguous)}. "
            f"The {found.spaces[0]['case']}-case form was tried first; see the table 'items'."
        )
    twins: dict[bytes, list[str]] = {}
    for index in np.flatnonzero(items.kept) if found.spaces else []:
        twins.setdefault(found.vectors[index].tobytes(), []).append(items.names[index])
    if shared := [" / ".join(names) for names in twins.values() if len(names) > 1]:
        yield (
            "These items have the same vector, so one stands in for the other when it is left "
            f"out: {listing(shared)}. A 'lookup' column can tell them apart."
        )
