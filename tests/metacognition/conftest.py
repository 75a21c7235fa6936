import numpy as np
import pytest

from validity.metacognition import Design


@pytest.fixture
def trials():
    """Eight simulated people, with two choices coded 0 and 1, and four ratings."""
    return Design(people=8, trials=80).simulate(np.random.default_rng(1))
