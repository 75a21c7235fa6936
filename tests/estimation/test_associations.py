import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.analyses.associations import lemmas
from doxa.errors import InputError
from doxa.framework.submission import Resources
from doxa.spaces.frequent import frequent_words
from doxa.spaces.install import add_space
from doxa.spaces.local import local_spaces
from tests.estimation import plain
from tests.estimation.studies import study, vector_table, warned
from tests.sharding import as_on_workers


@pytest.fixture
def run(toy):
    usual = {"estimates": study(toy[1]), "space": toy[0], "penalty": 1}
    return lambda **given: doxa.run("associations", **{**usual, **given})


@pytest.fixture
def association(toy):
    y = study(toy[1]).groupby("item")["estimate"].mean()
    x, words = np.array([toy[1][item] for item in y.index]), list(toy[1])
    predicted = plain.ridge(1)(x, y.to_numpy(), np.array([*toy[1].values(), np.zeros(8)]))
    return pd.Series(predicted[:-1] - predicted[-1], words)


@pytest.fixture
def lists():
    given = [
        ("a", "High", "fat feast Burger water"),
        ("b", "High", "Fat burger feast salad"),
        ("c", "High", "fat butter zzyzx burger"),
        ("d", "low", "leaf garden salad burger"),
        ("e", "low", "leaf salad water"),
        ("f", "low", "garden leaf water plant"),
        ("g", "control", "think"),
    ]
    rows = [(*who, k + 1, word) for *who, text in given for k, word in enumerate(text.split())]
    return pd.DataFrame(rows, columns=["participant", "condition", "position", "word"])


def row_of(result, source, test):
    return result.tables["tests"].query("source == @source and test == @test").iloc[0]


def test_given_words_are_ranked_by_their_dot_products(run, association):
    result = run(words=pd.DataFrame({"word": ["leaf", "zzyzx", "food3", "fat"]}))
    table = result.tables["associations"]
    assert table["word"].tolist() == ["fat", "food3", "leaf"]
    assert table["rank"].tolist() == [1, 2, 3]
    np.testing.assert_allclose(table["association"], association[table["word"]], 1e-5)
    assert warned(result, "'zzyzx'")


def test_frequent_words_leave_out_the_judged_items(run, toy):
    estimates = study(toy[1]).replace({"item": {"food0": "Water"}})
    words = set(run(estimates=estimates).tables["associations"]["word"])
    assert {"fat", "think", "garden"} <= words
    assert not words & {"water", "food40"}


def test_the_whole_vocabulary_gives_both_ends(run, association):
    table = run(vocabulary="all", count=4).tables["associations"]
    ordered = association.sort_values(ascending=False)
    usable = ordered.drop(["###", *(f"food{k}" for k in range(30))])
    assert table["word"].tolist() == [*usable.index[:4], *usable.index[-4:]]
    assert table["rank"].tolist() == (ordered.index.get_indexer(table["word"]) + 1).tolist()
    assert len(run(vocabulary="all").tables["associations"]) == len(usable)


def test_a_model_or_own_vectors_stand_in(run, toy):
    words = pd.DataFrame({"word": ["fat", "leaf"]})
    expected = run(words=words).tables["associations"]
    model = doxa.fit("belief", estimates=study(toy[1]), space=toy[0], penalty=1)
    for result in (
        doxa.run("associations", model=model, words=words),
        run(space=None, vectors=vector_table(toy[1]), words=words),
    ):
        pd.testing.assert_frame_equal(result.tables["associations"], expected)
    with pytest.raises(InputError, match="cannot change"):
        doxa.run("associations", model=model, penalty=5)
    with pytest.raises(InputError, match="Give a belief model"):
        doxa.run("associations", model=doxa.fit("scaling", estimates=study(toy[1])))


def test_relatedness(run, association):
    words = ["fat", "feast", "burger", "leaf", "garden", "water"]
    given = np.array(
        [[90, 70, 20, -80, -60, -5], [60, 80, 40, -90, 10, -30], [9, 5, 7, -3, -8, -1]]
    )
    ratings = pd.DataFrame(
        {"participant": np.repeat(list("abc"), 6), "word": words * 3, "rating": given.ravel()}
    )
    result, means = run(ratings=ratings), given.mean(axis=0)
    for name, theirs in [
        ("pearson", stats.pearsonr(association[words], means)),
        ("spearman", stats.spearmanr(association[words], means)),
    ]:
        ours = row_of(result, "ratings", name)
        assert [ours.estimate, ours.p] == pytest.approx([*theirs], rel=1e-4, abs=1e-12)
    welch = stats.ttest_ind(means[:3], means[3:], equal_var=False)
    assert row_of(result, "ratings", "high_against_low").p == pytest.approx(welch.pvalue)
    assert row_of(result, "ratings", "sign_agreement").estimate == pytest.approx(2 / 3)
    shifted = ratings.assign(rating=ratings["rating"] + 100)
    assert warned(run(ratings=shifted), "Set 'midpoint'")
    moved = run(ratings=shifted, midpoint=100)
    assert row_of(moved, "ratings", "sign_agreement").estimate == pytest.approx(2 / 3)


def test_the_shuffled_p_agrees_with_refits(run, toy):
    rng, words = np.random.default_rng(1), [f"food{k}" for k in range(30, 60)]
    y = study(toy[1]).groupby("item")["estimate"].mean()
    x, new = (np.array([toy[1][name] for name in names]) for names in (y.index, words))
    given = new[:, 0] + rng.normal(0, 1, 30)
    result = run(ratings={"participant": ["a"] * 30, "word": words, "rating": given})
    row = row_of(result, "ratings", "pearson")
    null = [
        np.corrcoef(plain.ridge(1)(x, rng.permutation(y), new), given)[0, 1] for _ in range(400)
    ]
    assert row.p_shuffled == pytest.approx(np.mean(np.abs(null) >= abs(row.estimate)), abs=0.06)
    assert 0.02 < row.p_shuffled < 0.8


def test_two_clusters_of_words_are_weak_evidence(run, toy):
    """Nearly any direction tells two tight clusters apart."""
    rng, vectors = np.random.default_rng(0), dict(toy[1])
    ends = np.repeat([1, -1], 10)
    words = {f"w{k}": end * np.ones(8) + rng.normal(0, 0.01, 8) for k, end in enumerate(ends)}
    ratings = {"participant": ["a"] * 20, "word": list(words), "rating": ends}
    result = run(space=None, vectors=vector_table(vectors | words), ratings=ratings)
    assert row_of(result, "ratings", "pearson").p < 0.001
    assert "weak evidence" in result.finding and "seldom" not in result.finding


def test_no_word_is_at_both_ends(run):
    summary = run(words={"word": ["fat", "think", "leaf"]}).summary["domains"]["all"]
    assert (summary["highest"], summary["lowest"]) == (["fat"], ["leaf"])


def test_lists(run, association, lists):
    result = run(lists=lists)
    frequencies = result.tables["word_frequencies"].set_index("word")["relative_frequency"]
    # There are 7 different words in the high condition, and 6 in the low one.
    assert frequencies.to_dict() == pytest.approx(
        {
            "fat": 3 / 7,
            "burger": 3 / 7 - 1 / 6,
            "salad": 1 / 7 - 2 / 6,
            "water": 1 / 7 - 2 / 6,
            "leaf": -3 / 6,
        }
    )
    high = lists[lists["condition"] == "High"]
    high = high.assign(score=high["word"].str.lower().map(association)).dropna()
    curve = high.groupby("position")["score"].agg(["mean", "sem"])
    ours = result.tables["serial_positions"].query("condition == 'high'")
    np.testing.assert_allclose(ours[["mean", "se"]], curve, 1e-4, 1e-9)
    line, slope = stats.linregress(curve.index, curve["mean"]), row_of(result, "lists", "slope")
    half = stats.t.ppf(0.975, 2) * line.stderr
    expected = [line.slope, line.pvalue, line.slope - half]
    assert [slope.estimate, slope.p, slope.low] == pytest.approx(expected, rel=1e-4)
    own = [np.polyfit(r["position"], r["score"], 1)[0] for _, r in high.groupby("participant")]
    within = row_of(result, "lists", "slope_within_people")
    assert within.t == pytest.approx(stats.ttest_1samp(own, 0).statistic, rel=1e-4)
    assert warned(result, "'control'") and warned(result, "'zzyzx'")


def test_text_becomes_the_lemmas_of_its_content_words():
    text = "I didn’t think the 2 Burgers' leaves were thin; it's the chef's feasts."
    assert lemmas.content_words(text) == ["think", "burger", "leave", "thin", "chef", "feast"]


def test_protocols_with_and_without_the_judged_items(run, toy, monkeypatch):
    as_on_workers(monkeypatch)
    texts = ["Ice cream has fats", "Plants", "The cream of the feasts", "A thin plant", "Fat", "So"]
    protocols = pd.DataFrame(
        {"participant": list("aabbcc"), "condition": ["high", "low"] * 3, "text": texts}
    )
    estimates = study(toy[1]).replace({"item": {"food0": "Ice cream (plain)"}})
    result = run(estimates=estimates, protocols=protocols, min_count=1)
    counts = result.tables["word_frequencies"].query("high > 0").set_index(["source", "word"])
    assert counts["high"]["protocols"].to_dict() == {"cream": 2, "fat": 2, "feast": 1, "ice": 1}
    assert counts["high"]["protocols_without_items"].to_dict() == {"cream": 1, "fat": 2, "feast": 1}
    paired = stats.ttest_rel([4, 5, 1], [1, 3, 1])
    assert row_of(result, "protocols", "word_count").p == pytest.approx(paired.pvalue)


def test_too_few_words_give_nulls_with_a_reason(run, lists):
    result = run(lists=lists, min_count=50)
    assert np.isnan(row_of(result, "lists", "pearson").estimate)
    assert warned(result, "lists: pearson")


def test_bad_input_is_refused(run, toy, lists):
    two = pd.concat(study(toy[1]).assign(domain=name) for name in "ab")
    for given, message in [
        ({"estimates": None}, "Give either"),
        ({"lists": lists, "high": "rich"}, "no condition 'rich'.*'High', 'low', 'control'"),
        ({"lists": lists, "low": "HIGH"}, "two different"),
        ({"lists": lists.assign(position=0.5)}, "row 2: 0.5 is not a position"),
        ({"lists": lists, "estimates": two}, "Set 'domain'"),
        ({"estimates": two, "domain": "c"}, "no domain 'c'"),
        ({"words": pd.DataFrame({"word": ["zzyzx"]})}, "No word of table 'words'"),
    ]:
        with pytest.raises(InputError, match=message):
            run(**given)
    assert set(run(lists=lists, estimates=two, domain="b").tables["tests"]["domain"]) == {"b"}


def test_real_lists_and_trait_ratings(data, web):
    result = doxa.run(
        "associations",
        estimates=data / "estimates" / "calories.csv",
        lists=data / "associates" / "lists.csv",
        space=web,
        high="foods",
        low="vegetables",
    )
    assert row_of(result, "lists", "pearson").low > 0.2
    add_space("estimation-word2vec", data / "vectors" / "word2vec-8000.bin")
    traits = doxa.run(
        "associations",
        estimates=data / "estimates" / "judgments.csv",
        space="estimation-word2vec",
        penalty=1,
    )
    scores = traits.tables["associations"].set_index(["domain", "word"])["association"]["feminine"]
    assert warned(traits, "In 'tasty': This domain was left out")
    assert scores["mother"] > scores["army"]
    assert warned(traits, "104 items with no vector")


def test_errors_have_their_own_words(run, toy):
    estimates = study(toy[1], items=60)
    estimates["truth"] = [np.exp(5 + 3 * toy[1][item][1]) for item in estimates["item"]]
    estimates["estimate"] *= estimates["truth"] / 200
    words = pd.DataFrame({"word": list(toy[1])})
    result = run(estimates=estimates, target="errors", words=words, penalty="auto", seed=1)
    found = result.tables["associations"].set_index("word")["association"][list(toy[1])]
    r = np.corrcoef(found, np.array(list(toy[1].values())).T)[0]
    assert r[1] > 0.9 and abs(r[2]) < 0.3
    summary = result.summary["domains"]["all"]
    assert summary["belief_p"] == 0.001 and summary["stability"] > 0.8
    assert "overestimates" in result.finding and f"{summary['stability']:.2f}" in result.finding

    noise = estimates["truth"] * np.random.default_rng(2).lognormal(0, 0.3, len(estimates))
    result = run(estimates=estimates.assign(estimate=noise), target="errors", seed=1)
    assert "overestimates" not in result.finding and warned(result, "may be noise")
    assert abs(result.summary["domains"]["all"]["stability"]) < 0.5
    with pytest.raises(InputError, match="no true values"):
        run(estimates=estimates.drop(columns="truth"), target="errors")


def test_the_frequent_words_have_no_obscenities():
    words = frequent_words(5000)
    assert len(words) == 5000 and {"assets", "butter", "title"} < set(words)
    assert not {"fucking", "bullshit", "ass", "pussy", "porn"} & set(words)


def test_a_sweep_is_checked_without_fitting_and_holds_its_vectors_once(toy, monkeypatch):
    monkeypatch.setattr(np.linalg, "cholesky", None)
    estimates = pd.concat(study(toy[1], seed=k).assign(domain=f"d{k}") for k in range(3))
    given = {"estimates": estimates, "space": toy[0], "sweep": {"penalty": [1, 2, 3]}}
    points = Resources(local_spaces(), None).check("associations", given).study.points
    assert len({id(d.vectors) for point in points for d in point.study.source.domains}) == 1
