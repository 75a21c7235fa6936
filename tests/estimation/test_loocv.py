import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.analyses.estimation.parameters import MODELS
from doxa.analyses.loocv import batches
from doxa.analyses.loocv import study as limits
from doxa.errors import InputError, LimitError
from tests.estimation import plain
from tests.estimation.studies import PAPER, study, vector_table, warned
from tests.sharding import as_on_workers


@pytest.fixture
def estimates(toy):
    return study(toy[1])


@pytest.fixture
def run(toy):
    return lambda estimates, **given: doxa.run(
        "loocv", estimates=estimates, seed=1, **{"space": toy[0], **PAPER, **given}
    )


def assert_like(table, path, keys):
    expected = pd.read_csv(path).set_index(keys)
    ours = table.set_index(keys).loc[expected.index, expected.columns]
    assert len(table) == len(expected)
    np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_calories_agree_with_refits(data, web):
    folder = data / "estimates"
    tables = doxa.run("loocv", estimates=folder / "calories.csv", space=web, **PAPER).tables
    keys = {"accuracy": "model", "predictions": "item", "participants": ["participant", "model"]}
    for name, key in keys.items():
        assert_like(tables[name], folder / "expected" / f"calories-{name}.csv", key)


def test_judgments_agree_with_refits(data, web):
    folder = data / "estimates"
    result = doxa.run("loocv", estimates=folder / "judgments.csv", space=web, **PAPER)
    expected = folder / "expected" / "judgments-accuracy.csv"
    assert_like(result.tables["accuracy"], expected, ["domain", "model"])
    assert warned(result, "'pipelayer'")


def test_best_beats_the_papers_recipe_on_judgments(data, web):
    path = data / "estimates" / "judgments.csv"
    result = doxa.run("loocv", estimates=path, space=web, models="best", individuals=False)
    assert result.tables["accuracy"]["r2"].mean() > 0.68


def test_people_with_different_items_get_their_own_fits(run, toy, estimates):
    estimates = estimates.sample(frac=0.75, random_state=0)
    ours = run(estimates).tables["participants"].set_index(["participant", "model"])
    for person, rows in estimates.groupby("participant"):
        x, y = np.array([toy[1][item] for item in rows["item"]]), rows["estimate"].to_numpy()
        for model, predicted in [
            ("belief", plain.refit(plain.ridge(1), x, y)),
            ("linear", plain.refit(plain.polynomial(1), rows["truth"].to_numpy(), y)),
        ]:
            r2 = 1 - ((y - predicted) ** 2).mean() / y.var()
            expected = [len(y), np.corrcoef(y, predicted)[0, 1], r2]
            assert ours.loc[(person, model), ["n", "r", "r2"]].tolist() == pytest.approx(expected)


def test_one_persons_unfit_items_spare_those_with_as_many(run, estimates):
    estimates.loc[estimates["item"] == "food0", "truth"] = -1
    rows = estimates.drop(index=[0, 31])
    people = run(rows, models="power").tables["participants"].set_index("participant")
    assert people["reason"].notna().tolist() == [False, *[True] * 5]
    alone = run(rows.head(29), models="power").tables["accuracy"]
    assert people.loc["sim0", "r2"] == pytest.approx(alone["r2"][0])


def test_intervals_of_r2_and_shares_of_people_agree_with_plain_ones(run, estimates):
    result = run(estimates, models="linear,belief")
    rows, summary = result.tables["predictions"], result.summary["domains"]["all"]

    def r2(observed, linear, belief, axis=-1):
        errors = np.mean(np.square([linear - observed, belief - observed]), axis)
        linear, belief = 1 - errors / observed.var(axis)
        return np.array([linear, belief, belief - linear])

    columns = rows[["observed", "linear", "belief"]].to_numpy().T
    se = stats.bootstrap(columns, r2, paired=True, method="basic", rng=0).standard_error
    accuracy = result.tables["accuracy"]
    difference, low = summary["r2_difference"], summary["r2_difference_low"]
    assert difference == pytest.approx(r2(*columns)[2])
    halves = [*(accuracy["r2"] - accuracy["r2_low"]), difference - low]
    np.testing.assert_allclose(halves, 2.5 * se, rtol=0.15)
    people = result.tables["participants"].pivot(index="participant", columns="model")["r2"]
    assert summary["belief_share"] == (people["belief"] > people["linear"].clip(0)).mean() > 0.5
    assert summary["scaling_share"] == (people["linear"] > people["belief"].clip(0)).mean()


def test_statistics_agree_with_scipy(run, toy, estimates):
    result = run(estimates)
    rows, summary = result.tables["predictions"], result.summary["domains"]["all"]
    tests = result.tables["comparisons"].set_index(["model", "against", "measure"]).sort_index()
    errors = {model: (rows[model] - rows["observed"]) ** 2 for model in ("belief", "power")}
    people = result.tables["participants"].pivot(index="participant", columns="model")
    for measure, values in [("squared_error", errors), ("r2", people["r2"]), ("r", people["r"])]:
        theirs = stats.ttest_rel(values["belief"], values["power"])
        ours = tests.loc["belief", "power", measure]
        assert [ours.t, ours.df, ours.p] == pytest.approx([*theirs[:1], theirs.df, theirs.pvalue])
        assert ours.biased == (measure == "r")
        assert ours.share_better > 0.5
    belief = result.tables["accuracy"].set_index("model").loc["belief"]
    interval = stats.pearsonr(rows["belief"], rows["observed"]).confidence_interval()
    assert (belief.r_low, belief.r_high) == pytest.approx(interval)
    rank = stats.spearmanr(rows["observed"], rows["truth"])
    assert [summary["rank_correlation"], summary["rank_correlation_p"]] == pytest.approx([*rank])
    assert summary["mean_signed_error"] == pytest.approx((rows["observed"] - rows["truth"]).mean())
    assert summary["mimicry"]["linear"]["beta"] == pytest.approx(
        np.polyfit(rows["truth"], rows["belief"], 1)[0]
    )
    weights = result.tables["weights"]["weight"].to_numpy()
    spread = np.abs(weights[:, None] - weights).mean()
    assert summary["weights_gini"] == pytest.approx(spread / 2 / (weights - weights.min()).mean())

    x, z = np.array([toy[1][item] for item in rows["item"]]), rows["truth"].to_numpy()
    predicted = plain.refit(plain.ridge(1), x, z)
    assert summary["truth_from_vectors_r"] == pytest.approx(np.corrcoef(z, predicted)[0, 1])
    each = [
        plain.ridge(1)(x, y, np.eye(8)) for y in estimates["estimate"].to_numpy().reshape(6, -1)
    ]
    pairs = np.corrcoef(each)[np.triu_indices(6, 1)]
    assert summary["weight_correlation_mean"] == pytest.approx(pairs.mean(), abs=1e-5)
    assert result.summary["winner"] == "belief"


@pytest.mark.parametrize("how", ["mean", "median"])
def test_the_noise_ceiling_is_the_reliable_share_of_the_aggregate(how):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=1000)
    cells = pd.DataFrame(signal + rng.normal(0, 3, (20, 1000))).rename_axis("participant")
    rows = cells.reset_index().melt("participant", var_name="item", value_name="estimate")
    rows = rows.assign(truth=signal[rows["item"].astype(int)]).sample(frac=0.8, random_state=0)
    result = doxa.run("loocv", estimates=rows, models="linear", aggregate=how, seed=1)
    summary = result.summary["domains"]["all"]
    assert summary["noise_ceiling"] == pytest.approx(summary["highest_r2"], abs=0.05)


def test_pure_noise_has_no_winner(run, estimates):
    one = estimates[estimates["participant"] == "sim0"]
    rng = np.random.default_rng(1)  # The truths were drawn with seed 0.
    noise = pd.concat(one.assign(domain=f"d{k}", estimate=rng.normal(size=30)) for k in range(30))
    result = run(noise, individuals=False)
    domains = result.tables["domains"]
    assert (domains["highest_r2"] > 0).any()
    assert domains["winner"].isna().all()
    assert result.summary["winner"] is None


def test_a_clear_effect_in_few_items_has_a_winner(run, estimates):
    few = estimates.head(15)
    noise = np.random.default_rng(1).normal(0, 0.5 * few["truth"].std(), (20, 15))
    rows = pd.concat(few.assign(domain=k, estimate=few["truth"] + e) for k, e in enumerate(noise))
    assert run(rows, individuals=False).tables["domains"]["winner"].notna().mean() >= 0.9


def test_label_columns_of_own_vectors_are_named_and_left_out(run, toy, estimates):
    vectors = vector_table(toy[1])
    result = run(estimates, space=None, vectors=vectors.assign(kind="food", warnings=None))
    expected = run(estimates, space=None, vectors=vectors).tables["predictions"]
    pd.testing.assert_frame_equal(result.tables["predictions"], expected)
    assert warned(result, "'kind', 'warnings'")
    with pytest.raises(InputError, match="'cue1', row 3: 'x'"):
        mistyped = vectors["cue1"].astype(str).mask(vectors.index == 1, "x")
        run(estimates, space=None, vectors=vectors.assign(cue1=mistyped))


@pytest.mark.parametrize(
    ("given", "combine"),
    [
        ({}, np.mean),
        ({"aggregate": "median"}, np.median),
        ({"aggregate": "geometric"}, stats.gmean),
    ],
)
def test_repeats_are_averaged_before_people_are(run, estimates, given, combine):
    rows = pd.concat([estimates, estimates.head(40).assign(estimate=7.0)]).iloc[3:]
    result = run(rows, **given)
    means = rows.groupby(["item", "participant"])["estimate"].mean().groupby("item").agg(combine)
    observed = result.tables["predictions"].set_index("item")["observed"]
    np.testing.assert_allclose(observed[means.index], means)
    assert warned(result, "37 repeated estimates")


def test_the_log_scale_is_the_analysis_of_logarithms(run, estimates):
    logs = estimates.assign(
        estimate=np.log(estimates["estimate"]), truth=np.log(estimates["truth"])
    )
    ours, theirs = run(estimates, scale="log").tables, run(logs).tables
    for name in "accuracy", "predictions", "participants", "parameters", "weights":
        pd.testing.assert_frame_equal(ours[name], theirs[name])


def test_a_wild_estimate_is_pointed_out(run, estimates):
    assert run(estimates).warnings == []
    estimates.loc[4, "estimate"] = 1e5
    assert warned(run(estimates), "moves the mean of 'food4'")
    assert not warned(run(estimates, aggregate="median"), "moves the mean")


def test_items_without_a_vector_truth_or_estimate_leave_every_model(run, estimates):
    estimates["item"] = estimates["item"].replace("food0", "zzyzx")
    estimates.loc[estimates["item"] == "food1", "truth"] = np.nan
    estimates.loc[estimates["item"] == "food2", "estimate"] = np.nan
    estimates.loc[3, "truth"] = np.nan
    result = run(estimates)
    assert set(result.tables["accuracy"]["n"]) == set(result.tables["participants"]["n"]) == {27}
    reasons = result.tables["items"].set_index("item")["left_out"].dropna().to_dict()
    assert reasons == {"zzyzx": "no vector", "food1": "no truth", "food2": "no estimate"}
    assert all(warned(result, repr(item)) for item in reasons)


def test_a_lookup_column_gives_the_text(run, estimates):
    coded = estimates.assign(lookup=estimates["item"], item="q" + estimates["item"].str[4:])
    pd.testing.assert_frame_equal(run(coded).tables["accuracy"], run(estimates).tables["accuracy"])


def test_spellings_of_an_item_are_joined_unless_they_are_told_apart(run, estimates):
    respelled = estimates.copy()
    respelled.loc[30:59, "item"] = respelled.loc[30:59, "item"].str.upper()
    result = run(respelled)
    pd.testing.assert_frame_equal(result.tables["accuracy"], run(estimates).tables["accuracy"])
    assert warned(result, "'FOOD0' was read as 'food0'")
    both = run(pd.concat([estimates, estimates.head(1).assign(item="Food0", truth=7.0)]))
    assert set(both.tables["accuracy"]["n"]) == {31}
    assert warned(both, "are different names") and warned(both, "the same vector")


def test_a_domain_settles_the_case_of_its_items(install):
    foods, countries = [f"food{k}" for k in range(10)], [f"Land{k}" for k in range(10)]
    words = [*foods, *countries, "Apple", "Turkey", "china", "apple", "turkey", "China"]
    words += [word.swapcase().title() for word in foods] + [word.lower() for word in countries]
    space = install("estimation-cases", words, np.random.default_rng(0).normal(size=(46, 30)))
    items = [*map(str.title, foods), "Apple", "Turkey", *map(str.lower, countries), "china"]
    rows = pd.DataFrame({"item": items, "domain": ["foods"] * 12 + ["countries"] * 11})
    result = doxa.run(
        "loocv", estimates=rows.assign(participant=1, estimate=range(23)), space=space
    )
    matched = result.tables["items"].set_index("item")["matched"]
    assert matched[["Apple", "Turkey", "china"]].tolist() == ["apple", "turkey", "China"]
    assert warned(result, "mean different things")


def test_joined_spaces_are_one_unit_vector(run, toy, install, estimates):
    words = list(toy[1])[11:]
    second = np.random.default_rng(1).normal(size=(len(words), 5))
    result = run(estimates, space=[toy[0], install("estimation-second", words, second)])
    second /= np.linalg.norm(second, axis=1, keepdims=True)
    joined = {w: np.append(toy[1][w], v) / 2**0.5 for w, v in zip(words, second, strict=True)}
    own = run(estimates, space=None, vectors=vector_table(joined))
    pd.testing.assert_frame_equal(result.tables["predictions"], own.tables["predictions"])
    assert warned(result, "'food0'")
    assert result.provenance["space"]["name"] == "estimation-toy + estimation-second"
    assert "space" not in own.provenance


def test_scaling_models_touch_no_space(estimates):
    result = doxa.run("loocv", estimates=estimates, models="linear,power")
    assert result.tables["accuracy"]["r2"].notna().all()
    assert result.summary["space"] is None


def test_each_null_has_its_reason(run, estimates):
    estimates.loc[estimates["participant"] == "sim1", "estimate"] = 5
    estimates["truth"] -= 100
    result = run(estimates.iloc[21:], models="power,belief")
    people = result.tables["participants"]
    assert (people["r2"].isna() == people["reason"].notna()).all()
    reasons = people[people["model"] == "belief"].set_index("participant")["reason"].dropna()
    assert reasons.to_dict() == {
        "sim0": "there are fewer than 10 items",
        "sim1": "the estimates are all the same",
    }
    assert warned(result, "no result for 'power', because some true values are negative")
    assert "No model could be fitted" in run(estimates.assign(estimate=3)).finding
    assert warned(
        run(estimates.assign(estimate=-estimates["estimate"]), models="joint"), "positive"
    )


def test_a_vast_negative_r2_is_worded_briefly(run, estimates):
    estimates.loc[estimates["item"] == "food0", "truth"] = 1e12
    assert "the cubic model (below −10)" in run(estimates, models="cubic,belief").finding


def test_an_exponent_at_its_bound_is_flagged(run, estimates):
    assert warned(run(estimates.assign(estimate=(estimates["truth"] / 99) ** 9)), "bound of 5")


def test_transfer_agrees_with_refits(run, toy, estimates):
    first, second = estimates.assign(domain="a"), study(toy[1], items=45, seed=1).assign(domain="b")
    small = estimates.head(5).assign(domain="c")
    result = run(pd.concat([first, second.assign(estimate=second["truth"]), small]))
    assert warned(result, "In 'c': This domain was left out")
    rows = result.tables["predictions"]
    x, y = np.array([toy[1][item] for item in rows["item"]]), rows["observed"].to_numpy()
    a, ridge = (rows["domain"] == "a").to_numpy(), plain.ridge(1)
    pooled = [
        ridge(x[rows["item"] != item], y[rows["item"] != item], toy[1][item])
        for item in rows["item"][a]
    ]
    ours = result.tables["transfer"].set_index(["domain", "kind"])
    for kind, predicted in [("pooled", pooled), ("cross", ridge(x[~a], y[~a], x[a]))]:
        rmse = np.sqrt(((y[a] - predicted) ** 2).mean())
        assert ours.loc[("a", kind), "rmse"] == pytest.approx(rmse)
    weights = result.tables["weights"]["weight"].to_numpy().reshape(2, -1)
    assert ours.loc[("a", "cross"), "weight_r"] == pytest.approx(np.corrcoef(weights)[0, 1])


def test_domains_on_different_scales_are_not_pooled(run, estimates):
    wide = estimates.assign(domain="b", estimate=estimates["truth"] ** 4)
    result = run(pd.concat([estimates.assign(domain="a"), wide]), scale="auto")
    transfer = result.tables["transfer"]
    assert result.tables["domains"]["scale"].tolist() == ["raw", "log"]
    assert set(transfer["kind"]) == {"cross"} and warned(result, "none are pooled")
    assert transfer["r"].notna().all() and transfer[["r2", "rmse"]].isna().all(axis=None)


def test_many_stored_shards_give_the_result_of_one(run, toy, monkeypatch):
    estimates = study(toy[1], people=3, items=14).drop(index=[0, 1])
    estimates = pd.concat([estimates.assign(domain="a"), estimates.tail(28).assign(domain="b")])
    given = {"models": list(MODELS), "penalty": "auto"}
    whole = run(estimates, **given)
    monkeypatch.setattr(batches, "SHARD_SECONDS", 1e-4)
    as_on_workers(monkeypatch)
    for name, table in run(estimates, **given).tables.items():
        pd.testing.assert_frame_equal(table, whole.tables[name])
        assert {str(dtype) for dtype in table.dtypes} <= {"str", "float64", "int64", "bool"}
    assert whole.tables["participants"]["r2"].notna().all()


@pytest.mark.parametrize(
    ("change", "given", "message"),
    [
        (
            lambda t: t.assign(truth=t["truth"].mask(t.index == 32, 1)),
            {},
            "row 34.*'food2' in row 4",
        ),
        (lambda t: t.head(9), {}, "too few items: 9"),
        (lambda t: t.assign(item="zz" + t["item"] + "zz"), {}, r"Most items \(30 of 30\)"),
        (lambda t: t.drop(columns="truth"), {"models": "power"}, "no true values"),
        (lambda t: t.assign(estimate=0), {"scale": "log"}, "row 2: 0.0 has no logarithm.*5%"),
        (lambda t: t.assign(estimate=-1), {"aggregate": "geometric"}, "has no logarithm"),
        (lambda t: t.assign(estimate=1e200), {}, "too large"),
        (lambda t: t.assign(estimate=np.nan), {}, "no estimate"),
        (lambda t: t.assign(estimate=101), {"scale": "logit"}, "row 2: 101.0 is no share"),
        (lambda t: t, {"by": "Item"}, "role of its own"),
        (lambda t: t.assign(ome="a"), {"by": "ome"}, "Rename yours"),
        (lambda t: t.assign(age=t.index), {"by": "age"}, "180 different values"),
        (lambda t: t, {"space": "nowhere"}, "nowhere"),
        (lambda t: t, {"penalty": 0}, "penalty"),
        (lambda t: t, {"models": "quartic"}, "models"),
        (lambda t: t, {"vectors": pd.DataFrame({"item": ["a"], "x": [1]})}, "not both"),
        (
            lambda t: t,
            {"space": None, "vectors": pd.DataFrame({"item": ["a", "a"], "x": [1, 2]})},
            "row 3: 'a' has another vector",
        ),
    ],
)
def test_bad_input_is_refused(run, estimates, change, given, message):
    with pytest.raises(InputError, match=message):
        run(change(estimates), **given)


def test_work_past_a_limit_is_refused(run, estimates, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ITEMS_SLOW", 20)
    with pytest.raises(LimitError, match="default models"):
        run(estimates, models="best")
    monkeypatch.setattr(limits, "MOST_SECONDS", 0)
    with pytest.raises(LimitError, match="individuals=false"):
        run(estimates)
