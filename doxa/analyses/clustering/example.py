"""A simulation of Martí's first experiment."""

import itertools

import numpy as np
import pandas as pd

from doxa.framework.declarations import Example

# Ten animals, and ten politicians who are no one in particular.
_ANIMALS = "finch robin chicken eagle ostrich penguin salmon seal dolphin whale"
_DOMAINS = (_ANIMALS.split(), [f"politician {letter}" for letter in "ABCDEFGHIJ"])
_PEOPLE, _ALPHA, _SHOWINGS = 90, 0.16, 2


def example(rng: np.random.Generator, scale: float) -> Example:
    """Each person judges, twice, which of 36 pairs is more like one of 20 concepts."""
    people = max(round(_PEOPLE * scale), 2)
    parts: list[pd.DataFrame] = []
    for domain, versions in zip(_DOMAINS, (6, 9), strict=True):
        for concept in domain:
            pairs = np.array(list(itertools.combinations([c for c in domain if c != concept], 2)))
            second, predicted = _judgments(
                rng, people, len(pairs), versions + int(rng.integers(-2, 3))
            )
            person, _, question = np.indices(second.shape).reshape(3, -1)
            names = np.array([f"sim{len(parts) * people + i + 1:04}" for i in range(people)])
            columns = {
                "participant": names[person],
                "concept": concept,
                "question": np.array([f"{a} or {b}" for a, b in pairs])[question],
                "response": pairs[question, second.ravel()],
                "predicted_agreement": predicted.ravel(),
            }
            parts.append(pd.DataFrame(columns))
    return Example({"responses": pd.concat(parts, ignore_index=True)}, {})


def _judgments(
    rng: np.random.Generator, people: int, questions: int, versions: int
) -> tuple[np.ndarray, np.ndarray]:
    """People × showings × questions: the option chosen, and the agreement expected with it.

    Versions share half of their answers, and some are much commoner than others. People expect
    about two thirds to agree, and notice only near unanimity.
    """
    common, *own = rng.beta(_ALPHA, _ALPHA, (versions + 1, questions))
    chances = np.where(rng.random((versions, questions)) < 0.5, own, common)
    popularity = 1 / np.arange(1, versions + 1)
    held = rng.choice(versions, people, p=popularity / popularity.sum())
    second = rng.random((people, _SHOWINGS, questions)) < chances[held, None]
    share = second.mean(axis=(0, 1))
    actual = np.where(second, share, 1 - share)
    predicted = 64 + 24 * actual**4 + rng.normal(0, 14, second.shape)
    return second.astype(int), predicted.round().clip(0, 100).astype(int)
