"""Small simulated files with faults that users of other tools have reported, through analyses."""

import pytest

import doxa
from doxa.api import _take_models
from doxa.errors import InputError

WIDE = {"layout": "participant_rows"}
MEANS = {"scale": "raw", "aggregate": "mean", "models": ["linear"]}
BELIEFS = {**MEANS, "models": ["belief"], "vectors": "vectors.csv"}
PSYCHOPY = "trial=trials.thisN,correct=key_resp.corr,certainty=slider.response"


@pytest.fixture
def enter(data, monkeypatch):
    return lambda folder: monkeypatch.chdir(data / "exports" / "faults" / folder)


def checked(kind, **given):
    given, resources = _take_models(given)
    return resources.check(kind, given)


def stop(kind, **given):
    with pytest.raises(InputError) as caught:
        checked(kind, **given)
    return caught.value


def remedied(kind, **given):
    """The arguments with the likeliest remedy of each fault."""
    for fault in stop(kind, **given).facts["faults"]:
        given |= fault["remedies"][0]["params"]
    return given


def observed(item, **given):
    return doxa.run("loocv", **given).tables["predictions"].set_index("item")["observed"][item]


def weights(**given):
    return sorted(set(doxa.run("raking", **given).tables["weights"]["weight"].round(3)))


@pytest.mark.parametrize(
    ("folder", "given", "said", "item", "mean"),
    [
        ("missing-code-estimates", {"estimates": "estimates.csv"}, "-99", "bread", 242.5),
        ("thousands-as-decimal", {"estimates": "estimates.csv"}, "1,200", "butter", 771.83),
        ("excel-hidden-rows", {"estimates": "estimates.xlsx"}, "hidden_rows", "butter", 541.6),
    ],
)
def test_estimates_that_stop(enter, folder, given, said, item, mean):
    enter(folder)
    assert said in stop("loocv", **given, **MEANS).detail
    assert observed(item, **remedied("loocv", **given, **MEANS)) == pytest.approx(mean, abs=0.01)


@pytest.mark.parametrize(
    ("folder", "given", "item", "mean"),
    [
        (
            "excel-hidden-rows",
            {"estimates": "estimates.xlsx", "hidden_rows": "keep"},
            "butter",
            452,
        ),
        ("copied-file", {"estimates": "data"}, "butter", 555),
        ("sheet-list", {"estimates": "waves.xlsx", "sheet": "all"}, "apple", 62.17),
        ("qualtrics-previews", {"estimates": "export.csv", **WIDE, **BELIEFS}, "butter", 555),
        (
            "qualtrics-legacy",
            {"estimates": "export.csv", "columns": "participant=V1", **WIDE, **BELIEFS}
            | {"value_columns": "apple:honey"},
            "apple",
            62.17,
        ),
        ("qualtrics-legacy", {"estimates": "export.csv", **WIDE, **BELIEFS}, "apple", 62.17),
        ("jspsych-multi-question", {"estimates": "data.csv", **BELIEFS}, "apple", 62.17),
    ],
)
def test_estimates_that_are_read(enter, folder, given, item, mean):
    enter(folder)
    assert observed(item, **MEANS | given) == pytest.approx(mean, abs=0.01)


def test_one_sheet_of_two_is_not_chosen_in_silence(enter):
    enter("sheet-list")
    assert "sheet" in stop("loocv", estimates="waves.xlsx", **MEANS).detail


def test_typed_estimates_are_all_listed(enter):
    enter("typed-estimates")
    detail = stop("loocv", estimates="estimates.csv", **MEANS).detail
    assert detail.count("row ") == 6


def test_a_grids_items_are_the_words_in_brackets(enter, data):
    enter("google-forms-grid")
    given = {"estimates": "form.csv", "columns": "participant=Timestamp", **WIDE}
    items = checked("loocv", **given, **MEANS).tables["estimates"]["item"]
    assert items[:3].tolist() == ["almond", "almond butter", "apple"]


@pytest.mark.parametrize(
    ("folder", "given", "shares"),
    [
        ("code-on-short-scale", {"ratings": "ratings.csv", **WIDE}, [0.436]),
        ("likert-text", {"ratings": "ratings.csv"}, [0.45, 0.35, 0.35, 0.3]),
    ],
)
def test_prevalence(enter, folder, given, shares):
    enter(folder)
    given = remedied("prevalence", statements="statements.csv", **given)
    found = doxa.run("prevalence", **given).tables["statements"].sort_values("statement")
    assert found["prevalence"].tolist()[: len(shares)] == pytest.approx(shares, abs=0.001)


def test_labels_give_a_scales_ends(enter):
    enter("likert-text")
    result = doxa.run("prevalence", ratings="ratings_anchors.csv", statements="statements.csv")
    found = result.tables["statements"].sort_values("statement")["prevalence"]
    assert found.tolist()[:4] == pytest.approx([0.45, 0.35, 0.35, 0.3])
    assert result.provenance["params"]["rating_range"] == [1, 5]


@pytest.mark.parametrize(
    ("folder", "given", "ratings"),
    [
        ("missing-code-hits-trial", {"trials": "trials.csv", "missing_values": "9"}, 190),
        ("missing-code-hits-trial", {"trials": "trials.csv", "missing_values": "certainty=9"}, 190),
        ("psychopy-empty-file", {"trials": "data", "columns": PSYCHOPY}, 192),
        ("files-with-own-ids", {"trials": "data"}, 192),
        ("files-that-differ", {"trials": "data", "columns": "certainty=certainty,conf"}, 192),
        ("certainty-one-condition", {"trials": "nocond.csv"}, 192),
        ("jspsych-two-rows-per-trial", {"trials": "data_index.csv"}, 192),
        ("jspsych-two-rows-per-trial", {"trials": "data_trial.csv"}, 192),
    ],
)
def test_trials(enter, folder, given, ratings):
    enter(folder)
    job = checked("certainty", **given)
    trials = job.tables["trials"]
    assert (len(trials), trials["participant"].nunique()) == (192, 12)
    assert (trials["certainty"].count(), trials["trial"].count()) == (ratings, 192)
    assert ("p99_task.csv" in " ".join(job.notes)) == (folder == "psychopy-empty-file")


def test_trials_that_stop_or_lose_a_code(enter):
    enter("files-that-differ")
    assert "'p1.csv', 'p10.csv'" in stop("certainty", trials="data").detail
    enter("missing-code-hits-trial")
    assert "looks like a code" in stop("certainty", trials="trials.csv").detail
    enter("spss-labelled-dont-know")
    assert checked("certainty", trials="trials.sav").tables["trials"]["certainty"].max() < 9


def test_questions(enter):
    def responses(**given):
        return checked("clustering", **given).tables["responses"]

    enter("none-as-answer")
    counts = responses(responses="responses.csv").query("question == 'q1'")["response"]
    assert counts.value_counts()[["Some", "None"]].tolist() == [8, 8]
    enter("wide-with-age")
    assert "'Age', 'Gender'" in stop("clustering", responses="answers.csv", **WIDE).detail
    given = remedied("clustering", responses="answers.csv", **WIDE)
    assert responses(**given)["question"].nunique() == 14
    enter("qualtrics-display-order")
    assert responses(responses="export.csv", **WIDE)["question"].nunique() == 8
    enter("qualtrics-same-header")
    given = remedied("clustering", responses="same_name.csv", **WIDE)
    assert responses(**given)["question"].nunique() == 8


def test_raking(enter):
    enter("excel-band-dates")
    assert "Excel" in stop("raking", respondents="respondents.xlsx", targets="targets.csv").detail
    enter("empty-column")
    detail = stop("raking", respondents="respondents.xlsx", targets="targets.csv").detail
    assert "'region' is empty" in detail
    enter("prolific-age-years")
    given = {"respondents": "prolific.csv", "targets": "targets_age.csv"}
    assert weights(**given, missing_values="CONSENT_REVOKED", missing="drop") == [0.771, 1.05, 1.26]
    enter("spss-codes-targets")
    assert weights(respondents="respondents.sav", targets="targets.csv") == [0.833, 1.25]
