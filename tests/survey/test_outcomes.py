"""Raking's estimates and contrasts: against R, a dense twin, and the textbook."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import doxa
from doxa.analyses.survey.calibration import Problem, calibrate
from doxa.analyses.survey.design import Design
from doxa.analyses.survey.means import compare_means
from doxa.analyses.survey.sampling import Sampling
from doxa.analyses.survey.subgroups import Subgroups
from doxa.errors import InputError, LimitError
from doxa.numerics.contrasts import design_variance, holm
from tests.survey.drawing import draw

HALVES = pd.DataFrame({"variable": "sex", "category": ["F", "M"], "proportion": 0.5})


def sample(people=60, **columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"participant": range(people), "y": rng.normal(size=people)})
    return frame.assign(sex=np.resize(list("FFM"), people), **columns)


def run(respondents, **params):
    return doxa.run("raking", respondents=respondents, **{"outcomes": "y"} | params)


@pytest.mark.parametrize(("design", "df"), [("clustered", 14), ("stratified", 197)])
def test_estimates_and_contrasts_agree_with_r(survey, design, df):
    paths, expected = survey("schools", design, "targets")
    outcomes = ["api00", "api99", "meals", "awards"]
    result = run(paths[design], targets=paths["targets"], outcomes=outcomes, by="stype")
    for name, value in [("estimates", "estimate"), ("contrasts", "difference")]:
        theirs = expected(name).query("design == @design and outcome in @outcomes")
        keys = [key for key in theirs if key not in ("design", value, "se")]
        ours = theirs[keys].merge(result.tables[name], how="left")
        np.testing.assert_allclose(ours[[value, "se"]], theirs[[value, "se"]], rtol=1e-6)
    first = result.tables["estimates"].iloc[0]
    interval = stats.t.interval(0.95, df, first["estimate"], first["se"])
    assert (first["low"], first["high"]) == pytest.approx(interval)
    assert result.summary["df"] == df
    frame = pd.read_csv(paths[design])
    units = frame.groupby("stype")["cluster" if "cluster" in frame else "participant"].nunique()
    assert result.tables["contrasts"]["df"][0] == min(units["H"], units["E"]) - 1


@pytest.mark.parametrize("as_matrix", [np.array, sparse.csr_array])
@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("skipping", [0, 0.2])
def test_standard_errors_are_those_of_a_dense_regression(
    skipping, clustered, stratified, as_matrix, monkeypatch
):
    monkeypatch.setattr("doxa.analyses.survey.design._MOST_CELLS", 150)
    rng, people = np.random.default_rng(0), 200
    codes = np.array([rng.integers(0, size, people) for size in (2, 6)], np.int16)
    codes[0, rng.random(people) < skipping] = -1
    # The third variable repeats what the second says.
    codes = np.vstack([codes, codes[1] // 3])
    targets = [np.array([0.3, 0.7]), np.full(6, 1 / 6), np.full(2, 0.5)]
    base = rng.lognormal(0, 0.5, people)
    problem = Problem(codes, targets, base / base.mean())
    w, clusters = calibrate(problem).weights, rng.integers(0, 20, people)
    sampling = Sampling(clusters % 3 if stratified else None, clusters if clustered else None)
    present = 1.0 * (rng.random((people, 4)) < 0.7)
    values, side = present * rng.normal(size=(people, 4)), rng.integers(-1, 2, people)
    estimates, contrasts = compare_means(
        Design(w, sampling, problem),
        Subgroups("side", ["a", "b"], side, [(1, 0)]),
        as_matrix(values),
        as_matrix(present),
        np.zeros(4, bool),
    )

    pairs = zip(codes, targets, strict=True)
    centred = [(c == k) - t[k] * (c >= 0) for c, t in pairs for k in range(len(t))]
    x, root = np.column_stack([np.ones(people), *centred]), np.sqrt(base)[:, None]

    def se(z):
        residuals = z - x @ np.linalg.lstsq(x * root, z * root)[0]
        return design_variance(w[:, None] * residuals, sampling.clusters, sampling.strata)[0] ** 0.5

    influences = []
    for code, category in enumerate("ab"):
        inside = present * (side == code)[:, None]
        mean = w @ (inside * values) / (w @ inside)
        influences.append(inside * (values - mean) / (w @ inside))
        rows = estimates[estimates["category"] == category]
        np.testing.assert_allclose(rows[["estimate", "se"]].T, [mean, se(influences[-1])])
    np.testing.assert_allclose(contrasts["se"], se(influences[1] - influences[0]))


def test_unweighted_intervals_are_the_textbooks():
    frame = sample(said=np.resize(list("abbb"), 60))
    tables = run(frame, outcomes="y,said", by="sex").tables
    mean, share = (tables["estimates"].iloc[row] for row in (0, 3))
    interval = stats.ttest_1samp(frame["y"], 0).confidence_interval()
    assert (mean["low"], mean["high"]) == pytest.approx(interval)
    # Wilson's limits are the shares from which the estimate is t standard errors away.
    for limit in (share["low"], share["high"]):
        assert abs(0.25 - limit) / np.sqrt(limit * (1 - limit) / 59) == pytest.approx(2.000995)
    row = tables["contrasts"].iloc[0]
    assert (row["category"], row["against"], row["df"]) == ("M", "F", 19)
    interval = stats.t.interval(0.95, 19, row["difference"], row["se"])
    assert (row["low"], row["high"]) == pytest.approx(interval)


@pytest.mark.parametrize(("design", "df"), [({}, 59), ({"cluster": np.arange(60) // 5}, 11)])
def test_a_raked_shares_interval_allows_for_the_margins_and_the_design(design, df):
    frame = sample(said=np.resize([1, 0, 0, 0, 1, 0, 0], 60), **design)
    row = run(frame, outcomes="said", targets=HALVES).tables["estimates"].iloc[0]
    share = row["estimate"]
    size = share * (1 - share) / row["se"] ** 2 * 58 / 59
    distances = [(share - end) / np.sqrt(end * (1 - end) / size) for end in row[["high", "low"]]]
    assert distances == pytest.approx(stats.t.interval(0.95, df))


def test_the_pooled_test_of_shares_is_the_score_test():
    frame = sample(said=np.resize([1, 0, 0, 1, 1, 0, 0, 0, 1], 60))
    row = run(frame, outcomes="said", by="sex").tables["contrasts"].iloc[0]
    square = stats.chi2_contingency(pd.crosstab(frame["sex"], frame["said"]), correction=False)[0]
    assert row["p_pooled"] == pytest.approx(2 * stats.t.sf(np.sqrt(square), 19))


def test_the_pooled_test_of_means_is_students():
    frame = sample()
    row = run(frame, by="sex").tables["contrasts"].iloc[0]
    t = stats.ttest_ind(*(rows for _, rows in frame.groupby("sex")["y"])).statistic
    assert row["p_pooled"] == pytest.approx(2 * stats.t.sf(abs(t) * np.sqrt(59 / 60), 19))


def test_the_pooled_test_keeps_what_pairs_gain():
    frame = sample(cluster=np.arange(60) // 2, twin=np.resize(["a", "b"], 60))
    frame["y"] += 20 * frame["cluster"] + 2 * (frame["twin"] == "b")
    assert run(frame, by="twin").tables["contrasts"]["clear"].all()


def test_a_small_group_that_misses_the_tail_is_no_clear_difference():
    y = np.r_[np.resize([1, 1, 1, 2], 12), np.resize([1] * 6 + [2, 3, 5, 5], 300)]
    result = run(sample(312, y=y, size=np.repeat(["few", "many"], [12, 300])), by="size")
    assert result.tables["contrasts"]["p"].item() < 0.001
    assert "No difference by 'size' is clear" in result.finding


def test_ready_made_weights_need_no_targets_and_gaps_are_left_out():
    frame = sample(4, y=[1, 3, None, 7], base_weight=[3, 1, 5, 4])
    result = run(frame)
    assert result.tables["estimates"][["n", "estimate"]].iloc[0].tolist() == pytest.approx(
        [3, 4.25]
    )
    assert any("no value of 'y'" in text for text in result.warnings)


def test_a_pattern_names_several_outcomes():
    frame = sample(part_1=np.arange(60) % 5, part_2=np.arange(60) % 4, part_time=np.arange(60.0))
    for pattern, names in [("part_?", "part_1,part_2"), ("P*", "part_1,part_2,part_time")]:
        found, named = (run(frame, outcomes=o, targets=HALVES) for o in (pattern, names))
        pd.testing.assert_frame_equal(found.tables["estimates"], named.tables["estimates"])
    with pytest.raises(InputError, match=r"no column 'Q\*'"):
        run(frame, outcomes="Q*")


def test_batches_of_outcomes_change_nothing(monkeypatch):
    example = doxa.example("raking", scale=0.2)
    whole = doxa.run("raking", **example.tables, **example.params)
    monkeypatch.setattr("doxa.analyses.raking.outcomes._VALUES_AT_ONCE", 700)
    batched = doxa.run("raking", **example.tables, **example.params)
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(table, batched.tables[name])
        assert {str(dtype) for dtype in table.dtypes} <= {"str", "float64", "int64", "bool"}, name
    trust = whole.tables["contrasts"].query("outcome == 'trust'")
    np.testing.assert_allclose(trust["p_holm"], holm(trust["p"]))
    assert draw(whole) == ["estimates", "contrasts", "margins", "weights"]


def test_the_finding_names_a_real_difference_and_its_direction():
    frame = sample()
    result = run(frame.assign(y=frame["y"] - 5 * (frame["sex"] == "M")), targets=HALVES, by="sex")
    assert "lower where 'sex' is 'M' than where it is 'F'" in result.finding


def test_a_share_that_was_raked_on_has_no_interval_in_the_finding():
    finding = run(sample(), outcomes="sex", targets=HALVES).finding
    assert "'sex' is 'M' for 50.0% (fixed by the targets)." in finding


def test_many_numbers_in_by_are_not_said_to_show_no_trend():
    people = sample(age=np.arange(60) // 3)
    assert "cannot tell whether there is a trend with 'age'" in run(people, by="age").finding
    assert "trend" not in run(people, by="age", bands={"age": [0, 10]}).finding


def test_weights_alone_claim_no_effective_size_for_a_clustered_sample():
    finding = run(sample(cluster=np.arange(60) // 6), targets=HALVES, outcomes=None).finding
    assert "informative" not in finding and "not counting that of the clusters" in finding


def test_two_levels_are_one_difference():
    frame = sample(said=np.resize(["no", "no", "yes", "yes", "no", "yes"], 60))
    result = run(frame, outcomes="said", by="sex")
    assert result.tables["contrasts"]["clear"].tolist() == [True, True]
    assert "The share whose 'said' is 'yes' is 75 percentage points" in result.finding
    assert "'y' is clear: 'M' less 'F' is" in run(frame, by="sex").finding


def test_a_small_group_that_happens_to_agree_is_no_clear_difference():
    said = np.r_[["no"] * 12, np.resize(["yes"] + ["no"] * 9, 988)]
    frame = sample(1000, said=said, size=np.repeat(["few", "many"], [12, 988]))
    result = run(frame, outcomes="said", by="size")
    assert (result.tables["contrasts"]["p"] < 0.001).all()
    assert "No difference by 'size' is clear" in result.finding


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("columns", "params"),
    [
        ({"y": 3.7, "base_weight": np.linspace(1, 2, 60)}, {"by": "sex"}),
        ({}, {"outcomes": "sex", "by": "sex"}),
        ({"alone": range(60)}, {"by": "alone"}),
        ({"blank": None}, {"by": "blank"}),
        ({"cluster": np.arange(60) // 20}, {"by": "cluster"}),
    ],
)
def test_what_does_not_vary_has_no_test(columns, params):
    result = run(sample(**columns), targets=HALVES, **params)
    assert "contrasts" not in result.tables or result.tables["contrasts"]["p"].isna().all()
    assert "nan" not in result.finding and draw(result, ["estimates", "contrasts"])


def test_clusters_are_numbered_within_their_strata():
    afresh = sample(stratum=np.arange(60) // 30, cluster=np.arange(60) % 3)
    throughout = afresh.assign(cluster=afresh["cluster"] + 3 * afresh["stratum"])
    pd.testing.assert_frame_equal(*(run(f).tables["estimates"] for f in (afresh, throughout)))
    assert run(afresh).summary["df"] == 4


@pytest.mark.parametrize(
    ("columns", "params", "message"),
    [
        ({"stratum": [1] * 59 + [2]}, {}, "one person in the stratum '2'"),
        ({"stratum": [1, 2] * 30, "cluster": [1, 1, 2, 1] * 15}, {}, "one cluster in the stratum"),
        ({"cluster": 7}, {}, "Everyone is in one cluster"),
        ({"cluster": ["a", "b", None] * 20}, {}, "row 4: an empty cell is not a cluster"),
        ({}, {"outcomes": "z"}, "no column 'z'"),
        ({}, {"outcomes": "participant"}, "cannot be an outcome"),
        ({}, {"outcomes": None, "by": "sex", "targets": HALVES}, "Name their columns"),
        ({"y": None}, {}, "'y'"),
        ({"y": 1e200}, {}, "too large"),
        ({"base_weight": [1e308, 1e-30] * 30}, {}, "too large"),
        ({}, {"targets": HALVES.assign(proportion=1e308)}, "too large"),
        ({}, {"population": pd.DataFrame({"sex": [*"FM", None], "weight": 1e308})}, "too large"),
    ],
)
def test_refusals(columns, params, message):
    with pytest.raises(InputError, match=message):
        run(sample(**columns), **params)


def test_free_text_is_no_outcome():
    with pytest.raises(LimitError, match="300 different answers"):
        run(sample(300, y=[f"answer {number}" for number in range(300)]))
