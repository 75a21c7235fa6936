import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import doxa
from doxa.analyses.clustering import sampling, tsne
from doxa.analyses.clustering.latent.indicators import Indicators
from doxa.analyses.clustering.sampler import inference
from doxa.analyses.clustering.sampler.partitions import in_counterpart
from doxa.analyses.clustering.sampler.posterior import Priors
from doxa.codec import decode, encode
from doxa.errors import InputError, LimitError
from doxa.report.figures import plots_of, render
from tests.sharding import as_on_workers


def run(table, **params):
    """Nothing here concerns the plain classes."""
    return doxa.run("clustering", responses=table, **{"seed": 1, "max_classes": 1, **params})


def first(result):
    return result.tables["concepts"].iloc[0]


def small_shards(monkeypatch, most_work):
    monkeypatch.setattr(sampling, "_TOGETHER_WORK", 1e6)
    monkeypatch.setattr(sampling, "MOST_TASK_WORK", most_work)
    return as_on_workers(monkeypatch, 1e-3)


def same_partition(found, labels):
    return len(set(zip(found, labels, strict=True))) == len(set(found)) == len(set(labels))


@pytest.mark.parametrize("prior", ["crp", "uniform"])
def test_summaries_match_an_enumeration(enumerated, log_weight, responses, prior):
    answers = np.random.default_rng(3).integers(-1, 2, (7, 6)).astype(np.int8)
    priors = Priors(prior, 2, 0.16)
    exact, result = (
        enumerated(answers, priors),
        run(responses(answers), prior=prior, concentration=2),
    )
    row, best = first(result), exact.labels[exact.chances.argmax()]
    together = (exact.labels[:, :, None] == exact.labels[:, None]).mean(axis=(1, 2))
    mean = exact.chances @ (exact.labels.max(axis=1) + 1)
    assert row.converged and not row.p_single_is_bound
    assert row.clusters_mean == pytest.approx(mean, abs=3 * row.clusters_mean_se)
    assert row.p_same == pytest.approx(exact.chances @ together, abs=0.005)
    assert row.log10_p_single == pytest.approx(np.log10(exact.chances[0]), abs=0.05)
    people = result.tables["assignments"]
    placed = in_counterpart(exact.labels, people["cluster"].to_numpy() - 1)
    np.testing.assert_allclose(people["confidence"], exact.chances @ placed, atol=0.05)
    weight = log_weight(answers, best, priors) - priors.log_normaliser(7)
    assert row.log_posterior_map == pytest.approx(weight, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_nine_planted_clusters_are_found(planted, responses, seed):
    answers, labels = planted(100, 105, 9, seed)
    result = run(responses(answers), seed=seed)
    assert first(result).converged and first(result).log10_p_single < -100
    assert same_partition(result.tables["assignments"]["cluster"], labels)
    assert "9 versions of 'bird'" in result.finding


def test_chains_spread_over_shards_and_rounds_give_the_same_tables(responses, monkeypatch):
    table = responses(np.random.default_rng(0).integers(2, size=(30, 10)))
    whole, rounds = run(table), small_shards(monkeypatch, 3e7)
    spread = run(table)
    assert len(rounds) > 2 and len(rounds[0]) >= 4
    for name, expected in whole.tables.items():
        pd.testing.assert_frame_equal(spread.tables[name], expected)


def test_a_first_stage_that_would_overrun_the_cap_is_cut_short(responses, monkeypatch):
    table = responses(np.random.default_rng(0).integers(2, size=(100, 10)))
    monkeypatch.setattr(inference, "_FIRST_STAGE_WORK", 1e8)
    monkeypatch.setattr(inference, "_CAP_WORK", 1e8)
    small_shards(monkeypatch, 5e6)
    result = run(table, prior="uniform")
    assert first(result).burn_in + first(result).iterations < 1000
    assert not first(result).converged and "did not converge" in result.finding
    assert (result.tables["traces"].groupby("chain")["iteration"].diff().dropna() > 0).all()
    assert first(run(table, prior="uniform", iterations=700)).iterations == 700


def test_slow_chains_stop_at_the_default_budget_and_say_how_to_go_on(responses, monkeypatch):
    table = responses(np.random.default_rng(0).integers(2, size=(30, 6)))
    monkeypatch.setattr(inference, "ESS", 30_000)
    monkeypatch.setattr(inference, "_CAP_WORK", 1e8)
    result = run(table)
    assert (first(result).burn_in, first(result).iterations) == (500, 5000)
    assert "did not converge in the iterations allowed" in result.finding
    assert "This was not met" in result.methods
    assert "raise `max_iterations`, say to 1000000." in result.warnings[0]
    assert first(run(table, max_iterations=20_000)).iterations == 14_000


def test_many_concepts_run_no_longer_than_the_rule_needs(planted, responses):
    tables = [responses(planted(20, 50, 2)[0], name) for name in "abcde"]
    assert first(run(tables[0])).iterations == 5000
    assert first(run(pd.concat(tables))).iterations == 1000
    assert run(pd.concat(tables[:3])).finding.count("hold 2 versions of") == 3


def test_everyone_agreeing(responses):
    result = run(responses(np.ones((40, 20), np.int8)))
    row = first(result)
    assert row.converged and row.clusters_map == row.chao1 == 1
    assert (row.p_same, row.log10_p_single) == pytest.approx((1, 0), abs=0.01)
    assert np.isfinite(result.tables["assignments"][["x", "y"]]).all(axis=None)
    assert result.finding.startswith("The 40 people share one version of 'bird'")


def test_everyone_differing(responses):
    answers = np.random.default_rng(0).integers(2, size=(12, 300))
    row = first(run(responses(answers), alpha=0.01))
    assert row.converged and row.clusters_map == 12
    assert row.p_same == pytest.approx(1 / 12)


@pytest.mark.parametrize(("people", "questions", "clusters"), [(50, 200, 50), (120, 105, 1)])
def test_noise_settles_between_everyone_together_and_everyone_apart(
    responses, people, questions, clusters
):
    answers = np.random.default_rng(0).integers(2, size=(people, questions))
    row = first(run(responses(answers), max_iterations=5000))
    assert row.converged and row.clusters_map == clusters


def test_half_the_answers_missing(planted, responses):
    answers, labels = planted(60, 105, 4)
    answers[np.random.default_rng(0).random(answers.shape) < 0.5] = -1
    assert same_partition(run(responses(answers)).tables["assignments"]["cluster"], labels)


def test_two_people_and_no_shared_question(responses):
    row = first(run(responses(np.array([[1, -1], [-1, 0]]))))
    assert row.converged and row.clusters_mean == pytest.approx(1.5, abs=0.02)


def test_a_diffuse_posterior_gives_only_a_bound(responses):
    result = run(responses(np.random.default_rng(0).integers(2, size=(40, 4))), prior="uniform")
    assert first(result).converged and first(result).p_single_is_bound
    assert any("upper bound" in warning for warning in result.warnings)


def test_someone_between_two_clusters_is_unsure_and_profiles_tell_them_apart(responses):
    answers = np.array([[1] * 8 + [1] * 4] * 10 + [[0] * 8 + [1] * 4] * 10 + [[-1] * 8 + [1] * 4])
    tables = run(responses(answers)).tables
    confidence = tables["assignments"]["confidence"]
    assert confidence[:20].min() > 0.99 and confidence[20] == pytest.approx(0.5, abs=0.06)
    telling = tables["profiles"].query("rank <= 8")
    assert set(telling["question"]) == {f"q{q}" for q in range(8)}
    assert (telling["share"] == 1 - telling["share_others"]).all()
    assert (tables["questions"]["answer"] == "yes").all()
    assert tables["questions"]["share"].tolist() == [0.5] * 8 + [1] * 4


@pytest.mark.parametrize("length", [{"iterations": 50, "burn_in": 0}, {"max_iterations": 100}])
def test_a_short_run_says_that_it_did_not_converge(responses, length):
    result = run(responses(np.random.default_rng(0).integers(2, size=(30, 6))), **length)
    assert not first(result).converged and not result.summary["converged"]
    assert first(result).burn_in + first(result).iterations == max(length.values())
    assert result.warnings[0].startswith("NOT CONVERGED") and "did not converge" in result.finding
    assert not result.models["clustering"].summary["converged"]


@pytest.mark.parametrize(
    ("repeats", "changed", "alpha", "source"),
    [
        (99, 20, 0.16, "paper"),
        (100, 20, 1 / 3, "repeats"),
        (100, 0, 0.01, "repeats"),
        (110, 50, 5, "repeats"),
    ],
)
def test_alpha_comes_from_repeats(planted, responses, repeats, changed, alpha, source):
    table = responses(planted(12, 10, 2)[0])
    again = table.head(repeats).copy()
    again.loc[: changed - 1, "response"] = again["response"].map({"yes": "no", "no": "yes"})
    result = run(pd.concat([table, again]), iterations=100)
    assert (result.summary["alpha"], result.summary["alpha_source"]) == (
        pytest.approx(alpha),
        source,
    )
    assert first(result).reliability == pytest.approx(1 - changed / repeats)
    once = run(table, iterations=100, alpha=result.summary["alpha"])
    pd.testing.assert_frame_equal(result.tables["profiles"], once.tables["profiles"])


def test_letter_case_and_blanks_change_nothing(planted, responses):
    table = responses(planted(12, 10, 2)[0])
    messy = table.assign(
        response=table["response"].where(table.index >= 30, table["response"].str.upper())
    )
    blank = pd.DataFrame([["p99", "bird", "q0", None]], columns=table.columns)
    result = run(pd.concat([messy, blank]))
    pd.testing.assert_frame_equal(result.tables["profiles"], run(table).tables["profiles"])
    assert result.summary["blank_responses"] == 1
    assert "p99 (bird)" in str(result.warnings)


def test_tick_boxes_left_empty_are_pointed_out(planted, responses):
    table = responses(planted(12, 10, 2)[0])
    ticks = table.assign(response=table["response"].where(table["response"] == "yes"))
    assert "tick boxes" in str(run(ticks, iterations=100).warnings)


def test_a_third_answer_is_named_and_a_lone_person_is_refused(responses):
    table = responses(np.eye(6, 3, dtype=int))
    result = run(table.assign(response=table["response"].mask(table.index == 17, "maybe")))
    assert "'q2' about 'bird' has the answers 'maybe'" in " ".join(result.notes)
    assert pd.isna(first(result).clusters_mean) and first(result).structure == "one"
    with pytest.raises(InputError, match="'fish' has answers from one person"):
        run(pd.concat([table, table.head(3).assign(concept="fish")]))


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"burn_in": 10}, InputError, "needs `iterations`"),
        ({"iterations": 100, "max_iterations": 100}, InputError, "Give one"),
        ({"chains": 1}, InputError, "chains"),
        ({"sample_sizes": [500]}, InputError, "above 200"),
        ({"rating_range": [10, 0]}, InputError, "lowest and highest"),
        (
            {"iterations": 10**7, "burn_in": 10**7, "chains": 32, "alphas": [1, 2]},
            LimitError,
            "limit",
        ),
        ({"sample_sizes": list(range(2, 52)), "subsamples": 100}, LimitError, "10,000"),
    ],
)
def test_bad_parameters(planted, responses, params, error, message):
    with pytest.raises(error, match=message):
        run(responses(planted(200, 60, 2)[0]), **params)


def test_agreement_leaves_ones_own_answer_out(planted, responses):
    table = responses(planted(9, 6, 3)[0])
    table["predicted_agreement"] = np.random.default_rng(0).integers(0, 11, len(table))
    with pytest.raises(InputError, match="rating_range"):
        run(table)
    with pytest.raises(InputError, match="predicted_agreement"):
        run(table, rating_range=[0, 5])
    result = run(table, rating_range=[0, 10])
    alike = table.groupby(["question", "response"])["response"].transform("size")
    actual, predicted = 100 * (alike - 1) / 8, 10 * table["predicted_agreement"]
    np.testing.assert_allclose(
        result.tables["agreement"][["actual", "predicted"]].T, [actual, predicted]
    )
    found, expected = result.summary["agreement"], spearmanr(predicted, actual)
    assert (found["spearman_rho"], found["p_answers"]) == pytest.approx(tuple(expected))


def test_the_curve_the_sensitivity_and_every_figure(planted, responses):
    answers, _ = planted(24, 40, 3)
    name = "$x^$ <script>" + "long " * 40 + "name"
    table = pd.concat([responses(answers, name), responses(answers[:8], "few")] * 2)
    table["predicted_agreement"] = np.arange(len(table)) % 101
    result = run(table, alpha=0.16, sample_sizes=[2, 8, 24], subsamples=2, alphas=[0.32])
    curve = result.tables["sample_curve"]
    assert curve.groupby("concept").size().to_dict() == {name: 20, "few": 12}
    assert (curve.query("sample_size == 24")["clusters_map"] == 3).all()
    assert result.tables["sensitivity"]["alpha"].tolist() == [0.16, 0.32] * 2
    pd.testing.assert_frame_equal(
        result.tables["concepts"], run(table, alpha=0.16).tables["concepts"]
    )
    plots = plots_of(decode(encode(result)))
    assert {plot.name.rstrip("-12") for plot in plots} == {
        *("versions", "map", "sharing", "agreement", "profiles", "questions"),
        *("sample-curve", "sensitivity", "reliability", "chains"),
        *("structure", "version-answers", "version-map", "class-fits"),
    }
    assert all(b"<svg" in render(plot, "svg") for plot in plots if plot.name[-1] != "2")


def test_the_example_is_the_papers_design():
    example = doxa.example("clustering", scale=0.1)
    result = doxa.run("clustering", **example.tables, iterations=20, max_classes=1, seed=1)
    assert result.tables["concepts"][["n", "questions"]].to_numpy().tolist() == [[9, 36]] * 20
    assert result.summary["alpha"] == pytest.approx(0.16, abs=0.04)


def test_the_map_is_as_faithful_as_scikit_learns(planted):
    from sklearn.manifold import TSNE

    answers, _ = planted(60, 30, 5)
    answers, everyone = Indicators.of(answers, np.full(30, 2)), np.arange(60)
    distances = tsne.disagreement(answers, everyone, everyone) * (1 - np.eye(60, dtype=np.float32))
    theirs = TSNE(
        perplexity=59 / 3, metric="precomputed", init="random", method="exact", random_state=0
    )
    theirs.fit(np.sqrt(distances))
    joint, ours = tsne.affinities(distances), tsne.embed(answers, np.random.default_rng(0))
    near = (1 - np.eye(60)) / (1 + ((ours[:, None] - ours) ** 2).sum(axis=2))
    pairs = joint > 0
    divergence = joint[pairs] @ np.log(joint[pairs] / (near / near.sum())[pairs])
    assert divergence == pytest.approx(theirs.kl_divergence_, abs=0.03)


@pytest.mark.kernels
def test_people_beyond_those_mapped_land_in_their_own_cluster(planted, monkeypatch):
    monkeypatch.setattr(tsne, "MOST_MAPPED", 100)
    answers, labels = planted(400, 60, 4)
    positions = tsne.embed(Indicators.of(answers, np.full(60, 2)), np.random.default_rng(0))
    centres = np.array([positions[labels == k].mean(axis=0) for k in range(4)])
    assert (((positions[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) == labels).all()
