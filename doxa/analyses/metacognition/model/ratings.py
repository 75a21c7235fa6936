"""What the ratings say with no model: type 2 sensitivity, the Brier score and the curves.

A cell is one person at one level of `by`. Everything is computed from each cell's tally, so the
trials are sorted once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

MOST_RATINGS = 12  # A scale with more is taken as continuous.
QUANTILES = 4
BINS = 10


@dataclass(frozen=True)
class Tally:
    """An entry for each cell and rating that occur, sorted by both. `scale` is every rating."""

    scale: NDArray
    cell: NDArray
    rating: NDArray  # An index into `scale`.
    right: NDArray
    wrong: NDArray

    @property
    def n(self) -> NDArray:
        return self.right + self.wrong

    @property
    def confidence(self) -> NDArray:
        return self.scale[self.rating]

    def total(self, values: NDArray) -> NDArray:
        """(entries,) to (cells,)."""
        return np.bincount(self.cell, values)

    def below(self, values: NDArray) -> NDArray:
        """For each entry, the sum of `values` over its cell's lower ratings."""
        totals = self.total(values)
        return values.cumsum() - values - (totals.cumsum() - totals)[self.cell]


def tally(cell: NDArray, confidence: NDArray, correct: NDArray) -> tuple[Tally, NDArray]:
    """Also each trial's entry. The arguments are (trials,), and every cell has a trial."""
    rating, scale = pd.factorize(confidence, sort=True)
    entry, keys = pd.factorize(cell.astype(np.int64) * len(scale) + rating, sort=True)
    right = np.bincount(entry, correct)
    wrong = np.bincount(entry) - right
    return Tally(scale, keys // len(scale), keys % len(scale), right, wrong), entry


def sensitivity(tally: Tally) -> dict[str, NDArray]:
    """AUROC2 and gamma, from every pair of a right and a wrong answer."""
    concordant = tally.total(tally.right * tally.below(tally.wrong))
    discordant = tally.total(tally.wrong * tally.below(tally.right))
    pairs = tally.total(tally.right) * tally.total(tally.wrong)
    with np.errstate(invalid="ignore"):
        return {
            "auroc2": 0.5 + 0.5 * (concordant - discordant) / pairs,
            "gamma": (concordant - discordant) / (concordant + discordant),
        }


def are_inverted(tally: Tally, auroc2: NDArray) -> NDArray:
    """(cells,): whether AUROC2 is below chance, by Mann and Whitney's test at 1% over all cells."""
    right, wrong = tally.total(tally.right), tally.total(tally.wrong)
    z = (auroc2 - 0.5) * np.sqrt(12 * right * wrong / (right + wrong + 1))
    return z < ndtri(0.01 / len(z))


def rating_bins(tally: Tally) -> tuple[NDArray, int]:
    """Each entry's rating for meta-d′, and how many ratings there are.

    A continuous scale is cut at each cell's quartiles, by midranks, so that ties stay together.
    """
    if len(tally.scale) <= MOST_RATINGS:
        return tally.rating, len(tally.scale)
    n = tally.n
    bins = QUANTILES * (tally.below(n) + n / 2) // tally.total(n)[tally.cell]
    return bins.astype(int), QUANTILES


def brier_parts(tally: Tally, certain: float) -> dict[str, NDArray]:
    """The Brier score and Murphy's (1973) parts of it. `certain` is the rating that means 1.

    A bin's accuracy is a sample's, and its variance inflates reliability and resolution: most with
    few trials, and even for a person who is perfectly calibrated. The corrected parts are rid of it
    (Ferro & Fricker, 2012).
    """
    p, n = tally.confidence / certain, tally.total(tally.n)
    accuracy = tally.total(tally.right) / n
    brier = tally.total(tally.right * (1 - p) ** 2 + tally.wrong * p**2) / n

    size, right, stated = (
        _by_bin(tally, _tenths(p), BINS, values) for values in (tally.n, tally.right, tally.n * p)
    )
    observed, stated = right / np.maximum(size, 1), stated / np.maximum(size, 1)
    reliability = (size * (stated - observed) ** 2).sum(axis=1) / n
    resolution = (size * (observed - accuracy[:, None]) ** 2).sum(axis=1) / n
    uncertainty = accuracy * (1 - accuracy)

    # One trial shows no variance, so it borrows that of everyone's trials in its bin.
    pooled = right.sum(axis=0) / np.maximum(size.sum(axis=0), 1)
    own = size / np.maximum(size - 1, 1) * observed * (1 - observed)
    inflation = np.where(size == 1, pooled * (1 - pooled), own).sum(axis=1) / n
    accuracy_variance = uncertainty / np.where(n > 1, n - 1, np.nan)
    return {
        "overconfidence": tally.total(tally.n * p) / n - accuracy,
        "brier": brier,
        "reliability": reliability,
        "resolution": resolution,
        "uncertainty": uncertainty,
        "remainder": brier - (reliability - resolution + uncertainty),
        "reliability_corrected": reliability - inflation,
        "resolution_corrected": resolution - inflation + accuracy_variance,
        "uncertainty_corrected": uncertainty + accuracy_variance,
    }


@dataclass(frozen=True)
class Binned:
    """Each is (cells, bins): the trials, the right answers, and the sum of the ratings."""

    n: NDArray
    right: NDArray
    confidence: NDArray


def binned(tally: Tally, certain: float | None) -> Binned:
    """By rating, or by tenths of a continuous scale."""
    if len(tally.scale) <= MOST_RATINGS:
        bins, count = tally.rating, len(tally.scale)
    else:
        low, high = (0, certain) if certain else tally.scale[[0, -1]]
        bins, count = _tenths((tally.confidence - low) / (high - low)), BINS
    sums = (tally.n, tally.right, tally.n * tally.confidence)
    return Binned(*(_by_bin(tally, bins, count, values) for values in sums))


def curves(bins: Binned, cells: NDArray) -> dict[str, NDArray]:
    """The calibration curve and type 2 ROC of these cells, one for each person, by bin.

    Accuracy is over all trials, with people as the clusters of its standard error. The ROC is the
    mean of people's own, since pooling trials would mix in how high each person rates.
    """
    used = bins.n[cells].any(axis=0)
    n, right = bins.n[cells][:, used], bins.right[cells][:, used]
    trials, people = n.sum(axis=0), np.count_nonzero(n, axis=0)
    accuracy = right.sum(axis=0) / trials
    influence = (right - accuracy * n) / trials
    variance = (influence**2).sum(axis=0) * people / np.where(people > 1, people - 1, np.nan)
    both = right.any(axis=1) & (n - right).any(axis=1)
    return {
        "confidence": (bins.confidence[cells][:, used].sum(axis=0) / trials).round(9),
        "n": trials.astype(int),
        "accuracy": accuracy,
        "se": np.sqrt(variance),
        "people": people,
        "hit_rate": _mean_share_at_least(right[both]),
        "false_alarm_rate": _mean_share_at_least((n - right)[both]),
    }


def _mean_share_at_least(counts: NDArray) -> NDArray:
    at_least = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    return (at_least / at_least[:, :1]).sum(axis=0) / (len(counts) or np.nan)


def _tenths(share: NDArray) -> NDArray:
    # The nudge keeps 0.7 in its own tenth however it was rounded.
    return np.minimum((share * BINS + 1e-9).astype(int), BINS - 1)


def _by_bin(tally: Tally, bins: NDArray, count: int, values: NDArray) -> NDArray:
    """(entries,) to (cells, count)."""
    size = (tally.cell[-1] + 1) * count
    return np.bincount(tally.cell * count + bins, values, size).reshape(-1, count)
