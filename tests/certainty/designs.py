"""Simulated designs that lme4 has fitted. `python -m tests.certainty.designs` refits them in R."""

from pathlib import Path

import numpy as np
import pandas as pd

LME4_VALUES = Path(__file__).with_name("lme4.csv")
# People, conditions, conditions for each person, the range of a cell's rows, and the two SDs.
DESIGNS = {
    "nested": (60, 6, 1, (16, 16), 1.0, 0.8),
    "crossed": (20, 5, 5, (8, 8), 1.0, 0.8),
    "partly_crossed_unequal": (40, 12, 3, (1, 20), 1.2, 0.7),
    "more_conditions_than_people": (6, 30, 10, (6, 6), 0.8, 1.0),
    "few_groups": (4, 2, 1, (30, 30), 1.5, 2.0),
    "singular": (30, 5, 1, (12, 12), 1.0, 0.0),
    "both_singular": (12, 3, 3, (6, 6), 0.0, 0.0),
    "one_condition": (25, 1, 1, (4, 20), 1.0, 0.0),
    "one_row_each": (200, 8, 1, (1, 1), 0.0, 1.0),
    "wide_spread": (40, 4, 1, (20, 20), 4.0, 3.0),
}


def design(name, binary):
    return draw(DESIGNS[name], binary, seed=3)


def draw(sizes, binary, seed):
    """`within` varies from row to row, and `between` only from person to person."""
    people, conditions, each, (fewest, most), sd_person, sd_condition = sizes
    # The legacy generator's stream never changes, and the stored values depend on it.
    rng = np.random.RandomState(seed)
    cells = [
        (person, condition)
        for person in range(people)
        for condition in (
            [person % conditions] if each == 1 else rng.permutation(conditions)[:each]
        )
    ]
    person, condition = np.repeat(cells, rng.randint(fewest, most + 1, len(cells)), axis=0).T
    within, between = rng.exponential(size=len(person)), rng.normal(size=people)[person]
    latent = 0.8 * (within - 1) + rng.logistic(size=len(person))
    latent += rng.normal(0, sd_person, people)[person]
    latent += rng.normal(0, sd_condition, conditions)[condition]
    return pd.DataFrame(
        {
            "participant": person,
            "condition": condition,
            "certainty": (latent > 0).astype(float) if binary else 50 + 10 * latent,
            "within": within,
            "between": between,
        }
    )


if __name__ == "__main__":
    from benchmarks.peers.mixed_models import lme4_ranking

    fits = {}
    for name in DESIGNS:
        for binary in (False, True):
            table = design(name, binary)
            idle = [f for f in table.columns[:2] if table[f].nunique() in (1, len(table))]
            fits[name, binary] = lme4_ranking(table.drop(columns=idle), binary, precise=True)
    values = pd.concat(fits, names=["design", "binary"]).drop(columns="seconds")
    values.to_csv(LME4_VALUES, float_format="%.9g")
