"""Scenarios of known truth, and counting how often a finding gets one right.

Each module of this package that has a list `SCENARIOS` is a set of them.
"""

import importlib
import pkgutil
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# Real studies that some scenarios start from. They are not part of the repository.
DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Scenario:
    """`is_right` simulates one study, runs doxa on it, and says whether it gave the `answer`.

    `demand` is the share of runs that must, or None for a known limit that is only measured. The
    tests make the first `quick_runs` of the `runs`.
    """

    name: str
    answer: str
    is_right: Callable[[np.random.Generator], bool]
    demand: float | None
    runs: int = 100
    quick_runs: int = 4
    needs_data: bool = False

    def run(self, number: int, seed: int = 0) -> bool:
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode()), number])
        return bool(self.is_right(rng))


def scenarios() -> dict[str, list[Scenario]]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = {n: importlib.import_module(f"validity.{n}") for n in names if n != "__main__"}
    return {n: module.SCENARIOS for n, module in modules.items() if hasattr(module, "SCENARIOS")}
