"""A mixed regression's residuals by person: cluster-robust errors, and each one's loss.

Person i moves the coefficients by vᵢ = Cov·Xᵢ'(y − fitted)/σ², with σ = 1 if logistic. With hᵢ
their share of the rows, (vᵢ − hᵢΣv)/(1 − hᵢ) approximates the change from leaving them out, and the
variance is the jackknife's: (G − 1)/G times the sum of those squares over the G people.
"""

import numpy as np

from doxa.analyses.certainty.mixed.groups import Cells
from doxa.analyses.certainty.mixed.optimum import Optimum


class Sandwich:
    """`person`, `y`: (rows,), sorted by cell."""

    def __init__(self, cells: Cells, person: np.ndarray, y: np.ndarray, binary: bool) -> None:
        self._cells, self._y, self._binary = cells, y, binary
        # A person's rows lie in a few runs, and summing those first is several times quicker.
        self._runs = np.flatnonzero(np.diff(person, prepend=-1))
        _, self._person = np.unique(person[self._runs], return_inverse=True)
        self._shares = self._by_person(np.ones(len(y))) / len(y)

    def errors_and_losses(self, best: Optimum, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`x`: (terms, rows), the constant first. Gives (terms,), NaN for one person; (people,)."""
        cells, people = self._cells, len(self._shares)
        fitted = best.coefficients @ x + cells.at_cells(best.intercepts).repeat(cells.counts)
        if self._binary:
            log_normaliser = np.maximum(fitted, 0) + np.log(1 + np.exp(-np.abs(fitted)))
            residuals = self._y - np.exp(fitted - log_normaliser)
            losses = 2 * (log_normaliser - self._y * fitted)
        else:
            residuals = self._y - fitted
            losses = residuals * residuals
        errors = np.full(len(x), np.nan)
        if people > 1:
            scores = np.array([self._by_person(term * residuals) for term in x])
            scores -= self._shares * scores.sum(axis=1, keepdims=True)
            # Under separation the covariance is unbounded, and the errors are not reported.
            with np.errstate(over="ignore", invalid="ignore"):
                changes = best.covariance @ scores / (best.residual_variance * (1 - self._shares))
                errors = np.sqrt((people - 1) / people * np.square(changes).sum(axis=1))
        return errors, self._by_person(losses)

    def _by_person(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._person, np.add.reduceat(values, self._runs))
