"""Weighted shares, with standard errors that allow for the raking.

An estimate's error is about Σ wᵢzᵢ, where zᵢ is person i's influence on it, and 0 for anyone who
has no part in it. Raking removes whatever of z the margins explain, so z is replaced by its
residual e on the raking indicators, fitted with the base weights, and the variance is n/(n−1) times
the sum of squares of wᵢeᵢ about its mean. This is what R's survey package does after `calibrate`.

The residuals are never formed. Their sums of squares follow from cross-products, which cost one
pass over the ratings however many estimates there are.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import splu

from doxa.analyses.prevalence.beliefs import Beliefs, ratio, side_sums
from doxa.analyses.survey.calibration import Problem
from doxa.numerics.kernel import kernel

_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Shares:
    """An entry for each statement, NaN where nobody rated it. `low` to `high` is a 95% interval."""

    n: np.ndarray
    prevalence: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray
    unweighted: np.ndarray


class Design:
    """People's weights, and the raking that they came from, if any.

    The indicators X have for each variable a column for no answer, and then one for each category.
    The variable with the most categories comes last.
    """

    def __init__(self, weights: np.ndarray, raking: Problem | None = None) -> None:
        self.weights = weights
        self.problem = raking or Problem(np.empty((0, len(weights)), np.int16), [], weights)
        sizes = np.array([len(shares) + 1 for shares in self.problem.shares], int)
        self.constraints, self.columns = int((sizes - 2).sum()), int(sizes.sum())
        order = np.argsort(sizes, kind="stable")
        # Each variable's column for its first category.
        self.firsts = (sizes[order].cumsum() - sizes[order] + 1)[np.argsort(order)]

    def variances(
        self, beliefs: Beliefs, values: np.ndarray, centres: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        """Of an estimate for each statement, on which a rater's z is (value − centre) × scale.

        `values` is (raters, 2) and the others (statements, 2), by side. Σ wᵢzᵢ must be 0.
        """
        people, parts = len(self.weights), []
        for squares, crossed in self.cross_products(beliefs, values, centres, scales):
            parts.append(squares + self._regression.change(crossed) if self.columns else squares)
        return np.concatenate([[], *parts]).clip(min=0) * people / max(people - 1, 1)

    def cross_products(
        self, beliefs: Beliefs, values: np.ndarray, centres: np.ndarray, scales: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For some statements at a time: Σw²z², and pairs of zᵀX by the base weights and by w²."""
        step = max(_MOST_CELLS // max(self.columns, 1), 1)
        entries, sides = (
            (beliefs.person, beliefs.starts, beliefs.side),
            (centres.ravel(), scales.ravel()),
        )
        people = self.problem.codes, self.firsts, self.problem.base, self.weights
        for first in range(0, beliefs.statements, step):
            count = min(step, beliefs.statements - first)
            squares, crossed = np.zeros(count), np.zeros((count, self.columns, 2))
            scratch = np.empty(len(self.firsts), np.uint32)
            _add_products(*entries, values, *sides, *people, first, scratch, squares, crossed)
            yield squares, crossed

    @functools.cached_property
    def _regression(self) -> "_Regression":
        return _Regression(self)


def shares(design: Design, beliefs: Beliefs) -> Shares:
    """Each belief's weighted prevalence, with Wilson's interval at its effective size."""
    sums, people = side_sums(beliefs, design.weights), len(design.weights)
    n, total, p = sums.n.sum(axis=1), sums.weight.sum(axis=1), sums.prevalence
    held = np.tile([0.0, 1.0], (len(beliefs.person), 1))
    centres, scales = p.repeat(2), ratio(np.ones(1), total).repeat(2)
    variance = np.where(n > 1, design.variances(beliefs, held, centres, scales), np.nan)
    # Residuals understate the errors by the degrees of freedom that the margins took.
    freedom = max(people - 1 - design.constraints, 1) / max(people - 1, 1)
    # Where all agree the variance says nothing, and Kish's effective size stands in.
    inverse_size = np.where(
        sums.n.min(axis=1) == 0,
        ratio(sums.square_weight.sum(axis=1), total**2),
        ratio(variance / freedom, p * (1 - p)),
    )
    k = special.stdtrit(np.where(n > 1, n - 1, np.nan), 0.975) ** 2 * inverse_size
    centre, half = (p + k / 2) / (1 + k), np.sqrt(k * p * (1 - p) + k**2 / 4) / (1 + k)
    low, high = np.clip(centre - half, 0, p), np.clip(centre + half, p, 1)
    return Shares(n, p, np.sqrt(variance), low, high, ratio(sums.n[:, 1], n))


class _Regression:
    """Least squares on a design's indicators, with the base weights."""

    def __init__(self, design: Design) -> None:
        problem, size = design.problem, design.columns
        self.people, self.totals = len(design.weights), np.zeros(size)
        ties = []
        for number, (first, codes) in enumerate(zip(design.firsts, problem.codes, strict=True)):
            self.totals += np.bincount(first + codes, design.weights, size)
            # Raking did not fix how many gave no answer, so their coefficient is the others' mean.
            tie = np.r_[-1, problem.shares[number]]
            ties.append((np.full(len(tie), size + number), first - 1 + np.arange(len(tie)), tie))
        tied, to, by = map(np.concatenate, zip(*ties, strict=True))
        rows, columns, grams = _grams(design)
        self.square_gram = sparse.csr_array((grams[:, 1], (rows, columns)), (size, size))
        # The indicators are collinear. A vanishing ridge picks one of the equivalent fits.
        diagonal, every = np.bincount(rows, grams[:, 0] * (rows == columns), size), np.arange(size)
        ridge = 1e-11 * np.maximum(diagonal, problem.base.min())
        # Eliminating the categories that meet the fewest others first keeps the factors sparse.
        fewest_first = np.argsort(np.bincount(rows, minlength=size), kind="stable")
        place = np.r_[np.argsort(fewest_first), size + np.arange(len(ties))]
        where = place[np.r_[rows, every, tied, to]], place[np.r_[columns, every, to, tied]]
        system = sparse.csc_array((np.r_[grams[:, 0], ridge, by, by], where))
        self.place = place[:size]
        self.factors = splu(system, permc_spec="NATURAL", diag_pivot_thresh=0)

    def change(self, crossed: np.ndarray) -> np.ndarray:
        """What taking residuals does to the sums of squares, from their `cross_products`."""
        right = np.zeros((self.factors.shape[0], len(crossed)))
        right[self.place] = crossed[..., 0].T
        beta = self.factors.solve(right)[self.place]
        terms = beta * (self.square_gram @ beta - 2 * crossed[..., 1].T)
        return terms.sum(axis=0) - (self.totals @ beta) ** 2 / self.people


def _grams(design: Design) -> tuple[np.ndarray, ...]:
    """The rows, columns and pairs of values of XᵀX by the base weights and by w², where not 0.

    They are cross-products in which each category is a statement that its people rated. The last
    variable's rows, which may be very many, are a diagonal and the mirror of its columns.
    """
    codes, firsts, weights = design.problem.codes, design.firsts.astype(np.int32), design.weights
    last, people = firsts.argmax(), np.arange(len(weights), dtype=np.int32)
    rest, count = np.arange(len(firsts)) != last, int(firsts[last]) - 1
    side = np.ascontiguousarray(codes[rest].T, np.int32)
    side += firsts[rest]
    side *= 2
    starts = np.arange(len(people) + 1) * rest.sum()
    members, ones = Beliefs(people, starts, people, side.ravel(), count), np.ones(2 * count)
    own = np.arange(count, design.columns)
    sums = [np.bincount(codes[last] + 1, by, len(own)) for by in (design.problem.base, weights**2)]
    parts, done = [(own, own, np.column_stack(sums))], 0
    for _, crossed in design.cross_products(members, np.ones((len(people), 2)), 0 * ones, ones):
        rows, columns = np.nonzero(crossed[..., 0])
        values, rows, mirrored = crossed[rows, columns], rows + done, columns >= count
        parts += [(rows, columns, values), (columns[mirrored], rows[mirrored], values[mirrored])]
        done += len(crossed)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _add_products(
    person: np.ndarray,
    starts: np.ndarray,
    side: np.ndarray,
    values: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    codes: np.ndarray,
    firsts: np.ndarray,
    base: np.ndarray,
    weights: np.ndarray,
    first: int,
    columns: np.ndarray,
    squares: np.ndarray,
    crossed: np.ndarray,
) -> None:
    for i in range(len(person)):
        plain, square = base[person[i]], weights[person[i]] * weights[person[i]]
        for v in range(len(firsts)):
            columns[v] = firsts[v] + codes[v, person[i]]
        for entry in range(starts[i], starts[i + 1]):
            s = np.uint32(side[entry])
            row = (s >> 1) - first
            if 0 <= row < len(squares):
                z = (values[i, s & 1] - centres[s]) * scales[s]
                squares[row] += square * z * z
                for v in range(len(columns)):
                    column = columns[v]
                    crossed[row, column, 0] += plain * z
                    crossed[row, column, 1] += square * z
