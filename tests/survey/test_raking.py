import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.errors import InputError, LimitError


def people(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(participant=[f"p{i}" for i in range(len(frame))])


def targets(**variables):
    rows = [(name, *pair) for name, shares in variables.items() for pair in shares.items()]
    return pd.DataFrame(rows, columns=["variable", "category", "proportion"])


def rake(respondents, wanted, **params):
    return doxa.run("raking", respondents=respondents, targets=wanted, **params)


def weights(result):
    return result.tables["weights"]["weight"].to_numpy()


def refusal(respondents, wanted, **params):
    with pytest.raises(InputError) as raised:
        rake(respondents, wanted, **params)
    return raised.value


SIX = people(party=list("AAABBC"), sex=list("FMMFMF"))
THIRDS, HALVES = dict.fromkeys("ABC", 1 / 3), {"F": 0.5, "M": 0.5}


@pytest.mark.parametrize(
    ("name", "file", "bounds"),
    [
        ("anes-2020", "weights", None),
        ("pew-2013", "weights", None),
        ("pew-2013", "weights-bounded-tight", [0.6, 1.8]),
    ],
)
def test_weights_agree_with_r(survey, name, file, bounds):
    tables, expected = survey(name, "respondents", "targets")
    result = doxa.run("raking", **tables, missing="drop", bounds=bounds)
    pd.testing.assert_frame_equal(result.tables["weights"], expected(file), rtol=0, atol=1e-6)
    if bounds:
        assert (result.summary["at_lower_bound"], result.summary["at_upper_bound"]) == (285, 123)


def test_everyone_keeps_a_weight_and_targets_hold_among_those_who_answered(survey):
    tables, _ = survey("anes-2020", "respondents", "targets")
    result = doxa.run("raking", **tables)
    frame = pd.read_csv(tables["respondents"]).merge(result.tables["weights"])
    assert len(frame) == 7453 and (frame["weight"] > 0).all()
    for variable, rows in pd.read_csv(tables["targets"]).groupby("variable"):
        sums = frame.groupby(variable)["weight"].sum()
        np.testing.assert_allclose(
            sums[rows["category"]] / sums.sum(), rows["proportion"], atol=1e-9
        )


def test_bounds_that_r_cannot_meet_are_named(survey):
    with pytest.raises(InputError, match=r"'age'.* conflict with the bounds.*0\.7 to 1\.5"):
        doxa.run("raking", **survey("pew-2013", "respondents", "targets")[0], bounds="0.7,1.5")


def test_the_margins_and_summary_describe_the_weights():
    result = rake(SIX, targets(party=THIRDS))
    np.testing.assert_allclose(weights(result), [2 / 3] * 3 + [1, 1, 2])
    expected = targets(party=THIRDS).rename(columns={"proportion": "target"})
    expected.insert(2, "n", [3, 2, 1])
    expected = expected.assign(before=[3 / 6, 2 / 6, 1 / 6], after=1 / 3)
    pd.testing.assert_frame_equal(result.tables["margins"], expected)
    assert result.summary["design_effect"] == pytest.approx(11 / 9)
    assert result.summary["effective_n"] == pytest.approx(54 / 11)


@pytest.mark.parametrize(
    ("third", "half"), [(0.333, 0.5), (33.3, 50), (0.333, 50), (4000, 6050), (4, 6), (4000, 0.5)]
)
def test_shares_percentages_and_counts(third, half):
    wanted = targets(party=dict.fromkeys("ABC", third), sex=dict.fromkeys("FM", half))
    expected = weights(rake(SIX, targets(party=THIRDS, sex=HALVES)))
    np.testing.assert_allclose(weights(rake(SIX, wanted)), expected)


@pytest.mark.parametrize(
    ("third", "sex"),
    [
        (1 / 3, (0.5, 0.4)),
        (33.3, (50, 40)),
        (33.3, (48, 520)),
        (4000, (6000, 600)),
        (0.3, (0.5, 0.4)),
    ],
)
def test_a_total_that_fits_no_scale_is_refused(third, sex):
    wanted = targets(sex=dict(zip("FM", sex, strict=True)), party=dict.fromkeys("ABC", third))
    assert refusal(SIX, wanted).facts["variable"] == "sex"


@pytest.mark.parametrize("girls", [12, 132])
def test_the_only_variable_may_be_in_small_counts(girls):
    result = rake(SIX, targets(sex={"F": girls, "M": 18}))
    assert result.tables["margins"]["after"][0] == pytest.approx(girls / (girls + 18))
    assert any("were read as counts" in text for text in result.warnings)
    assert refusal(SIX, targets(sex={"F": girls + 0.5, "M": 18})).facts["variable"] == "sex"


@pytest.mark.parametrize(("third", "half"), [(50, 75), (33, 48.75), (34, 52)])
def test_small_counts_that_agree_are_counts(third, half):
    wanted = targets(party=dict.fromkeys("ABC", third), sex=dict.fromkeys("FM", half))
    assert not any("counts" in text for text in rake(SIX, wanted, min_count=0).warnings)


def test_variables_whose_targets_are_all_zero_are_refused():
    sample = SIX.assign(age=["young", "old"] * 3)
    wanted = targets(sex={"F": 70, "M": 80}, party=dict.fromkeys("ABC", 0), age={"old": 0})
    assert "add up to" in refusal(sample, wanted).detail


def test_none_and_na_are_categories_when_the_targets_have_them(tmp_path):
    sample = people(faith=["None", "None", "NA", "Some"])
    sample.to_csv(tmp_path / "r.csv", index=False)
    targets(faith={"None": 0.25, "NA": 0.5, "Some": 0.25}).to_csv(tmp_path / "t.csv", index=False)
    result = rake(tmp_path / "r.csv", tmp_path / "t.csv")
    np.testing.assert_allclose(weights(result), [0.5, 0.5, 2, 1])

    result = rake(sample, targets(faith={"None": 0.5, "Some": 0.5}))
    assert result.tables["margins"]["n"].tolist() == [2, 1]
    assert any("'NA' in 'faith' was read as no answer" in text for text in result.warnings)


def test_codes_that_lost_their_zeros_and_typography_match():
    sample = people(state=[1, 10, 0], degree=["Bachelor’s", "9–12", "9–12"])
    wanted = targets(state={"01": 25, "10": 25, "00": 50}, degree={"Bachelor's": 25, "9-12": 75})
    np.testing.assert_allclose(weights(rake(sample, wanted)), [0.75, 0.75, 1.5], rtol=1e-7)


def test_na_in_a_population_is_pointed_out():
    given = {"population": pd.DataFrame({"sex": ["F", "M", "M", "NA"]})}
    with pytest.raises(InputError, match=r"target for 'NA'.*missing_values"):
        doxa.run("raking", respondents=SIX, **given)
    result = doxa.run("raking", respondents=SIX, **given, missing_values="NA")
    np.testing.assert_allclose(result.tables["margins"]["after"], [1 / 3, 2 / 3])
    result = doxa.run("raking", respondents=people(sex=["F", "M", "NA"]), **given)
    assert "was read as a category" in result.warnings[0]


def test_case_spaces_and_number_spellings_do_not_count():
    sample = people(**{"Age Group": [" young", "YOUNG ", "Old"], "code": ["1.0", "2", "2.0"]})
    wanted = targets(age_group={"Young": 0.5, "old": 0.5}, CODE={1: 0.25, 2: 0.75})
    np.testing.assert_allclose(weights(rake(sample, wanted)), [0.75, 0.75, 1.5], rtol=1e-7)


@pytest.mark.parametrize(
    ("party", "message"),
    [
        (dict.fromkeys("ABCD", 0.25), "'party' has a target for 'D' but no respondents.*merge"),
        ({"A": 0.5, "B": 0.5}, "row 7: 'C' has no target.*merge"),
        ({"A": 0.5, "B": 0.5, "C": 0}, "'C' has a target of zero"),
        ({"A": 0.4, "a": 0.2, "B": 0.2, "C": 0.2}, "'a' is given twice"),
        ({"A": 0.7, "B": 0.5, "C": -0.2}, "is negative"),
        ({"A": 0.5, "B": 0.25, None: 0.25}, "keep_default_na"),
    ],
)
def test_bad_targets_are_refused_by_name(party, message):
    with pytest.raises(InputError, match=message):
        rake(SIX, targets(party=party))


def test_a_zero_target_with_nobody_in_it_is_harmless():
    assert len(rake(SIX, targets(party=THIRDS | {"D": 0})).tables["margins"]) == 3


def test_a_conflict_names_only_the_margins_in_it():
    sample = people(hand=list("LR" * 5), sex=list("FFFFFMMMMM"), age=["young"] * 5 + ["old"] * 5)
    wanted = targets(hand={"L": 40, "R": 60}, sex=HALVES, age={"young": 30, "old": 70})
    error = refusal(sample, wanted)
    assert error.facts["variables"] == ["sex", "age"]
    assert "'old' (target 70%) has 'sex' 'M' (target only 50%)" in error.detail


def test_a_conflict_of_three_margins():
    sample = people(a=list("xxyy"), b=list("xyxy"), c=list("yxxy"))
    most = {"x": 0.8, "y": 0.2}
    assert refusal(sample, targets(a=most, b=most, c=most)).facts["variables"] == ["a", "b", "c"]


@pytest.mark.parametrize("cap", [5, [0, 5], ",5", [None, 5]])
def test_a_cap_that_is_too_low_is_named(cap):
    sample = people(kind=["A"] * 95 + ["B"] * 5, sex=list("FM" * 50))
    error = refusal(sample, targets(sex=HALVES, kind={"A": 50, "B": 50}), bounds=cap)
    assert error.facts == {"variables": ["kind"], "parameter": "bounds"}
    assert "'B' has 5 of 100 respondents" in error.detail and "weight of 10" in error.detail


def test_a_cap_that_is_just_enough():
    result = rake(people(kind=["A"] * 95 + ["B"] * 5), targets(kind={"A": 50, "B": 50}), bounds=10)
    np.testing.assert_allclose(weights(result), [10 / 19] * 95 + [10] * 5, rtol=1e-7)


def test_rounded_nested_targets_conflict_until_the_tolerance_allows_them():
    sample = people(state=list("aabbcd"), region=list("NNNNSS"))
    states = {"a": 0.2, "b": 0.3, "c": 0.1, "d": 0.4}
    wanted = targets(state=states, region={"N": 0.501, "S": 0.499})
    assert refusal(sample, wanted).facts["variables"] == ["state", "region"]
    result = rake(sample, wanted, tolerance=0.001)
    assert 0 < result.summary["largest_miss"] <= 0.001
    assert weights(result).mean() == pytest.approx(1, abs=1e-12)


def test_margins_that_leave_someone_no_weight_are_flagged():
    sample = people(sex=list("FFM"), age=list("yoo"))
    result = rake(sample, targets(sex=HALVES, age={"y": 0.5, "o": 0.5}))
    assert any("under 0.0001" in text for text in result.warnings)


def test_running_out_of_iterations_is_a_failure():
    error = refusal(SIX, targets(party=THIRDS, sex=HALVES), max_iterations=1)
    assert error.facts == {"parameter": "max_iterations"}


def test_base_weights_keep_their_ratios_and_bounds_are_on_the_final_weights():
    sample = people(sex=list("FFMM"), base_weight=[100, 900, 50, 50])
    np.testing.assert_allclose(weights(rake(sample, targets(sex=HALVES))), [0.2, 1.8, 1, 1])
    bounded = rake(sample, targets(sex=HALVES), bounds=[0.5, 3])
    np.testing.assert_allclose(weights(bounded), [0.5, 1.5, 1, 1])
    assert refusal(sample.assign(base_weight=[1, 0, 1, 1]), targets(sex=HALVES)).facts["row"] == 3


@pytest.mark.parametrize("groups", [{"Rest": ["b", "C", "D"]}, {"B": ["C", "D"]}, ["B", "C", "D"]])
def test_merged_categories_share_a_target(groups):
    wanted = targets(party={"A": 0.25, "B": 0.5, "D": 0.25})
    result = rake(SIX, wanted, merge={"Party": groups})
    np.testing.assert_allclose(weights(result), [0.5] * 3 + [1.5] * 3)
    assert "were first combined" in result.methods


@pytest.mark.parametrize(
    ("merge", "message"),
    [
        ({"parti": ["A", "B"]}, "Did you mean 'party'"),
        ({"party": ["A", "Z"]}, "'Z', which 'party' does not have"),
        ({"party": [["A", "B"], ["b", "C"]]}, "'b' in two categories"),
        ({"party": 3}, "must have the form"),
    ],
)
def test_bad_merges_are_refused(merge, message):
    assert message in refusal(SIX, targets(party=THIRDS), merge=merge).detail


def test_the_proposed_merge_leaves_no_small_category():
    sample = people(age=np.repeat(list("abcdef"), [1, 9, 8, 2, 7, 1]))
    wanted = targets(age=dict.fromkeys("abcdef", 1 / 6))
    first = rake(sample, wanted, merge={"age": {"a": ["b"]}})
    assert any("'d', 'f' of 'age'" in text for text in first.warnings)
    second = rake(sample, wanted, merge=first.summary["proposed_merge"])
    assert second.tables["margins"]["n"].tolist() == [10, 8, 10]
    assert "proposed_merge" not in second.summary


def test_dropping_lists_who_went_and_refuses_to_empty_a_category():
    wanted = targets(party=THIRDS, sex={"F": 0.6, "M": 0.4})
    result = rake(SIX.assign(sex=["F", None, "M", "F", "M", "F"]), wanted, missing="drop")
    assert result.tables["exclusions"]["participant"].tolist() == ["p1"]
    assert "p1" not in result.tables["weights"]["participant"].tolist()
    error = refusal(SIX.assign(sex=[*"FMMFM", None]), wanted, missing="drop")
    assert "'C' but no respondents with complete answers" in error.detail


def test_census_rows_give_the_weights_of_their_margins():
    census = pd.DataFrame(
        {"Party": list("AabC"), "sex": list("FMMF"), "weight": [1, 1, 2, 2], "income": range(4)}
    )
    result = doxa.run("raking", respondents=SIX, population=census, keep_columns="income")
    np.testing.assert_allclose(
        weights(result), weights(rake(SIX, targets(party=THIRDS, sex=HALVES)))
    )
    rows = census.loc[census.index.repeat(census["weight"])].drop(columns="weight")
    one = doxa.run("raking", respondents=SIX, population=rows, variables="party")
    np.testing.assert_allclose(weights(one), weights(rake(SIX, targets(party=THIRDS))))
    with pytest.raises(InputError, match="'n' looks like one"):
        doxa.run("raking", respondents=SIX, population=census.rename(columns={"weight": "n"}))


def test_variables_may_have_other_names_in_the_respondents():
    renamed, columns = SIX.rename(columns={"sex": "Q3"}), {"respondents": {"sex": "Q3"}}
    census = pd.DataFrame({"sex": list("FMMM"), "party": list("ABCA")})
    for given in ({"targets": targets(sex=HALVES, party=THIRDS)}, {"population": census}):
        result = doxa.run("raking", respondents=renamed, columns=columns, **given)
        assert result.summary["variables"] == ["sex", "party"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"targets": None}, "exactly one of"),
        ({"population": SIX}, "exactly one of"),
        ({"targets": None, "population": pd.DataFrame({"weight": [1], "x": [1]})}, "in common"),
        ({"targets": targets(age=HALVES)}, "no column 'age'"),
        ({"targets": targets(participant=HALVES)}, "cannot be a variable"),
        ({"variables": "sexx"}, "Did you mean 'sex'"),
        ({"bounds": [2, 3]}, "mean is 1"),
        ({"bounds": "nan,3"}, "mean is 1"),
        ({"respondents": pd.concat([SIX, SIX])}, "earlier row"),
    ],
)
def test_other_refusals(given, message):
    with pytest.raises(InputError, match=message):
        doxa.run("raking", **{"respondents": SIX, "targets": targets(sex=HALVES)} | given)


def test_too_many_categories_are_refused():
    with pytest.raises(LimitError, match="30,000 categories"):
        rake(SIX, targets(sex=dict.fromkeys(range(30_001), 1)))


@pytest.mark.parametrize("seed", range(15))
def test_small_examples_can_be_raked(seed):
    result = doxa.run("raking", **doxa.example("raking", seed=seed, scale=0.1).tables)
    assert result.summary["largest_miss"] <= 1e-9


def test_a_lone_variable_whose_total_is_near_100_is_taken_for_mistyped_percentages():
    people = pd.DataFrame({"participant": range(10), "sex": ["f", "m"] * 5})
    targets = pd.DataFrame({"variable": "sex", "category": ["f", "m"], "proportion": [50, 40]})
    with pytest.raises(doxa.InputError, match="add up to 90"):
        doxa.run("raking", respondents=people, targets=targets)
