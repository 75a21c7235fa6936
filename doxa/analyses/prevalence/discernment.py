"""How well people tell true statements from false, and how readily they believe either.

Every measure is a function of the weighted means of five numbers that each person has. A
difference between two waves, or two groups of statements, is a sum of such `Term`s over the people
who are in both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from doxa.analyses.prevalence.beliefs import Beliefs
from doxa.analyses.survey.design import Design, of_rows
from doxa.analyses.survey.means import ALPHA, Estimates
from doxa.numerics.contrasts import ratio, two_sided_p

MEASURES = np.array(["discernment", "bias", "share", "d_prime", "criterion"])
# From the mean false and true ratings, the share, and the z of false alarms and of hits.
_COEFFICIENTS = np.array(
    [
        [-1, 0.5, 0, 0, 0],
        [1, 0.5, 0, 0, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, -1, -0.5],
        [0, 0, 0, 1, -0.5],
    ]
)
_SHARE, _RATES = 2, slice(3, 5)


@dataclass(frozen=True)
class Term:
    """`means`: (people, 5), in the order of the rows of `_COEFFICIENTS`.

    All but the share are NaN for someone who did not rate both true and false statements.
    """

    beliefs: Beliefs
    means: np.ndarray
    sign: int = 1

    def __neg__(self) -> "Term":
        return replace(self, sign=-self.sign)


@dataclass(frozen=True)
class Measured:
    """The `MEASURES`, and for each term its signed mean `ratings` and `prevalences`.

    Those are (terms, statements), and NaN for a statement that is not in the term.
    """

    estimates: Estimates
    ratings: np.ndarray
    prevalences: np.ndarray

    def __sub__(self, other: "Measured") -> "Measured":
        return Measured(
            self.estimates - other.estimates,
            np.vstack([self.ratings, -other.ratings]),
            np.vstack([self.prevalences, -other.prevalences]),
        )


def term_of(beliefs: Beliefs) -> Term:
    counts = beliefs.rated_by_truth * beliefs.rated_by_truth.all(axis=1, keepdims=True)
    centred = beliefs.rating - 50
    ratings = ratio(beliefs.by_truth(centred), counts)
    # A rating of exactly 50 counts as half a yes.
    rates = (ratio(beliefs.by_truth(np.sign(centred)), counts) + 1) / 2
    return Term(beliefs, np.column_stack([ratings, ratio(beliefs.count, beliefs.rated), rates]))


def measure(
    design: Design, terms: Sequence[Term], members: Sequence[np.ndarray | None]
) -> list[Measured]:
    """The sum of the terms, in each set of people. None is everyone."""
    present = ~np.isnan(sum(term.means for term in terms))
    matrices = [
        [term.beliefs.sparse(term.beliefs.rating), term.beliefs.sparse(term.beliefs.held)]
        for term in terms
    ]
    measured = []
    for rows in members:
        weights, inside = of_rows(design.weights, rows), of_rows(present, rows)
        by_statement = np.empty((2, len(terms), terms[0].beliefs.shape[1]))
        for index, term in enumerate(terms):
            own = np.array([inside[:, 0], inside[:, _SHARE]]) * weights
            totals = own @ of_rows(term.beliefs.present, rows)
            sums = [w @ of_rows(m, rows) for w, m in zip(own, matrices[index], strict=True)]
            by_statement[:, index] = term.sign * ratio(np.array(sums), totals)
        measured.append(Measured(_estimates(design, terms, inside, rows), *by_statement))
    return measured


def overall_gap(discernment: pd.DataFrame) -> pd.Series:
    """Everyone's discernment in the first wave, as a `difference`, if the summary has it."""
    return discernment.iloc[0].rename({"estimate": "difference"})


def rates_agree(difference: np.ndarray, p: np.ndarray) -> np.ndarray:
    """For each of the `MEASURES`. Discernment needs d′ to differ alike, and bias the criterion."""
    # The criterion falls as bias rises.
    alike = difference[:2] * difference[_RATES] * [1, -1] > 0
    return np.r_[alike & (p[_RATES] < ALPHA), True, True, True]


def general_test(
    found: Measured, factual: np.ndarray, with_share: bool = False
) -> dict[str, np.ndarray]:
    """The test of a difference that takes the statements, like the people, for a sample."""
    gap, spread = _statement_variance(found.ratings, factual.astype(int))
    share = (np.nan, np.nan)
    if with_share:
        share = _statement_variance(found.prevalences, np.zeros(len(factual), int))
    variance = np.array([gap, gap / 4, share[0], np.nan, np.nan])
    spreads = np.array([spread, spread / 16, share[1], np.nan, np.nan])
    estimates = found.estimates
    people = estimates.se**2
    total = np.where(people + variance > 1e-18, people + variance, np.nan)
    df = ratio(total**2, people**2 / estimates.df + spreads)
    p = two_sided_p(estimates.value / np.sqrt(total), df)
    return {"se_statements": np.sqrt(variance), "p_general": p}


def _estimates(
    design: Design, terms: Sequence[Term], present: np.ndarray, rows: np.ndarray | None
) -> Estimates:
    """`present`: (rows, 5). The errors of d′ and the criterion come by the delta method."""
    w = of_rows(design.weights, rows)
    n, total, square = np.array([np.ones(len(w)), w, w * w]) @ present
    value, influence, defined = np.zeros(5), np.zeros(present.shape), total > 0
    for term in terms:
        own = np.where(present, of_rows(term.means, rows), 0)
        mean = np.nan_to_num(ratio(w @ own, total))
        deviations, derivative = own - present * mean, np.nan_to_num(ratio(1, total))
        # A rate of 0 or 1 has no z.
        defined[_RATES] &= (np.abs(mean[_RATES] - 0.5) < 0.5 - 1e-12).all()
        mean[_RATES] = z = special.ndtri(mean[_RATES].clip(1e-12, 1 - 1e-12))
        derivative[_RATES] *= np.sqrt(2 * np.pi) * np.exp(z**2 / 2)
        value += term.sign * mean @ _COEFFICIENTS
        influence += deviations @ (term.sign * derivative[:, None] * _COEFFICIENTS)
    value, df = np.where(defined, [value, design.degrees_of_freedom(n, present, rows)], np.nan)
    errors = design.errors(influence, rows)
    moments = np.array([total * (w @ influence**2), (w * w) @ influence**2])
    return Estimates(value, errors, n.astype(int), df, ratio(total**2, square), moments)


def _statement_variance(means: np.ndarray, kinds: np.ndarray) -> tuple[float, float]:
    """The variance from sampling statements, and Satterthwaite's Σ variance²/df of its parts.

    `means`: (terms, statements) are averaged within each of the `kinds`, and summed. Statements
    that are in the same terms are one stratum, so that those in both sides are taken in pairs.
    """
    rated = ~np.isnan(means)
    counts = np.array([np.bincount(kinds, row) for row in rated])
    if counts.min() < 2:
        return np.nan, np.nan
    used = rated.any(axis=0)
    contributions = np.nansum(means / counts[:, kinds], axis=0)[used]
    strata = (kinds + 2 ** np.arange(1, len(means) + 1) @ rated)[used]
    sizes = np.bincount(strata)
    centred = contributions - ratio(np.bincount(strata, contributions), sizes)[strata]
    parts = ratio(sizes * np.bincount(strata, centred**2), sizes - 1)
    return np.nansum(parts), np.nansum(ratio(parts**2, sizes - 1))
