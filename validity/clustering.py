"""Simulated studies of a concept: is its structure found, and do the tests keep their error rates?

Unless a name says otherwise, 90 people answer 36 two-choice questions.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import doxa
from validity import answers as simulated
from validity.answers import keyed, traits, with_clickers
from validity.harness import Scenario

# Nothing that is judged here depends on Martí's chains or the plain classes.
_BRIEF = {"iterations": 20, "burn_in": 0, "chains": 2}


def _rows(answers, **by_person):
    person, question = np.nonzero(answers >= 0)
    columns = {"participant": person, "question": question, "response": answers[person, question]}
    return pd.DataFrame(columns | {name: values[person] for name, values in by_person.items()})


def _concept(rng, answers, **params):
    """The job's model has its headline, and is made without a map."""
    seed = int(rng.integers(2**31))
    model = doxa.fit("clustering", responses=_rows(answers), seed=seed, **_BRIEF, **params)
    return model.summary["concepts"][0]


def _run(rng, rows, **params):
    seed = int(rng.integers(2**31))
    return doxa.run("clustering", responses=rows, seed=seed, max_classes=1, **_BRIEF, **params)


def _structure(name, right, simulate, demand=0.9, runs=100, **params):
    """`right` is a structure, or a number of versions, of which a continuum has one."""

    def is_right(rng):
        found = _concept(rng, simulate(rng), **params)
        return found["structure" if isinstance(right, str) else "versions"] == right

    answer = {"one": "One version", "continuum": "A continuum", 1: "Not several"}.get(right)
    return Scenario(name, answer or f"{right} versions", is_right, demand, runs, quick_runs=3)


def _further(name, right, simulate, demand=0.9):
    return _structure(name, right, simulate, demand, runs=50)


def restaurant(rng):
    answers, sizes = simulated.restaurant(rng)
    return abs(_concept(rng, answers)["versions"] - (sizes >= 3).sum()) <= 1


def _in_groups(rng, shares):
    """Two groups of 80, with these shares of a second version that is hard to tell."""
    group = np.arange(160) % 2
    second = rng.random(160) < np.take(shares, group)
    answers = keyed(rng, [(~second).sum(), second.sum()], 24, differ=6, error=0.12)
    rows = _rows(answers, group=group[np.argsort(second, kind="stable")])
    return _run(rng, rows, by=["group"])


def equal_shares(rng):
    return "The groups of 'group' differ" not in _in_groups(rng, [0.35, 0.35]).finding


def unequal_shares(rng):
    contrasts = _in_groups(rng, [0.2, 0.5]).tables["contrasts"].query("version == 2")
    return (
        len(contrasts) == 1 and (contrasts["low"] <= 0.3).all() and (contrasts["high"] >= 0.3).all()
    )


def unrelated_expectations(rng):
    """People and questions have levels of expected agreement that owe nothing to the actual."""
    answers = (rng.random((60, 24)) < rng.beta(0.6, 0.6, 24)).astype(int)
    levels = rng.normal(0, 0.6, (60, 1)) + rng.normal(0, 0.6, 24) + rng.normal(0, 0.5, (60, 24))
    rows = _rows(answers).assign(predicted_agreement=100 * expit(0.5 + levels).ravel())
    return _run(rng, rows).summary["agreement"]["p"] >= 0.05


SCENARIOS = [
    _structure("One key", "one", lambda rng: keyed(rng, [90])),
    _structure(
        "5% error, five random clickers",
        "one",
        lambda rng: with_clickers(rng, keyed(rng, [90], error=0.05), 5),
    ),
    _structure(
        "200 people, 8% error, half the questions coins",
        "one",
        lambda rng: simulated.with_coins(rng, keyed(rng, [200], error=0.08), 0.5),
    ),
    _structure(
        "200 people, 8% error, yes-bias",
        1,
        lambda rng: simulated.with_yes_bias(
            rng, keyed(rng, [200], error=0.08), rng.beta(1, 4, 200)
        ),
    ),
    _structure("Rasch, slope 2, 100 × 20", "continuum", lambda rng: traits(rng, 100, 20), 0.85),
    _structure("Two traits, 500 × 24", "continuum", lambda rng: traits(rng, 500, 24, 2), 0.85, 50),
    _structure(
        "Five-point trait, 300 × 15",
        "continuum",
        lambda rng: simulated.likert_trait(rng, 300, 15),
        0.85,
    ),
    _structure("81 + 9, nine answers differ", 2, lambda rng: keyed(rng, [81, 9], differ=9), 0.85),
    _structure(
        "50 + 25 + 15, nine differ, five clickers",
        3,
        lambda rng: with_clickers(rng, keyed(rng, [50, 25, 15], differ=9), 5),
    ),
    _structure(
        "Nine keys, sizes 20 to 5", 9, lambda rng: keyed(rng, [20, 15, 12, 10, 8, 8, 7, 5, 5]), 0.8
    ),
    _structure(
        "75 + 45 + 30, 20 four-way questions, 20% missing",
        3,
        lambda rng: simulated.with_missing(rng, keyed(rng, [75, 45, 30], 20, options=4), 0.2),
        order=["none"],
    ),
    Scenario("Martí's own model", "Clusters of 3 or more, ±1", restaurant, 0.9, quick_runs=3),
    _structure(
        "45 + 45, five differ, 15% error",
        2,
        lambda rng: keyed(rng, [45, 45], differ=5, error=0.15),
        None,
    ),
    _further(
        "400 + 200, four of 20 differ, 15% error",
        2,
        lambda rng: keyed(rng, [400, 200], 20, differ=4, error=0.15),
        0.85,
    ),
    _further(
        "14 + 10, seven of 24 differ, 10% error",
        2,
        lambda rng: keyed(rng, [14, 10], 24, differ=7, error=0.1),
    ),
    _further("Rasch, 50 × 12", 1, lambda rng: traits(rng, 50, 12)),
    _further("Rasch, 30 × 12", 1, lambda rng: traits(rng, 30, 12)),
    _further("Five-point trait, 30 × 15", 1, lambda rng: simulated.likert_trait(rng, 30, 15)),
    _further("Ideal points, 40 × 24", 1, lambda rng: simulated.ideal_points(rng, 40, 24), None),
    _further(
        "120 people, of whom 60% tire and repeat an answer",
        "one",
        lambda rng: simulated.with_straight_endings(rng, keyed(rng, [120]), 0.6),
    ),
    _further(
        "70 + 50, ten differ, and 25% tire and repeat an answer",
        2,
        lambda rng: simulated.with_straight_endings(rng, keyed(rng, [70, 50], differ=10), 0.25),
        0.85,
    ),
    _further(
        "150 people, of whom 30% tire and click",
        "one",
        lambda rng: simulated.with_fatigue(rng, keyed(rng, [150]), 0.3),
    ),
    _further(
        "Ratings, with 40% of people fond of the ends",
        "one",
        lambda rng: simulated.with_extremity(rng, keyed(rng, [90]), 0.4),
    ),
    _further(
        "10% always say yes, and 5% no",
        1,
        lambda rng: simulated.with_straight_liners(keyed(rng, [90]), 0.1),
    ),
    _further("Two forms of one key", "one", lambda rng: simulated.in_two_forms(keyed(rng, [90]))),
    _further("Knowing or guessing, 200 × 30", 1, lambda rng: simulated.knowledge(rng, 200, 30)),
    _further("Blends of two keys", "continuum", lambda rng: simulated.blends(rng, 120, 36, 12)),
    _further("Ideal points, 150 × 24", 1, lambda rng: simulated.ideal_points(rng, 150, 24), 0.85),
    _further(
        "A steep trait on 6 of 30 questions, 150 people",
        1,
        lambda rng: simulated.trait_among_agreed(rng, 150, 30, 6),
        0.85,
    ),
    Scenario("Two groups, equal shares", "No difference", equal_shares, 0.9, quick_runs=3),
    Scenario("Shares of 20% and 50%", "Interval covers", unequal_shares, 0.88, quick_runs=3),
    Scenario(
        "Expected agreement varies by person and question",
        "No correlation",
        unrelated_expectations,
        0.88,
        quick_runs=3,
    ),
]
