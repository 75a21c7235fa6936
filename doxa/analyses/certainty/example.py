"""Simulated people in the design of Martí's Experiment 1."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from doxa.analyses.certainty import predictors
from doxa.analyses.certainty.learner.learner import Learner, learner_predictors
from doxa.analyses.certainty.sequences import Sequences
from doxa.framework.declarations import Example

PEOPLE = 552
FEATURES = {
    "feature_colour": ("green", "red"),
    "feature_size": ("large", "small"),
    "feature_shape": ("triangle", "square"),
}
# Table 2-1, as the objects that belong: red counts 1, small 2 and square 4.
CONCEPTS = {
    "SHJ-I": (1, 3, 5, 7),
    "AND": (3, 7),
    "OR": (1, 2, 3, 5, 6, 7),
    "XOR": (1, 2, 5, 6),
    "SHJ-II": (0, 3, 4, 7),
    "SHJ-III": (0, 2, 4, 5),
    "SHJ-IV": (0, 1, 2, 4),
    "SHJ-V": (0, 2, 4, 7),
    "SHJ-VI": (0, 3, 5, 6),
    "XOR XOR": (1, 2, 4, 7),
}
_BLOCKS = 3
_PAPERS_LEARNER = Learner("dnf", alpha=0.64, beta=0)


def example(rng: np.random.Generator, scale: float) -> Example:
    return Example({"trials": simulate(rng, max(round(PEOPLE * scale), 2 * len(CONCEPTS)))}, {})


def simulate(
    rng: np.random.Generator,
    people: int = PEOPLE,
    learner: Learner = _PAPERS_LEARNER,
    predictor: str = "local_accuracy_5",
    slope: float = 1.3,
    binary: bool = True,
    feedback: str = "last",
) -> pd.DataFrame:
    """People who respond as the learner does, and whose certainty follows one predictor.

    Each sees the eight objects in three shuffled blocks. Certainty is yes or no, or from 1 to 5.
    """
    length = 8 * _BLOCKS
    person = np.repeat(np.arange(people), length)
    concept = person % len(CONCEPTS)
    objects = rng.permuted(np.tile(np.arange(8), (people * _BLOCKS, 1)), axis=1).ravel()
    belongs = np.array([np.isin(np.arange(8), members) for members in CONCEPTS.values()])
    labels = np.where(belongs[concept, objects], 1, -1)
    objects, labels = objects.astype(np.int8), labels.astype(np.int8)
    shown = Sequences(np.arange(people + 1) * length, labels > 0, 3, objects, labels, 0 * labels)
    chance = learner_predictors(learner, shown, feedback)["model_accuracy"]
    correct = rng.random(len(shown)) < chance
    answered = replace(shown, correct=correct, responses=np.where(correct, labels, -labels))
    learned = learner_predictors(learner, answered, feedback)
    x = predictors.predictor(predictor, answered, feedback, learned)
    feeling = slope * (x - x.mean()) / x.std(ddof=1) - 0.8
    feeling += rng.normal(0, 1.5, people)[person] + rng.normal(0, 0.6, len(CONCEPTS))[concept]
    feeling += rng.logistic(size=len(shown))
    certainty = (feeling > 0).astype(int) if binary else np.ceil(5 * expit(feeling / 2)).astype(int)
    if feedback == "simultaneous":
        certainty = np.repeat(certainty[::length], length)
    features = {
        name: np.array(values)[objects >> bit & 1]
        for bit, (name, values) in enumerate(FEATURES.items())
    }
    return pd.DataFrame(
        {
            "participant": np.array([f"sim{number + 1:03}" for number in range(people)])[person],
            "condition": np.array(list(CONCEPTS))[concept],
            "trial": shown.position + 1,
            **features,
            "label": (labels > 0).astype(int),
            "response": (answered.responses > 0).astype(int),
            "certainty": certainty,
        }
    )
