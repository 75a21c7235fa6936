"""Products with raking's design matrix X, which is never formed.

X has a column for each category and a last column of ones. A person who answered a variable has
1[their category is c] − share(c) in its column c, and anyone else has 0, so weights w meet the
targets among those who answered exactly when those columns of Xᵀw vanish.

Variables are crossed into a few blocks, and a person is one cell of each. A pass over the people
then costs one look-up for each block rather than for each variable.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

# A block's table should stay in the processor's cache, and cost little beside the people.
_MOST_CELLS, _PEOPLE_PER_CELL = 8192, 16

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")


class Indicators(NamedTuple):
    """`cells` is (people, blocks). Cell `link_cells[e]` is in category `link_categories[e]`."""

    cells: np.ndarray
    cell_count: int
    link_cells: np.ndarray
    link_categories: np.ndarray
    variables: np.ndarray
    shares: np.ndarray


class Misfit(NamedTuple):
    """`shares` are the weighted ones, and `miss` is the furthest that one is from its target.

    `shortfall` is −Xᵀw/n, with 1 added to the last, and `norm` its length relative to `scale`.
    `answerers` is the least that is left of the first weight of those who answered a variable.
    """

    shares: np.ndarray
    miss: float
    shortfall: np.ndarray
    scale: np.ndarray
    norm: float
    answerers: float


def indicators(codes: np.ndarray, shares: Sequence[np.ndarray]) -> Indicators:
    """`codes` is (variables, people): a place in the variable's `shares`, or -1 for no answer."""
    sizes = np.array([len(part) for part in shares])
    most = min(_MOST_CELLS, codes.shape[1] // _PEOPLE_PER_CELL)
    return Indicators(*_cross(codes, sizes, most), np.concatenate(shares))


@kernel
def _cross(
    codes: np.ndarray, sizes: np.ndarray, most: int
) -> tuple[np.ndarray, int, np.ndarray, np.ndarray, np.ndarray]:
    """Put each variable in the first block with room. No answer, where there is any, is level 0."""
    count, people = codes.shape
    block, stride = np.zeros(count, np.int64), np.zeros(count, np.int64)
    extent, blanks = np.ones(count, np.int64), np.zeros(count, np.int64)
    for v in range(count):
        blank = False
        for i in range(people):
            blank |= codes[v, i] < 0
        blanks[v] = blank
        while extent[block[v]] > 1 and extent[block[v]] * (sizes[v] + blanks[v]) > most:
            block[v] += 1
        stride[v] = extent[block[v]]
        extent[block[v]] *= sizes[v] + blanks[v]
    blocks, links = block.max() + 1, 0
    start = np.zeros(blocks + 1, np.int64)
    for b in range(blocks):
        start[b + 1] = start[b] + extent[b]
    for v in range(count):
        links += extent[block[v]]

    cells = np.empty((people, blocks), np.uint32)
    for i in range(people):
        for b in range(blocks):
            cells[i, b] = start[b]
    link_cells, link_categories = np.empty(links, np.uint32), np.empty(links, np.uint32)
    variables, links, first = np.empty(sizes.sum(), np.uint32), 0, 0
    for v in range(count):
        b, step, blank = block[v], stride[v], blanks[v]
        for i in range(people):
            cells[i, b] += (codes[v, i] + blank) * step
        for cell in range(extent[b]):
            category = cell // step % (sizes[v] + blank) - blank
            if category >= 0:
                link_cells[links], link_categories[links] = start[b] + cell, first + category
                links += 1
        variables[first : first + sizes[v]] = v
        first += sizes[v]
    return cells, start[blocks], link_cells[:links], link_categories[:links], variables


@kernel
def cell_values(x: Indicators, theta: np.ndarray) -> np.ndarray:
    """A table whose entries at a person's cells add up to their row of Xθ, less the intercept."""
    means, table = _by_variable(x, x.shares * theta[:-1]), np.zeros(x.cell_count)
    for e in range(len(x.link_cells)):
        c = x.link_categories[e]
        table[x.link_cells[e]] += theta[c] - means[c]
    return table


@kernel
def weigh(
    x: Indicators,
    theta: np.ndarray,
    base: np.ndarray,
    low: float,
    high: float,
    weights: np.ndarray,
    slopes: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Fill in w = base·exp(Xθ), held within its bounds, and its slope in Xθ.

    Returns the mean of w's integral in Xθ, and `totals` of w.
    """
    table, sums = cell_values(x, theta), np.zeros(x.cell_count)
    cells, common, total, beyond = x.cells, np.exp(theta[-1]), 0.0, 0.0
    # A product of factors spares each person an exponential. Those that might overflow are NaN.
    factors = np.empty(len(table))
    for cell in range(len(table)):
        factors[cell] = np.exp(table[cell]) if abs(table[cell]) < 50 else np.nan
    for i in range(len(cells)):
        weight = base[i] * common
        for b in range(cells.shape[1]):
            weight *= factors[cells[i, b]]
        slopes[i] = weight
        if not low < weight < high:
            free = np.log(base[i]) + theta[-1]
            for b in range(cells.shape[1]):
                free += table[cells[i, b]]
            unbounded = np.exp(free)
            weight = min(max(unbounded, low), high)
            slopes[i] = weight if weight == unbounded else 0.0
            beyond += 0.0 if weight == unbounded else weight * (free - np.log(weight))
        weights[i] = weight
        total += weight
        for b in range(cells.shape[1]):
            sums[cells[i, b]] += weight
    return (total + beyond) / len(cells), _by_category(x, sums, total)


@kernel
def totals(x: Indicators, weights: np.ndarray) -> np.ndarray:
    """Each category's weight and, last, everyone's, divided by the number of people."""
    sums, cells, total = np.zeros(x.cell_count), x.cells, 0.0
    for i in range(len(cells)):
        total += weights[i]
        for b in range(cells.shape[1]):
            sums[cells[i, b]] += weights[i]
    return _by_category(x, sums, total)


@kernel
def misfit(x: Indicators, sums: np.ndarray, first: np.ndarray) -> Misfit:
    """How far some `totals` are from their targets. `first` are those of the base weights."""
    answered, at_first = _by_variable(x, sums[:-1]), _by_variable(x, first[:-1])
    shares, shortfall, scale = np.empty(len(answered)), np.empty(len(sums)), np.empty(len(sums))
    squares, miss, answerers = 0.0, 0.0, 1.0
    for c in range(len(sums)):
        goal = 1.0
        if c < len(shares):
            goal, shares[c] = x.shares[c] * answered[c], sums[c] / answered[c]
            gap = abs(shares[c] - x.shares[c])
            miss = max(miss, gap if gap <= 1 else 1.0)  # NaN must not pass for no miss.
            answerers = min(answerers, answered[c] / at_first[c])
        shortfall[c], scale[c] = goal - sums[c], max(goal, sums[c])
        squares += shortfall[c] ** 2 / scale[c]
    return Misfit(shares, miss, shortfall, scale, np.sqrt(squares), answerers)


@kernel
def damped_solve(
    x: Indicators,
    slopes: np.ndarray,
    scale: np.ndarray,
    damping: float,
    right: np.ndarray,
    accuracy: float,
    most_passes: int,
) -> np.ndarray:
    """Solve (Xᵀ·diag(slopes)·X/n + damping·diag(scale))·θ = right, by conjugate gradients."""
    size, cells = len(right), x.cells
    theta, direction, residual = np.zeros(size), np.zeros(size), right.copy()
    first = last = 0.0
    for done in range(most_passes):
        norm = 0.0
        for c in range(size):
            norm += residual[c] ** 2 / scale[c]
        if done == 0:
            first = last = norm
        if norm <= accuracy**2 * first:
            break
        for c in range(size):
            direction[c] = residual[c] / scale[c] + norm / last * direction[c]
        last = norm

        table, sums, total = cell_values(x, direction), np.zeros(x.cell_count), 0.0
        intercept = direction[-1]
        for i in range(len(cells)):
            value = intercept
            for b in range(cells.shape[1]):
                value += table[cells[i, b]]
            value *= slopes[i]
            total += value
            for b in range(cells.shape[1]):
                sums[cells[i, b]] += value
        product = _by_category(x, sums, total)
        answered, curvature = _by_variable(x, product[:-1]), 0.0
        for c in range(size):
            goal = x.shares[c] * answered[c] if c < len(answered) else 0.0
            product[c] += damping * scale[c] * direction[c] - goal
            curvature += product[c] * direction[c]
        if not curvature > 0:
            break
        for c in range(size):
            theta[c] += norm / curvature * direction[c]
            residual[c] -= norm / curvature * product[c]
    return theta


@kernel
def _by_category(x: Indicators, cell_sums: np.ndarray, total: float) -> np.ndarray:
    sums = np.zeros(len(x.shares) + 1)
    for e in range(len(x.link_cells)):
        sums[x.link_categories[e]] += cell_sums[x.link_cells[e]]
    sums[-1] = total
    for c in range(len(sums)):
        sums[c] /= len(x.cells)
    return sums


@kernel
def _by_variable(x: Indicators, values: np.ndarray) -> np.ndarray:
    """For each category, the sum of `values` over its variable."""
    sums, spread = np.zeros(x.variables[-1] + 1), np.zeros(len(values))
    for c in range(len(values)):
        sums[x.variables[c]] += values[c]
    for c in range(len(values)):
        spread[c] = sums[x.variables[c]]
    return spread
