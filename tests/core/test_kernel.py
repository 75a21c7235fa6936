import os

import numpy as np
import pytest

from doxa.numerics.kernel import kernel


@kernel
def element(values, index):
    return values[index]


@pytest.mark.kernels
def test_a_kernel_checks_bounds_only_when_numba_is_asked_to():
    # Past the end of the view, but within the memory of its array.
    view = np.arange(4.0)[:2]
    if os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        with pytest.raises(IndexError):
            element(view, 2)
    else:
        assert element(view, 2) == 2
