"""Sentences that the analyses and models of estimates share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from doxa.errors import listing
from doxa.prose import minus

_AGGREGATES = {"mean": "mean", "median": "median", "geometric": "geometric mean"}
_SCALES = {"raw": "", "log": " of the logarithms", "logit": " of the log-odds"}


# Warnings or notes. Each comes with its domain, or None if it is about all.
Messages = list[tuple[str | None, str]]


def by_domain(warnings: Messages, domains: int) -> list[str]:
    """Each warning once, headed by its domains unless it holds for all of them."""
    domains_of: dict[str, list[str | None]] = {}
    for domain, warning in warnings:
        domains_of.setdefault(warning, []).append(domain)
    named = {domain for domain, _ in warnings if domain is not None}
    return [
        warning
        if None in where or len(set(where)) == len(named) == domains
        else f"In {listing(dict.fromkeys(where))}: {warning}"
        for warning, where in domains_of.items()
    ]


def within(domain: str) -> str:
    """Where something holds, which goes unsaid for the name that a lone domain is given."""
    return "" if domain == "all" else f" in {domain!r}"


def number(value: float, digits: int = 2) -> str:
    """To at least so many significant digits, with no exponent."""
    if not 1e-9 < abs(value) < math.inf:
        return "0" if math.isfinite(value) else "unbounded"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    return minus(f"{value:,.{decimals}f}")


def describe_vectors(spaces: Sequence[Mapping[str, Any]], dimensions: int) -> str:
    if not spaces:
        return f"Items were represented by {dimensions} supplied numeric cues, used as given."
    names = " and ".join(f"{s['name']} ({s['dimensions']} dimensions)" for s in spaces)
    source = f"space {names}" if len(spaces) == 1 else f"spaces {names}, joined"
    return f"Items were represented by unit vectors from the semantic {source}."


def describe_series(domains: Mapping[str, Mapping[str, Any]]) -> str:
    """Each domain gives its `scale` and its `aggregate`."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name, domain in domains.items():
        alike.setdefault((domain["scale"], domain["aggregate"]), []).append(name)
    rules = [
        f"the {_AGGREGATES[rule]} over people{_SCALES[scale]}"
        + (f" in {listing(names, most=5)}" if len(alike) > 1 else "")
        for (scale, rule), names in alike.items()
    ]
    logs = any(scale != "raw" for scale, _ in alike)
    return (
        "A person's repeated estimates were averaged, and each item's aggregate estimate was "
        f"{'; '.join(rules)}.{' Any true values were transformed alike.' if logs else ''}"
    )
