"""The scale on which estimates are modelled: raw, logarithms or log-odds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

MOST_ZEROS = 0.05
# The ratio of the 95th percentile to the 5th, past which a few large items rule a raw fit.
WIDE_RANGE = 100


@dataclass(frozen=True)
class Scale:
    """`top` is the whole that log-odds are out of: 1 or 100."""

    name: str
    top: float = 1.0

    def forward(self, values: NDArray) -> NDArray:
        """Infinite at the ends of the scale, and NaN beyond them."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.name == "logit":
                return special.logit(values / self.top)
            return np.log(values) if self.name == "log" else values

    def inverse(self, values: NDArray) -> NDArray:
        if self.name == "logit":
            return self.top * special.expit(values)
        return np.exp(values) if self.name == "log" else values

    def finite(self, values: NDArray, groups: NDArray | None = None) -> NDArray:
        """As `forward`, with a value at an end moved halfway to the nearest other of its group."""
        if self.name == "raw":
            return values
        logs = np.log(off_zero(values, groups))
        return logs if self.name == "log" else logs - np.log(off_zero(self.top - values, groups))

    def ends(self, values: NDArray) -> int:
        """How many values `finite` moves."""
        return int(np.isinf(self.forward(values)).sum())


RAW, LOG = Scale("raw"), Scale("log")


def off_zero(values: NDArray, groups: NDArray | None = None) -> NDArray:
    """Each zero becomes half the smallest positive value of its group, or else of all."""
    if not (zero := values == 0).any():
        return values
    groups = np.zeros(len(values), int) if groups is None else groups
    smallest, positive = np.full(groups.max() + 1, np.inf), values > 0
    np.minimum.at(smallest, groups[positive], values[positive])
    smallest[np.isinf(smallest)] = smallest.min() if positive.any() else 1
    return np.where(zero, smallest[groups] / 2, values)


def allows_logs(values: NDArray) -> bool:
    return not (values < 0).any() and (values == 0).sum() <= MOST_ZEROS * len(values)


def is_wide(values: NDArray) -> bool:
    if not (positive := values[values > 0]).size:
        return False
    low, high = np.percentile(positive, [5, 95])
    return bool(high > WIDE_RANGE * low)


def choose_scale(asked: str, estimates: NDArray, truths: NDArray) -> Scale:
    """`truths` has the items' known true values, and may be empty."""
    if asked == "logit":
        return Scale(asked, 1.0 if max(estimates.max(), truths.max(initial=0)) <= 1 else 100.0)
    if asked != "auto":
        return Scale(asked)
    both = estimates, truths
    return LOG if all(map(allows_logs, both)) and any(map(is_wide, both)) else RAW
