"""Small simulated jobs that need no vector space, and comparing their results."""

import numpy as np
import pandas as pd


def estimates(seed=0, items=14, people=3):
    """Arguments of a `loocv` job that takes some tens of milliseconds."""
    rng = np.random.default_rng(seed)
    names, vectors = [f"item {n}" for n in range(items)], rng.normal(size=(items, 4))
    truth = np.exp(3 + vectors[:, :2].sum(axis=1) / 3)
    rows = [
        (f"sim{person}", name, value**0.7 + rng.normal(), value)
        for person in range(people)
        for name, value in zip(names, truth, strict=True)
    ]
    return {
        "estimates": pd.DataFrame(rows, columns=["participant", "item", "estimate", "truth"]),
        "vectors": pd.DataFrame(vectors, columns=list("abcd")).assign(item=names),
        "seed": seed,
    }


def responses(seed=0, concepts=1, people=60, questions=20, **params):
    """Arguments of a `clustering` job, whose length `iterations` sets."""
    rng = np.random.default_rng(seed)
    says_yes = rng.beta(0.6, 0.6, size=(concepts, 4, questions))[:, np.arange(people) % 4]
    index = pd.MultiIndex.from_product(
        [range(concepts), [f"sim{n}" for n in range(people)], range(questions)],
        names=["concept", "participant", "question"],
    )
    answers = np.where(rng.random(says_yes.shape) < says_yes, "yes", "no").ravel()
    table = pd.DataFrame({"response": answers}, index).reset_index()
    return {"responses": table, "seed": seed, **params}


def endless():
    """A `clustering` job of many shards that runs for longer than any test."""
    return responses(concepts=8, iterations=5_000_000)


def as_form(given):
    """The same arguments as a multipart form's fields."""
    return {
        name: (f"{name}.csv", value.to_csv(index=False))
        if isinstance(value, pd.DataFrame)
        else str(value)
        for name, value in given.items()
    }


def as_json(given):
    return {
        name: value.to_dict("records") if isinstance(value, pd.DataFrame) else value
        for name, value in given.items()
    }


def assert_same_tables(result, expected):
    assert list(result.tables) == list(expected.tables)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(result.tables[name], table, check_exact=True, obj=name)
