"""People's scores, items' errors, the crowd, and contrasts between levels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.analyses.estimation.ranks import ranks_within
from tests.estimation.studies import study, warned
from tests.sharding import as_on_workers


@pytest.fixture
def rows(toy):
    rows = study(toy[1], people=12).sample(frac=0.8, random_state=0)
    return rows.assign(error=np.log10(rows["estimate"] / rows["truth"]))


def run(rows, **given):
    return doxa.run("loocv", estimates=rows, **{"models": "linear", "seed": 1, **given})


def test_scores_and_item_errors_agree_with_plain_ones(rows, toy):
    rows["item"] = rows["item"].replace("food0", "zzyzx")  # It has no vector, and still counts.
    tables = run(rows, models=None, space=toy[0]).tables
    for person, own in rows.groupby("participant"):
        expected = {
            "ome": own["error"].abs().mean(),
            "signed_error": own["error"].mean(),
            "rank_correlation": stats.spearmanr(own["estimate"], own["truth"]).statistic,
            "exponent": np.polyfit(np.log(own["truth"]), np.log(own["estimate"]), 1)[0],
        }
        ours = tables["scores"].set_index("participant").loc[person, list(expected)]
        assert ours.to_dict() == pytest.approx(expected)
    by_item = rows.groupby("item")["error"].agg(["mean", "sem"]).sort_values("mean")[::-1]
    assert tables["item_errors"]["item"].tolist() == by_item.index.tolist()
    np.testing.assert_allclose(tables["item_errors"][["signed_error", "se"]], by_item)


@pytest.mark.parametrize("levels", [3, 10**9])
def test_ranks_within_people_agree_with_scipy(levels):
    starts = np.array([0, 1, 1, 6, 11, 30])
    values = np.random.default_rng(0).integers(levels, size=30).astype(float)
    expected = np.concatenate([stats.rankdata(own) for own in np.split(values, starts[1:-1])])
    np.testing.assert_array_equal(ranks_within(starts, values), expected)


def test_without_logarithms_errors_are_differences(rows):
    result = run(rows.assign(estimate=rows["estimate"] - 500))
    scores = result.tables["scores"].set_index("participant").sort_index()
    errors = (rows["estimate"] - 500 - rows["truth"]).groupby(rows["participant"]).mean()
    np.testing.assert_allclose(scores["raw_error"], errors)
    assert scores["ome"].isna().all() and warned(result, "differences and not ratios")


def test_the_crowd_is_the_mean_over_every_group_of_its_size(rows):
    rows = rows[rows["participant"].isin(["sim0", "sim1", "sim2", "sim3"])]
    crowd = run(rows).tables["crowd"].set_index("size")
    assert crowd.index.tolist() == [1, 2, 4]
    for size in crowd.index:
        scores = []
        for people in itertools.combinations(set(rows["participant"]), size):
            means = (
                rows[rows["participant"].isin(people)].groupby("item")[["error", "truth"]].mean()
            )
            rho = stats.spearmanr(10 ** means["error"] * means["truth"], means["truth"])
            scores.append([means["error"].abs().mean(), rho.statistic])
        margin = 3 * np.std(scores, axis=0) / 200**0.5 + 1e-9
        assert (
            abs(crowd.loc[size, ["ome", "rank_correlation"]] - np.mean(scores, 0)) < margin
        ).all()


def test_a_contrast_is_clustered_by_person_and_by_item(rows, monkeypatch):
    as_on_workers(monkeypatch)
    rows["group"] = np.where(rows["participant"] < "sim4", "arm 10", "arm 2")
    result = run(rows, by="group")
    ours = result.tables["contrasts"].set_index("measure").loc["signed_error"]
    means = rows.groupby(["group", "participant"])["error"].mean().groupby("group").mean()
    count = rows.groupby("participant")["error"].transform("size")
    sign = np.where(rows["group"] == "arm 10", 1, -1)
    influence = sign * (rows["error"] - rows["group"].map(means)) / (6 * count)
    vp, vi, vpi = (
        len(totals := influence.groupby(keys).sum()) * totals.var()
        for keys in (rows["participant"], rows["item"], rows.index)
    )
    assert (ours.category, ours.against, ours.df) == ("arm 10", "arm 2", 5)
    assert ours.difference == pytest.approx(means["arm 10"] - means["arm 2"])
    assert ours.se**2 == pytest.approx(max(vp + vi - vpi, vp, vi))
    assert result.tables["scores"].groupby("group").size().tolist() == [6, 6]


@pytest.mark.parametrize(("people", "treated", "df"), [(24, 12, 23), (40, 20, 29), (24, 4, 3)])
def test_the_fewest_clusters_set_the_degrees_of_freedom(toy, people, treated, df):
    rows = study(toy[1], people=people)
    rows["treated"] = rows["participant"].isin([f"sim{k}" for k in range(treated)])
    assert set(run(rows, by="treated").tables["contrasts"]["df"]) == {df}


def test_scores_that_differ_only_by_rounding_have_no_test(rows):
    exact = rows.assign(estimate=rows["truth"] / 3, group=rows["participant"] < "sim4")
    result = run(exact, by="group")
    assert result.tables["contrasts"]["p"].isna().all()
    assert "could not be compared" in result.finding


def test_times_are_compared_in_the_people_who_had_both(rows, toy):
    later = rows[rows["participant"] != "sim0"]
    both = pd.concat([rows.assign(time=1), later.assign(time=2, estimate=later["estimate"] / 10)])
    contrasts = run(both, by="time").tables["contrasts"].set_index("measure")
    assert contrasts["difference"].iloc[1:].tolist() == pytest.approx([-1, 0, 0])
    assert contrasts["people"].eq(11).all()
    means = run(both.drop(columns="truth"), by="time", models=None, space=toy[0]).tables[
        "contrasts"
    ]
    expected = -0.9 * later.groupby("participant")["estimate"].mean().mean()
    assert means[["measure", "difference"]].values.tolist() == [
        ["estimate", pytest.approx(expected)]
    ]


@pytest.mark.parametrize(
    ("items", "where"), [("all", None), ("transfer", {"item_type": "transfer"})]
)
def test_the_seeding_effect_agrees_with_lmer(data, web, items, where):
    names = "participant", "domain", "estimate", "truth"
    result = doxa.run(
        "loocv",
        estimates=data / "estimates" / "seeding-raw.csv",
        columns=dict(zip(names, ["ID", "est_criterion", "judgment", "criterion"], strict=True)),
        by="match_domain",
        where=where,
        space=web,
    )
    expected = pd.read_csv(data / "estimates" / "expected" / "seeding-contrasts.csv")
    expected = expected[expected["items"] == items].set_index(["domain", "measure"])
    ours = result.tables["contrasts"].set_index(["domain", "measure"]).loc[expected.index]
    np.testing.assert_allclose(ours["difference"], expected["difference"], atol=0.002)
    np.testing.assert_allclose(ours["se"], expected["se"], rtol=0.15)
    assert "In 'CO2', estimates were typically off by a factor of 3." in result.finding
