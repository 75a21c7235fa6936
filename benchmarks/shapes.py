"""Simulated inputs of shapes that the papers' designs do not have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import doxa
from doxa.framework.declarations import Example
from tests import samples


def unusual_shapes(seed: int) -> Iterator[tuple[str, str, Example]]:
    """A description, a kind, and its inputs."""
    rng = np.random.default_rng(seed)

    example = doxa.example("loocv", seed=seed, scale=10)
    sparse = example.tables["estimates"].sample(frac=0.6, random_state=seed)
    yield "500 people, each missing a different 40%", "loocv", _with(example, estimates=sparse)

    small = samples.responses(seed, concepts=500, people=12, questions=10)["responses"]
    yield "500 concepts of 12 people", "clustering", Example({"responses": small}, {})

    example = doxa.example("certainty", seed=seed, scale=10)
    trials = example.tables["trials"]
    person = trials.groupby("condition")["participant"].transform(lambda p: p.factorize()[0] // 100)
    long = trials.assign(participant=trials["condition"] + "-" + person.astype(str))
    long["trial"] = long.groupby("participant").cumcount() + 1
    yield "sequences of 2,400 trials", "certainty", _with(example, trials=long)

    yield "100,000 people, 3,000 counties and 3 more variables", "raking", _counties(rng)

    example = doxa.example("prevalence", seed=seed)
    wordy = {name: _long_names(table) for name, table in example.tables.items()}
    yield "ids and statements of 200 characters", "prevalence", _with(example, **wordy)


def _with(example: Example, **tables: pd.DataFrame) -> Example:
    return Example(example.tables | tables, example.params)


def _counties(rng: np.random.Generator, people: int = 100_000) -> Example:
    sizes = {"county": 3000, "age": 80, "job": 400, "sex": 2}
    respondents = pd.DataFrame({name: rng.integers(n, size=people) for name, n in sizes.items()})
    targets = [
        (name, category, share)
        for name, size in sizes.items()
        for category, share in enumerate(rng.dirichlet(np.full(size, 20)))
    ]
    tables = {
        "respondents": respondents.assign(participant=range(people)),
        "targets": pd.DataFrame(targets, columns=["variable", "category", "proportion"]),
    }
    return Example(tables, {})


def _long_names(table: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in ("participant", "statement") if name in table]
    return table.assign(**{n: table[n].astype(str).str.pad(200, fillchar="é") for n in names})
