"""Small simulated studies."""

import numpy as np
import pandas as pd

PAPER = {"penalty": 1, "scale": "raw", "aggregate": "mean"}


def study(vectors, people=6, items=30, seed=0):
    """Estimates of food0, food1 and so on, which follow the first dimension and the truth."""
    rng = np.random.default_rng(seed)
    names = [f"food{k}" for k in range(items)]
    belief = np.array([vectors[name][0] for name in names])
    truth = np.round(100 * np.exp(belief + rng.normal(0, 0.5, items)), 1)
    estimates = 200 + 150 * belief + 2 * truth**0.5 + rng.normal(0, 12, (people, items))
    return pd.DataFrame(
        {
            "participant": np.repeat([f"sim{k}" for k in range(people)], items),
            "item": np.tile(names, people),
            "estimate": estimates.ravel(),
            "truth": np.tile(truth, people),
        }
    )


def vector_table(vectors):
    table = pd.DataFrame(vectors).T.add_prefix("cue")
    return table.rename_axis("item").reset_index()


def warned(result, text):
    return any(text in warning for warning in result.warnings)
