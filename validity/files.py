"""Simulated files: is a clean one read without a question, and a faulty one stopped?

Each study is saved as CSV and read as its analysis reads it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from doxa.errors import InputError
from doxa.framework.declarations import find_analysis
from doxa.framework.params import load_params
from doxa.tables.read import read_tables
from doxa.tables.sources import Upload
from validity.harness import Scenario

# Answers, as (people, items).
Simulation = Callable[[Generator], np.ndarray]
# Each kind's table, and its columns of items and of answers.
_TABLES = {
    "loocv": ("estimates", "item", "estimate"),
    "associations": ("ratings", "word", "rating"),
    "clustering": ("responses", "question", "response"),
    "prevalence": ("ratings", "statement", "rating"),
    "certainty": ("trials", "trial", "certainty"),
    "metacognition": ("trials", "trial", "confidence"),
}
_SCALES = ((1, 4), (1, 5), (1, 6), (1, 7), (1, 9), (0, 10), (-3, 3), (0, 100), (50, 100), (-50, 50))


def _shape(rng: Generator) -> tuple[int, int]:
    return int(rng.choice([6, 12, 30, 80])), int(rng.choice([6, 12, 40]))


def _amounts(rng: Generator) -> np.ndarray:
    """Over several orders of magnitude, with t₂ or t₅ noise in the logarithms."""
    shape = _shape(rng)
    truths = rng.normal(rng.uniform(1, 7), rng.uniform(0.3, 2.5), shape[1])
    noise = rng.uniform(0.2, 0.8) * rng.standard_t(rng.choice([2, 5]), shape)
    return np.exp(truths + noise.clip(-12, 12)).round(rng.choice([0, 1, 3]))


def _round_amounts(rng: Generator) -> np.ndarray:
    """As people give them, to one or two digits."""
    amounts = _amounts(rng) + 1
    unit = 10 ** (np.floor(np.log10(amounts)) - rng.integers(2)).clip(0)
    return (amounts / unit).round() * unit


def _signed_amounts(rng: Generator) -> np.ndarray:
    """Whole numbers, as temperatures are, with a few below zero or many."""
    shape = _shape(rng)
    means = rng.normal(rng.uniform(0, 50), 10, shape[1])
    return (means + rng.uniform(2, 10) * rng.standard_t(3, shape)).round()


def _ratings(rng: Generator) -> np.ndarray:
    """On a usual scale, often piled at one end, with up to a tenth given at random."""
    shape, (low, high) = _shape(rng), rng.choice(_SCALES)
    means = rng.normal(rng.uniform(0.1, 0.95), 0.15, shape[1])
    shares = rng.normal(means, rng.uniform(0.1, 0.4), shape).clip(0, 1)
    shares = np.where(rng.random(shape) < rng.uniform(0, 0.1), rng.random(shape), shares)
    return (low + shares * (high - low)).round()


def _percentages(rng: Generator) -> np.ndarray:
    """In fives or tens, and never quite certain."""
    step = rng.choice([1, 5, 10])
    return ((rng.beta(rng.uniform(0.5, 4), 0.7, _shape(rng)) * 100 / step).round() * step).clip(
        1, 99
    )


def _opinions(rng: Generator) -> np.ndarray:
    """Yes and no from three clusters, so that some people agree on everything."""
    people, items = shape = _shape(rng)
    typical = (rng.random((3, items)) < 0.5)[rng.integers(3, size=people)]
    return np.where(typical ^ (rng.random(shape) < rng.uniform(0.05, 0.3)), "yes", "no")


def _with_codes(rng: Generator) -> np.ndarray:
    answers = _ratings(rng)
    codes = [-99, -9, 999, 99] if answers.max() <= 10 else [-99, 999]
    rows = rng.choice(answers.size, max(2, int(answers.size * rng.uniform(0, 0.1))), replace=False)
    answers.flat[rows] = rng.choice(codes if answers.min() > -10 else [-999, 999])
    return answers


def _is_read(kind: str, answers: np.ndarray, rng: Generator) -> bool:
    """In a layout that is drawn: long, wide, or a file for each person."""
    (table, item, answer), inputs = _TABLES[kind], find_analysis(kind).inputs
    declared = [own for own in inputs.tables if own.name == table]
    wide = pd.DataFrame(answers).rename_axis(index="participant", columns=item)
    params: dict[str, Any] = {"rating_range": [-50, 100]} if kind == "prevalence" else {}
    if declared[0].wide:
        wide = wide.add_prefix("item ")
    long = wide.stack().rename(answer).reset_index().convert_dtypes()
    if table == "trials":
        long["correct"] = rng.random(len(long)) < 0.75
    layout, frames = rng.choice(["long", "wide", "files"]), [long]
    if layout == "wide" and declared[0].wide:
        frames, params["layout"] = [wide.convert_dtypes()], "participant_rows"
    elif layout == "files" and len(wide) <= 30:
        frames = [own.drop(columns="participant") for _, own in long.groupby("participant")]
    files = [Upload(f"p{n}.csv", f.to_csv(index=False).encode()) for n, f in enumerate(frames)]
    source = files if len(files) > 1 else files[0]
    try:
        read_tables(declared, {table: source}, load_params(inputs.schema, params))
    except InputError:
        return False
    return True


def _clean(name: str, kinds: list[str], simulate: Simulation) -> Scenario:
    def is_right(rng: Generator) -> bool:
        return _is_read(str(rng.choice(kinds)), simulate(rng), rng)

    return Scenario(name, "No question", is_right, 0.99, runs=400)


def _is_stopped(rng: Generator) -> bool:
    return not _is_read("prevalence", _with_codes(rng), rng)


SCENARIOS = [
    _clean("Estimates with heavy tails", ["loocv"], _amounts),
    _clean("Estimates in round numbers", ["loocv"], _round_amounts),
    _clean("Estimates of either sign, t₃ noise", ["loocv"], _signed_amounts),
    _clean("Ratings on ten scales, some careless", list(_TABLES)[1:], _ratings),
    _clean("Percentages from 1 to 99", ["prevalence", "certainty", "metacognition"], _percentages),
    _clean("Yes and no from three clusters", ["clustering"], _opinions),
    Scenario("Ratings with a code for no answer", "A question", _is_stopped, 0.95, runs=200),
]
