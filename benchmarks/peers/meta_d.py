"""Meta-d′ by metadpy, as a careful script would use it: counts by NumPy, then one fit a person."""

import contextlib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def metadpy_fits(path: Path, most: int | None = None) -> pd.Series:
    """The first `most` people's meta-d′, and NaN where metadpy raises."""
    from metadpy.mle import fit_metad

    trials = pd.read_csv(path).dropna(subset=["Stimulus", "Response", "Confidence"])
    people = trials.groupby("Subj_idx")["Confidence"]
    scale, rating = np.unique(trials["Confidence"], return_inverse=True)
    ratings = len(scale)
    if ratings > 12:
        ratings, rating = 4, (4 * (people.rank() - 0.5) // people.transform("size")).astype(int)
    second = [trials[name] == trials["Stimulus"].max() for name in ("Stimulus", "Response")]
    counts = np.full((people.ngroups, 2, 2, ratings), 1 / (2 * ratings))
    np.add.at(counts, (people.ngroup(), second[0] * 1, second[1] * 1, rating), 1)
    fits = pd.Series(np.nan, index=[str(name) for name in people.groups][:most])
    for person, own in zip(fits.index, counts, strict=False):
        first_stimulus, second_stimulus = (np.r_[side[0, ::-1], side[1]] for side in own)
        with contextlib.suppress(ValueError, ZeroDivisionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fit = fit_metad(first_stimulus, second_stimulus, ratings, 2 * ratings - 1)
            fits[person] = fit["meta_d"]
    return fits
