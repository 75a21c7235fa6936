"""What the raking solver takes and gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

State = Literal["met", "conflict", "unfinished"]


@dataclass(frozen=True)
class Problem:
    """`codes` is (variables, people): a place in the variable's `shares`, or -1 for no answer.

    `base` has mean 1, and `low` and `high` bound the final weights, whose mean is 1 too.
    """

    codes: np.ndarray
    shares: Sequence[np.ndarray]
    base: np.ndarray
    low: float = 0.0
    high: float = math.inf
    tolerance: float = 1e-9
    max_iterations: int = 100

    @property
    def bounded(self) -> bool:
        return self.low > 0 or self.high < math.inf


@dataclass(frozen=True)
class Solution:
    """`counts`, `before`, `after` and `strain` have an entry for each category of each variable.

    Unless the targets were `met` there are no weights, `after` is the nearest that was found, and
    `strain`, which is otherwise empty, is high for categories whose targets ask too much.
    """

    state: State
    iterations: int
    weights: np.ndarray
    counts: np.ndarray
    before: np.ndarray
    after: np.ndarray
    strain: np.ndarray
