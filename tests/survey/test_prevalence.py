from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.errors import InputError, LimitError
from doxa.framework.declarations import find_analysis
from tests.sharding import as_on_workers
from tests.survey.drawing import draw

STATEMENTS = pd.DataFrame({"statement": ["myth", "fact"], "factual": [False, True]})


def ratings(myth, fact=None, **more):
    grid = pd.DataFrame({"myth": myth} | ({"fact": fact} if fact else {}))
    long = grid.assign(participant=list("abcdefgh")[: len(grid)])
    return long.melt("participant", var_name="statement", value_name="rating").assign(**more)


def run(table, **given):
    return doxa.run("prevalence", **{"ratings": table, "statements": STATEMENTS, "seed": 1} | given)


def column(result, table, name):
    return result.tables[table][name].tolist()


FOUR = ratings([90, 51, 50, 0], [0, 50, 100, 100])
SEXES = pd.DataFrame({"participant": list("abcd"), "sex": list("FfFM")})
HALVES = pd.DataFrame({"variable": "sex", "category": ["M", "F"], "proportion": 0.5})


@pytest.fixture(scope="module")
def simulated():
    example = doxa.example("prevalence", scale=0.2)
    return example, doxa.run("prevalence", **example.tables, **example.params, seed=1)


def test_prevalences_and_standard_errors_agree_with_r(survey):
    tables, expected = survey("anes-2020", "ratings", "statements", "respondents", "targets")
    found = doxa.run("prevalence", **tables, missing="drop").tables["statements"]
    theirs = expected("prevalence").set_axis(
        ["statement", "n", "prevalence", "se", "unweighted"], axis=1
    )
    pd.testing.assert_frame_equal(found[theirs.columns], theirs, rtol=0, atol=1e-9)


def test_a_belief_that_goes_against_the_others_is_counted(survey):
    tables, _ = survey("anes-2020", "ratings", "statements", "respondents", "targets")
    finding = doxa.run("prevalence", **tables).finding
    assert "Of 5 beliefs, 4 go with holding more of the others and 1 with holding fewer" in finding


def test_general_knowledge_runs_unweighted_in_shares(survey):
    tables, _ = survey("general-knowledge", "ratings", "statements")
    result = doxa.run("prevalence", **tables, prediction_kind="mean_rating")
    assert result.summary["score_basis"] == "share" and result.summary["people_scored"] == 459
    frame = pd.read_csv(tables["ratings"]).merge(pd.read_csv(tables["statements"]))
    towards_error = (frame["rating"] / 100 - frame["factual"]).abs().groupby(frame["statement"])
    np.testing.assert_allclose(column(result, "calibration", "actual"), towards_error.mean())
    shares = towards_error.agg(lambda errors: (errors > 0.5).mean())
    np.testing.assert_allclose(column(result, "statements", "prevalence"), shares)
    false, true = shares.groupby(frame.groupby("statement")["factual"].first()).mean()
    assert f"believed by {false:.0%}, and a true one disbelieved by {true:.0%}" in result.finding
    np.testing.assert_allclose(result.tables["distribution"][["observed", "expected"]].sum(), 1)


def test_beliefs_are_strictly_past_the_threshold():
    result = run(FOUR)
    assert column(result, "statements", "prevalence") == [0.5, 0.25]
    assert column(result, "scores", "score") == [2, 1, 0, 0]
    assert column(result, "distribution", "observed") == [0.5, 0.25, 0.25]
    assert column(result, "distribution", "expected") == [0.375, 0.5, 0.125]
    stricter = run(FOUR, threshold=60)
    assert column(stricter, "statements", "prevalence") == [0.25, 0.25]
    assert "above 60 of a non-factual statement, or below 40 of a factual one" in stricter.methods


def test_the_threshold_is_on_the_users_scale():
    likert = ratings([7, 5, 4, 1], [1, 3, 4, 7])
    for threshold, share in [(4, 0.5), (50, 0.5), (5, 0.25), (70, 0.25)]:
        result = run(likert, rating_range="1,7", threshold=threshold)
        assert column(result, "statements", "prevalence") == [share, share]
    with pytest.raises(InputError, match="from the midpoint, 4, to under 7"):
        run(likert, rating_range="1,7", threshold=3)
    wide = run(FOUR, rating_range="-100,100", threshold=60)
    assert (wide.summary["threshold"], column(wide, "statements", "prevalence")) == (80, [0.25, 0])
    assert run(FOUR, rating_range="-100,100").summary["threshold"] == 50


def test_strength_is_the_distance_from_the_midpoint():
    result = run(ratings([60, 70, 55, 0, 50, 65, 62, 10], [40, 90, 100, 45, 35, 42, 100, 38]))
    assert column(result, "statements", "strength") == pytest.approx([0.248, 0.2])
    assert column(result, "statements", "strength_right") == pytest.approx([0.9, 2.8 / 3])
    assert "weakly held" in result.finding and "median person" in result.finding
    firm = run(ratings([100, 95, 90, 80, 60]))
    assert "weakly held" not in firm.finding
    interval = stats.ttest_1samp([1, 0.9, 0.8, 0.6, 0.2], 0).confidence_interval()
    assert firm.summary["strength_low"] == pytest.approx(interval.low)
    weak = stats.ttest_1samp([0.2, 0.4, 0.1, 0.3], 0).confidence_interval()
    assert run(ratings([60, 70, 55, 65])).summary["strength_high"] == pytest.approx(weak.high)
    assert "midpoint" not in run(ratings([1, 0, 1], [1, 1, 0]), rating_range="0,1").finding


def test_a_gap_that_may_be_none_has_no_direction():
    assert "not rated clearly higher than false ones: the gap is 15 points" in run(FOUR).finding


def test_the_finding_quotes_the_wording_of_the_commonest_belief():
    worded = STATEMENTS.assign(text=["Bats are\nblind.", None])
    assert "that 'myth' (“Bats are blind.”) is true" in run(FOUR, statements=worded).finding
    assert "that 'fact' is false" in run(ratings([0, 0], [0, 90]), statements=worded).finding


def test_strata_and_clusters_agree_with_r(survey):
    for design in ("clustered", "stratified"):
        paths, expected = survey("schools", design, "targets")
        schools = pd.read_csv(paths[design])
        table = schools[["participant"]].assign(statement="myth", rating=schools["meals"])
        result = run(table, respondents=paths[design], targets=paths["targets"], by="stype")
        tables, wanted = result.tables, "design == @design and outcome == 'meals>50'"
        ours = pd.concat([tables["statements"][:1], tables["prevalence_by"]])
        theirs = expected("estimates").query(wanted)
        np.testing.assert_allclose(ours[["prevalence", "se"]], theirs[["estimate", "se"]], 1e-6)
        ours, both = tables["contrasts"].query("measure == 'prevalence'"), ["difference", "se"]
        np.testing.assert_allclose(ours[both], expected("contrasts").query(wanted)[both], 1e-6)
        # Wilson's limits are t standard errors away, with 3 degrees of freedom lost to raking.
        row, people = tables["statements"].iloc[0], len(schools)
        share, limits = row["prevalence"], row[["low", "high"]].to_numpy(float)
        ratio = limits * (1 - limits) / (share * (1 - share)) * (people - 1) / (people - 4)
        t = stats.t.ppf(0.975, 14 if design == "clustered" else 197)
        np.testing.assert_allclose(np.abs(limits - share) / (row["se"] * np.sqrt(ratio)), t)


def test_the_design_applies_to_ready_made_weights():
    table, clusters = ratings([90, 90, 90, 20, 20, 20]), pd.DataFrame({"participant": [*"fedcba"]})
    weights = clusters.assign(weight=1)
    result = run(table, weights=weights, respondents=clusters.assign(cluster=[*"xxxyyy"]))
    assert column(result, "statements", "se")[0] == pytest.approx(0.5)


def test_repeats_are_averaged_and_reliable_under_twenty_apart():
    twice = pd.concat([ratings([0.7, 0.6, 0.3]), ratings([0.5, 0.41, 0.7])])
    result = run(twice, rating_range=[0, 1])
    assert column(result, "scores", "score") == [1, 1, 0]
    assert column(result, "scores", "reliability") == [0, 1, 0]
    assert result.summary["reliability"] == pytest.approx(1 / 3)


def test_other_scales_are_refused_until_their_range_is_given():
    likert = ratings([7, 5, 4, 1], [1, 4, 7, 7])
    with pytest.raises(InputError, match=r"1 to 7.*rating_range to '1,7'"):
        run(likert)
    assert column(run(likert, rating_range="1,7"), "statements", "prevalence") == [0.5, 0.25]
    with pytest.raises(InputError, match=r"row 2: 7\.0 is outside 1 to 5"):
        run(likert, rating_range="1,5")
    with pytest.raises(InputError, match="'prediction_range'"):
        run(likert.assign(prediction=0.3), rating_range="1,7")
    alike = run(likert.assign(prediction=2.5), rating_range="1,7")
    assert column(alike, "statements", "predicted") == [0.25, 0.75]
    assert any("like the ratings" in text for text in alike.warnings)


@pytest.mark.parametrize(
    ("table", "params"),
    [
        (FOUR.assign(prediction=25), {}),
        (FOUR.assign(prediction=0.25), {"prediction_range": [0, 1]}),
        (ratings([1, 0], [1, 0], prediction=0.25), {"rating_range": [0, 1]}),
        (ratings([1, 0], [1, 0], prediction=25), {"rating_range": [0, 1]}),
        (
            ratings([5, 1], [5, 1], prediction=2),
            {"rating_range": [1, 5], "prediction_kind": "mean_rating"},
        ),
    ],
)
def test_predictions_are_shares_and_reversed_for_facts(table, params):
    assert column(run(table, **params), "statements", "predicted") == pytest.approx([0.25, 0.75])


def test_every_source_of_weights_gives_the_same_shares():
    given = pd.DataFrame({"participant": list("abcd"), "weight": [10, 10, 10, 30]})
    for source in (
        {"respondents": SEXES, "targets": HALVES},
        {"respondents": SEXES, "population": pd.DataFrame({"sex": ["F", "M"]})},
        {"weights": given},
        {"respondents": given.rename(columns={"weight": "base_weight"})},
    ):
        result = run(FOUR, **source)
        assert column(result, "statements", "prevalence") == pytest.approx([1 / 3, 1 / 6])
        assert column(result, "statements", "unweighted") == [0.5, 0.25]
        assert column(result, "scores", "weight") == pytest.approx([2 / 3] * 3 + [2])


def test_checks_exclude_before_raking():
    passes = {"a": "11110", "b": "01111", "c": "11100", "d": "11111"}
    checks = pd.DataFrame(
        [(who, f"c{i}", int(flag), i == 0) for who in passes for i, flag in enumerate(passes[who])],
        columns=["participant", "check", "passed", "required"],
    )
    result = run(FOUR, respondents=SEXES.assign(sex=[*"FXFM"]), targets=HALVES, checks=checks)
    assert result.tables["exclusions"].to_numpy().tolist() == [
        ["b", "failed the required check 'c0'"],
        ["c", "passed 2 of 4 checks"],
    ]
    assert column(result, "weights", "weight") == [1, 1]
    assert column(run(FOUR, checks=checks, min_passed=0.5), "weights", "participant") == [*"acd"]
    with pytest.raises(InputError, match="Everyone failed"):
        run(FOUR, checks=checks.assign(passed=False))


def test_whatever_is_left_out_is_counted():
    weights = pd.DataFrame({"participant": [*"abcz"], "weight": [1, 1, 0, 1]})
    result = run(ratings([90, None, 20, 20]), weights=weights)
    assert result.tables["exclusions"].to_numpy().tolist() == [
        ["d", "not in weights"],
        ["c", "has no weight above 0"],
    ]
    assert column(result, "statements", "n") == [1, 0]
    warnings = " ".join(result.warnings)
    for phrase in ("1 row with no rating", "rated 'fact'", "no rating from 2 people"):
        assert phrase in warnings


def test_prevalence_by_any_column():
    respondents = SEXES.assign(Wave=[10, 2, 2, None])
    table = run(FOUR, respondents=respondents, targets=HALVES, by="SEX,wave").tables[
        "prevalence_by"
    ]
    myth = table[table["statement"] == "myth"]
    assert myth["category"].tolist() == ["M", "F", "2", "10"]
    assert myth["n"].tolist() == [1, 3, 2, 1]
    assert myth["prevalence"].tolist() == pytest.approx([0, 2 / 3, 0.5, 1])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"statements": STATEMENTS[:1]}, "'fact' is not in the table 'statements'"),
        ({"ratings": ratings([120, 0])}, "outside 0 to 100"),
        ({"ratings": ratings([None, None])}, "No rating is left"),
        ({"targets": HALVES}, "needs the table 'respondents'"),
        ({"by": "sex"}, "no column 'sex'"),
        ({"by": "arm", "ratings": FOUR.assign(arm=list("xxyyxxyx"))}, "row 5: 'y' differs.*'wave'"),
        ({"threshold": 4}, "right answers would count as misinformed"),
        ({"threshold": 100}, "no rating is above"),
        ({"ratings": ratings([5, 4, 99, 1], [1, 2, 5, 5])}, "99.*'missing_values'|missing_values"),
        ({"respondents": SEXES[:3].assign(cluster=[1, 2, 3])}, "no row for 'd'"),
        ({"weights": SEXES.assign(weight=[1e308, 1e308, 1e-30, 1])}, "too large"),
        ({"by": "age", "respondents": SEXES}, "no column 'age'"),
        ({"bounds": 3}, "is for raking"),
        ({"rating_range": "7,1"}, "lowest and highest"),
        (
            {"weights": SEXES.assign(weight=1), "respondents": SEXES, "targets": HALVES},
            "two sources",
        ),
        ({"weights": SEXES.assign(weight=-1)}, "is negative"),
        ({"weights": SEXES.assign(weight=0)}, "Nobody has a weight"),
        ({"weights": SEXES.assign(weight=1, participant=range(4))}, "same ids"),
        ({"checks": SEXES.assign(check="x", passed=1, participant=range(4))}, "same ids"),
        ({"respondents": SEXES, "targets": HALVES, "bounds": 1.5}, "conflict with the bounds"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        run(FOUR, **given)


def test_too_many_statements_are_refused():
    names = ["myth", "fact", *map(str, range(5000))]
    with pytest.raises(LimitError, match="5,000 statements"):
        run(FOUR, statements=pd.DataFrame({"statement": names, "factual": False}))


def test_the_example_has_the_papers_design():
    tables = doxa.example("prevalence").tables
    assert (
        tables["respondents"].shape == (1717, 10) and tables["respondents"]["state"].nunique() == 51
    )
    assert tables["ratings"].value_counts(["participant", "statement"]).tolist() == [2] * 1717 * 30


def test_a_group_is_analysed_as_a_study_of_its_own(simulated):
    example, whole = simulated
    tables = example.tables
    covid = {
        name: tables[name][tables[name]["statement"].str.startswith("covid")]
        for name in ("ratings", "statements")
    }
    alone = doxa.run("prevalence", **tables | covid)
    for name, columns in [("slippery_slope", ["difference", "p_holm"]), ("scores", ["score"])]:
        within = whole.tables[f"group_{name}"].query("group == 'covid'")
        np.testing.assert_allclose(within[columns], alone.tables[name][columns])
    groups = whole.tables["groups"].set_index("group")
    assert groups.loc["covid", "median_score"] == alone.summary["median_score"]


def test_the_papers_slope_gives_believers_one_belief_for_nothing(simulated):
    table = simulated[1].tables["slippery_slope"]
    np.testing.assert_allclose(table["inclusive_difference"] - table["difference"], 1)


def test_results_depend_on_the_seed_alone_and_not_on_the_rows_order(simulated):
    example, result = simulated
    shuffled = example.tables | {
        "ratings": example.tables["ratings"].sample(frac=1, random_state=0)
    }
    again = doxa.run("prevalence", **shuffled, **example.params, seed=1)
    assert result.tables.keys() == find_analysis("prevalence").results.keys()
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(table, again.tables[name])
        assert table.index.equals(pd.RangeIndex(len(table)))
        assert {str(dtype) for dtype in table.dtypes} <= {"str", "float64", "int64", "bool"}, name


def test_results_do_not_depend_on_how_the_tasks_are_packed(simulated, monkeypatch):
    example, result = simulated
    as_on_workers(monkeypatch, 1e-7)
    apart = doxa.run("prevalence", **example.tables, **example.params, seed=1)
    assert (apart.summary, apart.warnings) == (result.summary, result.warnings)
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(table, apart.tables[name], check_exact=True)


@pytest.mark.parametrize("kind", ["raking", "prevalence"])
def test_studies_and_outputs_survive_the_trip_to_a_worker(kind, monkeypatch):
    example = doxa.example(kind, scale=0.1)
    direct = doxa.run(kind, **example.tables, **example.params, seed=1)
    as_on_workers(monkeypatch)
    stored = doxa.run(kind, **example.tables, **example.params, seed=1)
    assert stored.summary == direct.summary
    for name, table in direct.tables.items():
        pd.testing.assert_frame_equal(table, stored.tables[name])


def test_each_of_the_chapters_figures_is_drawn(simulated):
    chapter = {"scores", "split-half", "predictions", "prevalence", "ratings", "slippery-slope"}
    assert set(draw(simulated[1])) == chapter | {
        "topics",
        "prevalence-by-1",
        "discernment",
        "contrasts",
        "margins",
        "weights",
    }


def test_a_result_without_the_later_tables_and_columns_is_drawn(simulated):
    result = simulated[1]
    tables = {
        name: table.filter(regex="^(?!adjusted_|strength)")
        for name, table in result.tables.items()
        if name not in ("contrasts", "discernment")
    }
    summary = {name: value for name, value in result.summary.items() if "adjusted" not in name}
    changed = ["prevalence", "slippery-slope", "prevalence-by-1"]
    assert draw(replace(result, tables=tables, summary=summary), changed) == changed


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [
        ratings([90], prediction=50),
        ratings([0] * 8, [100] * 8),
        ratings([90, 10, None, None], [None, None, 10, 90]),
    ],
    ids=["one rating", "all agree", "one statement each"],
)
def test_degenerate_studies_give_a_finding_and_figures(table):
    respondents = pd.DataFrame({"participant": list("abcdefgh"), "blank": None})
    result = run(
        table, statements=STATEMENTS.assign(group="g"), respondents=respondents, by="blank"
    )
    assert "nan" not in result.finding + result.methods
    assert draw(result)[:3] == ["prevalence", "scores", "ratings"]
