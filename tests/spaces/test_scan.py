from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.errors import InputError, LimitError
from doxa.spaces import scan
from doxa.spaces.local import local_spaces


@given(st.integers(1, 400), st.integers(1, 6), st.integers(1, 50), st.integers(1, 200))
def test_a_scan_in_blocks_is_a_full_sort(n, k, count, block):
    # Small whole numbers make every product exact, and ties common.
    rng = np.random.default_rng([n, k, count])
    matrix, vectors = rng.integers(-3, 4, (n, 5)), rng.integers(-3, 4, (k, 5))
    with mock.patch.multiple(scan, _BLOCK_SCORES=block, cores=lambda: 5):
        rows, scores = scan.largest_products(matrix.astype(np.float32), vectors * 1.0, count)
    products = vectors @ matrix.T
    np.testing.assert_array_equal(rows, np.argsort(-products, kind="stable")[:, :count])
    np.testing.assert_array_equal(scores, np.take_along_axis(products, rows, axis=1))


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_scores_are_products_with_weights_of_any_size(install, size):
    install({"east": [2, 0], "north": [0, 5], "west": [-1, 0]})
    near = local_spaces().nearest(None, size * np.array([[3, 4]]), 10)
    assert near.words == [["north", "east", "west"]]
    np.testing.assert_allclose(near.scores, size * np.array([[4, 3, -3]]), rtol=1e-6)


@pytest.mark.parametrize(
    ("vectors", "count", "error", "message"),
    [
        ([[1, 2, 3]], 1, InputError, "has 2 dimensions"),
        ([[1, np.nan]], 1, InputError, "finite"),
        ([[1, 2]], 0, InputError, "1 or more"),
        (np.ones((600_000, 2)), 2, LimitError, "1,000,000"),
    ],
)
def test_bad_queries_are_refused(install, vectors, count, error, message):
    install({"east": [1, 0], "north": [0, 1]})
    with pytest.raises(error, match=message):
        local_spaces().nearest(None, vectors, count)
