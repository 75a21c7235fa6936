import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import doxa
from doxa.analyses.certainty import analysis
from doxa.analyses.certainty.example import simulate
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed import regression
from doxa.analyses.certainty.names import MODELS, stem
from doxa.report.figures import plots_of
from doxa.typeset.summary import facts
from tests.sharding import as_on_workers

GIVEN = {"alpha": 0.64, "beta": 0}


def run(trials, **params):
    return doxa.run("certainty", trials=trials, seed=1, **params)


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_predictors_agree_with_the_expected_ones(data):
    shj = pd.read_csv(data / "learning/shj.csv")
    expected = pd.read_csv(data / "learning/expected/shj-predictors.csv")
    for (grammar, alpha, beta), rows in expected.groupby(["grammar", "alpha", "beta"]):
        trials = shj[shj["participant"].isin(rows["participant"])]
        found = run(trials, grammar=grammar, alpha=alpha, beta=beta).tables["predictors"]
        found = rows[["participant", "condition", "trial"]].merge(found)
        names = list(expected.columns[6:])
        np.testing.assert_allclose(found[names], rows[names], rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["confidence", "confidence-binary"])
def test_real_rankings_agree_with_lme4(data, name):
    result = run(data / f"learning/{name}.csv", random_intercepts="participant,condition")
    expected = pd.read_csv(data / f"learning/expected/{name}-ranking.csv", index_col="predictor")
    found = result.tables["ranking"].set_index("predictor")
    assert sorted(found.index) == sorted(expected.index)
    assert found["aic"].round(4).is_monotonic_increasing
    found = found.loc[expected.index]
    for column, tolerance in {"aic": 0.01, "beta": 1e-3, "sd_participant": 1e-3}.items():
        np.testing.assert_allclose(found[column], expected[column], rtol=0, atol=tolerance)
    np.testing.assert_allclose(found["se_model"], expected["se"], rtol=0.01)
    assert result.summary["unanswered"] == 123
    assert result.summary["design"] == "crossed"


def test_the_real_ranking_with_sequence_intercepts_agrees(data):
    result = run(data / "learning/confidence.csv")
    expected = pd.read_csv(data / "learning/expected/confidence-ranking-sequences.csv", index_col=0)
    found = result.tables["ranking"].set_index("predictor").loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4)
    np.testing.assert_allclose(found["p_within"], expected["p_within"], rtol=1e-6)
    np.testing.assert_allclose(found["aic"], expected["aic"], rtol=0, atol=0.01)
    named = [result.summary[key] for key in ("best_predictor", "best_family", "verdict")]
    assert named == ["log_trial", "time", None]
    assert "log total correct, local accuracy (5 back + current) and local" in result.finding


def test_real_trials_without_certainty_give_the_learner_and_its_accuracy(data):
    result = run(data / "learning/shj.csv")
    assert list(result.tables) == ["accuracy", "hypotheses", "sequences", "curves", "predictors"]
    assert len(result.tables["predictors"]) == 33_440
    assert result.summary["accuracy_beta"] > 0
    assert warned(result, "unequal lengths") and warned(result, "counterbalanced")
    rules = result.tables["sequences"].query("condition == 'type-1'")["rule"]
    assert rules.str.fullmatch("feature. = .").all()


@pytest.mark.parametrize(
    ("predictor", "slope", "binary", "learner"),
    [
        ("local_accuracy_5", 1.3, True, Learner("dnf", 0.64, 0)),
        ("domain_entropy", -1.3, True, Learner("dnf", 0.85, 0.5)),
        ("log_total_correct", 1.3, False, Learner("simple", 0.75, 0.25)),
        ("map", 1.3, False, Learner("dnf", 0.9, 1.0)),
    ],
)
def test_recovers_what_generated_the_data(predictor, slope, binary, learner):
    trials = simulate(np.random.default_rng(4), 552, learner, predictor, slope, binary)
    result = run(trials, grammar=learner.grammar)
    assert result.summary["alpha"] == pytest.approx(learner.alpha, abs=0.05)
    assert result.summary["beta"] == pytest.approx(learner.beta, abs=0.12)
    best = result.tables["ranking"].iloc[0]
    assert best["predictor"] == result.summary["best_predictor"] == predictor
    assert np.sign(best["low"]) == np.sign(best["high"]) == np.sign(slope)
    assert result.summary["verdict"] == best["family"] == result.summary["best_family"]
    assert predictor in set(result.tables["individual_ranking"]["predictor"][:3])
    if binary:
        assert best["beta"] == pytest.approx(slope, abs=4 * best["se"])


def test_the_example_is_the_papers_design():
    trials = doxa.example("certainty").tables["trials"]
    assert trials[["participant", "condition", "trial"]].nunique().tolist() == [552, 10, 24]
    result = run(trials)
    assert sorted(result.tables["ranking"]["predictor"]) == sorted(MODELS)
    assert len(MODELS) == 40
    rules = result.tables["hypotheses"].query("rank == 1").set_index("condition")["rule"]
    assert rules["SHJ-I"] == "feature_colour = red"
    assert rules["AND"] == "feature_colour = red and feature_size = small"
    assert rules["OR"] == "feature_colour = red or feature_size = small"
    own = result.tables["sequences"].query("condition == 'AND'")
    assert set(own["rule"]) == {rules["AND"]}
    mean = result.tables["hypotheses"].query("condition == 'AND'")["probability"].max()
    assert own["probability"].mean() == pytest.approx(mean)
    joint = result.tables["joint"].iloc[1:]
    assert set(joint["family"]) == {"behavioural", "learner", "sensitivity", "time"}
    assert (joint["family"] == "learner").sum() == 3
    assert joint["predictor"].map(stem).is_unique
    alike = result.tables["predictors"][joint["predictor"]].corr().abs() > 0.95
    assert alike.sum(axis=None) == len(joint)
    assert "R²" not in result.finding
    assert result.summary["best_r2"] == result.tables["ranking"]["r2"][0]
    assert facts({"best_r2": result.summary["best_r2"]}) == ({}, 0)


def test_rules_that_tie_go_by_their_truth_tables(usual):
    rules = usual.tables["hypotheses"].round(9)
    ties = rules.groupby(["condition", "probability"])["truth_table"]
    assert ties.size().max() > 1 and ties.is_monotonic_increasing.all()


def test_behavioural_predictors_by_hand():
    trials = pd.DataFrame(
        {"participant": "a", "condition": "c", "run": [1] * 5 + [2], "trial": [2, 4, 6, 8, 10, 1]}
    ).assign(correct=[1, None, 1, 1, 0, 1])
    last = run(trials[::-1]).tables["predictors"].sort_values(["run", "trial"])
    assert last["trial"].tolist() == [1, 2, 3, 4, 5, 1]
    assert last["source_trial"].tolist() == trials["trial"].tolist()
    assert last["total_correct"].tolist() == [0, 1, 1, 2, 3, 0]
    assert last["local_accuracy_2"].tolist() == [0, 1, 1, 1, 2, 0]
    assert last["local_accuracy_2_current"].tolist() == [1, 1, 2, 2, 2, 1]
    np.testing.assert_allclose(last["log_local_accuracy_2"], np.log([1, 2, 2, 2, 3, 1]))
    first = run(trials, feedback="first").tables["predictors"]
    assert first["total_correct"].tolist() == [1, 1, 2, 3, 3, 1]
    assert first["local_accuracy_2"].tolist() == last["local_accuracy_2"].tolist()


@pytest.mark.kernels
def test_feedback_first_never_shows_the_label_to_the_response(unrated):
    last, first = run(unrated), run(unrated, feedback="first")
    assert first.summary["alpha"] == last.summary["alpha"]
    last, first = last.tables["predictors"], first.tables["predictors"]
    np.testing.assert_allclose(first["response_probability"], last["response_probability"])
    np.testing.assert_allclose(first["entropy"][:23], last["entropy"][1:24])


def test_divergences_are_cross_entropy_less_entropy(usual):
    found = usual.tables["predictors"]
    for kind in ("", "domain_"):
        expected = found[f"{kind}cross_entropy"] - found[f"{kind}entropy"]
        np.testing.assert_allclose(found[f"{kind}kl_divergence"], expected, atol=1e-12)
    assert found["kl_divergence"].max() > 0.1


def test_without_feedback_there_is_no_learner_and_no_window_with_the_current_trial(trials):
    trials.loc[0, "feature_colour"] = "blue"
    result = run(trials, feedback="none")
    families = result.tables["ranking"].set_index("predictor")["family"]
    assert len(families) == 16 and not families.index.str.endswith("_current").any()
    assert families[["current_accuracy", "trial"]].tolist() == ["sensitivity", "time"]
    assert result.summary["verdict"] is None and not warned(result, "learner")
    first = run(trials.filter(regex="^(?!feature)"), feedback="first").tables["ranking"]
    assert first.set_index("predictor")["family"]["current_accuracy"] == "behavioural"


def test_simultaneous_feedback_counts_each_person_once():
    learner = Learner("dnf", 0.65, 0)
    trials = simulate(
        np.random.default_rng(0), 300, learner, "total_correct", feedback="simultaneous"
    )
    result = run(trials, feedback="simultaneous")
    assert result.summary["ratings"] == len(result.tables["predictors"]) == 300
    assert result.summary["random_intercepts"] == ["condition"]
    assert result.summary["alpha"] == pytest.approx(0.65, abs=0.05)
    assert "local_accuracy_1" not in set(result.tables["ranking"]["predictor"])
    totals = (trials["label"] == trials["response"]).groupby(trials["participant"]).sum()
    assert result.tables["predictors"]["total_correct"].tolist() == totals.tolist()
    ranking = result.tables["ranking"]
    assert ranking["se"].equals(ranking["se_model"]) and ranking["p_within"].isna().all()
    assert result.summary["best_predictor"] in ("total_correct", "log_total_correct")
    once = trials.assign(certainty=trials["certainty"].where(trials["trial"] == 24))
    pd.testing.assert_frame_equal(
        run(once, feedback="simultaneous").tables["ranking"], result.tables["ranking"]
    )


def test_r2_and_curves_are_of_trial_by_condition_means(usual):
    result = usual
    cells = result.tables["predictors"].groupby(["condition", "trial"], sort=False)
    means = cells[["entropy", "certainty"]].mean()
    r2 = result.tables["ranking"].set_index("predictor")["r2"]["entropy"]
    assert r2 == pytest.approx(means.corr().iloc[0, 1] ** 2)
    curves = result.tables["curves"].set_index(["condition", "trial"]).loc[means.index]
    np.testing.assert_allclose(curves["certainty"], means["certainty"])
    np.testing.assert_allclose(curves["accuracy_se"], cells["current_accuracy"].sem())


def test_a_persons_repeated_runs_count_once_in_the_curves_errors(trials, usual):
    once = usual.tables["curves"]
    twice = run(pd.concat([trials.assign(run=1), trials.assign(run=2)]), **GIVEN).tables["curves"]
    assert (twice["n"] == 2 * once["n"]).all()
    errors = ["accuracy_se", "certainty_se"]
    pd.testing.assert_frame_equal(twice[errors], once[errors])


def test_row_order_and_the_features_names_do_not_matter(trials):
    expected = run(trials, top=50, **GIVEN).tables["ranking"]
    renamed = trials.sample(frac=1, random_state=0).rename(
        columns=lambda c: c.removeprefix("feature_")
    )
    found = run(renamed, top=50, features=["shape", "colour", "size"], **GIVEN).tables["ranking"]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3, atol=1e-4)


def test_correct_stands_in_for_the_response(unrated):
    scored = unrated.assign(correct=unrated["label"] == unrated["response"]).drop(
        columns="response"
    )
    pd.testing.assert_frame_equal(
        run(scored).tables["predictors"], run(unrated).tables["predictors"]
    )


def test_key_presses_beside_correct_are_not_read_as_answers(trials):
    scored = trials.filter(regex="^(?!feature)").assign(
        correct=trials["label"] == trials["response"]
    )
    pressed = scored.assign(
        label=trials["feature_colour"], response=scored["response"].map("fj".__getitem__)
    )
    pd.testing.assert_frame_equal(run(pressed).tables["ranking"], run(scored).tables["ranking"])


def test_sequences_too_short_to_fit_the_learner_are_named(unrated):
    assert warned(run(unrated[unrated["trial"] <= 2]), "too short to tell beta")


@pytest.mark.parametrize("given", [{"alpha": 0.5}, {"beta": 0.5}])
def test_one_parameter_is_fitted_with_the_other_held(trials, given):
    summary = run(trials.drop(columns="certainty"), **given).summary
    assert summary.items() >= given.items()
    (free,) = summary["fitted"]
    for step in (-0.02, 0.02):
        nearby = run(trials.drop(columns="certainty"), **given, **{free: abs(summary[free] + step)})
        assert nearby.summary["learner_log_likelihood"] < summary["learner_log_likelihood"]


def test_missing_responses_and_ratings_are_counted(trials):
    trials = trials.astype({"response": float, "certainty": float})
    trials.loc[[3, 4], "response"] = trials.loc[[5, 6, 7], "certainty"] = np.nan
    result = run(trials)
    assert (result.summary["unanswered"], result.summary["ratings"]) == (2, 957)
    assert result.tables["predictors"]["response_probability"][[3, 4]].tolist() == [0.5, 0.5]
    assert warned(result, "no response") and warned(result, "no certainty")


def test_sequences_of_unequal_length_keep_their_own_predictors(trials, usual):
    short = trials[trials["trial"] <= trials.index // 24 + 1]
    result = run(short, **GIVEN)
    expected = usual.tables["predictors"].loc[short.index].reset_index(drop=True)
    pd.testing.assert_frame_equal(result.tables["predictors"], expected)
    assert warned(result, "from 1 to 24 trials")


def test_one_condition_is_dropped_from_the_regressions(trials):
    trials = trials.assign(condition="only")
    assert not warned(run(trials, **GIVEN), "one level")
    result = run(trials, random_intercepts="participant,condition", **GIVEN)
    best = result.tables["ranking"].iloc[0]
    assert best["aic"] == pytest.approx(6 - 2 * best["log_likelihood"])
    assert np.isnan(best["sd_condition"])
    assert warned(result, "condition has one level")


def test_certainty_that_is_noise_has_no_winner(trials):
    noise = np.random.default_rng(0).normal(size=len(trials))
    assert run(trials.assign(certainty=noise), **GIVEN).finding.startswith("No predictor")


def test_separation_is_flagged_and_ranked_first(trials):
    result = run(trials.assign(certainty=trials["label"] == trials["response"]), **GIVEN)
    ranking = result.tables["ranking"].set_index("predictor")
    assert ranking.index[0] == "current_accuracy"
    assert ranking["flag"]["current_accuracy"] == "separation"
    assert np.isfinite(ranking["beta"]["entropy"])
    assert "separates" in result.finding


def test_one_bad_regression_does_not_lose_the_others(trials, monkeypatch):
    real, calls = regression.fit_logistic, iter(range(100))

    def third_fails(*arguments):
        if next(calls) == 2:
            raise np.linalg.LinAlgError
        return real(*arguments)

    monkeypatch.setattr(regression, "fit_logistic", third_fails)
    result = run(trials, **GIVEN)
    assert result.tables["ranking"]["aic"].notna().sum() == 39
    assert result.tables["ranking"]["flag"].iloc[-1] == "failed"
    assert warned(result, "Flagged failed") and "provisional" in result.finding


@pytest.mark.parametrize(
    ("extra", "grammar", "models"), [(1, "dnf", 40), (1, "simple", 26), (2, "dnf", 26)]
)
def test_the_learner_goes_as_far_as_it_is_exact(trials, extra, grammar, models):
    more = {f"feature_{i}": np.random.default_rng(i).integers(2, size=960) for i in range(extra)}
    rating = trials["certainty"] + trials["trial"]
    result = run(trials.assign(**more, certainty=rating), grammar=grammar)
    assert len(result.tables["ranking"]) == models
    assert warned(result, f"these objects have {3 + extra}") == (models == 26)


@pytest.mark.parametrize("binary", [True, False])
def test_shards_that_travel_give_the_result_of_one(binary, monkeypatch):
    trials = simulate(np.random.default_rng(0), 20, binary=binary)
    whole, rounds = run(trials), as_on_workers(monkeypatch)
    monkeypatch.setattr(analysis, "SHARD_SECONDS", 1e-4)
    sharded = run(trials)
    assert [len(shards) > 1 for shards in rounds] == [False, True, True, False, True]
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(sharded.tables[name], table, rtol=1e-6)


def test_the_predictors_means_are_of_rated_trials_and_never_many(trials, monkeypatch):
    skipped = (trials.index % 5 == 0) | (trials["trial"] == 2)
    trials = trials.assign(certainty=(trials["certainty"] + trials["trial"]).mask(skipped))
    tables, keys = run(trials, **GIVEN).tables, ["condition", "trial"]
    means = tables["predictor_means"].set_index(keys)
    expected = tables["predictors"].dropna(subset="certainty").groupby(keys)[list(means)].mean()
    pd.testing.assert_frame_equal(means.sort_index(), expected)
    monkeypatch.setattr("doxa.analyses.certainty.curves._MOST_POINTS", 50)
    fewer = run(trials, **GIVEN).tables
    assert len(fewer["predictor_means"].merge(tables["predictor_means"])) == 50
    pd.testing.assert_frame_equal(fewer["ranking"], tables["ranking"])


def test_without_condition_and_trial_a_persons_rows_are_one_sequence(trials):
    trials["certainty"] += trials["trial"]
    found = run(trials.drop(columns=["condition", "trial"]), **GIVEN).tables
    expected = run(trials.assign(condition="all"), **GIVEN).tables
    pd.testing.assert_frame_equal(found["ranking"], expected["ranking"])
    pd.testing.assert_frame_equal(found["curves"], expected["curves"])


@pytest.mark.parametrize(("low", "high", "shown"), [(0.5, 1, None), (50, 100, 0), (1, 5, 1)])
def test_ratings_that_are_chances_are_drawn_level_with_accuracy(low, high, shown):
    trials = simulate(np.random.default_rng(0), 10, binary=False).filter(regex="^(?!feature|cond)")
    result = run(trials.assign(certainty=np.interp(trials["certainty"], (1, 5), (low, high))))
    next(plot for plot in plots_of(result) if plot.name == "curves").draw(figure := Figure())
    own_axis = [axis.get_ylim() for axis in figure.axes[1:]]
    assert own_axis == ([] if shown is None else [pytest.approx((shown, high), abs=0.04 * high)])


def test_a_result_stored_without_the_newer_tables_and_columns_draws_the_same_figures():
    result = run(simulate(np.random.default_rng(0), 20, binary=False), **GIVEN)
    newer = ["in_best_set", "low", "high"]
    tables = {n: t.drop(columns=newer, errors="ignore") for n, t in result.tables.items()}
    del tables["predictor_means"]
    summary = {key: value for key, value in result.summary.items() if key != "certainty_range"}
    plots = plots_of(replace(result, tables=tables, summary=summary))
    assert [plot.name for plot in plots] == [plot.name for plot in plots_of(result)]
    for plot in plots:
        plot.draw(Figure())


@pytest.mark.parametrize(
    ("binary", "feedback", "names"),
    [
        (False, "last", "ranking key-fits other-fits joint curves accuracy"),
        (True, "simultaneous", "ranking key-fits other-fits joint conditions accuracy"),
    ],
)
def test_figures_draw(binary, feedback, names):
    trials = simulate(
        np.random.default_rng(0), 60, predictor="total_correct", binary=binary, feedback=feedback
    )
    result = run(trials, feedback=feedback)
    # Figures must not need the one table that grows with the trials.
    plots = plots_of(replace(result, tables=result.tables | {"predictors": None}))
    assert [plot.name for plot in plots] == names.split()
    for plot in plots:
        plot.draw(figure := Figure(plot.size))
        figure.savefig(io.BytesIO(), format="png", dpi=30)
        assert any(axis.get_xlabel() and axis.lines for axis in figure.axes)
