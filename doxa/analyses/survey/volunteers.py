"""A simulated online survey with the design of Martí (2021, chapter 4).

People belong to hidden classes, within which their demographics are independent. The chance of
volunteering is a product of one factor for each demographic, so the sample is a mixture of the same
form and can be drawn directly. The population's shares are made up.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

PEOPLE, CLASSES = 1717, 4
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
        classes = rng.choice(CLASSES, people, p=odds / odds.sum())
        columns = {"participant": ids(people)}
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
        quirks = rng.normal(0, 0.5, (CLASSES, len(labels)))
        shares[name] = softmax(common + quirks - quirks.mean(axis=0), axis=1)
        keenness[name] = np.exp(rng.permutation(np.linspace(-0.3, 0.3, len(labels))))
    return Population(categories, shares, keenness)


def recruit(rng: np.random.Generator, scale: float) -> tuple[dict[str, pd.DataFrame], np.ndarray]:
    """The tables `respondents` and `targets`, and each person's class."""
    # Fewer people than this could not meet nine margins.
    people = max(round(PEOPLE * scale), 170)
    world = population(rng, people)
    respondents, classes = world.volunteers(rng, people)
    return {"respondents": respondents, "targets": world.targets()}, classes


def ids(people: int) -> pd.api.extensions.ExtensionArray:
    return pd.array([f"sim{number:04}" for number in range(1, people + 1)], dtype="str")
