"""Discernment, and the contrasts between people, waves and groups of statements."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.errors import InputError
from tests.sharding import as_on_workers
from tests.survey.drawing import draw
from validity.surveys import Survey, long, rated

SURVEY = Survey(people=120, false=5, true=5, agreeing=0.3)
STATEMENTS = pd.DataFrame({"statement": range(10), "factual": SURVEY.factual})
TREATED = np.arange(120) % 2 == 1


def run(ratings, statements=STATEMENTS, **given):
    return doxa.run("prevalence", ratings=ratings, statements=statements, seed=1, **given)


def gap(ratings, chosen=True):
    true, false = SURVEY.factual & chosen, ~SURVEY.factual & chosen
    return ratings[:, true].mean(axis=1) - ratings[:, false].mean(axis=1)


def first(table, query):
    return table.query(query).iloc[0]


def assert_is_t_test(row, test):
    # The correction n/(n−1) counts everyone with a weight, where the textbook counts those tested.
    low, high = test.confidence_interval()
    assert row["difference"] == pytest.approx((low + high) / 2)
    assert row["high"] - row["low"] == pytest.approx(high - low, rel=0.001)
    assert np.log(row["p"]) == pytest.approx(np.log(test.pvalue), rel=0.003)


@pytest.fixture(scope="module")
def trial():
    """The treated gain in discernment, and the last 20 people do not return."""
    rng = np.random.default_rng(0)
    z = SURVEY.z(rng)
    before = rated(z + rng.normal(0, 0.4, z.shape))
    after = rated(z + rng.normal(0, 0.4, z.shape) + 0.5 * TREATED[:, None] * SURVEY.truth)
    ratings = pd.concat([long(before).assign(wave="pre"), long(after[:100]).assign(wave="post")])
    ratings["arm"] = np.where(TREATED[ratings["participant"]], "treated", "control")
    return before, after[:100], ratings, run(ratings, by="arm")


def test_the_finding_says_what_it_chose_among_and_the_methods_only_what_was_done():
    rng, arm = np.random.default_rng(0), np.arange(SURVEY.people) % 3
    ratings = rated(SURVEY.z(rng) + (arm == 2)[:, None] * SURVEY.truth)
    result = run(long(ratings), respondents=SURVEY.respondents(arm=arm), by="arm")
    assert "the clearest of 3 differences by 'arm', of which 2 are clear" in result.finding
    assert f"True statements are rated {gap(ratings).mean():.1f} points" in result.finding
    assert "between waves" not in result.methods and "separate people" in result.methods
    assert not any("other way" in text for text in result.warnings)
    backwards = run(long(100 - ratings))
    assert "lower than false ones" in backwards.finding
    assert any("other way" in text for text in backwards.warnings)


def test_a_small_arm_that_happens_to_agree_is_no_clear_difference():
    steady = np.arange(SURVEY.people) < 8
    errors = np.random.default_rng(0).random((SURVEY.people, len(SURVEY.truth))) < 0.05
    errors[np.arange(SURVEY.people) % 5 == 0] = True
    errors[steady] = np.eye(8, len(SURVEY.truth), dtype=bool)
    ratings = long(100.0 * (errors != SURVEY.factual))
    result = run(ratings, respondents=SURVEY.respondents(steady=steady), by="steady")
    row = first(result.tables["contrasts"], "measure == 'discernment'")
    assert row["p"] < 0.05 < row["p_pooled"] and "no clear difference" in result.finding
    assert any("in 'True' of 'steady'." in text for text in result.warnings)


def test_each_column_of_by_is_answered_and_scores_are_rounded(survey):
    paths, _ = survey("headlines", "study1", "statements")
    result = run(paths["study1"], paths["statements"], rating_range="1,4", by="CRT,ClintonTrump")
    assert "higher where 'CRT' is '0.857' than where it is '0'" in result.finding
    assert "lower where 'ClintonTrump' is '2' than where it is '1'" in result.finding
    assert any("'CRT' are compared in pairs" in note for note in result.notes)


def test_headlines_agree_with_r_from_the_file_as_it_is(survey):
    paths, expected = survey("headlines", "study1", "statements")
    result = run(
        paths["study1"],
        paths["statements"],
        layout="participant_rows",
        rating_range="1,4",
        by="ClintonTrump",
    )
    for name, keys in [("discernment", []), ("contrasts", ["against"])]:
        keys = ["variable", "category", *keys, "measure"]
        theirs = expected(name).astype(dict.fromkeys(keys, "str"))
        ours = theirs[keys].merge(result.tables[name], how="left")[theirs.columns]
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-5)
    summary = result.summary
    assert (summary["unadjusted_slopes"], summary["slippery_slopes"]) == (25, 2)
    assert summary["error_correlation"] == pytest.approx(-0.28, rel=1e-6, abs=0.005)
    assert "answering style could explain" in result.finding
    assert "that 'Real2_2' is false, is held by 61.0%" in result.finding
    assert "0.22 rating points (95% CI 0.15 to 0.29) lower" in result.finding
    assert "not shown for others like them" in result.finding


def test_each_wave_is_a_study_of_its_own_and_the_summary_is_the_firsts(trial):
    before, after, _, result = trial
    assert result.summary["waves"] == ["pre", "post"]
    assert result.summary["discernment"] == pytest.approx(gap(before).mean())
    alone = run(long(after))
    for name, columns in [("statements", "prevalence"), ("slippery_slope", "adjusted_difference")]:
        table = result.tables[name]
        np.testing.assert_allclose(
            table.query("wave == 'post'")[columns], alone.tables[name][columns]
        )
    row = first(result.tables["discernment"], "wave == 'pre' and measure == 'discernment'")
    interval = stats.ttest_1samp(gap(before), 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(interval)


def test_waves_are_compared_within_those_present_in_both(trial):
    before, after, _, result = trial
    waves = result.tables["contrasts"].query("variable == 'wave'")
    row = first(waves, "measure == 'discernment'")
    assert (row["category"], row["against"]) == ("post", "pre")
    assert_is_t_test(row, stats.ttest_rel(gap(after), gap(before[:100])))
    held = [1.0 * (ratings[:100, 2] > 50) for ratings in (after, before)]
    assert_is_t_test(first(waves, "statement == '2'"), stats.ttest_rel(*held))
    assert any("120 people in wave 'pre', 100 are" in text for text in result.warnings)


def test_by_compares_the_change_and_the_general_test_adds_the_statements(trial):
    before, after, _, result = trial
    row = first(result.tables["contrasts"], "wave == 'post - pre' and measure == 'discernment'")
    change, treated = after - before[:100], TREATED[:100]
    assert row["difference"] == pytest.approx(
        gap(change)[treated].mean() - gap(change)[~treated].mean()
    )
    people = sum(gap(change)[side].var() / 50 for side in (treated, ~treated)) * 120 / 119
    assert (row["se"] ** 2, row["df"]) == pytest.approx((people, 49))
    differences = change[treated].mean(axis=0) - change[~treated].mean(axis=0)
    parts = differences.reshape(2, 5).var(axis=1, ddof=1) / 5
    total = people + parts.sum()
    df = total**2 / (people**2 / 49 + (parts**2).sum() / 4)
    assert row["se_statements"] ** 2 == pytest.approx(parts.sum())
    assert row["p_general"] == pytest.approx(
        2 * stats.t.sf(row["difference"] / total**0.5, df), rel=1e-6, abs=0
    )
    bias = first(result.tables["contrasts"], "wave == 'post - pre' and measure == 'bias'")
    total = bias["se"] ** 2 + parts.sum() / 4
    df = total**2 / (bias["se"] ** 4 / 49 + ((parts / 4) ** 2).sum() / 4)
    general = 2 * stats.t.sf(abs(differences.mean()) / total**0.5, df)
    assert bias["p_general"] == pytest.approx(general)
    assert "shows a change (post - pre)" in result.finding and "in general" in result.finding


def test_waves_survive_the_trip_to_workers_and_are_drawn(trial, monkeypatch):
    *_, ratings, result = trial
    as_on_workers(monkeypatch, 1e-7)
    for name, table in run(ratings, by="arm,Wave").tables.items():
        pd.testing.assert_frame_equal(table, result.tables[name], check_exact=True)
        assert {str(dtype) for dtype in table.dtypes} <= {"str", "float64", "int64", "bool"}, name
    by_wave = ["prevalence", "discernment", "contrasts"]
    assert draw(result, by_wave) == by_wave


def test_separate_samples_in_waves_are_not_compared(trial):
    ratings = trial[2].query("(wave == 'pre') == (arm == 'control')")
    result = run(ratings)
    assert result.tables["contrasts"].empty and "Nobody is in both" in " ".join(result.warnings)


def test_groups_of_statements_are_compared_within_people(trial):
    before, health = trial[0], np.isin(np.arange(10), [0, 1, 5, 6, 7])
    statements = STATEMENTS.assign(group=np.where(health, "health", "general"))
    groups = run(long(before), statements).tables["contrasts"].set_index("measure")
    assert set(groups["variable"] + groups["category"]) == {"grouphealth"}
    test = stats.ttest_rel(gap(before, health), gap(before, ~health))
    assert_is_t_test(groups.loc["discernment"], test)
    wrong = SURVEY.truth * (before - 50) < 0
    shares = [wrong[:, side].mean(axis=1) for side in (health, ~health)]
    assert_is_t_test(groups.loc["share"], stats.ttest_rel(*shares))
    spread = sum(wrong[:, side].mean(axis=0).var(ddof=1) / 5 for side in (health, ~health))
    assert groups.loc["share", "se_statements"] ** 2 == pytest.approx(spread)
    named_alike = run(
        long(before).assign(group=lambda r: r["participant"] % 2), statements, by="group"
    )
    assert set(named_alike.tables["contrasts"]["variable"]) == {"group", "statement group"}


def test_a_more_timid_use_of_the_scale_is_not_worse_discernment(trial):
    ratings = np.vstack([trial[0][:60], 50 + (trial[0][:60] - 50) / 2])
    result = run(long(ratings).assign(arm=lambda r: r["participant"] // 60), by="arm")
    row = first(result.tables["contrasts"], "measure == 'discernment'")
    assert row["p_holm"] < 0.001 and not row["clear"]
    assert "d′ does not agree" in result.finding


def test_with_only_false_statements_there_is_no_discernment_and_no_slope():
    survey = Survey(people=300, false=8, true=0, agreeing=0.8)
    result = survey.run(survey.ratings(np.random.default_rng(0)))
    assert result.tables["discernment"]["measure"].tolist() == ["share"]
    assert result.summary["slippery_slopes"] == 0 < result.summary["unadjusted_slopes"]
    assert "cannot tell that from a habit of agreeing" in result.finding


def test_slopes_that_guessers_make_are_not_claimed():
    survey = Survey(guessers=0.3)
    ratings = survey.ratings(np.random.default_rng(0))
    result = survey.run(ratings)
    assert (result.tables["slippery_slope"]["adjusted_p"] < 0.001).any()
    assert result.summary["slippery_slopes"] == 0 and "people guessed" in result.finding
    assert survey.run(ratings, careless=0).summary["slippery_slopes"] > 20


def test_a_few_statements_keep_their_slopes_but_not_those_from_lapses():
    survey, rng = Survey(topic=0.8, agreeing=0.3), np.random.default_rng(0)
    assert survey.run(survey.ratings(rng)).summary["slippery_slopes"] > 0
    ratings = Survey().ratings(rng)
    ratings[:200, ::2] = rng.uniform(0, 100, (200, 15))
    assert survey.run(ratings).summary["slippery_slopes"] == 0
    assert survey.run(ratings, careless=0).summary["slippery_slopes"] > 0


def test_the_check_for_guessing_keeps_the_slopes_of_a_short_survey():
    survey = Survey(false=6, true=6, susceptibility=0.5, guessers=0.1)
    summary = survey.run(survey.ratings(np.random.default_rng(0))).summary
    assert summary["guessing_p"] < 0.001 and summary["slippery_slopes"] >= 3


def test_a_topic_whose_slopes_show_only_among_its_own_is_named():
    survey = Survey(people=500, topic=0.6, guessers=0.05)
    groups = np.where(np.arange(30) < 8, "health", "rest")
    result = survey.run(survey.ratings(np.random.default_rng(0)), groups=groups)
    assert "Within the group 'health'" in result.finding


def test_arms_that_differ_from_the_start_did_not_change_differently():
    rng = np.random.default_rng(1)
    z = SURVEY.z(rng) + TREATED[:, None] * SURVEY.truth
    before, after = rated(z + rng.normal(0, 0.4, (2, *z.shape)))
    result = SURVEY.run(before, after, respondents=SURVEY.respondents(arm=TREATED), by="arm")
    assert first(result.tables["contrasts"], "wave == 'post' and measure == 'discernment'")["clear"]
    assert "no clear difference by 'arm' in the change: 'True' less" in result.finding


@pytest.mark.parametrize(("shift", "stretch", "claimed"), [(15, 1, True), (0, 0.3, False)])
def test_bias_is_claimed_only_if_the_criterion_agrees(trial, shift, stretch, claimed):
    wary = 0.7 * trial[0][:60]
    ratings = np.vstack([wary, 50 + stretch * (wary - 50) + shift])
    result = run(long(ratings).assign(arm=lambda r: r["participant"] // 60), by="arm")
    row = first(result.tables["contrasts"], "measure == 'bias'")
    assert row["difference"] > 0 and row["p_holm"] < 0.001 and row["clear"] == claimed


def test_repeats_that_are_waves_stop(trial):
    before, _, ratings, _ = trial
    with pytest.raises(InputError, match=r"later ratings of false .* lower.*'wave'"):
        run(ratings.drop(columns="wave"))
    assert "reliability" in run(ratings.drop(columns="wave"), repeats="average").summary
    strangers = pd.concat([long(before), long(before[::-1])])
    with pytest.raises(InputError, match=r"hardly agree.*'wave'"):
        run(strangers)


def test_a_small_but_certain_change_between_repeats_stops():
    survey, rng = Survey(people=300), np.random.default_rng(0)
    z = survey.z(rng)
    after = z + rng.normal(0, 0.5, z.shape) + 0.06 * survey.truth
    statements = pd.DataFrame({"statement": range(30), "factual": survey.factual})
    with pytest.raises(InputError, match=r"against false ones, are \d\.\d points of 100 higher"):
        run(pd.concat([long(rated(z)), long(rated(after))]), statements)


def test_clusters_of_people_may_be_in_the_ratings(trial):
    ratings = long(trial[0])
    apart = run(ratings, respondents=SURVEY.respondents(cluster=np.arange(120) % 10))
    inside = run(ratings.assign(cluster=ratings["participant"] % 10))
    wide = pd.DataFrame(trial[0]).assign(school=np.arange(120) % 10)
    for found in (inside, run(wide, layout="participant_rows", columns={"cluster": "school"})):
        pd.testing.assert_frame_equal(found.tables["statements"], apart.tables["statements"])
    assert apart.summary["clusters"] == 10
    assert "clusters" not in run(ratings.assign(cluster=ratings["statement"] % 2)).summary


@pytest.mark.parametrize("step", [1, 25, 100])
def test_true_repeats_pass_on_any_scale(step):
    rng = np.random.default_rng(step)
    z = SURVEY.z(rng)
    twice = [step * (rated(z + rng.normal(0, 0.6, z.shape)) / step).round() for _ in range(2)]
    assert run(pd.concat(map(long, twice))).summary["repeats"] == 1200
