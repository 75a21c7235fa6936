"""Products with raking's design matrix X, which is never formed.

X has a column for each category and a last column of ones. A person who answered a variable has
1[their category is c] − share(c) in its column c, and anyone else has 0, so weights w meet the
targets among those who answered exactly when those columns of Xᵀw vanish.

Variables are crossed into a few blocks, and a person is one cell of each. A pass over the people
then costs one look-up for each block rather than for each variable.

The kernels are plain loops, since Numba takes several times as long to compile array expressions.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from doxa.numerics.kernel import kernel

# A block's table should stay in the processor's cache, and cost little beside the people.
_MOST_CELLS, _PEOPLE_PER_CELL = 8192, 16


class Indicators(NamedTuple):
    """`cells` is (people, blocks). Cell `links[e, 0]` is in category `links[e, 1]`.

    Variable v has the categories from `starts[v]` to the next.
    """

    cells: np.ndarray
    cell_count: int
    links: np.ndarray
    starts: np.ndarray
    shares: np.ndarray


class Misfit(NamedTuple):
    """`shares` are the weighted ones, and `miss` is the furthest that one is from its target.

    `shortfall` is −Xᵀw/n, with 1 added to the last, and `norm` its length relative to `scale`.
    `answerers` is the least that is left of the first weight of those who answered a variable.
    """

    shares: np.ndarray
    shortfall: np.ndarray
    scale: np.ndarray
    miss: float
    norm: float
    answerers: float


def indicators(codes: np.ndarray, shares: Sequence[np.ndarray]) -> Indicators:
    """`codes` is (variables, people): a place in the variable's `shares`, or -1 for no answer.

    Each variable goes in the first block with room. No answer, where there is any, is its level 0.
    """
    people, extents, layout, starts = codes.shape[1], [1], [], [0]
    most, links = min(_MOST_CELLS, people // _PEOPLE_PER_CELL), 0
    for part, blank in zip(shares, (codes.min(axis=1) < 0).tolist(), strict=True):
        levels, block = len(part) + blank, 0
        while extents[block] > 1 and extents[block] * levels > most:
            block += 1
            if block == len(extents):
                extents.append(1)
        layout.append((block, extents[block], blank, levels))
        extents[block] *= levels
        starts.append(starts[-1] + len(part))
    for block, _, blank, levels in layout:
        links += extents[block] // levels * (levels - blank)
    firsts = np.array([0, *extents]).cumsum()
    cells, pairs = np.empty((people, len(extents)), np.uint32), np.empty((links, 2), np.uint32)
    _cross(codes, np.array(layout), firsts, cells, pairs)
    return Indicators(cells, int(firsts[-1]), pairs, np.array(starts), np.concatenate(shares))


def misfit(x: Indicators, sums: np.ndarray, first: np.ndarray) -> Misfit:
    """How far some `totals` are from their targets. `first` are those of the base weights."""
    shares, shortfall, scale = np.empty(len(x.shares)), np.empty(len(sums)), np.empty(len(sums))
    extent = _misfit(x.starts, x.shares, sums, first, shares, shortfall, scale)
    return Misfit(shares, shortfall, scale, *extent)


@kernel
def cell_values(x: Indicators, theta: np.ndarray) -> np.ndarray:
    """A table whose entries at a person's cells add up to their row of Xθ, less the intercept."""
    centred, table = np.zeros(len(theta)), np.zeros(x.cell_count)
    for v in range(len(x.starts) - 1):
        mean = 0.0
        for c in range(x.starts[v], x.starts[v + 1]):
            mean += x.shares[c] * theta[c]
        for c in range(x.starts[v], x.starts[v + 1]):
            centred[c] = theta[c] - mean
    for e in range(len(x.links)):
        table[x.links[e, 0]] += centred[x.links[e, 1]]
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
    table, sums, factors = cell_values(x, theta), np.zeros(x.cell_count), np.zeros(x.cell_count)
    cells, common, total, beyond = x.cells, math.exp(theta[-1]), 0.0, 0.0
    # A product of factors spares each person an exponential. Those that might overflow are NaN.
    for cell in range(len(table)):
        factors[cell] = math.exp(table[cell]) if abs(table[cell]) < 50 else math.nan
    for i in range(len(cells)):
        weight = base[i] * common
        for b in range(cells.shape[1]):
            weight *= factors[cells[i, b]]
        slopes[i] = weight
        if not low < weight < high:
            free = math.log(base[i]) + theta[-1]
            for b in range(cells.shape[1]):
                free += table[cells[i, b]]
            slopes[i] = weight = math.exp(free)
            if not low <= weight <= high:
                slopes[i], weight = 0.0, low if weight < low else high
                beyond += weight * (free - math.log(weight))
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
        weight = weights[i]
        total += weight
        for b in range(cells.shape[1]):
            sums[cells[i, b]] += weight
    return _by_category(x, sums, total)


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
    size = len(right)
    theta, direction, reached = np.zeros(size), np.zeros(size), np.zeros(size)
    first = last = 0.0
    for done in range(most_passes):
        norm = curvature = 0.0
        for c in range(size):
            norm += (right[c] - reached[c]) * (right[c] - reached[c]) / scale[c]
        if done == 0:
            first = last = norm
        if norm <= accuracy * accuracy * first:
            break
        for c in range(size):
            direction[c] = (right[c] - reached[c]) / scale[c] + norm / last * direction[c]
        last, product = norm, _hessian_times(x, slopes, direction)
        for c in range(size):
            product[c] += damping * scale[c] * direction[c]
            curvature += product[c] * direction[c]
        if not curvature > 0:
            break
        for c in range(size):
            theta[c] += norm / curvature * direction[c]
            reached[c] += norm / curvature * product[c]
    return theta


@numba.njit(inline="always")  # As a kernel of its own it would be compiled twice.
def _hessian_times(x: Indicators, slopes: np.ndarray, direction: np.ndarray) -> np.ndarray:
    table, sums, total = cell_values(x, direction), np.zeros(x.cell_count), 0.0
    cells, intercept = x.cells, direction[-1]
    for i in range(len(cells)):
        value = intercept
        for b in range(cells.shape[1]):
            value += table[cells[i, b]]
        value *= slopes[i]
        total += value
        for b in range(cells.shape[1]):
            sums[cells[i, b]] += value
    product = _by_category(x, sums, total)
    for v in range(len(x.starts) - 1):
        answered = 0.0
        for c in range(x.starts[v], x.starts[v + 1]):
            answered += product[c]
        for c in range(x.starts[v], x.starts[v + 1]):
            product[c] -= x.shares[c] * answered
    return product


@kernel
def _by_category(x: Indicators, cell_sums: np.ndarray, total: float) -> np.ndarray:
    sums = np.zeros(len(x.shares) + 1)
    for e in range(len(x.links)):
        sums[x.links[e, 1]] += cell_sums[x.links[e, 0]]
    sums[-1] = total
    for c in range(len(sums)):
        sums[c] /= len(x.cells)
    return sums


@kernel
def _cross(
    codes: np.ndarray, layout: np.ndarray, firsts: np.ndarray, cells: np.ndarray, links: np.ndarray
) -> None:
    """`firsts` has each block's first cell."""
    link = category = 0
    for v in range(len(codes)):
        block, stride, blank, levels = layout[v, 0], layout[v, 1], layout[v, 2], layout[v, 3]
        # The first variable of a block sets a person's cell, and the others move it.
        kept, start = (0, firsts[block]) if stride == 1 else (1, 0)
        for i in range(len(cells)):
            cells[i, block] = kept * cells[i, block] + start + (codes[v, i] + blank) * stride
        for cell in range(firsts[block + 1] - firsts[block]):
            place = cell // stride % levels - blank
            if place >= 0:
                links[link, 0], links[link, 1] = firsts[block] + cell, category + place
                link += 1
        category += levels - blank


@kernel
def _misfit(
    starts: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
    first: np.ndarray,
    shares: np.ndarray,
    shortfall: np.ndarray,
    scale: np.ndarray,
) -> tuple[float, float, float]:
    squares, miss, answerers = 0.0, 0.0, 1.0
    for v in range(len(starts) - 1):
        answered = at_first = 0.0
        for c in range(starts[v], starts[v + 1]):
            answered, at_first = answered + sums[c], at_first + first[c]
        answerers = min(answerers, answered / at_first)
        for c in range(starts[v], starts[v + 1]):
            scale[c], shares[c] = targets[c] * answered, sums[c] / answered
            gap = abs(shares[c] - targets[c])
            miss = max(miss, gap if gap <= 1 else 1.0)  # NaN must not pass for no miss.
    scale[-1] = 1.0
    for c in range(len(sums)):
        shortfall[c], scale[c] = scale[c] - sums[c], max(scale[c], sums[c])
        squares += shortfall[c] * shortfall[c] / scale[c]
    return miss, math.sqrt(squares), answerers
