"""Reasons to stop reading, and the options that settle them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from doxa import limits
from doxa.errors import InputError, LimitError
from doxa.tables.choices import as_option

_LISTED = 50

# For each thing that may be so, likeliest first, the parameters that say it.
Remedies = Mapping[str, Mapping[str, Any]]


class Problem(NamedTuple):
    """The rows of a column that have one fault. `why` follows the first one's value."""

    rows: np.ndarray
    why: str
    remedies: Remedies | None = None
    labels: Sequence[str] = ()  # All of the column's, if they need an order.


@dataclass(frozen=True)
class Fault:
    error: InputError
    remedies: Remedies = field(default_factory=dict)
    values: Sequence[str] = ()

    def described(self) -> dict[str, Any]:
        remedies = [{"label": label, "params": own} for label, own in self.remedies.items()]
        own = {"detail": self.error.detail, "values": list(self.values), "remedies": remedies}
        return own | self.error.facts


def one_error(faults: Iterable[Fault]) -> InputError:
    """With the first fault's facts and, if that leaves anything out, all of them as `faults`."""
    first, *others = {fault.error.detail: fault for fault in faults}.values()
    if not others and not first.remedies:
        return first.error
    listed = [fault.described() for fault in [first, *others][:_LISTED]]
    lines = "".join(f"\n- {fault['detail']}" for fault in listed)
    detail = f"There are {len(others) + 1:,} things to settle.{lines}"
    return InputError(detail if others else first.error.detail, **first.error.facts, faults=listed)


def advice(remedies: Remedies) -> str:
    """A sentence for each remedy, to follow a fault's cause."""
    text = ""
    for case, params in remedies.items():
        settings = (
            f"{name} to {_quoted(as_option(name, own)):.1000}" for name, own in params.items()
        )
        text += f" If {case[0].lower()}{case[1:]}, set {' and '.join(settings)}."
    return text


def _quoted(word: str) -> str:
    """As a shell takes it."""
    return shlex.quote(word) if "'" in word else f"'{word}'"


def check_size(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, limits.TABLE_ROWS, "rows"),
        (columns, limits.TABLE_COLUMNS, "columns"),
        (rows * columns, limits.TABLE_CELLS, "cells"),
    ):
        if count > most:
            raise LimitError(
                f"It has {count:,} {what}, and the limit is {most:,}. "
                "Split it, or leave out what the analysis does not use.",
                limit=most,
            )


def damaged() -> InputError:
    return InputError("It is damaged, cut short or protected by a password. Save it again.")
