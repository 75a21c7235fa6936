"""Raking's design matrix, as a product of two sparse ones.

Variables are crossed into a few blocks, and a person is in one cell of each. The matrix of people
by categories is `cells @ links`, so a product with it costs each person one step for each block
rather than for each variable.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

# A block's table should stay in the processor's cache, and cost little beside the people.
_MOST_CELLS, _PEOPLE_PER_CELL = 8192, 16


class Indicators:
    """Z = `cells`: (people, cells) @ `links`: (cells, categories + 1). The last is the intercept.

    `codes`: (variables, people), an index among the variable's `sizes`, or -1 for no answer.
    """

    def __init__(self, codes: np.ndarray, sizes: Sequence[int]) -> None:
        self._index, self.links = _cross(codes, sizes)
        blocks, people = self._index.shape
        pointers = np.arange(0, blocks * people + 1, blocks, dtype=np.int32)
        entries = np.ones(blocks * people), np.stack(list(self._index), axis=1).ravel(), pointers
        self.cells = sparse.csr_array(entries, (people, self.links.shape[0]))
        self._cells_t, self._links_t = self.cells.T, self.links.T

    def times(self, theta: np.ndarray) -> np.ndarray:
        """Zθ: (people,)."""
        return self.cells @ (self.links @ theta)

    def by_cell(self, weights: np.ndarray) -> np.ndarray:
        return self._cells_t @ weights

    def totals(self, by_cell: np.ndarray) -> np.ndarray:
        """Zᵀw: (categories + 1,), from the sums of w."""
        return self._links_t @ by_cell

    def gram_product(
        self, weights: np.ndarray, by_cell: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """The product with Zᵀ·diag(weights)·Z."""
        if len(self._index) > 2:
            return lambda theta: self.totals(self.by_cell(weights * self.times(theta)))
        # Cells of one block share nobody. So one block needs only its cells' sums, and two their
        # cross-tabulation besides, which takes half the passes over the people.
        tables = []
        if len(self._index) == 2:
            table = sparse.coo_array((weights, tuple(self._index)), (len(by_cell),) * 2)
            tables = [table, table.T]

        def product(theta: np.ndarray) -> np.ndarray:
            values = self.links @ theta
            return self.totals(sum((table @ values for table in tables), by_cell * values))

        return product


def _cross(codes: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, sparse.csr_array]:
    """Each person's cell in each block, (blocks, people), and the cells' links."""
    people, starts = codes.shape[1], np.r_[0, np.cumsum(sizes)]
    skipped = (codes.min(axis=1) < 0).tolist()
    levels = [size + blank for size, blank in zip(sizes, skipped, strict=True)]
    blocks = _blocks(levels, min(_MOST_CELLS, people // _PEOPLE_PER_CELL))
    index, first, links = np.empty((len(blocks), people), np.int32), 0, []
    for number, block in enumerate(blocks):
        shape = [levels[v] for v in block]
        cell, own = np.zeros(people, np.int16), first + np.arange(math.prod(shape))
        for v, level in zip(block, np.unravel_index(own - first, shape), strict=True):
            cell *= levels[v]
            cell += codes[v] + skipped[v]
            category = level - skipped[v]
            links.append(np.array([own, starts[v] + category])[:, category >= 0])
        if number == 0:
            links.append(np.array([own, np.full(len(own), starts[-1])]))
        index[number], first = np.int32(first) + cell, first + len(own)
    rows, columns = np.hstack(links)
    return index, sparse.csr_array((np.ones(len(rows)), (rows, columns)), (first, starts[-1] + 1))


def _blocks(levels: Sequence[int], most_cells: int) -> list[list[int]]:
    """Each variable goes in the first block with room for it."""
    blocks: list[list[int]] = []
    for variable, count in enumerate(levels):
        for block in blocks:
            if count * math.prod(levels[v] for v in block) <= most_cells:
                block.append(variable)
                break
        else:
            blocks.append([variable])
    return blocks
