"""The verdict's parts against plain versions, and the defaults that it rests on."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special, stats

import doxa
from doxa.analyses.estimation import domains, levels
from doxa.analyses.estimation.aggregation import average_repeats
from doxa.analyses.estimation.belief_test import FLIPS, SEED, belief_test, spline_residuals
from doxa.analyses.estimation.verdict import exponent_bounds
from doxa.analyses.loocv import batches
from doxa.errors import InputError
from tests.estimation.studies import PAPER, study, warned
from validity import estimates as simulated


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def summary(result):
    return result.summary["domains"]["all"]


def observed(result):
    return result.tables["predictions"].set_index("item")["observed"].rename(index=int).sort_index()


@pytest.mark.parametrize("dimensions", [6, 80])
def test_the_belief_test_agrees_with_explicit_projections(rng, dimensions):
    n, v, x = 40, rng.normal(size=40), rng.normal(size=(40, dimensions))
    residuals = spline_residuals(v**2 + 0.3 * x[:, 0] + rng.normal(size=n), v, np.empty((n, 0)))
    rest = linalg.null_space(residuals.basis.T)
    eigenvalues, axes = np.linalg.eigh(rest.T @ x @ x.T @ rest)

    def ratio(scores):
        t2 = (scores @ rest @ axes) ** 2
        variances = [1 + c * eigenvalues / eigenvalues.mean() for c in np.logspace(-2, 2, 9)]
        return max(
            -len(t2) * np.log((t2 / d).sum() / t2.sum()) - np.log(d).sum() for d in variances
        )

    scores = stats.norm.ppf((stats.rankdata(residuals.values) - 0.5) / n)
    signs = 1 - 2 * np.random.default_rng(SEED).integers(2, size=(FLIPS, n), dtype=np.int8)
    keys = [row.tobytes() for row in np.column_stack([v, x])]
    signs = signs[:, [sorted(keys).index(key) for key in keys]]
    expected = (1 + sum(ratio(scores * flip) >= ratio(scores) for flip in signs)) / (1 + FLIPS)
    assert rest.shape == (n, n - 5)
    assert belief_test(residuals, x)[0] == pytest.approx(expected)


@pytest.mark.parametrize(("anchors", "largest"), [(0, 100), (3, 100), (3, 5)])
@pytest.mark.parametrize("people", [12, 90])
def test_levels_and_list_terms_agree_with_dense_algebra(rng, monkeypatch, people, anchors, largest):
    monkeypatch.setattr(levels, "_LARGEST_DENSE", largest)
    judged = np.arange(people)[:, None] % 3 == np.arange(30) % 3
    judged[:, :anchors] = True
    who, what = judged.nonzero()
    answers = average_repeats(who, what, rng.normal(size=len(who)))
    items, persons = np.eye(30)[what], np.eye(people)[who]
    within = persons - items @ np.linalg.lstsq(items, persons)[0]
    expected = answers.values - persons @ np.linalg.lstsq(within, answers.values, 1e-9)[0]
    np.testing.assert_allclose(levels.without_levels(answers).values, expected, atol=1e-8)
    _, singular, right = np.linalg.svd(judged / np.outer(judged.sum(1), judged.sum(0)) ** 0.5)
    terms = (right[: (singular**2 > 0.5).sum()] / judged.sum(0) ** 0.5).T
    assert levels.list_terms(answers).shape == (30, 3)
    assert linalg.subspace_angles(levels.list_terms(answers), terms).max() < 1e-6


def test_overlapping_lists_have_terms_and_as_many_random_gaps_have_none(rng):
    judged = (np.arange(120) - np.arange(24)[:, None]) % 6 < 3  # Two contrasts have s² = 4/9.
    for cells, terms in (judged, 3), (rng.permuted(judged, axis=0), 0):
        answers = average_repeats(*cells.nonzero(), np.zeros(cells.sum()))
        assert levels.list_terms(answers).shape == (120, terms)


def test_own_slopes_agree_with_a_dense_ridge_regression(rng):
    who, what = (rng.random((8, 15)) < 0.6).nonzero()
    answers, truth = average_repeats(who, what, rng.normal(size=len(who))), rng.normal(size=15)
    x = pd.Series(truth[what] / truth.std())
    x = (x - x.groupby(who).transform("mean")).to_numpy()
    own = np.hstack([np.eye(8)[who], np.eye(8)[who] * x[:, None]])
    design = np.vstack([np.hstack([own, np.eye(15)[what]]), 2**0.5 * np.eye(8, 31, 8)])
    effects = np.linalg.lstsq(design, np.append(answers.values, np.zeros(8)), 1e-9)[0]
    ours = levels.without_slopes(answers, truth).values
    assert np.ptp(ours - (answers.values - own @ effects[:16])) < 1e-8


def test_the_power_is_how_often_strong_beliefs_are_found(rng):
    v, x = rng.normal(size=30), rng.normal(size=(30, 15))
    tests = []
    for _ in range(60):
        u = stats.zscore(x @ rng.normal(size=15)) + rng.normal(size=30)
        tests.append(belief_test(spline_residuals(u, v, np.empty((30, 0))), x))
    p, power, _ = np.transpose(tests)
    assert np.mean(p <= 0.025) == pytest.approx(power.mean(), abs=0.15)


def test_the_exponent_is_bounded_by_two_theil_sen_lines(rng):
    simulation = simulated.power_law(rng, item_noise=0.1)
    result, u, v = simulation.run(rng), simulation.log_estimates.mean(0), simulation.log_truth
    bounds = [stats.theilslopes(u, v).low_slope, 1 / stats.theilslopes(v, u).low_slope]
    assert [summary(result)[f"exponent_{end}"] for end in ("low", "high")] == pytest.approx(bounds)
    assert result.finding.startswith("The verdict is scaling")


def test_an_exact_law_shows_no_belief_and_a_constant_ratio_is_neither(rng):
    simulation = simulated.power_law(rng, people=1)
    rows = simulation.rows()
    assert (
        simulation.run(rng, rows.assign(estimate=rows.truth**0.5)).summary["verdict"] == "scaling"
    )
    low = simulation.run(rng, rows.assign(estimate=rows.truth / 5))
    assert low.summary["verdict"] == "undecided"
    assert "about 5.0 times too low" in low.finding


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (1 / 5, "about 5.0 times too low (95% interval 4.4 to 5.7 times)"),
        (3, "about 3.0 times too high (95% interval 2.6 to 3.4 times)"),
        (0.7, "about 30% too low (95% interval 20 to 39%)"),
        (1.5, "about 50% too high (95% interval 31 to 71%)"),
        (1.1, "not reliably too high or too low (95% interval 0.96 to 1.3 times the truth)"),
    ],
)
def test_the_bias_is_worded_with_its_interval(ratio, words):
    """Five people's levels have a standard error of 0.048 in logarithms, and t is 2.776."""
    rows = pd.MultiIndex.from_product([range(5), range(20)], names=["participant", "item"])
    rows = rows.to_frame(index=False).assign(truth=lambda rows: 10.0 + rows["item"])
    rows["estimate"] = ratio * rows["truth"] * np.exp(0.048 * 2**0.5 * (rows["participant"] - 2))
    assert words in doxa.run("loocv", estimates=rows, models="linear").finding


def test_few_items_say_that_they_cannot_tell(rng):
    assert "could not be tested" in simulated.beliefs(rng, 12).run(rng).finding
    assert "too little power" in simulated.power_law(rng, 20).run(rng).finding


def test_people_who_answer_at_random_are_no_distortion(rng):
    result = simulated.careless(rng).run(rng)
    assert summary(result)["exponent_high"] > 0.9
    assert warned(result, "leave out 8 people")


def test_guesses_are_no_distortion(rng):
    simulation = simulated.guessing(rng)
    means = simulation.log_estimates.mean(axis=0)
    assert exponent_bounds(means, simulation.log_truth, np.empty((60, 0))).high < 0.9
    result = simulation.run(rng)
    assert 0.9 < summary(result)["exponent_low"] < summary(result)["exponent_high"] < 1.1
    share = re.search(r"About (\d+)% of answers look like guesses", result.finding)[1]
    assert int(share) == pytest.approx(40, abs=5)


@pytest.mark.parametrize("simulate", [simulated.own_exponents, simulated.heavy_tails])
def test_a_distortion_is_not_taken_for_guesses(rng, simulate):
    result = simulate(rng).run(rng)
    assert summary(result)["exponent_high"] < 0.9 and not warned(result, "guesses")


def test_a_drift_over_numbered_trials_is_no_belief(rng):
    simulation = simulated.in_one_order(rng, 0.3)
    rows = simulation.rows()
    result = simulation.run(rng, rows.rename(columns={"trial": "trial_index"}))
    assert result.summary["verdict"] == "scaling" and warned(result, "much the same order")
    assert "true values and their order" in result.finding and "drift" in result.methods
    vectors = pd.DataFrame(simulation.vectors).add_prefix("x").rename_axis("item").reset_index()
    vectors.loc[60] = [60, *simulation.vectors[0] + 1]
    words = doxa.run("associations", estimates=rows, vectors=vectors, target="errors")
    assert summary(words)["belief_p"] == summary(result)["belief_p"]
    assert simulated.in_one_order(rng, 0, 0.25).run(rng).summary["verdict"] == "both"


def test_the_order_of_rows_qualifies_a_verdict_and_never_changes_it(rng):
    simulation = simulated.in_one_order(rng, 0.3)
    rows = simulation.rows().sort_values(["participant", "trial"]).drop(columns="trial")
    ordered, shuffled = (
        simulation.run(rng, r) for r in (rows, rows.sample(frac=1, random_state=0))
    )
    assert ordered.summary["verdict"] == shuffled.summary["verdict"] == "both"
    assert "unless answers drifted" in ordered.finding and warned(ordered, "'trial' column")
    assert "drift" not in shuffled.finding


def test_belief_rests_on_random_orders_unless_the_table_shows_them(rng):
    simulation = simulated.power_law(rng, beliefs=0.15, item_noise=0.15, people=12)
    rows = simulation.rows()
    same, own = (simulation.run(rng, r) for r in (rows, rows.sample(frac=1, random_state=0)))
    assert 0.001 < summary(same)["belief_p"] == summary(own)["belief_p"] <= 0.025
    assert "assumes that items came in random orders" in same.finding
    assert "random orders" not in own.finding


def test_errors_in_the_true_values_are_sized_where_they_could_pass_for_belief(rng):
    noisy = simulated.noisy_truths(rng, 400).run(rng, individuals=False, penalty=1)
    size = summary(noisy)["mimicking_truth_error"]
    assert summary(noisy)["verdict"] == "belief" and 0.2 < size <= 0.5
    assert f"typically wrong by a factor of {np.exp(0.798 * size):.2f} or more" in noisy.finding
    real = simulated.power_law(rng, exponent=0.4, beliefs=0.2, people=12).run(rng)
    assert summary(real)["verdict"] == "both" and "typically wrong" not in real.finding


def test_trials_in_random_orders_or_without_numbers_change_nothing(rng):
    simulation = simulated.power_law(rng, item_noise=0.2)
    rows, expected = simulation.rows(), summary(simulation.run(rng))["belief_p"]
    shuffled = rng.permuted(np.tile(np.arange(60), (40, 1)), axis=1).ravel()
    for trials in shuffled, 1, ["practice", *rows["item"][1:].astype(str)]:
        assert summary(simulation.run(rng, rows.assign(trial=trials)))["belief_p"] == expected


@pytest.mark.parametrize("name", ["trial", "Trial", "trial_nr"])
def test_a_first_and_a_second_trial_can_be_compared(rng, name):
    rows = simulated.power_law(rng, people=5).rows()
    both = pd.concat([rows.assign(**{name: 1}), rows.assign(**{name: 2}, estimate=rows.truth)])
    contrast = doxa.run("loocv", estimates=both, by=name).tables["contrasts"].iloc[0]
    assert contrast["variable"] == name and contrast["high"] < 0


def test_trial_is_an_item_in_a_wide_table_and_numbers_no_other_screen(rng):
    wide = pd.DataFrame(rng.uniform(1, 99, (5, 11)), columns=[*"abcdefghij", "trial"])
    wide.insert(0, "participant", ["truth", "ann", "bo", "cy", "di"])
    result = doxa.run("loocv", estimates=wide, layout="participant_rows", models="linear")
    assert summary(result)["items"] == 11
    rows = simulated.power_law(rng, people=2).rows().astype({"item": str})
    rows.loc[len(rows), "participant"] = 1
    result = doxa.run("loocv", estimates=rows.assign(trial=rows.index), models="linear")
    assert summary(result)["items"] == 60


def test_ratings_show_no_distortion_and_other_units_are_suspected(rng):
    simulation = simulated.power_law(rng, exponent=1)
    rows = simulation.rows()
    rated = simulation.run(rng, rows.assign(estimate=pd.qcut(rows.estimate, 7, labels=False) + 1))
    assert summary(rated)["exponent_high"] is None
    assert "look like ratings" in rated.finding and "too low" not in rated.finding
    assert warned(simulation.run(rng, rows.assign(truth=1000 * rows.truth)), "the same units")
    assert warned(simulation.run(rng, rows.assign(truth=2e4 / rows.truth)), "Estimates fall")
    assert not warned(simulation.run(rng), "Check that")


def test_comparisons_in_several_domains_shorten_the_contest(rng):
    rows = simulated.power_law(rng, people=12).rows().assign(arm=lambda r: r["participant"] % 2)
    both = pd.concat([rows.assign(domain=name) for name in ("price", "weight")])
    finding = doxa.run("loocv", estimates=both, by="arm", models="linear").finding
    assert "pool the levels" in finding and "in 2 of 2 domains" in finding


def test_people_may_each_judge_one_item(rng):
    simulation = simulated.power_law(rng, 60, 0.5, beliefs=0.2, people=20)
    rows = simulation.rows().assign(participant=range(1200))
    assert simulation.run(rng, rows, individuals=False).summary["verdict"] == "both"


@pytest.mark.parametrize("extreme", [np.argmin, np.argmax])
def test_a_true_value_that_nobody_comes_near_is_named(rng, extreme):
    simulation = simulated.power_law(rng, item_noise=0.2)
    assert not warned(simulation.run(rng), "Check the true value")
    simulation.log_truth[item := extreme(simulation.log_truth)] += np.log(1000)
    assert warned(simulation.run(rng), f"Check the true value of '{item}':")


def test_noise_that_a_scale_cuts_off_is_no_distortion():
    rng = np.random.default_rng(0)
    study = simulated.percentages(rng)
    means = study.log_estimates.mean(axis=0)
    assert exponent_bounds(means, study.log_truth, np.empty((60, 0))).low > 1.1
    result = study.run(rng)
    assert result.summary["verdict"] == "undecided" and warned(result, "the median estimates")


def test_an_item_under_two_names_is_no_belief(rng):
    studies = [simulated.listed_twice(rng) for _ in range(5)]
    p = [study.run(rng).summary["domains"]["all"]["belief_p"] for study in studies]
    assert np.median(p) > 0.05


def test_a_wide_range_takes_logarithms_and_zeros_are_halved(rng):
    simulation = simulated.power_law(rng, spread=3, people=3)
    rows = simulation.rows()
    rows.loc[0, "estimate"] = 0
    result, others = simulation.run(rng, rows), np.exp(simulation.log_estimates[1:, 0])
    assert result.summary["scale"] == summary(result)["scale"] == "log"
    assert observed(result)[0] == pytest.approx(np.log([others.min() / 2, *others]).mean())
    assert any("1 estimate of zero" in note for note in result.notes)
    rows.loc[0, "estimate"] = -1
    assert simulation.run(rng, rows).summary["scale"] == "raw"


def test_the_median_is_taken_where_it_is_more_reliable(rng):
    assert simulated.power_law(rng).run(rng).summary["aggregate"] == "mean"
    wild = simulated.heavy_tails(rng)
    assert wild.run(rng, scale="auto").summary["aggregate"] == "median"
    assert wild.run(rng, scale="raw").summary["aggregate"] == "mean"


def test_models_lose_levels_unless_the_recipe_is_named(rng):
    judged = (np.arange(20)[:, None] - np.arange(20)) % 20 < 8
    truth, level = np.arange(20.0) + 100, rng.normal(0, 10, (20, 1))
    simulation = simulated.Study(
        rng.normal(size=(20, 3)), np.log(truth), np.log(np.where(judged, truth + level, np.nan))
    )
    np.testing.assert_allclose(observed(simulation.run(rng)), truth + level.mean())
    means = np.nanmean(np.exp(simulation.log_estimates), axis=0)
    np.testing.assert_allclose(observed(simulation.run(rng, **PAPER)), means)


def test_log_odds_recover_their_slope_and_predict_in_percent():
    truth = np.linspace(2, 98, 25)
    estimate = 100 * special.expit(0.2 + 0.5 * special.logit(truth / 100))
    rows = pd.DataFrame({"participant": 1, "item": truth, "truth": truth, "estimate": estimate})
    result = doxa.run("loocv", estimates=rows, scale="logit")
    assert summary(result)["exponent_high"] == pytest.approx(0.5)
    predicted = doxa.predict(result.models["linear"], rows=rows[["truth"]])
    np.testing.assert_allclose(predicted["estimate"], estimate)
    rows.loc[[0, 24], "truth"] = 0, 100
    ends = doxa.run("loocv", estimates=rows, scale="logit").tables["predictions"]["truth"]
    assert [ends.min(), ends.max()] == pytest.approx([np.log(3 / 100), np.log(100 / 3)])


def test_an_item_that_decides_the_winner_is_named(rng):
    simulation = simulated.one_vast_truth(rng)
    result = simulation.run(rng, **PAPER)
    assert summary(result)["influential_item"] == "0"
    assert warned(result, "without it, the belief model wins")
    assert summary(simulated.power_law(rng).run(rng))["influential_item"] is None


def test_cues_that_leak_are_dropped_and_named(rng):
    simulation = simulated.power_law(rng)
    leaky = np.column_stack([simulation.vectors, -simulation.log_truth, rng.permutation(60)])
    result = simulated.Study(leaky, simulation.log_truth, simulation.log_estimates).run(rng)
    assert warned(result, "give them away: 'x100'") and warned(result, "the items: 'x101'")
    pd.testing.assert_frame_equal(result.tables["weights"], simulation.run(rng).tables["weights"])


@pytest.mark.parametrize("name", ["item{}", "Q1_{}", "{}", "stim_{}.png"])
def test_numbered_names_are_not_embedded(toy, name):
    rows = study(toy[1])
    rows["item"] = [name.format(k % 30) for k in range(len(rows))]
    result = doxa.run("loocv", estimates=rows)
    assert warned(result, "numbered codes") and summary(result)["belief_p"] is None
    assert set(summary(result)["r2"]) == {"linear", "cubic", "power"}
    with pytest.raises(InputError, match="numbered codes"):
        doxa.fit("belief", estimates=rows, space=toy[0])


def test_large_studies_take_the_shortcuts_unless_the_penalty_is_tuned(rng, monkeypatch):
    simulation = simulated.beliefs(rng, 30, people=4)
    rows = simulation.rows().drop(index=[0, 31])
    exact = simulation.run(rng, rows).tables
    monkeypatch.setattr(batches, "_MOST_SECONDS_TUNING", 0)
    shared = simulation.run(rng, rows)
    assert "shared one penalty" in shared.methods
    pd.testing.assert_frame_equal(shared.tables["participants"][8:], exact["participants"][8:])
    tuned = simulation.run(rng, rows, penalty="tuned").tables
    pd.testing.assert_frame_equal(tuned["participants"], exact["participants"])
    monkeypatch.setattr(domains, "MOST_ITEMS_TUNED", 20)
    assert simulation.run(rng).models["belief"].summary["domains"]["all"]["penalty"] == 1


def test_a_fit_takes_the_defaults_and_says_when_it_predicts_nothing(toy, rng):
    rows = study(toy[1])
    noise = rows.assign(estimate=rng.uniform(1, 9, len(rows)))
    for family, given in ("belief", {"space": toy[0]}), ("scaling", {}):
        warnings = doxa.fit(family, estimates=noise, **given).summary["warnings"]
        assert any("predicts nothing" in warning for warning in warnings)
    assert doxa.fit("belief", estimates=rows, space=toy[0]).summary["warnings"] == []
    truth = np.geomspace(1e-3, 1e6, 30)
    law = pd.DataFrame({"participant": 1, "item": truth, "truth": truth, "estimate": truth**0.5})
    model = doxa.fit("scaling", estimates=law)
    assert model.summary["scale"] == "log"
    assert doxa.predict(model, rows=law[["truth"]])["estimate"].values == pytest.approx(truth**0.5)
