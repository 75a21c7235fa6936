"""Reading a million estimates from CSV: finding the format, checking each cell, and hashing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_time, in_fresh_process
from doxa.framework.declarations import find_analysis
from doxa.framework.params import load_params
from doxa.tables.read import read_tables

_ITEMS = 200


def _seconds(path: str) -> float:
    inputs = find_analysis("loocv").inputs
    params = load_params(inputs.schema, {})
    return best_time(lambda: len(read_tables(inputs.tables, {"estimates": path}, params)), 4)[0]


def _timed(count: int) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    rng, (person, item) = np.random.default_rng(0), np.divmod(np.arange(count), _ITEMS)
    estimates = {
        "participant": [f"sim{number:04}" for number in person],
        "item": [f"item {number}" for number in item],
        "estimate": rng.lognormal(5, 1, count).round(2),
        "truth": rng.lognormal(5, 1, _ITEMS).round(1)[item],
    }
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(estimates).to_csv(path := Path(folder) / "estimates.csv", index=False)
        return in_fresh_process(_seconds, str(path))


def rows() -> Iterator[Row]:
    note = f"The goal is under a second. Four million rows take {_timed(4_000_000)[0]:.2g} s"
    yield Row("Reading and checking a CSV file of a million rows", *_timed(1_000_000), note=note)
