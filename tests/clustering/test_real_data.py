import numpy as np
import pandas as pd
import pytest

import doxa


@pytest.mark.parametrize("prior", ["crp", "uniform"])
def test_tiny_matches_its_enumeration(data, prior):
    result = doxa.run("clustering", responses=data / "features/tiny.csv", prior=prior, seed=1)
    counts = pd.read_csv(data / "features/expected/tiny-cluster-counts.csv", index_col=[0, 1])
    found = result.tables["cluster_counts"].set_index("clusters")["probability"]
    assert found.sub(counts["probability"][prior], fill_value=0).abs().sum() / 2 < 0.02
    expected = pd.read_csv(data / "features/expected/tiny-concepts.csv", index_col=0).loc[prior]
    row = result.tables["concepts"].iloc[0]
    assert row.p_same == pytest.approx(expected.p_same, abs=0.01)
    assert row.log10_p_single == pytest.approx(expected.log10_p_single, abs=0.15)


@pytest.mark.parametrize(
    ("folder", "best"),
    [("features", {"nutritious": (3, -2754.4), "tasty": (2, -2606.9)}), ("triplets", {})],
)
def test_five_seeds_agree(data, folder, best):
    path = data / folder / "responses.csv"
    results = [
        doxa.run("clustering", responses=path, seed=seed, max_classes=1) for seed in range(5)
    ]
    assert len({tuple(result.tables["assignments"]["cluster"]) for result in results}) == 1
    concepts = pd.concat(result.tables["concepts"] for result in results)
    assert concepts["converged"].all()
    means = concepts.groupby("concept")["clusters_mean"].transform("mean")
    assert (np.abs(concepts["clusters_mean"] - means) <= 3 * concepts["clusters_mean_se"]).all()
    for name, (clusters, log_posterior) in best.items():
        rows = concepts[concepts["concept"] == name]
        assert (rows["clusters_map"] == clusters).all()
        assert (rows["log_posterior_map"] >= log_posterior).all()


def test_distant_modes_are_crossed(data):
    """At this α, sweeps and split-merge moves alone are still apart after a million iterations."""
    table = pd.read_csv(data / "features/responses.csv").query("concept == 'tasty'")
    result = doxa.run(
        "clustering", responses=table, alpha=0.08, max_iterations=50_000, max_classes=1, seed=1
    )
    assert result.summary["converged"]


def run_wide(data, name, **params):
    questions = {"cheating": ["LIEEXAM:COPYEXAM"], "election": ["MORALG:INTELB"]}.get(name)
    return doxa.run(
        "clustering",
        responses=data / f"classes/{name}.csv",
        layout="participant_rows",
        **({"value_columns": questions} if questions else {}),
        **{"iterations": 20, "seed": 1} | params,
    )


@pytest.mark.parametrize("name", ["carcinoma", "cheating", "hotcold", "election"])
def test_plain_classes_reach_the_fits_of_polca_and_stepmix(data, name):
    expected = pd.read_csv(data / "classes/expected/fits.csv").query(f"file == '{name}.csv'")
    columns, most = ["classes", "log_likelihood", "bic", "parameters"], len(expected)
    each = run_wide(data, name, max_classes=most).tables["class_fits"]
    np.testing.assert_allclose(each[columns], expected[columns], rtol=0, atol=0.01)
    fixed = run_wide(data, name, classes=most).tables["concepts"].iloc[0]
    assert fixed.log_likelihood == pytest.approx(expected["log_likelihood"].iloc[-1], abs=0.01)


def test_the_classes_of_cheating_are_described_alike_on_any_seed(data):
    for seed in range(3):
        finding = run_wide(data, "cheating", classes=2, by=["GPA"], seed=seed).finding
        assert "differ most on 'LIEEXAM' (98% and 42% answer '1')" in finding
        assert "the share of class 1 is 29 percentage points" in finding
        assert "higher where 'GPA' is '5' than where it is '1'" in finding


def test_hotcold_has_two_cultures_on_any_seed(data):
    results = [run_wide(data, "hotcold", seed=seed, max_classes=1) for seed in range(5)]
    assert {tuple(result.tables["versions"]["size"]) for result in results} == {(11, 10)}


@pytest.mark.parametrize("order", [None, ["none"]])
def test_the_election_is_a_continuum_folded_or_not(data, order):
    given = {"responses": data / "classes/election.csv", "value_columns": ["MORALG:INTELB"]}
    model = doxa.fit("clustering", **given, order=order, seed=1)
    assert model.summary["concepts"][0]["structure"] == "continuum"
