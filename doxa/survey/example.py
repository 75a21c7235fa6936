"""A simulated online survey with the design of Martí (2021, chapter 4).

People belong to hidden classes, within which their demographics are independent. The chance of
volunteering is a product of one factor for each demographic, so the sample is a mixture of the same
form and can be drawn directly. The population's shares are made up.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from doxa.analysis import Example

PEOPLE, _SCREENED_OUT = 1717, 319
_CLASSES = 4
# The log odds of a variable's first category against its last.
_SKEW = {"race": 1.5, "ethnicity": 2.0, "state": 1.0}
_CATEGORIES = {
    "age": ["18-29", "30-39", "40-49", "50-59", "60-69", "70+"],
    "sex": ["Female", "Male"],
    "race": ["White", "Black", "Asian", "Multiracial", "Other"],
    "ethnicity": ["Not Hispanic", "Mexican", "Other Hispanic"],
    "state": [f"State {number:02}" for number in range(1, 52)],
    "education": ["No diploma", "High school", "Some college", "Bachelor", "Postgraduate"],
    "income": ["Under 25k", "25-50k", "50-75k", "75-100k", "100-150k", "Over 150k"],
    "religion": ["Evangelical", "Mainline", "Catholic", "Jewish", "Other", "Unaffiliated"],
    "politics": ["Very liberal", "Liberal", "Moderate", "Conservative", "Very conservative"],
}


@dataclass(frozen=True)
class Population:
    """For each variable, `shares` is (classes, categories) and `keenness` is (categories,)."""

    categories: dict[str, list[str]]
    shares: dict[str, np.ndarray]
    keenness: dict[str, np.ndarray]

    def targets(self) -> pd.DataFrame:
        rows = [
            (variable, category, share)
            for variable, categories in self.categories.items()
            for category, share in zip(categories, self.shares[variable].mean(axis=0), strict=True)
        ]
        return pd.DataFrame(rows, columns=["variable", "category", "proportion"])

    def volunteers(self, rng: np.random.Generator, people: int) -> tuple[pd.DataFrame, np.ndarray]:
        """A biased sample, and each person's class. The classes are equally common at large."""
        tilted = {name: shares * self.keenness[name] for name, shares in self.shares.items()}
        odds = np.prod([shares.sum(axis=1) for shares in tilted.values()], axis=0)
        classes = rng.choice(_CLASSES, people, p=odds / odds.sum())
        columns = {"participant": _ids(people)}
        for name, shares in tilted.items():
            codes = np.empty(people, dtype=int)
            for number, row in enumerate(shares):
                members = classes == number
                codes[members] = rng.choice(len(row), members.sum(), p=row / row.sum())
            # A recruiter would go on until every category had somebody.
            empty = np.flatnonzero(np.bincount(codes, minlength=shares.shape[1]) == 0)
            commonest = np.flatnonzero(codes == np.bincount(codes).argmax())
            codes[rng.choice(commonest, len(empty), replace=False)] = empty
            columns[name] = pd.array(self.categories[name], dtype="str").take(codes)
        return pd.DataFrame(columns), classes


def population(rng: np.random.Generator, people: int = PEOPLE) -> Population:
    """A small sample cannot be raked to 51 states, so its population has fewer."""
    categories = {**_CATEGORIES, "state": _CATEGORIES["state"][: people // 30]}
    shares, keenness = {}, {}
    for name, labels in categories.items():
        common = np.linspace(_SKEW.get(name, 0), 0, len(labels))
        quirks = rng.normal(0, 0.5, (_CLASSES, len(labels)))
        shares[name] = softmax(common + quirks - quirks.mean(axis=0), axis=1)
        keenness[name] = np.exp(rng.permutation(np.linspace(-0.3, 0.3, len(labels))))
    return Population(categories, shares, keenness)


def raking(rng: np.random.Generator, scale: float) -> Example:
    return Example(_survey(rng, scale)[0], {})


def prevalence(rng: np.random.Generator, scale: float) -> Example:
    tables, classes = _survey(rng, scale)
    people, statements = len(classes), _statements()
    count, factual = len(statements), statements["factual"].to_numpy()
    # Log odds on which a misinformed belief is positive.
    lean = rng.uniform(-2.2, 0.6, count) - 0.4 * (statements["group"] == "covid").to_numpy()
    lean = (
        lean + rng.normal(0, 0.5, (_CLASSES, count))[classes] + rng.normal(0, 1.4, (people, count))
    )
    lean += rng.normal(0, 1, (people, 1)) * rng.uniform(0, 1, count)
    lean = np.where(factual, -lean, lean)
    guess = 0.8 * (lean > 0).mean(axis=0) + 0.2 * expit(lean) + rng.normal(0, 0.04, count)
    twice = (people, 2, count)
    ratings = pd.DataFrame(
        {
            "participant": _ids(people).repeat(2 * count),
            "statement": statements["statement"].array.take(np.tile(np.arange(count), 2 * people)),
            "rating": _slider(1.1 * expit(lean[:, None] + rng.normal(0, 0.4, twice)) - 0.05),
            "prediction": _slider(guess[:, None] + rng.normal(0, 0.12, twice)),
        }
    )
    checks = _checks(rng, people, round(people * _SCREENED_OUT / PEOPLE))
    tables = {"ratings": ratings, "statements": statements, **tables, "checks": checks}
    return Example(tables, {"by": ["politics"]})


def _survey(rng: np.random.Generator, scale: float) -> tuple[dict[str, pd.DataFrame], np.ndarray]:
    # Fewer people than this could not meet nine margins.
    people = max(round(PEOPLE * scale), 170)
    world = population(rng, people)
    respondents, classes = world.volunteers(rng, people)
    return {"respondents": respondents, "targets": world.targets()}, classes


def _ids(people: int) -> pd.api.extensions.ExtensionArray:
    return pd.array([f"sim{number:04}" for number in range(1, people + 1)], dtype="str")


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
            "participant": _ids(len(passed)).repeat(5),
            "check": names,
            "passed": passed.ravel(),
            "required": names == "pledge",
        }
    )
