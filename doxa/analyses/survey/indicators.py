"""Raking's design matrix, as a product of two sparse ones.

Variables are crossed into a few blocks, and a person is in one cell of each. The matrix of people
by categories is `cells @ links`, so a product with it costs each person one step for each block
rather than for each variable.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

# A block's table should stay in the processor's cache, and cost little beside the people.
_MOST_CELLS, _PEOPLE_PER_CELL = 8192, 16


def indicator_matrices(
    codes: np.ndarray, sizes: Sequence[int]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """`cells`: (people, cells), and `links`: (cells, categories + 1), whose last is the intercept.

    `codes`: (variables, people), an index among the variable's `sizes`, or -1 for no answer.
    """
    people, starts = codes.shape[1], np.r_[0, np.cumsum(sizes)]
    skipped = (codes.min(axis=1) < 0).tolist()
    levels = [size + blank for size, blank in zip(sizes, skipped, strict=True)]
    blocks = _blocks(levels, min(_MOST_CELLS, people // _PEOPLE_PER_CELL))
    index, first, links = np.empty((people, len(blocks)), np.int32), 0, []
    for number, block in enumerate(blocks):
        shape = [levels[v] for v in block]
        cell, own = np.zeros(people, np.int32), first + np.arange(math.prod(shape))
        for v, level in zip(block, np.unravel_index(own - first, shape), strict=True):
            cell *= levels[v]
            cell += codes[v] + skipped[v]
            category = level - skipped[v]
            links.append(np.array([own, starts[v] + category])[:, category >= 0])
        if number == 0:
            links.append(np.array([own, np.full(len(own), starts[-1])]))
        index[:, number], first = first + cell, first + len(own)
    pointers = np.arange(0, index.size + 1, len(blocks), dtype=np.int32)
    cells = sparse.csr_array((np.ones(index.size), index.ravel(), pointers), (people, first))
    rows, columns = np.hstack(links)
    return cells, sparse.csr_array((np.ones(len(rows)), (rows, columns)), (first, starts[-1] + 1))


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
