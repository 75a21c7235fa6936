"""Simulated ratings and attention checks, with the design of Martí (2021, chapter 4)."""

import numpy as np
import pandas as pd
from scipy.special import expit

from doxa.analyses.survey.volunteers import CLASSES, PEOPLE, ids, recruit
from doxa.framework.declarations import Example

_SCREENED_OUT = 319


def example(rng: np.random.Generator, scale: float) -> Example:
    tables, classes = recruit(rng, scale)
    people, statements = len(classes), _statements()
    count, factual = len(statements), statements["factual"].to_numpy()
    # Log odds on which a misinformed belief is positive.
    lean = rng.uniform(-2.2, 0.6, count) - 0.4 * (statements["group"] == "covid").to_numpy()
    lean = (
        lean + rng.normal(0, 0.5, (CLASSES, count))[classes] + rng.normal(0, 1.4, (people, count))
    )
    lean += rng.normal(0, 1, (people, 1)) * rng.uniform(0, 1, count)
    lean = np.where(factual, -lean, lean)
    guess = 0.8 * (lean > 0).mean(axis=0) + 0.2 * expit(lean) + rng.normal(0, 0.04, count)
    twice = (people, 2, count)
    ratings = pd.DataFrame(
        {
            "participant": ids(people).repeat(2 * count),
            "statement": statements["statement"].array.take(np.tile(np.arange(count), 2 * people)),
            "rating": _slider(1.1 * expit(lean[:, None] + rng.normal(0, 0.4, twice)) - 0.05),
            "prediction": _slider(guess[:, None] + rng.normal(0, 0.12, twice)),
        }
    )
    checks = _checks(rng, people, round(people * _SCREENED_OUT / PEOPLE))
    tables = {"ratings": ratings, "statements": statements, **tables, "checks": checks}
    return Example(tables, {"by": ["politics"]})


def _slider(shares: np.ndarray) -> np.ndarray:
    return np.rint(100 * shares.clip(0, 1)).astype(int).ravel()


def _statements() -> pd.DataFrame:
    rows = [
        (f"{group}-{number:02}", number <= facts, group, f"Simulated {group} statement {number}")
        for group, count, facts in [("general", 18, 9), ("covid", 12, 5)]
        for number in range(1, count + 1)
    ]
    return pd.DataFrame(rows, columns=["statement", "factual", "group", "text"])


def _checks(rng: np.random.Generator, kept: int, screened_out: int) -> pd.DataFrame:
    """A pledge and four catch questions. Those who fail them come last, and have no other data."""
    passed = np.ones((kept + screened_out, 5), dtype=bool)
    passed[:kept, 4] = rng.random(kept) > 0.1
    no_pledge = kept + round(screened_out * 195 / _SCREENED_OUT)
    passed[kept:no_pledge, 0] = False
    passed[no_pledge:, 1:3] = False
    names = np.tile(["pledge", "drink", "movie", "snack", "animal"], len(passed))
    return pd.DataFrame(
        {
            "participant": ids(len(passed)).repeat(5),
            "check": names,
            "passed": passed.ravel(),
            "required": names == "pledge",
        }
    )
