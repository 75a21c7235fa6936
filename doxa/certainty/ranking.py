"""Which predictors explain certainty best: one at a time, together, and person by person."""

from collections.abc import Mapping

import numpy as np

from doxa.certainty.mixed.individuals import individual_aics
from doxa.certainty.mixed.regression import UNUSABLE, Fit
from doxa.certainty.names import BASELINE, family, stem

LEAST_RATINGS = 5
_PER_FAMILY = 3


def best_first(fits: Mapping[str, Fit]) -> list[str]:
    """By AIC, with ties up to rounding in the given order, and those without one last."""
    aics = np.round([fit.aic for fit in fits.values()], 5)
    names = list(fits)
    return [names[i] for i in np.argsort(aics, kind="stable")]


def usable(fits: Mapping[str, Fit]) -> list[str]:
    """Those that have coefficients, best first."""
    return [name for name in best_first(fits) if fits[name].flag not in UNUSABLE]


def choose_joint(fits: Mapping[str, Fit], values: Mapping[str, np.ndarray]) -> list[str]:
    """The best three of each family, less variants and linear combinations of those taken."""
    chosen: list[str] = []
    for name in usable(fits):
        rivals = [stem(other) for other in chosen if family(other) == family(name)]
        if name == BASELINE or len(rivals) == _PER_FAMILY or stem(name) in rivals:
            continue
        correlations = np.atleast_2d(np.corrcoef([values[taken] for taken in (*chosen, name)]))
        if np.linalg.eigvalsh(correlations)[0] > 1e-8:
            chosen.append(name)
    return sorted(chosen, key=family)


class People:
    """The people who can have a regression of their own. Rows are sorted by `participant`."""

    def __init__(self, participant: np.ndarray, certainty: np.ndarray, binary: bool) -> None:
        starts = np.flatnonzero(np.diff(participant, prepend=-1))
        counts = np.diff(starts, append=len(participant))
        varies = np.maximum.reduceat(certainty, starts) > np.minimum.reduceat(certainty, starts)
        kept = varies & (counts >= LEAST_RATINGS)
        self.rows = np.flatnonzero(np.repeat(kept, counts))
        self.starts = np.cumsum(counts[kept]) - counts[kept]
        self.certainty, self.binary = certainty[self.rows], binary

    def aics(self, predictor: np.ndarray | None) -> np.ndarray:
        if not self.rows.size:
            return np.empty(0)
        x = np.zeros(len(self.rows)) if predictor is None else predictor[self.rows]
        return individual_aics(self.starts, x, self.certainty, self.binary)
