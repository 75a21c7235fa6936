"""Groups, contrasts, the finding, and real studies."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.errors import LimitError
from doxa.report.figures import plots_of, render
from tests.samples import assert_same_tables
from tests.sharding import as_on_workers
from validity.metacognition import Design, field, ideal, levels

EXPECTED = {
    "Shekhar_2018": {},
    "Shekhar_2018-by-TMSsite": {"by": "TMSsite"},
    "Sadeghi_2017_memory-by-group": {"by": "group"},
    "Kvam_2016": {},
    "Siedlecka_2019_Exp1-by-Condition": {"by": "Condition"},
    "Double_2017": {"scale": "percent"},
}
TOLERANCES = {"meta_d": 1e-3, "m_ratio": 1e-3, "log_likelihood": 1e-5}


def assert_as_expected(people, path):
    expected = pd.read_csv(path).drop(columns="peer", errors="ignore")
    for name, values in expected.items():
        if pd.api.types.is_string_dtype(people[name]):
            assert people[name].tolist() == values.astype(str).tolist()
        else:
            np.testing.assert_allclose(people[name], values, atol=TOLERANCES.get(name, 1e-6))


@pytest.mark.parametrize("name", EXPECTED)
def test_real_studies_agree_with_metadpy_and_scikit_learn(data, name):
    folder, study, params = data / "confidence", name.split("-")[0], EXPECTED[name]
    tables = doxa.run("metacognition", trials=folder / f"data_{study}.csv", **params).tables
    assert_as_expected(tables["participants"], folder / "expected" / f"{name}.csv")
    groups = pd.read_csv(folder / "expected" / "groups.csv", dtype={"level": str})
    for _, row in groups[
        (groups["study"] == study) & (groups["by"] == params.get("by"))
    ].iterrows():
        found = tables["groups"].set_index([row["by"], "measure"]).loc[row["level"], "m_ratio"]
        for column in ("n", "estimate", "se", "low", "high"):
            assert found[column] == pytest.approx(row[column], abs=1e-3)


def test_real_studies_in_one_job_are_each_as_they_are_alone(data):
    folder = data / "confidence"
    files, by = sorted(folder.glob("*.csv")), ["TMSsite", "group", "Condition"]
    result = doxa.run("metacognition", trials=files, by=by, scale="percent")
    for name in list(EXPECTED)[1:]:
        people = result.tables["participants"].query(f"study == 'data_{name.split('-')[0]}'")
        assert_as_expected(people, folder / "expected" / f"{name}.csv")
    pooled = result.tables["pooled"].set_index("measure")["studies"]
    assert pooled[["auroc2", "m_ratio", "overconfidence"]].tolist() == [5, 4, 2]


def test_contrasts_are_paired_within_people_and_welchs_between(trials):
    trials = trials.assign(
        half=trials.index % 2, group=np.where(trials["participant"] < 3, "a", "b")
    )
    tables = doxa.run("metacognition", trials=trials, by=["half", "group"]).tables
    found = tables["contrasts"].set_index(["measure", "variable"]).loc["auroc2"]
    values = tables["participants"].pivot(index="participant", columns="half", values="auroc2")
    means = values.mean(axis=1)
    tests = {
        "half": stats.ttest_rel(values["1"], values["0"]),
        "group": stats.ttest_ind(means[3:], means[:3], equal_var=False),
    }
    for variable, test in tests.items():
        row = found.loc[variable, ["p", "df", "low", "high"]]
        assert [*row] == pytest.approx([test.pvalue, test.df, *test.confidence_interval()])
    assert found["paired"].tolist() == [True, False]


def test_a_paired_m_ratio_uses_only_people_who_have_one_at_both_levels(trials):
    trials["half"] = trials.index % 2
    trials.loc[(trials["participant"] == 0) & (trials["half"] == 1), "confidence"] = 4
    every, rest = (
        doxa.run("metacognition", trials=table, by="half").tables for table in (trials, trials[80:])
    )
    ratios = rest["groups"].query("measure == 'm_ratio'")["estimate"]
    row = every["contrasts"].set_index("measure").loc["m_ratio"]
    assert (row["n"], row["difference"]) == (7, pytest.approx(np.diff(ratios)[0]))


@pytest.mark.parametrize(
    "design", [Design(people=4), Design(d_prime=0.3), Design(d_prime=5), Design(1, 4, 30, 300, 0)]
)
def test_a_groups_m_ratio_is_withheld_for_few_people_few_errors_or_a_low_d_prime(design):
    result = doxa.run("metacognition", trials=design.simulate(np.random.default_rng(0)))
    assert result.summary["m_ratio"]["estimate"] is None
    assert "M-ratio" not in result.finding
    assert any("M-ratio is withheld" in warning for warning in result.warnings_on_trust)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "change",
    [
        lambda t: t[:1],
        lambda t: t[:80],
        lambda t: t.assign(confidence=3),
        lambda t: t.assign(study=t.index // 320, confidence=np.where(t.index < 9, -1e308, 3)),
        lambda t: t.assign(response=t["stimulus"]),
        lambda t: t.assign(participant=t.index, confidence=t["confidence"] * 10 + 50),
        lambda t: t.assign(study=t["participant"]),
    ],
)
def test_thin_data_give_a_result_without_nonsense(trials, change):
    trials = trials.assign(half=trials.index % 2).pipe(change)
    trials["correct"] = trials["stimulus"] == trials["response"]
    result = doxa.run("metacognition", trials=trials, by="half")
    assert "nan" not in " ".join([result.finding, *result.warnings])
    assert all(render(plot, "svg") for plot in plots_of(result)[-2:])


def test_the_example_finds_what_was_simulated():
    example = doxa.example("metacognition")
    result = doxa.run("metacognition", **example.tables, **example.params)
    assert "M-ratio differed by condition" in result.finding
    assert "higher for memory than for reasoning" in result.finding
    assert "overconfident" in result.finding


def test_many_studies_are_spread_over_shards_and_drawn(monkeypatch):
    trials = field(np.random.default_rng(0), 6, 0.1)
    result = doxa.run("metacognition", trials=trials)
    rounds = as_on_workers(monkeypatch)
    assert_same_tables(doxa.run("metacognition", trials=trials), result)
    assert len(rounds[0]) == 6
    plots = {plot.name: plot for plot in plots_of(result)}
    assert b"Random-effects mean" in render(plots["forest-m-ratio"], "svg")
    assert [plot.name for plot in plots_of(result, only="2")] == ["calibration", "roc", "people"]


def test_too_many_studies_are_refused(trials):
    many = pd.concat([trials] * 4, ignore_index=True)
    with pytest.raises(LimitError, match="2,560 studies"):
        doxa.run("metacognition", trials=many.assign(study=many.index))


def test_a_gap_that_padding_could_cause_is_not_claimed():
    equal = levels(Design(1, 1.2, 150, 80, 0).simulate, Design(1, 3, 150, 80, 0).simulate)
    result = doxa.run("metacognition", trials=equal(np.random.default_rng(0)), by="level")
    row = result.tables["contrasts"].set_index("measure").loc["m_ratio"]
    assert row["low"] < row["difference"] < -3 * row["se"] < 0 < row["high"]
    assert row["p"] == row["p_holm"] > 0.05 and "cannot tell whether M-ratio" in result.finding
    hard, easy = result.tables["groups"].query("measure == 'm_ratio'").itertuples()
    assert hard.high - hard.estimate == pytest.approx(hard.estimate - hard.low)
    assert easy.estimate + 3 * easy.se < 1 < easy.high


def test_a_gap_that_unequal_variances_could_cause_is_not_claimed():
    memory = levels(*(partial(ideal, people=80, sd=1.4, criterion=c) for c in (0.1, 0.6)))
    result = doxa.run("metacognition", trials=memory(np.random.default_rng(0)), by="level")
    assert result.summary["m_ratio"]["high"] < 0.9
    groups = result.tables["groups"].pivot(index="level", columns="measure", values="estimate")
    np.testing.assert_allclose(groups["m_ratio"] + groups["variance_bias"], 1, atol=0.1)
    assert result.tables["contrasts"].set_index("measure")["p"]["m_ratio"] < 0.05
    assert "below the 1" not in result.finding and result.finding.count("unequal variances") == 2
    assert any("varies more for one stimulus" in text for text in result.warnings_on_trust)


def test_a_level_with_too_few_errors_has_no_part_in_the_m_ratio():
    trials = Design().simulate(np.random.default_rng(0))
    trials["level"] = np.where(trials.index % 20, "usual", "rare")
    both, usual = (
        doxa.run("metacognition", trials=table, by="level")
        for table in (trials, trials.query("level == 'usual'"))
    )
    assert both.summary["m_ratio"] == usual.summary["m_ratio"]
    assert both.tables["contrasts"].query("measure == 'm_ratio'")["p"].isna().all()
    assert any("leaves out those levels" in warning for warning in both.warnings)


@pytest.mark.parametrize(
    ("change", "by", "words"),
    [
        (lambda t: t[:80], None, "rests on one person"),
        (lambda t: t.assign(confidence=3), None, "confidence never varied"),
        (
            lambda t: t.assign(item=t.index % 80)[t.index % 80 < 9],
            "item",
            "at any one level of item",
        ),
        (lambda t: t.assign(study=t["participant"]), None, " in 8 studies."),
        (lambda t: t.assign(old=t["participant"] < 4), "old", "for old False"),
        (
            lambda t: t.assign(age=np.where(t["participant"] < 4, "under 30", "30+")),
            "age",
            "for age under 30",
        ),
        (
            lambda t: t.assign(half=t.index % 2 * (t["participant"] > 0)),
            "half",
            "in the 7 people who have both",
        ),
    ],
)
def test_the_finding_is_clear_about_thin_data_and_bare_levels(trials, change, by, words):
    assert words in doxa.run("metacognition", trials=change(trials), by=by).finding


@pytest.mark.parametrize(
    ("m_ratio", "words"),
    [(0.8, "In none of 2 studies do the data show"), (0.1, "by level in 1 of 2 studies: 1.")],
)
def test_levels_are_compared_within_each_study(m_ratio, words):
    pairs = (levels(Design().simulate, Design(m).simulate) for m in (0.8, m_ratio))
    trials = levels(*pairs, column="study")(np.random.default_rng(0))
    assert words in doxa.run("metacognition", trials=trials, by="level").finding


def test_one_persons_overconfidence_is_not_denied(trials):
    one = trials[:80].assign(confidence=lambda t: 96 + t["confidence"])
    finding = doxa.run("metacognition", trials=one).finding
    assert finding.endswith(" points.") and "cannot tell" not in finding


def test_the_methods_say_only_what_was_done(trials):
    plain = doxa.run(
        "metacognition", trials=trials.assign(half=trials.index % 2), by="half"
    ).methods
    assert plain.startswith("We analysed 640 trials from 8 participants. ")
    assert "by paired t tests." in plain and "quartiles" not in plain
    trials["confidence"] = (trials["confidence"] + trials.index % 7 / 7).where(trials.index > 2)
    other = doxa.run("metacognition", trials=trials.eval("g = participant % 2"), by="g").methods
    assert all(words in other for words in ("3 incomplete", "quartiles", "by Welch's t tests."))


def test_a_new_studys_value_is_predicted_within_the_measures_range(trials):
    trials["study"] = trials["participant"] // 2
    trials["response"] = trials["response"].where(
        (trials["study"] > 1) | (trials.index % 9 == 0), trials["stimulus"]
    )
    pooled = doxa.run("metacognition", trials=trials).tables["pooled"].set_index("measure")
    assert pooled.loc["accuracy", "prediction_high"] == 1
