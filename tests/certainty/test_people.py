"""People as the unit: the errors, the test within sequences, the winner and the best set."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit

import doxa
from doxa.analyses.certainty.example import simulate
from doxa.analyses.certainty.mixed.groups import group_rows
from doxa.analyses.certainty.mixed.regression import Fit, Regression
from doxa.analyses.certainty.mixed.sandwich import Sandwich
from doxa.analyses.certainty.ranking import Assessment, Ranking, p_above_zero, rank
from doxa.analyses.certainty.within import Within
from doxa.errors import InputError
from doxa.report.figures import plots_of
from tests.certainty.designs import design


def run(trials, **params):
    return doxa.run("certainty", trials=trials, **params)


@pytest.fixture
def rated():
    return simulate(np.random.default_rng(0), 30, binary=False).filter(regex="^(?!feature)")


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["partly_crossed_unequal", "more_conditions_than_people"])
def test_errors_and_losses_agree_with_a_loop_over_people(name, binary, monkeypatch):
    optima, real = [], Sandwich.errors_and_losses
    monkeypatch.setattr(Sandwich, "errors_and_losses", lambda *a: optima.append(a[1]) or real(*a))
    table = design(name, binary).sample(frac=1, random_state=0)
    codes = {factor: pd.factorize(table[factor])[0] for factor in ("participant", "condition")}
    y, columns = table["certainty"].to_numpy(), table[["within", "between"]].to_numpy().T
    regression = Regression(y, group_rows(codes), binary, codes["participant"])
    fit = regression.fit(list(columns))
    x = np.column_stack([np.ones(len(y)), *stats.zscore(columns, axis=1, ddof=1)])
    linear = x @ fit.coefficients + sum(fit.intercepts[f][codes[f]] for f in codes)
    fitted = expit(linear) if binary else linear
    covariance = optima[0].covariance * regression.scale**2
    scores = (
        x
        * ((y - fitted) / (optima[0].residual_variance * regression.scale**2))[:, None]
        @ covariance
    )
    people = [codes["participant"] == person for person in np.unique(codes["participant"])]
    changes = [
        (scores[own].sum(0) - own.mean() * scores.sum(0)) / (1 - own.mean()) for own in people
    ]
    expected = np.sqrt(np.square(changes).sum(axis=0) * (len(people) - 1) / len(people))
    np.testing.assert_allclose(fit.errors, expected, rtol=1e-6)
    losses = -2 * np.log(np.where(y, fitted, 1 - fitted)) if binary else (y - fitted) ** 2
    np.testing.assert_allclose(fit.losses, [losses[own].sum() for own in people])


@pytest.mark.parametrize("long", [0, 100])
@pytest.mark.parametrize("takes_out", ["sequences", "positions", "trends"])
def test_products_agree_with_least_squares_on_indicators(takes_out, long, monkeypatch):
    monkeypatch.setattr("doxa.analyses.certainty.within._LONG", long)
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 20, 24)
    sequence, position = np.repeat(range(24), lengths), np.concatenate([range(n) for n in lengths])
    kept = (rng.random(len(sequence)) < 0.8) & (position != 3)
    sequence, position = sequence[kept], position[kept]
    x, y, covariate = rng.normal(size=(3, len(sequence))).cumsum(axis=1)
    covariates = np.array([covariate, sequence**2.0, 2 * covariate])
    trends = [position + 0.0, np.log1p(position)] if takes_out == "trends" else []
    own = np.eye(24)[sequence]
    terms = [own, covariates.T, *(own * trend[:, None] for trend in trends)]
    if takes_out != "sequences":
        terms.append(np.eye(20)[position])
    terms, both = np.hstack(terms), np.column_stack([x, y])
    left = both - terms @ np.linalg.lstsq(terms, both, rcond=1e-12)[0]
    positions = None if takes_out == "sequences" else position
    within = Within(y, sequence // 3, sequence, positions, covariates, trends)
    expected = np.bincount(sequence // 3, left.prod(axis=1))
    np.testing.assert_allclose(within.products(x), expected, atol=1e-7)
    assert not within.products(np.sin(sequence) + covariate).any()
    assert within.products(np.sin(position)).any() == (takes_out == "sequences")


def test_a_predictor_fixed_by_position_is_never_named(trials, usual):
    fixed = usual.tables["predictors"]["max_likelihood"]
    noise = np.random.default_rng(0).normal(0, 0.01, len(trials))
    result = run(trials.assign(certainty=fixed + noise), alpha=0.64, beta=0)
    first = result.tables["ranking"].iloc[0]
    assert (first["predictor"], first["p_within"]) == ("max_likelihood", 1)
    assert (result.summary["best_predictor"], result.summary["verdict"]) == (None, "undecided")
    assert "does not vary within sequences" in result.finding


def test_a_link_that_reverses_beyond_the_trend_is_not_named():
    trials = simulate(np.random.default_rng(0), 100, binary=False).filter(regex="^(?!feature)")
    # A slump in the middle gives recent accuracy a course that no measure of time has.
    slump = trials["trial"].between(8, 16) & (np.random.default_rng(1).random(len(trials)) < 0.9)
    trials["response"] = trials["response"].mask(slump, 1 - trials["label"])
    recent = run(trials).tables["predictors"]["local_accuracy_3"]
    course = recent.groupby(trials["trial"]).transform("mean")
    result = run(trials.assign(certainty=course - 0.1 * (recent - course)))
    assert result.tables["ranking"]["p_within"][0] < 0.05
    assert result.summary["best_predictor"] is None and "the other way" in result.finding


@pytest.mark.parametrize("people", [1, 4, 5])
def test_a_winner_needs_five_people(rated, people):
    few = rated[: 24 * people]
    noise = np.random.default_rng(0).normal(0, 0.1, len(few))
    result = run(few.assign(certainty=few["trial"] + noise))
    assert result.summary["best_predictor"] == ("trial" if people == 5 else None)
    assert ("needs 5" in result.finding) == (people < 5)


def test_a_winner_that_peoples_own_trends_could_explain_is_not_named(rated):
    assert run(rated).summary["p_beyond_trends"] < 0.05
    final = (rated["label"] == rated["response"]).groupby(rated["participant"]).transform("mean")
    noise = np.random.default_rng(0).normal(0, 0.5, len(rated))
    trials = rated.assign(certainty=final * rated["trial"] + noise)
    result = run(trials)
    assert result.tables["ranking"]["p_within"][0] < 0.05 <= result.summary["p_beyond_trends"]
    assert "that of total correct" in result.finding and "only move along" in result.finding
    model = doxa.fit("certainty", trials=trials)
    assert result.summary["best_predictor"] is model.summary["best_predictor"] is None
    assert model.summary["predictor"] == result.models["certainty"].summary["predictor"]


def test_a_predictor_fixed_by_condition_and_position_can_be_named():
    first = simulate(np.random.default_rng(0), 10)
    trials = pd.concat([first.assign(participant=first["participant"] + c) for c in "abc"])
    entropy = run(trials, alpha=0.64, beta=0).tables["predictors"].merge(trials)
    noise = np.random.default_rng(0).normal(0, 0.1, len(trials))
    trials = entropy[list(trials)].assign(certainty=noise - entropy["domain_entropy"])
    assert run(trials, alpha=0.64, beta=0).summary["best_predictor"] == "domain_entropy"


def test_a_winner_that_a_sense_of_being_right_could_explain_is_not_named():
    rng = np.random.default_rng(0)
    trials = simulate(rng, 100).filter(["participant", "trial"])
    trials["correct"] = rng.random(len(trials)) < 0.85
    sense = 1.5 * trials["correct"] + np.minimum(trials["trial"], 5)
    trials["certainty"] = sense + rng.normal(0, 0.5, len(trials))
    result = run(trials)
    assert result.tables["ranking"]["predictor"][0].endswith("_current")
    assert result.summary["best_predictor"] is None
    assert "sense of whether they were right" in result.finding
    assert run(trials, feedback="first").summary["best_predictor"].endswith("_current")


@pytest.mark.parametrize(
    ("name", "slope", "words"),
    [
        (
            "local_accuracy_3",
            2,
            "rose by 2.000 for each further right answer in the previous 3 trials",
        ),
        ("trial", -0.25, "fell by 0.250 with each trial"),
        ("log_trial", 3 / np.log(2), "rose by 3.000 with each doubling"),
        ("log_total_correct", 3 / np.log(2), "rose by 3.000 with each doubling of one plus"),
        ("current_accuracy", 5, "rose by 5.000 from wrong answers to right"),
    ],
)
def test_the_effect_is_in_the_predictors_own_units(rated, name, slope, words):
    x, noise = run(rated).tables["predictors"][name], np.random.default_rng(0).normal(size=720)
    finding = run(rated.assign(certainty=slope * x + 0.002 * noise)).finding
    assert words in re.sub(r"([\d.]+) \(95% .*?\)", lambda m: f"{float(m[1]):.3f}", finding)


def test_when_time_wins_the_finding_says_what_else_holds(rated):
    x, noise = run(rated).tables["predictors"], np.random.default_rng(0).normal(0, 0.3, 720)
    alone, both = (
        run(rated.assign(certainty=2 * x["log_trial"] + slope * x["local_accuracy_1"] + noise))
        for slope in (0, 0.4)
    )
    assert alone.summary["best_predictor"] == both.summary["best_predictor"] == "log_trial"
    assert "also moved" not in alone.finding
    assert re.search(r"also moved with .* local accuracy \(1 back\)", both.finding)


def test_a_confidence_column_is_the_certainty(rated):
    theirs = rated.rename(columns={"certainty": "Confidence", "participant": "Subj_idx"})
    assert run(theirs).finding == run(rated).finding


def test_a_response_without_a_label_is_not_blamed_for_its_values(rated):
    keys = rated.drop(columns="label").assign(response=np.resize(["a", "b", "c"], 720))
    with pytest.raises(InputError, match="needs the column 'correct'"):
        run(keys)


def test_a_log_axis_is_ticked_in_the_predictors_own_units(rated):
    trials = rated.assign(certainty=np.log(rated["trial"]) + rated["certainty"] / 100)
    figure = Figure()
    next(plot for plot in plots_of(run(trials)) if plot.name == "key-fits").draw(figure)
    axis = next(axis for axis in figure.axes if axis.get_xlabel() == "Trial, log scale")
    assert [float(t.get_text()) for t in axis.get_xticklabels()] == pytest.approx(
        np.exp(axis.get_xticks())
    )


def test_a_falling_slope_has_its_interval_turned_round(rated):
    rising, falling = (run(rated.assign(certainty=s * rated["certainty"])) for s in (1, -1))
    assert falling.finding == rising.finding.replace("rose by", "fell by") != rising.finding


def test_intervals_and_p_have_a_degree_of_freedom_fewer_than_people(rated):
    ranking = run(rated[: 24 * 6]).tables["ranking"].dropna(subset="beta")
    beta, se = ranking["beta"], ranking["se"]
    np.testing.assert_allclose(ranking[["low", "high"]].T, stats.t.interval(0.95, 5, beta, se))
    np.testing.assert_allclose(ranking["p"], 2 * stats.t.sf(abs(beta / se), 5))


def test_the_test_over_people_is_scipys():
    values = np.random.default_rng(0).normal(0.3, 1, (7, 4))
    expected = stats.ttest_1samp(values, 0, alternative="greater").pvalue
    np.testing.assert_allclose(p_above_zero(values), expected)


def values_with(p):
    """Ten values whose mean has this one-sided p."""
    return stats.zscore(np.arange(10), ddof=1) + stats.t.isf(p, 9) / np.sqrt(10)


def assessed(aic, products=(), losses=0):
    fit = Fit("", *np.ones((5, 1)), -aic / 2, aic, direction=1, losses=np.full(10, 5) + losses)
    return Assessment(fit, np.array(products), np.empty(0))


@pytest.mark.parametrize(("p", "winner"), [(0.024, "trial"), (0.026, None)])
def test_thresholds_for_a_winner_are_corrected_for_the_predictors(p, winner):
    products, baseline = values_with(p / 2), {"intercept_only": assessed(100)}
    over_people = {"trial": assessed(0, products), "map": assessed(1, products)}
    single_ratings = {"trial": assessed(100 - stats.chi2.isf(p, 1)), "map": assessed(99)}
    assert rank(over_people | baseline).winner == rank(single_ratings | baseline).winner == winner


def test_thresholds_for_the_best_set():
    losses = {"trial": 0, "map": values_with(0.026), "intercept_only": values_with(0.024)}
    ranking = rank({name: assessed(aic, (), losses[name]) for aic, name in enumerate(losses)})
    assert ranking.best_set == ["trial", "map"]


def test_accuracy_that_only_rises_with_practice_is_not_credited_to_the_learner():
    rng = np.random.default_rng(0)
    trials = simulate(rng, 100).drop(columns="certainty")
    result = run(trials)
    slope = result.summary["accuracy_beta"] / result.tables["predictors"]["model_accuracy"].std()
    assert "People did better where it did better" in result.finding
    assert f"by {np.exp(slope / 10):#.3g} (" in result.finding
    right = rng.random(len(trials)) < 0.4 + trials["trial"] / 40
    result = run(trials.assign(response=trials["label"].where(right, 1 - trials["label"])))
    assert result.summary["accuracy_p"] < 0.001 and "cannot tell whether" in result.finding


def test_two_names_for_one_model_are_both_in_the_set(rated):
    last = run(rated).tables["predictors"]["local_accuracy_1"]
    summary = run(rated.assign(certainty=rated["certainty"] + 5 * last)).summary
    assert summary["best_set"] == ["local_accuracy_1", "log_local_accuracy_1"]


@pytest.mark.parametrize(
    ("best_set", "obstacle", "verdict"),
    [
        (["entropy", "map"], "", "learner"),
        (["entropy", "trial"], "", "undecided"),
        (["entropy"], "chance", "undecided"),
        (["total_correct", "trial", "current_accuracy"], "", "behavioural"),
        (["total_correct", "map"], "", "undecided"),
        (["trial", "total_correct"], "", "undecided"),
    ],
)
def test_the_verdict(best_set, obstacle, verdict):
    assert Ranking(dict.fromkeys(best_set), best_set, obstacle).verdict("last") == verdict


def test_sequences_get_intercepts_only_if_someone_has_several_with_repeated_ratings(rated):
    def factors(trials):
        return run(trials).summary["random_intercepts"]

    pairs = rated.assign(participant=rated.index // 48)
    assert factors(rated) == ["participant", "condition"]
    assert factors(pairs) == ["participant", "sequence"]
    at_the_end = pairs["certainty"].where(pairs["trial"] == 24)
    assert factors(pairs.assign(certainty=at_the_end)) == ["participant", "condition"]


def test_the_curves_caption_says_when_people_drop_out(rated):
    def caption(trials):
        return next(plot.caption for plot in plots_of(run(trials)) if plot.name == "curves")

    stayed = rated["participant"].factorize()[0] % 3 > 0
    assert "fewer people" in caption(rated[stayed | (rated["trial"] < 12)])
    assert "fewer people" not in caption(rated)
