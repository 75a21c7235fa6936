"""Simulated volunteers with two outcomes, and the margins of the population that they came from."""

import numpy as np

from doxa.analyses.survey.volunteers import recruit
from doxa.framework.declarations import Example


def example(rng: np.random.Generator, scale: float) -> Example:
    tables, classes = recruit(rng, scale)
    # The hidden classes tie the outcomes to the demographics.
    moderate = (tables["respondents"]["politics"] == "Moderate").to_numpy()
    trust = np.rint(rng.normal(45 + 6 * classes + 5 * moderate, 15).clip(0, 100))
    vaccinated = np.where(rng.random(len(classes)) < 0.5 + 0.1 * classes, "Yes", "No")
    tables["respondents"] = tables["respondents"].assign(trust=trust, vaccinated=vaccinated)
    return Example(tables, {"outcomes": ["trust", "vaccinated"], "by": ["politics"]})
