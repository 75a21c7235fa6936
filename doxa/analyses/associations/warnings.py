"""Warnings and notes about the answer of an `associations` job."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.errors import listing


def warnings_of(domains: Mapping[str, Mapping[str, Any]], target: str) -> Iterator[str]:
    if weak := [name for name, domain in domains.items() if not domain["reliable"]]:
        where = f" in {listing(weak)}" if len(domains) > 1 else ""
        yield (
            f"The vectors do not reliably predict the {target}{where}, so the associations may be "
            "noise."
        )


def notes_of(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if (tests := tables.get("tests")) is not None:
        lacking = tests[tests["low"].isna() & (tests["test"] != "sign_agreement")]
        if len(lacking):
            names = dict.fromkeys(lacking["source"] + ": " + lacking["test"])
            yield (
                "These tests lack an estimate or an interval, because they have too few words, "
                f"positions or people, or no variation: {listing(names, most=20)}."
            )
    for name, what in (("relatedness", "words"), ("serial_positions", "positions")):
        if name in tables and (alone := tables[name]["se"].isna().sum()):
            yield f"In {name!r}, {what} with only one person have no standard error ({alone:,})."
