import numpy as np
import pytest

from doxa.analyses.certainty.example import simulate


@pytest.fixture
def trials():
    """Forty simulated people in the paper's design."""
    return simulate(np.random.default_rng(0), 40)
