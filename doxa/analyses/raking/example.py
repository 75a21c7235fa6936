"""Simulated volunteers, and the margins of the population that they came from."""

import numpy as np

from doxa.analyses.survey.volunteers import recruit
from doxa.framework.declarations import Example


def example(rng: np.random.Generator, scale: float) -> Example:
    return Example(recruit(rng, scale)[0], {})
