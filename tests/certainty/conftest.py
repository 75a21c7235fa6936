import numpy as np
import pytest

import doxa
from doxa.analyses.certainty.example import simulate


@pytest.fixture(scope="session")
def _simulated():
    return simulate(np.random.default_rng(0), 40)


@pytest.fixture
def trials(_simulated):
    """Forty simulated people in the paper's design."""
    return _simulated.copy()


@pytest.fixture
def unrated(trials):
    """For tests that need no regressions of certainty, which are the slow part."""
    return trials.drop(columns="certainty")


@pytest.fixture(scope="session")
def usual(_simulated):
    """The result for `trials` with the paper's learner. Tests must not change it."""
    return doxa.run("certainty", trials=_simulated, alpha=0.64, beta=0)
