"""The ways in which studies code their choices and confidence."""

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.errors import InputError
from validity.metacognition import Design

MEASURES = ["n", "accuracy", "d_prime", "criterion", "auroc2", "meta_d"]


def run(trials, **params):
    return doxa.run("metacognition", trials=trials, **params)


def assert_same_people(result, expected, measures=MEASURES):
    found, wanted = (r.tables["participants"][measures] for r in (result, expected))
    pd.testing.assert_frame_equal(found, wanted)


def right(trials):
    return trials["stimulus"] == trials["response"]


def coded(trials, stimuli, responses=None):
    return trials.assign(
        stimulus=np.take(stimuli, trials["stimulus"]),
        response=np.take(responses or stimuli, trials["response"]),
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda t: coded(t, [-1, 1]),
        lambda t: coded(t, [2, 10], ["2.0", "10.0"]),
        lambda t: coded(t, ["new", "old"], ["New", "OLD"]),
        lambda t: t.assign(confidence=t["confidence"] * 30 - 90),
        lambda t: t.assign(confidence=t["confidence"] / 10 + t.index % 2 * 1e-13),
        lambda t: t.assign(confidence=4.5 + (2 * t["response"] - 1) * (t["confidence"] - 0.5)),
        lambda t: t.assign(confidence=(1 - 2 * t["response"]) * t["confidence"]),
        lambda t: t.rename(columns={"stimulus": "Stim", "response": "Resp", "confidence": "Conf"}),
        lambda t: t.assign(Accuracy=right(t) * 1).rename(columns={"participant": "Subj_idx"}),
        lambda t: t.assign(Accuracy=~right(t)),
        lambda t: t.assign(Accuracy=t.index / 7).rename(columns=str.upper),
    ],
)
def test_every_coding_gives_the_same_measures(trials, tmp_path, change):
    change(trials).to_csv(tmp_path / "data.csv", index=False)
    assert_same_people(run(tmp_path / "data.csv"), run(trials))


def test_incomplete_rows_and_codes_for_no_answer_are_counted(trials, tmp_path):
    spoilt = trials.copy()
    spoilt.loc[:4, "response"], spoilt.loc[5:9, "confidence"] = np.nan, np.nan
    spoilt.loc[10:19, "response"], spoilt.loc[20:22, "confidence"] = -1, 9
    spoilt.to_csv(tmp_path / "data.csv", index=False, na_rep="NaN")
    result = run(tmp_path / "data.csv", confidence_range=[1, 4])
    assert_same_people(result, run(trials[23:]))
    assert result.summary["omitted"] == 23
    assert "3 with a confidence outside" in result.notes[0]
    assert "none of '0', '1' were taken as unanswered (10)" in result.warnings_on_trust[0]


@pytest.mark.parametrize(
    ("change", "params"),
    [
        (lambda t: t.assign(correct=right(t)).drop(columns="response"), {}),
        (lambda t: t.assign(Accuracy=2 * right(t) - 1, stimulus=t.index), {}),
        (lambda t: t.assign(correct=2 - right(t), response=1), {"true_values": [1]}),
        (
            lambda t: t.assign(correct=right(t) * 1, response=t["response"] ^ t["participant"] % 2),
            {},
        ),
        (lambda t: t.assign(stimulus=t.index % 4, response=(t.index + ~right(t)) % 4), {}),
    ],
)
def test_without_two_shared_choices_there_is_all_but_signal_detection(trials, change, params):
    result = run(change(trials), **params)
    assert_same_people(result, run(trials), ["n", "accuracy", "auroc2", "gamma"])
    assert result.tables["participants"]["meta_d"].isna().all()
    assert "M-ratio" not in result.finding


@pytest.mark.parametrize(
    ("change", "params", "message"),
    [
        (lambda t: t.assign(stimulus=t.index % 90, response=t.index % 89), {}, "continuum"),
        (lambda t: coded(t, [11, 19]).eval("response = response + index % 3"), {}, "one coding"),
        (lambda t: coded(t, ["left", "right"], ["f", "j"]), {}, r"\('f', 'j'\)"),
        (lambda t: t.drop(columns="response"), {}, "which answers were right"),
        (lambda t: t.assign(correct=1 + right(t), response=1), {}, "true_values"),
        (lambda t: t.assign(stimulus=t.index % 5 - 2), {}, "recode"),
        (lambda t: t, {"confidence_range": [50, 100]}, "No row"),
        (lambda t: t, {"scale": "percent"}, "1 to 4, which does not fit"),
        (lambda t: t, {"by": "site"}, "'site'"),
        (lambda t: t, {"by": "Response"}, "another name"),
        (lambda t: t.assign(rt=t.index), {"by": "rt"}, "640 values.*bands"),
        (lambda t: t, {"study_scales": {"other": "percent"}}, "names no study"),
    ],
)
def test_a_refusal_names_its_cause(trials, change, params, message):
    with pytest.raises(InputError, match=message):
        run(change(trials), **params)


@pytest.mark.parametrize(
    ("ratings", "asked", "scale"),
    [
        ([0.5, 0.6, 0.8, 1], "auto", "probability"),
        ([50, 60, 80, 100], "auto", "percent"),
        ([0, 30, 80, 100], "auto", "rating"),
        ([0, 30, 80, 100], "percent", "percent"),
        ([0, 0, 1, 1], "auto", "rating"),
        ([65, 75, 85, 95], "auto", "percent"),
        ([50, 70, 90, 99], "auto", "percent"),
        ([50, 60, 80, 100], "rating", "rating"),
    ],
)
def test_only_half_scales_are_taken_as_chances(trials, ratings, asked, scale):
    trials["confidence"] = np.take(ratings, trials["confidence"].astype(int) - 1)
    result = run(trials, scale=asked)
    assert result.tables["studies"]["scale"][0] == scale
    assert ("overconfidence" in result.summary) == (scale != "rating")


def test_recoding_mends_a_graded_stimulus(trials):
    graded = trials.assign(stimulus=(2 * trials["stimulus"] - 1) * (3 + trials.index % 2))
    recode = {"stimulus": {"-4": 0, "-3": 0, "3": 1, "4": 1}}
    assert_same_people(run(graded, recode=recode), run(trials))


def test_pooling_easy_with_hard_trials_or_with_practice_is_pointed_out():
    rng = np.random.default_rng(0)
    parts = [Design(d_prime=d).simulate(rng).assign(Task=d) for d in (0.5, 2.5)]
    trials = pd.concat(parts, ignore_index=True)
    trials = trials.assign(Condition=trials.index % 7, Training=(trials.index % 10 == 0) * 1)
    pooled, apart = run(trials), run(trials, by="Task", where={"training": [0]})
    assert "pooled over 'task', though" in pooled.warnings_on_trust[0]
    assert "'training' marks 10%" in " ".join(pooled.notes)
    assert not [text for text in apart.warnings if "pooled" in text or "marks" in text]


@pytest.mark.parametrize(("centre", "step"), [(0, 1), (50, 10), (0.5, 0.1), (4.5, 1)])
@pytest.mark.parametrize("dropped", [[], ["stimulus"]])
def test_a_two_sided_scale_is_folded_though_one_end_is_unused(trials, centre, step, dropped):
    trials = trials.query("response == 1 or confidence < 3")
    trials = trials.assign(correct=right(trials)).drop(columns=dropped)
    signed = centre + step * (2 * trials["response"] - 1) * (trials["confidence"] - 0.5)
    assert_same_people(run(trials.assign(confidence=signed)), run(trials))


def test_ratings_that_are_nearly_all_at_the_top_are_not_folded(trials):
    result = run(trials.assign(confidence=np.where(trials.index % 100, 4, 1)))
    assert result.tables["calibration"]["confidence"].tolist() == [1, 4]


def test_nan_is_nobody_among_numbered_people(trials, tmp_path):
    spoilt = trials.assign(participant=trials["participant"].mask(trials.index < 7))
    spoilt.to_csv(tmp_path / "data.csv", index=False, na_rep="NaN")
    assert_same_people(run(tmp_path / "data.csv"), run(trials[7:]))


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(confidence=t["confidence"] * 2),
        lambda t: coded(t, [3, 4]),
    ],
)
def test_tasks_in_a_column_are_studies_if_they_are_coded_apart(trials, change):
    both = pd.concat([trials.assign(Task="A"), change(trials).assign(Task="B")], ignore_index=True)
    people = run(both).tables["participants"].set_index("study")["meta_d"]
    alone = run(trials).tables["participants"]["meta_d"].tolist()
    assert people["task A"].tolist() == people["task B"].tolist() == pytest.approx(alone)
    assert run(trials.assign(Task=trials.index % 2)).summary["studies"] == 1
    assert run(both, by="Task").summary["studies"] == 1
    conditions = both.rename(columns={"Task": "Condition"})
    assert "conditions were pooled" in " ".join(run(conditions).warnings_on_trust)
    assert run(conditions, columns={"study": "condition"}).summary["studies"] == 2


def test_a_person_who_inverts_the_scale_is_named():
    trials = Design(people=12, trials=300).simulate(np.random.default_rng(0))
    assert not run(trials).warnings_on_trust
    trials["confidence"] = trials["confidence"].mask(trials["participant"] == 3, lambda c: 5 - c)
    assert "In 1 person ('3')" in run(trials).warnings_on_trust[0]


def test_each_of_several_files_has_its_own_codes_for_no_answer(trials, tmp_path):
    nines = trials.assign(confidence=trials["confidence"].mask(trials.index < 9, 9))
    nines.to_csv(tmp_path / "four.csv", index=False)
    trials.assign(confidence=trials["confidence"] + 5).to_csv(tmp_path / "nine.csv", index=False)
    result = run(tmp_path)
    assert result.tables["studies"]["omitted"].tolist() == [9, 0]
    assert "'9' was taken to mean no answer" in result.notes[0]
    assert run(tmp_path, valid_values=[9]).summary["omitted"] == 0
    with pytest.raises(InputError, match="looks like a code"):
        run(tmp_path / "four.csv")


def test_a_readme_is_no_study_and_a_damaged_file_loses_no_other(trials, tmp_path):
    trials.to_csv(tmp_path / "one.csv", index=False)
    trials[80:].to_csv(tmp_path / "two.csv", index=False)
    (tmp_path / "readme_one.txt").write_text("Contributors: A, B\n\nStimulus: 1, 2\nScale: 1, 4\n")
    (tmp_path / "three.xlsx").write_bytes(b"PK\x03\x04 cut short")
    (tmp_path / "three.csv").write_text("Name,Category\none,memory\n")
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        result = run(source)
        assert [*result.tables["studies"]["study"]] == ["one", "two", "three.csv", "three.xlsx"]
        assert result.summary["skipped"]["three.xlsx"].startswith("It is damaged")
        assert "'three.xlsx' could not be analysed" in result.warnings_on_trust[0]


def test_tasks_side_by_side_are_studies(trials):
    task = trials.drop(columns="participant")
    second = coded(task, ["a", "b"])[:400].add_suffix("_let")
    result = run(pd.concat([trials["participant"], task.add_suffix("_col"), second], axis=1))
    people = result.tables["participants"].set_index("study")["meta_d"]
    alone = run(trials).tables["participants"]["meta_d"].tolist()
    assert people["task col"].tolist() == pytest.approx(alone)
    assert "in task col and" in result.finding
    assert people["task let"].tolist() == pytest.approx(alone[:5])


def test_a_study_that_cannot_be_analysed_loses_no_other(trials, tmp_path):
    files = {
        "ratings": trials,
        "percent": coded(trials, ["l", "r"]).assign(confidence=trials["confidence"] * 25),
        "reversed": trials.assign(confidence=5 - trials["confidence"]),
        "estimates": trials.assign(stimulus=trials.index / 3, response=trials.index / 7),
        "words": trials.assign(confidence=np.where(trials["confidence"] > 2, "Easy", "Hard")),
    }
    for name, table in files.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    result = run(sorted(tmp_path.iterdir()), scale="percent")
    studies = result.tables["studies"].set_index("study")
    assert set(result.summary["skipped"]) == {"estimates", "words"}
    assert "continuum" in studies["reason"]["estimates"]
    assert all(
        any(name in warning for warning in result.warnings) for name in files if name != "percent"
    )
    assert studies["scale"][["ratings", "percent"]].tolist() == ["rating", "percent"]
    assert set(result.tables["forest"]["study"]) == {"ratings", "percent"}
    assert result.summary["m_ratio"]["estimate"] == pytest.approx(
        run(trials).summary["m_ratio"]["estimate"]
    )
    assert "2 of the 5 studies could not be analysed" in result.finding
    own = run(sorted(tmp_path.iterdir()), study_scales={"percent": "percent"})
    assert own.tables["studies"]["scale"].tolist() == studies["scale"].tolist()
