import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doxa
from doxa.errors import InputError, LimitError


def refusal(trials, **params):
    with pytest.raises(InputError) as raised:
        doxa.run("certainty", trials=trials, **params)
    return raised.value


def test_duplicate_trial_numbers(trials):
    trials.loc[30, "trial"] = 2
    error = refusal(trials)
    assert "duplicate" in error.detail and "'run'" in error.detail
    assert (error.facts["column"], error.facts["value"], error.facts["row"]) == ("trial", 2, 32)


def test_a_feature_with_three_values(trials):
    trials.loc[0, "feature_colour"] = "blue"
    error = refusal(trials)
    assert (error.facts["column"], error.facts["value"]) == ("feature_colour", "blue")


@pytest.mark.parametrize("column", ["label", "response", "certainty"])
def test_a_one_two_coding_needs_true_values(trials, column):
    error = refusal(trials.assign(**{column: trials[column] + 1}))
    assert error.facts["column"] == column
    assert "true_values" in error.detail


def test_true_values_settles_the_coding(trials, usual):
    coded = trials.assign(**{name: 2 - trials[name] for name in ("label", "response", "certainty")})
    found = doxa.run("certainty", trials=coded, true_values=[1], alpha=0.64, beta=0)
    pd.testing.assert_frame_equal(found.tables["ranking"], usual.tables["ranking"])


@pytest.mark.parametrize("value", [1, 0.5, 3])
def test_a_certainty_that_never_varies(trials, value):
    error = refusal(trials.assign(certainty=value))
    assert error.facts["column"] == "certainty"
    assert "never varies" in error.detail


def test_a_rating_that_would_overflow(trials):
    trials["certainty"] = np.where(trials.index == 5, 1e200, trials["certainty"])
    assert refusal(trials).facts["row"] == 7


def test_no_way_to_score_a_trial(trials):
    assert refusal(trials.drop(columns="response")).facts["column"] == "response"
    assert "no trial has a response" in refusal(trials.assign(response=np.nan)).detail


def test_correct_that_contradicts_the_response(trials):
    assert "contradicts" in refusal(trials.assign(correct=1)).detail


def test_two_ratings_in_a_simultaneous_sequence(trials):
    assert "simultaneous" in refusal(trials, feedback="simultaneous").detail


@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 1},
        {"beta": -1},
        {"top": 0},
        {"features": ["label"]},
        {"grammar": "cnf"},
        {"covariates": ["Certainty"]},
        {"random_intercepts": "item"},
        {"random_intercepts": "participant,condition,sequence"},
    ],
)
def test_bad_parameters(trials, params):
    assert refusal(trials, **params).facts["parameter"] in params


def test_too_many_crossed_groups():
    person, trial = np.divmod(np.arange(30_000), 6)
    trials = pd.DataFrame({"participant": person, "condition": person + trial, "trial": trial})
    with pytest.raises(LimitError, match="crossed"):
        doxa.run("certainty", trials=trials.assign(correct=1, certainty=trial % 2))


BIT, MAYBE = st.integers(0, 1), st.sampled_from([0, 1, None])
ROW = st.tuples(
    st.integers(0, 3), st.integers(0, 2), BIT, BIT, BIT, MAYBE, st.sampled_from([0, 1, 5, None])
)


@given(st.lists(ROW, min_size=1, max_size=25), st.booleans(), st.sampled_from(["last", "first"]))
def test_any_small_table_is_refused_or_flagged(rows, binary, feedback):
    columns = ["participant", "condition", "feature1", "feature2", "label", "response", "certainty"]
    trials = pd.DataFrame(rows, columns=columns, dtype=float).assign(trial=range(len(rows)))
    if binary:
        trials["certainty"] = trials["certainty"].clip(upper=1)
    try:
        result = doxa.run("certainty", trials=trials, feedback=feedback)
    except InputError as error:
        assert error.facts["column"] in ("certainty", "response")
        return
    ranking = result.tables["ranking"].query("predictor != 'intercept_only'")
    sound = ranking[ranking["flag"].isin(["", "singular"])]
    assert np.isfinite(sound[["aic", "beta", "se_model", "p_within"]]).all(axis=None)
    assert sound["se"].notna().all() or "One participant" in " ".join(result.warnings)
    assert result.summary["best_predictor"] is None
    assert all(
        f"Flagged {flag}" in " ".join(result.warnings) for flag in set(ranking["flag"]) - {""}
    )
