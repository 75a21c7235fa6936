"""Simulated choices and confidence, from the model that meta-d′ assumes."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from doxa.framework.declarations import Example

PEOPLE, TRIALS = 40, 120
# Each condition's mean d′ and M-ratio.
CONDITIONS = {
    "knowledge": (1.2, 0.9),
    "memory": (1.4, 1.0),
    "perception": (1.4, 0.7),
    "reasoning": (1.1, 0.5),
}


def observe(
    rng: np.random.Generator, d_prime: NDArray, criterion: NDArray, m_ratio: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Each trial's stimulus and response (0 or 1), and the evidence that its rating rests on.

    The arguments are (trials,). The evidence is the distance from the criterion.
    """
    stimulus = rng.integers(2, size=len(d_prime))
    mean = (stimulus - 0.5) * d_prime - criterion
    response = (rng.normal(mean) > 0).astype(int)
    towards = (2 * response - 1) * mean * m_ratio
    evidence = towards - ndtri((1 - rng.random(len(mean))) * ndtr(towards))
    return stimulus, response, evidence


def example(rng: np.random.Generator, scale: float) -> Example:
    people = max(round(PEOPLE * scale), 5)
    person, condition, _ = np.indices((people, len(CONDITIONS), TRIALS)).reshape(3, -1)
    d_prime, m_ratio = np.array(list(CONDITIONS.values())).T[:, condition]
    d_prime = d_prime * rng.lognormal(-0.02, 0.2, people)[person]
    m_ratio = m_ratio + rng.normal(0, 0.15, people)[person]
    criterion = rng.normal(0, 0.2, people)[person]
    stimulus, response, evidence = observe(rng, d_prime, criterion, m_ratio)
    chance = expit(rng.lognormal(0.6, 0.3, people)[person] * evidence)
    trials = pd.DataFrame(
        {
            "participant": np.array([f"sim{n + 1:03}" for n in range(people)])[person],
            "condition": np.array(list(CONDITIONS))[condition],
            "stimulus": stimulus + 1,
            "response": response + 1,
            "confidence": 10 * np.rint(10 * chance).astype(int),
        }
    )
    return Example({"trials": trials}, {"by": ["condition"]})
