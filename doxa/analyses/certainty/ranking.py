"""Which predictors explain certainty best: one at a time, together, and person by person."""

from collections.abc import Callable, Mapping

import numpy as np

from doxa.analyses.certainty.mixed.individuals import individual_aics
from doxa.analyses.certainty.mixed.regression import UNUSABLE, Fit
from doxa.analyses.certainty.names import BASELINE, family, stem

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


def choose_joint(
    fits: Mapping[str, Fit], values: Callable[[str], np.ndarray]
) -> dict[str, np.ndarray]:
    """The best three of each family, less variants and linear combinations of those taken."""
    chosen: dict[str, np.ndarray] = {}
    for name in usable(fits):
        rivals = [stem(other) for other in chosen if family(other) == family(name)]
        if name == BASELINE or len(rivals) == _PER_FAMILY or stem(name) in rivals:
            continue
        together = chosen | {name: values(name)}
        if np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(list(together.values()))))[0] > 1e-8:
            chosen = together
    return {name: chosen[name] for name in sorted(chosen, key=family)}


class People:
    """The people who can have a regression of their own. Rows are sorted by `participant`."""

    def __init__(self, participant: np.ndarray, certainty: np.ndarray, binary: bool) -> None:
        starts = np.flatnonzero(np.diff(participant, prepend=-1))
        counts = np.diff(starts, append=len(participant))
        varies = np.maximum.reduceat(certainty, starts) > np.minimum.reduceat(certainty, starts)
        kept = varies & (counts >= LEAST_RATINGS)
        self.rows = np.flatnonzero(np.repeat(kept, counts))
        self.bounds = np.append(0, counts[kept]).cumsum().astype(np.uint32)
        self.certainty, self.binary = certainty[self.rows], binary

    def aics(self, predictor: np.ndarray) -> np.ndarray:
        if not self.rows.size:
            return np.empty(0)
        return individual_aics(self.bounds, predictor.take(self.rows), self.certainty, self.binary)
