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
    results = [doxa.run("clustering", responses=path, seed=seed) for seed in range(5)]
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
    result = doxa.run("clustering", responses=table, alpha=0.08, max_iterations=50_000, seed=1)
    assert result.summary["converged"]
