import numpy as np
import pytest

import doxa
from doxa.analyses.certainty.example import simulate


def warning(trials, words, **params):
    warnings = doxa.run("certainty", trials=trials, **params).warnings
    return next((text for text in warnings if words in text), "")


@pytest.fixture
def rated():
    """Ratings from 1 to 5, and no features."""
    return simulate(np.random.default_rng(0), 20, binary=False).filter(regex="^(?!feature)")


def test_correct_that_overrules_label_and_response(rated):
    rated["correct"] = rated["label"] == rated["response"]
    assert not warning(rated, "disagrees")
    rated.loc[:2, "correct"] = ~rated["correct"]
    assert "in 3 trials" in warning(rated, "disagrees")
    assert not warning(rated.assign(response=rated["response"].map("fj".__getitem__)), "disagrees")


def test_a_slip_among_the_ratings(rated):
    assert not warning(rated, "far from the rest")
    rated["certainty"] += np.random.default_rng(0).random(len(rated))
    rated.loc[3, "certainty"] = 452
    assert "such as 452" in warning(rated, "far from the rest")


def test_one_rating_repeated_through_each_sequence(rated):
    assert not warning(rated, "never changes")
    rated["certainty"] = rated.groupby("participant")["certainty"].transform("last")
    result = doxa.run("certainty", trials=rated)
    assert any("'simultaneous'" in text for text in result.warnings)
    assert "provisional" in result.finding
    assert not warning(rated, "never changes", feedback="simultaneous")


def test_responses_coded_against_the_labels(trials):
    unrated = trials.drop(columns="certainty")
    assert not warning(unrated, "coded alike")
    assert warning(unrated.assign(response=1 - trials["response"]), "coded alike")


def test_collinear_joint_predictors(usual):
    result = usual
    vif = result.tables["joint"].set_index("predictor")["vif"].iloc[1:]
    x = result.tables["predictors"][vif.index]
    x = (x - x.mean()).to_numpy()
    left = np.linalg.lstsq(x[:, :-1], x[:, -1])[1][0]
    assert vif.iloc[-1] == pytest.approx(x[:, -1] @ x[:, -1] / left)
    assert any("VIF" in text and repr(vif.idxmax()) in text for text in result.notes)
