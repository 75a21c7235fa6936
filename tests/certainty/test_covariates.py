import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.analyses.certainty.example import simulate
from doxa.codec import decode, encode
from tests.sharding import as_on_workers

BOTH = ["rt", "block"]


def run(trials, covariates=BOTH, **params):
    return doxa.run("certainty", trials=trials, covariates=covariates, **params)


def warned(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.fixture
def rated():
    """Certainty falls by 2 with each unit of `rt`, and is 3 higher in block b."""
    rng = np.random.default_rng(0)
    trials = simulate(rng, 30, binary=False).filter(regex="^(?!feature)")
    rt, block = rng.normal(5, 0.5, len(trials)), rng.choice(list("cab"), len(trials))
    return trials.assign(
        rt=rt, block=block, certainty=trials["certainty"] - 2 * rt + 3 * (block == "b")
    )


def test_with_no_intercepts_left_it_is_least_squares(rated):
    one = rated.assign(participant="p", condition="c", trial=range(len(rated)))
    result = run(one)
    x = result.tables["predictors"]["local_accuracy_2"]
    terms = np.column_stack([(x - x.mean()) / x.std(), one["rt"], pd.get_dummies(one["block"])])
    coefficients, squares = np.linalg.lstsq(terms.astype(float), one["certainty"])[:2]
    ranking = result.tables["ranking"].set_index("predictor")
    assert ranking["beta"]["local_accuracy_2"] == pytest.approx(coefficients[0])
    aic = len(one) * (1 + np.log(2 * np.pi * squares[0] / len(one))) + 2 * 6
    assert ranking["aic"]["local_accuracy_2"] == pytest.approx(aic)
    assert np.isnan(ranking["beta"]["intercept_only"])


def test_their_effects_are_in_the_joint_table_and_travel_to_workers(rated, monkeypatch):
    as_on_workers(monkeypatch)
    result = run(rated, ["RT", "block"])
    joint = result.tables["joint"].query("family == 'covariate'")
    assert joint["predictor"].tolist() == ["RT", "block = b", "block = c"]
    np.testing.assert_allclose(joint["beta"], [-2 * rated["rt"].std(), 3, 0], atol=0.2)
    assert "beyond RT, block and" in result.finding and "RT and block" in result.methods


def test_rows_with_an_empty_covariate_are_left_out_but_their_feedback_counts(rated):
    gaps = rated.index % 7 == 0
    result = run(rated.assign(rt=rated["rt"].mask(gaps)))
    expected = run(rated.assign(certainty=rated["certainty"].mask(gaps)))
    pd.testing.assert_frame_equal(result.tables["ranking"], expected.tables["ranking"])
    assert warned(result, "empty covariate") and not warned(result, "no certainty")


def test_covariates_that_add_nothing_are_dropped(rated):
    result = run(rated.assign(ms=1000 * rated["rt"], site=4), [*BOTH, "ms", "site"])
    pd.testing.assert_frame_equal(result.tables["ranking"], run(rated).tables["ranking"])
    assert warned(result, "dropped: 'ms', 'site'")


def test_declared_columns_can_be_covariates(rated):
    result = run(rated, ["trial", "condition", "response"])
    ranking = result.tables["ranking"].set_index("predictor")
    assert (ranking["flag"]["trial"], ranking["in_best_set"]["trial"]) == ("collinear", False)
    assert (result.tables["joint"]["family"] == "covariate").sum() == 1 + 9 + 1


def test_a_category_with_one_answer_leaves_the_other_slopes(trials):
    rare = (trials.index % 100 == 0) & (trials["certainty"] == 1)
    trials = trials.filter(regex="^(?!feature)").assign(rare=rare.astype(int))
    found = run(trials, ["rare"]).tables["ranking"]
    expected = run(trials.assign(certainty=trials["certainty"].mask(rare)), None).tables["ranking"]
    assert found["predictor"].tolist() == expected["predictor"].tolist()
    np.testing.assert_allclose(found[["beta", "se"]], expected[["beta", "se"]], rtol=0.02)


def test_with_simultaneous_feedback_a_sequence_has_one_value():
    trials = simulate(np.random.default_rng(0), 40, predictor="map", feedback="simultaneous")
    age = pd.Series(trials.index // 24 % 7 + 20.0)
    repeated, once = (
        run(trials.assign(age=values), ["age"], feedback="simultaneous").tables["ranking"]
        for values in (age, age.where(trials["trial"] == 24))
    )
    pd.testing.assert_frame_equal(repeated, once)
    with pytest.raises(doxa.InputError, match="differs from another value"):
        run(trials.assign(age=trials.index), ["age"], feedback="simultaneous")


def test_predictions_use_them(rated):
    model = decode(encode(doxa.fit("certainty", trials=rated, covariates=BOTH)))

    def predict(rows):
        return doxa.predict(model, rows=rows)["certainty"]

    assert (predict(rated) - rated["certainty"]).mean() == pytest.approx(0, abs=1e-8)
    np.testing.assert_allclose(
        predict(rated.assign(rt=rated["rt"] + 1)) - predict(rated), -2, atol=0.2
    )
    in_a, in_b = (predict(rated.assign(block=block)) for block in "aB")
    np.testing.assert_allclose(in_b - in_a, 3, atol=0.2)
    gaps = rated.index < 2
    assert (predict(rated.assign(rt=rated["rt"].mask(gaps))).isna() == gaps).all()
    for rows, words in (
        (rated.drop(columns="rt"), "lacks the model's covariate 'rt'"),
        (rated.assign(block="d"), "none of the categories"),
        (rated.assign(rt="slow"), "not a number"),
    ):
        with pytest.raises(doxa.InputError, match=words):
            predict(rows)


def test_refusals(rated):
    for trials, names, words in (
        (rated, ["run"], "lacks 'run'"),
        (rated, ["age"], "'age'"),
        (rated.drop(columns="certainty"), BOTH, "no column 'certainty'"),
        (rated.assign(rt=np.nan), BOTH, "'rt'"),
        (rated.assign(rt=rated["rt"] * 1e200), BOTH, "too large"),
    ):
        with pytest.raises(doxa.InputError, match=words):
            run(trials, names)
    with pytest.raises(doxa.errors.LimitError, match="read as 720 categories"):
        run(rated.assign(block=[f"item {n}" for n in rated.index]))
