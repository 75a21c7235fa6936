"""StepMix and PyPI's polca on answers.npy in a folder, with one start for each number of classes.

It runs in an environment of its own, since polca needs Python 3.12, and prints for each peer its
CPU seconds and log-likelihoods. Both stop at their own default tolerances.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pypolca
from stepmix.stepmix import StepMix


def polca(answers: np.ndarray, classes: int) -> float:
    table = pl.DataFrame({f"q{q}": column + 1 for q, column in enumerate(answers.T)})
    formula = f"cbind({', '.join(table.columns)}) ~ 1"
    return pypolca.fit(formula, table, nclass=classes, na_rm=False, calc_se=False, seed=0).loglik


def stepmix(answers: np.ndarray, classes: int) -> float:
    kind = ("binary" if answers.max() == 1 else "categorical") + "_nan" * bool(answers.min() < 0)
    table = np.where(answers < 0, np.nan, answers)
    model = StepMix(classes, measurement=kind, random_state=0, verbose=0, progress_bar=0)
    return model.fit(table).score(table) * len(table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    answers, report = np.load(Path(sys.argv[1]) / "answers.npy"), {}
    for name, peer in {"polca": polca, "StepMix": stepmix}.items():
        start = time.process_time()
        heights = [float(peer(answers, classes)) for classes in range(1, 11)]
        report[name] = time.process_time() - start, heights
    print(json.dumps(report))
