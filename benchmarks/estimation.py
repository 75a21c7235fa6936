"""Leave-one-out of the models of estimates, on simulated items with 300 dimensions."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process, race
from doxa.result import Result

PAPER = {"penalty": 1, "scale": "raw", "aggregate": "mean"}


def rows() -> Iterator[Row]:
    from benchmarks.peers.estimation import careful_script, expert_script

    tables = simulate(200, 50)
    doxa.run("loocv", **tables)  # The first call imports the analysis.
    peers = {
        "RidgeCV, polyfit and warm-started curve_fit": lambda: careful_script(**tables),
        "one RidgeCV for all people, and leastsq with derivatives": lambda: expert_script(**tables),
    }
    paper = race(
        "Leave-one-out of four models by the paper's recipe, 200 items × 50 people",
        lambda: doxa.run("loocv", **tables, **PAPER),
        peers,
        _agree,
        goal=50,
    )
    yield paper
    seconds, _ = best_time(lambda: doxa.run("loocv", **tables))
    large, peak = in_fresh_process(large_job, 0.1)
    note = (
        "The peer tunes nothing, and gives no verdict, scores or crowd. 2,000 items × 500 people, "
        f"each missing a different tenth, take {large:.3g} s and {peak:,.0f} MB (goal: 2 GB)."
    )
    yield replace(paper, work="The same by default", seconds=seconds, goal=20, note=note)


def large_job(missing: float) -> float:
    tables = simulate(2000, 500, missing)
    start = time.perf_counter()
    doxa.run("loocv", **tables)
    return time.perf_counter() - start


def simulate(items: int, people: int, missing: float = 0) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(items, 300)) / np.sqrt(np.arange(1, 301))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    belief = x @ rng.normal(size=300)
    truth = 150 * np.exp(0.5 * belief + rng.normal(0, 0.5, items))
    estimates = 15 * truth**0.5 + 20 * belief + rng.normal(0, 30, (people, items))
    names = [f"item{k}" for k in range(items)]
    table = pd.DataFrame(
        {
            "participant": np.repeat([f"sim{k:03}" for k in range(people)], items),
            "item": np.tile(names, people),
            "estimate": estimates.ravel(),
            "truth": np.tile(truth, people),
        }
    )
    vectors = pd.DataFrame(x, pd.Index(names, name="item")).add_prefix("x").reset_index()
    return {"estimates": table[rng.random(len(table)) >= missing], "vectors": vectors}


def _agree(ours: Result, theirs: pd.DataFrame) -> None:
    errors = ours.tables["participants"].pivot(index="participant", columns="model", values="rmse")
    errors.loc["mean"] = ours.tables["accuracy"].set_index("model")["rmse"]
    np.testing.assert_allclose(errors.loc[theirs.index, theirs.columns], theirs, rtol=1e-5)
