"""Sentences that the analyses and models of estimates share."""

from collections.abc import Mapping, Sequence
from typing import Any

from doxa.errors import listing

_AGGREGATES = {"mean": "mean", "median": "median", "geometric": "geometric mean"}


def by_domain(warnings: list[tuple[str | None, str]], domains: int) -> list[str]:
    """Each warning once, headed by its domains unless it holds for all of them."""
    places: dict[str, list[str | None]] = {}
    for domain, warning in warnings:
        places.setdefault(warning, []).append(domain)
    named = {domain for domain, _ in warnings if domain is not None}
    return [
        warning
        if None in where or len(set(where)) == len(named) == domains
        else f"In {listing(dict.fromkeys(where))}: {warning}"
        for warning, where in places.items()
    ]


def describe_vectors(spaces: Sequence[Mapping[str, Any]], dimensions: int) -> str:
    if not spaces:
        return f"Items were represented by {dimensions} supplied numeric cues, used as given."
    names = " and ".join(f"{s['name']} ({s['dimensions']} dimensions)" for s in spaces)
    source = f"space {names}" if len(spaces) == 1 else f"spaces {names}, joined"
    return f"Items were represented by unit vectors from the semantic {source}."


def describe_series(aggregate: str, scale: str) -> str:
    logs = "Estimates and any true values were log-transformed. " if scale == "log" else ""
    rule = "mean" if (aggregate, scale) == ("geometric", "log") else _AGGREGATES[aggregate]
    return (
        f"{logs}A person's repeated estimates were averaged, and each item's aggregate estimate "
        f"was the {rule} over people."
    )
