"""What a job says of versions, continua, ratings, weights and groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.analyses.clustering.latent import structure
from doxa.codec import decode, encode
from doxa.errors import InputError
from doxa.prose import p_text
from doxa.report.figures import plots_of, render
from validity import answers as simulated
from validity.answers import keyed, traits

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
OFTEN = ["never", "rarely", "sometimes", "often", "always"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def first(result):
    return result.tables["concepts"].iloc[0]


def drawn(result, *names):
    plots = {plot.name: plot for plot in plots_of(decode(encode(result)))}
    return all(b"<svg" in render(plots[name], "svg") for name in names)


def test_versions_have_their_people_and_questions_and_leave_the_careless_out(run_on, rng):
    answers = keyed(rng, [50, 30], 40, differ=10, error=0.02)
    differing = np.abs(answers[:50].mean(axis=0) - answers[50:].mean(axis=0)) > 0.5
    result = run_on(np.vstack([answers, rng.integers(2, size=(4, 40))]))
    people, profiles = result.tables["assignments"], result.tables["version_profiles"]
    assert people["version"][:80].tolist() == [1] * 50 + [2] * 30
    assert people["careless"].tolist() == [False] * 80 + [True] * 4
    assert set(profiles.query("rank <= 10")["question"]) == {
        f"q{q}" for q in np.where(differing)[0]
    }
    largest = result.tables["versions"].iloc[0]
    assert (largest["size"], largest.share) == pytest.approx((50, 0.625))
    assert (largest.low, largest.high) == pytest.approx(stats.beta.interval(0.95, 50.5, 30.5), 0.01)
    assert result.finding.startswith("The 84 people hold 2 versions of the concept, with 50 and 30")
    assert "10 of the 40 questions" in result.finding and "4 people answered care" in result.finding


def test_a_continuum_orders_its_people(run_on, rng):
    answers, group = traits(rng, 150, 20), np.arange(150) % 2
    answers[0, 1:] = -1
    result = run_on(answers, group=group, by=["group"])
    people = result.tables["assignments"].query("not careless")
    assert "lie along a continuum" in result.finding and first(result).versions == 1
    assert people["position"][1:].corr(pd.Series(answers.sum(axis=1))) > 0.95
    assert people["position"].abs().max() < 2.5
    steps = result.tables["continuum"].query("rank == 1 and answer == '1'")["share"]
    assert steps.is_monotonic_increasing and len(steps) == 5
    later, earlier = (people["position"][group[people.index] == g] for g in (1, 0))
    welch, row = (
        stats.ttest_ind(later, earlier, equal_var=False),
        result.tables["contrasts"].iloc[0],
    )
    expected = (welch.pvalue, welch.df, *welch.confidence_interval())
    assert (row.p, row.df, row.low, row.high) == pytest.approx(expected)
    assert drawn(result, "structure", "continuum-1", "contrasts")


def test_one_version_and_no_version(run_on, rng):
    group = np.arange(60) % 2
    result = run_on(keyed(rng, [60], 20), group=group, by=["group"])
    assert "share one version" in result.finding and "cannot be compared" in result.finding
    assert result.tables["contrasts"].empty and drawn(result, "one-version-1")
    noise = run_on(rng.integers(2, size=(200, 20)))
    assert "little that is shared" in noise.finding and first(noise).careless == 0
    assert "Nobody" not in noise.finding and "Bakk" not in noise.methods
    few = run_on(keyed(rng, [60], 5))
    assert "cannot rule out more" in few.finding and "under 8 questions" in str(few.warnings)


@pytest.mark.parametrize(
    ("people", "questions", "answered", "few"),
    [(60, 40, 3, "from each person"), (20, 60, 10, "to each question")],
)
def test_sparse_answers_do_not_show_that_there_is_one_version(
    run_on, rng, people, questions, answered, few
):
    asked = rng.random((people, questions)).argsort(axis=1) < answered
    finding = run_on(np.where(asked, keyed(rng, [people], questions), -1)).finding
    assert f"with so few answers {few} these data cannot rule out" in finding
    assert "share one version" not in finding and "Nobody" not in finding


def test_among_many_concepts_guessing_is_not_called_a_version(responses, rng):
    tables = [responses(keyed(rng, [60], 20), name) for name in "abc"]
    tables.append(responses(rng.integers(2, size=(200, 20)), "coins"))
    result = doxa.run("clustering", responses=pd.concat(tables), iterations=20, classes=1, seed=1)
    assert "show one version of 3 of the 4 concepts" in result.finding
    assert "no separate versions, for 1 ('coins')" in result.finding
    assert "Nobody" not in result.finding


@pytest.mark.parametrize("tired", [20, 110])
def test_people_who_stopped_reading_make_no_version(run_on, rng, tired):
    answers = ((np.arange(30) % 2) ^ (rng.random((150, 30)) < 0.05)).astype(int)
    answers[:tired, 15:] = 1
    answers[0, :12] = -1  # So the questions do not first appear in the order of asking.
    result = run_on(answers)
    assert (first(result).structure, first(result).straight_liners) == ("one", tired)
    assert result.tables["assignments"]["straight_liner"].tolist() == [
        i < tired for i in range(150)
    ]
    commonest = result.tables["version_profiles"].groupby("question")["share"].max()
    assert commonest.min() > 0.8
    assert f"{tired} people began like the others and then gave one answer" in result.finding
    assert "Nobody" not in result.finding and "stopped reading" in str(result.warnings)


@pytest.mark.parametrize("endings", [(np.arange(15) % 2, 1 - np.arange(15) % 2), (1, 0)])
def test_a_version_may_differ_on_the_last_questions_alone(run_on, rng, endings):
    """Its answers to them vary, or everyone's are of a piece, as on one topic."""
    answers = np.tile(np.arange(30) % 2, (90, 1))
    answers[:20, 15:], answers[20:, 15:] = endings
    row = first(run_on(answers ^ (rng.random(answers.shape) < 0.05)))
    assert (row.versions, row.straight_liners) == (2, 0)


def test_a_chance_gap_in_a_small_continuum_makes_no_versions(run_on, monkeypatch):
    answers = traits(np.random.default_rng(7), 30, 12)
    assert "these data cannot tell it from versions" in run_on(answers).finding
    monkeypatch.setattr(structure, "_FEW_PEOPLE", 0)
    assert first(run_on(answers)).versions == 2


def test_yes_sayers_are_set_aside_or_else_pointed_out(run_on, rng):
    answers = keyed(rng, [100], 30)
    answers[:12] = 1
    row = first(run_on(answers))
    assert row.versions == 1 and row.yes_sayers == pytest.approx(12, abs=1)
    answers[:40] = 1
    assert "may be a habit of answering" in str(run_on(answers).warnings)


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        ([1, 2, 3, 4, 5], None),
        ([-2, -1, 0, 1, 2], None),
        ([0, 25, 50, 75, 100], None),
        (AGREEMENT, None),
        ([f"{n} - {word}" for n, word in enumerate(OFTEN, 1)], None),
        (OFTEN, OFTEN),
    ],
)
def test_a_taste_for_a_scales_ends_makes_no_version(run_on, rng, labels, order):
    ratings = simulated.with_extremity(rng, keyed(rng, [40, 20], 20, differ=8), 0.4) - 1
    result = run_on(ratings, labels, order=order)
    assert result.tables["versions"]["size"].tolist() == pytest.approx([40, 20], abs=1)
    assert "were folded" in result.finding and pd.isna(first(result).clusters_mean)


def test_answers_are_kept_apart_on_request_and_an_unknown_scale_is_pointed_out(run_on, rng):
    ratings = simulated.with_extremity(rng, keyed(rng, [60], 20), 0.4) - 1
    apart = run_on(ratings, order=["none"])
    assert first(apart).versions == 2 and "folded" not in apart.finding
    assert "give their `order`" in str(run_on(ratings, OFTEN).warnings)
    with pytest.raises(InputError, match="'order' must list"):
        run_on(ratings, OFTEN, order=["low", "high"])


def test_weights_and_groups_give_the_usual_shares_where_membership_is_certain(run_on, rng):
    second, group = np.arange(120) >= 70, rng.integers(2, size=120)
    weight = rng.uniform(0.5, 2, 120)
    answers = keyed(rng, [70, 50], 30, differ=15, error=0.02, options=3)
    result = run_on(answers, list("abc"), weight=weight, group=group, by=["group"], classes=2)
    assert result.tables["versions"]["share"][1] == pytest.approx(np.average(second, None, weight))
    shares, variances = [], []
    for own in (group == 0, group == 1):
        shares.append(np.average(second[own], weights=weight[own]))
        influence = weight[own] * (second[own] - shares[-1]) / weight[own].sum()
        variances.append(influence @ influence * own.sum() / (own.sum() - 1))
    groups = result.tables["groups"].query("version == 2 and measure == 'share'")
    np.testing.assert_allclose(groups[["estimate", "se"]].T, [shares, np.sqrt(variances)], 1e-5)
    contrasts = result.tables["contrasts"].query("version == 2")
    assert contrasts["measure"].tolist() == ["share", "class_share"]
    np.testing.assert_allclose(contrasts["difference"], shares[1] - shares[0], atol=1e-5)
    np.testing.assert_allclose(contrasts["se"], np.sqrt(sum(variances)), rtol=0.03)
    np.testing.assert_allclose(contrasts["p_holm"], contrasts["p"])
    assert drawn(result, "version-answers-1", "classes-1")


def test_uncertain_membership_does_not_shrink_a_difference(run_on, rng):
    """Counting the likeliest classes would give about 0.48."""
    answers = keyed(rng, [2000, 2000], 6, differ=5, error=0.25)
    group = np.where(np.arange(4000) % 5 == 0, np.arange(4000) < 2000, np.arange(4000) >= 2000)
    result = run_on(answers, list("ab"), group=group.astype(int), by=["group"], classes=2)
    row = result.tables["contrasts"].query("measure == 'class_share'").iloc[0]
    assert abs(row.difference) == pytest.approx(0.6, abs=0.05)
    assert "The groups of 'group' differ" in result.finding


def test_the_finding_corrects_its_clearest_difference_for_every_variable(run_on, rng):
    site, hand = (np.arange(60) % 30 < np.repeat([10, 19], 30)).astype(int), np.arange(60) % 2
    answers = keyed(rng, [30, 30], 20, differ=10, error=0.02)
    result = run_on(answers, site=site, hand=hand, by=["site", "hand"])
    least = result.tables["contrasts"]["p_holm"].min()
    assert 0.01 < least < 0.05 and f"corrected {p_text(2 * least)}" in result.finding
    assert "no clear difference by" in result.finding and "'hand'" in result.finding


def test_people_who_answer_identically_share_a_spot_on_the_map(run_on, rng):
    answers = keyed(rng, [40, 20], 6, differ=4)
    spots = run_on(answers).tables["assignments"][["x", "y"]].drop_duplicates()
    assert len(spots) == len(np.unique(answers, axis=0))


def test_weights_and_groups_may_come_from_a_table_of_respondents(responses, rng):
    table = responses(keyed(rng, [20, 20], 20, differ=10))
    people = pd.DataFrame({"participant": table["participant"].unique()})
    people = people.assign(weight=np.arange(40) % 3 + 1, site=["a", "b"] * 20)
    given = {"by": ["site"], "max_classes": 1, "iterations": 20, "seed": 1}
    apart = doxa.run("clustering", responses=table, respondents=people, **given)
    together = doxa.run("clustering", responses=table.merge(people), **given)
    pd.testing.assert_frame_equal(apart.tables["contrasts"], together.tables["contrasts"])
    with pytest.raises(InputError, match="no weight for 'p0'"):
        doxa.run("clustering", responses=table, respondents=people[1:], **given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"weight": np.arange(10) - 1}, "is negative"),
        ({"weight": np.zeros(10)}, "weight of 0"),
        ({"site": np.zeros(10), "by": ["site"]}, "at least two"),
        ({"by": ["question"]}, "no group of people"),
        ({"classes": 11}, "only 10 people"),
        ({"classes": 2, "max_classes": 3}, "Give one"),
        ({"alphas": [1]}, "only two-choice"),
    ],
)
def test_what_cannot_be_done_is_refused(run_on, rng, given, message):
    with pytest.raises(InputError, match=message):
        run_on(rng.integers(3, size=(10, 8)), **given)


def test_many_concepts_are_summed_up(responses, rng):
    kinds = [keyed(rng, [40, 20], 20, 8), keyed(rng, [60], 20), traits(rng, 60, 20)]
    table = pd.concat(responses(kinds[n % 3], name) for n, name in enumerate("abcd"))
    result = doxa.run("clustering", responses=table, iterations=20, max_classes=1, seed=1)
    assert result.finding.startswith(
        "People hold several versions of 2 of the 4 concepts ('a', 'd'), show one version of 1 "
        "('b') and lie along a continuum for 1 ('c')."
    )
    assert "continuum-1" in [plot.name for plot in plots_of(result, only="c")]


def test_the_test_of_agreement_has_people_and_questions_as_units(responses, rng):
    table = responses(keyed(rng, [20, 10], 12, differ=6))
    levels = rng.uniform(0, 40, (30, 1)) + rng.uniform(0, 40, 12) + rng.uniform(0, 20, (30, 12))
    table["predicted_agreement"] = levels.ravel()
    result = doxa.run("clustering", responses=table, iterations=20, max_classes=1, seed=1)
    rows, found = result.tables["agreement"], result.summary["agreement"]
    x, y = stats.zscore(rows[["predicted", "actual"]].rank().to_numpy()).T
    rho = np.mean(x * y)
    influence = pd.Series(x * y - rho * (x**2 + y**2) / 2) / 360
    sums = [influence.groupby(key).sum() for key in (rows.participant, rows.question, rows.index)]
    people, questions, answers = (len(own) * own.var() for own in sums)
    se = np.sqrt(max(people + questions - answers, people, questions)) / (1 - rho**2)
    assert found["p"] == pytest.approx(2 * stats.t.sf(abs(np.arctanh(rho)) / se, 11))
    interval = np.tanh(stats.t.interval(0.95, 11, np.arctanh(rho), se))
    assert [found["low"], found["high"]] == pytest.approx(interval)


def test_a_best_partition_that_depends_on_the_seed_is_pointed_out(run_on):
    answers = traits(np.random.default_rng(3), 400, 12, slope=1)
    result = run_on(answers, iterations=None, max_iterations=12_000, seed=0)
    assert first(result).converged and first(result).map_found_by <= 2
    assert "Another seed may change `clusters_map`" in str(result.warnings)
