"""Time rimpy on a folder of tables. It needs Python 3.12, so it has its own environment."""

import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import rimpy

from benchmarks.harness import best_time

folder = Path(sys.argv[1])
respondents = pd.read_parquet(folder / "respondents.parquet")
targets = {
    variable: dict(zip(rows["category"].tolist(), rows["proportion"], strict=True))
    for variable, rows in pd.read_parquet(folder / "targets.parquet").groupby(
        "variable", sort=False
    )
}


def directly():
    return rimpy.rake(respondents, targets)["weight"].to_numpy()


def after_recoding():
    codes = {name: pd.factorize(respondents[name]) for name in targets}
    frame = pd.DataFrame({name: numbers for name, (numbers, _) in codes.items()}, copy=False)
    shares = {
        name: {number: targets[name][label] for number, label in enumerate(labels)}
        for name, (_, labels) in codes.items()
    }
    return rimpy.rake(frame, shares)["weight"].to_numpy()


try:
    seconds, weights = best_time(directly)
    name = f"rimpy {version('rimpy')}"
except TypeError:  # Older releases take only numbers as categories.
    seconds, weights = best_time(after_recoding)
    name = f"rimpy {version('rimpy')} after pd.factorize"
np.asarray(weights, float).tofile(folder / "answer.bin")
print(seconds, name)
