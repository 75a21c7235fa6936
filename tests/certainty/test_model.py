import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import doxa
from doxa.analyses.certainty.example import simulate
from doxa.codec import decode, encode


def test_the_default_is_the_jobs_best_model(trials):
    model, result = doxa.fit("certainty", trials=trials), doxa.run("certainty", trials=trials)
    assert model.summary["predictor"] == result.summary["best_predictor"]
    found = doxa.predict(decode(encode(model)), rows=trials)
    pd.testing.assert_frame_equal(found, doxa.predict(result.models["certainty"], rows=trials))
    np.testing.assert_allclose(
        found["model_accuracy"], result.tables["predictors"]["model_accuracy"]
    )


def test_no_predictor_is_held_that_the_job_would_not_name(trials):
    trend = trials["trial"] ** 0.2 * 10 + np.random.default_rng(0).normal(size=len(trials))
    trials = trials.assign(certainty=trend).query("participant < 'sim005'")
    result = doxa.run("certainty", trials=trials)
    assert result.tables["ranking"]["delta_aic"].iloc[-1] > 50
    for model in (doxa.fit("certainty", trials=trials), result.models["certainty"]):
        assert model.summary["best_predictor"] is result.summary["best_predictor"] is None
        assert model.summary["predictor"] == "intercept_only"
        assert "give 'predictor'" in model.summary["warnings"][0]
        assert doxa.predict(model, rows=trials)["typical_certainty"].nunique() == 1


def test_the_job_chooses_the_predictor_and_the_model_keeps_conditions_intercepts(data):
    summary = doxa.fit("certainty", trials=data / "learning/confidence.csv").summary
    expected = pd.read_csv(data / "learning/expected/confidence-ranking.csv", index_col=0)
    assert summary["predictor"] == "log_trial" != expected["aic"].idxmin()
    assert summary["aic"] == pytest.approx(expected["aic"]["log_trial"], abs=0.01)
    assert summary["slope_se"] == pytest.approx(expected["se"]["log_trial"], rel=0.01)
    assert summary["slope_se_robust"] > 4 * summary["slope_se"]


def test_new_sequences_follow_the_regression_in_the_rows_order(trials):
    model = doxa.fit("certainty", trials=trials, predictor="entropy", alpha=0.7, beta=0.2)
    new = simulate(np.random.default_rng(9), 3).assign(condition="new")
    new["participant"] += "x"
    old, entropy = (
        doxa.run("certainty", trials=t.drop(columns="certainty"), alpha=0.7, beta=0.2).tables[
            "predictors"
        ]["entropy"]
        for t in (trials, new)
    )
    shuffled = new.drop(columns=["response", "certainty"]).sample(frac=1, random_state=0)
    found = doxa.predict(model, rows=shuffled)
    z = (entropy[shuffled.index] - old.mean()) / old.std()
    expected = model.summary["intercept"] + model.summary["slope"] * z
    np.testing.assert_allclose(logit(found["certainty"]), expected)
    assert found["trial"].tolist() == shuffled["trial"].tolist()
    assert not found[["known_participant", "known_condition"]].any(axis=None)


def test_known_people_get_their_own_intercepts():
    trials = simulate(np.random.default_rng(0), 40, binary=False)
    found = doxa.predict(doxa.fit("certainty", trials=trials), rows=trials)
    errors = found[["certainty", "typical_certainty"]].sub(trials["certainty"], axis=0)
    own, typical = errors.groupby(trials["participant"]).mean().std()
    assert errors["certainty"].mean() == pytest.approx(0, abs=1e-9)
    assert own < typical / 5


def test_the_model_knows_its_feature_columns(trials):
    trials = trials.rename(columns=lambda name: name.removeprefix("feature_"))
    features = ["colour", "size", "shape"]
    model = doxa.fit("certainty", trials=trials, features=features, predictor="entropy")
    found = doxa.predict(model, rows=trials.rename(columns={"colour": " Colour"}))
    pd.testing.assert_frame_equal(found, doxa.predict(model, rows=trials))
    assert found["model_accuracy"].notna().all()
    with pytest.raises(doxa.InputError, match="lacks 'shape'"):
        doxa.predict(model, rows=trials.drop(columns="shape"))


def test_what_cannot_be_predicted_is_empty_with_a_note(trials):
    found = doxa.predict(
        doxa.fit("certainty", trials=trials.drop(columns="certainty")), rows=trials
    )
    assert found["certainty"].isna().all() and "no regression" in found["note"][0]
    model = doxa.fit("certainty", trials=trials, predictor="total_correct")
    scored = trials[["participant", "trial"]].assign(correct=trials["label"] == trials["response"])
    found = doxa.predict(model, rows=scored)
    assert found["model_accuracy"].isna().all() and "features" in found["note"][0]
    expected = doxa.predict(model, rows=trials)["typical_certainty"]
    np.testing.assert_allclose(found["typical_certainty"], expected)


def test_refusals(trials):
    with pytest.raises(doxa.InputError, match="no ideal learner"):
        doxa.fit("certainty", trials=trials.filter(regex="^(?!feature)"), predictor="entropy")
    with pytest.raises(doxa.InputError, match="separation"):
        doxa.fit(
            "certainty", trials=trials.assign(certainty=trials["trial"] > 9), predictor="trial"
        )
    model = doxa.fit("certainty", trials=trials, predictor="total_correct")
    with pytest.raises(doxa.InputError, match="needs people's responses"):
        doxa.predict(model, rows=trials.drop(columns="response"))
