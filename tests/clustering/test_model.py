import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import doxa
from doxa.analyses.clustering import fitting
from doxa.analyses.clustering.latent.lapse import LAPSES
from doxa.analyses.clustering.sampler.posterior import Priors
from doxa.codec import decode, encode
from doxa.errors import InputError, LimitError
from validity.answers import keyed, with_extremity


@pytest.fixture(scope="module")
def table(planted, responses):
    return pd.concat([responses(planted(30, 12, 3)[0]), responses(np.ones((5, 2), int), "fish")])


@pytest.fixture(scope="module")
def model(table):
    return decode(encode(doxa.fit("clustering", responses=table, seed=1)))


def rows(*cells):
    return pd.DataFrame(cells, columns=["participant", "concept", "question", "response"])


@pytest.mark.parametrize("prior", ["crp", "uniform"])
def test_predictions_are_ratios_of_posterior_weights(planted, responses, log_weight, prior):
    answers, priors = planted(20, 8, 3)[0], Priors(prior, 2, 0.16)
    given = {"prior": prior, "concentration": 2, "max_classes": 1, "iterations": 200, "seed": 1}
    result = doxa.run("clustering", responses=responses(answers), **given)
    labels = result.tables["assignments"]["cluster"].to_numpy() - 1
    new = np.array([1, 0, 1, -1, -1, -1, -1, -1])

    def weights(person):
        everyone = np.vstack([answers, person])
        return [log_weight(everyone, np.r_[labels, k], priors) for k in range(labels.max() + 2)]

    found = doxa.predict(result.models["clustering"], rows=responses(new[None]), all_questions=True)
    columns = [*found.filter(like="p_cluster_"), "p_new"]
    np.testing.assert_allclose(found[columns].iloc[0], softmax(weights(new)))
    assert found["question"].tolist() == [f"q{q}" for q in range(8)]
    for q in range(8):
        either = [weights(np.where(np.arange(8) == q, answer, new)) for answer in (1, 0)]
        assert found["p_answer"][q] == pytest.approx(softmax(either)[0].sum())


def test_fit_gives_the_jobs_model(table, model):
    job = doxa.run("clustering", responses=table, seed=1).models["clustering"]
    np.testing.assert_equal(job.state, model.state)
    assert model.summary["converged"]


def test_rows_keep_their_order_across_concepts(model):
    given = rows(
        ("a", "fish", "q0", "YES"),
        ("b", "bird", "q3", None),
        ("c", "fish", "q1", "no"),
    )
    found = doxa.predict(model, rows=given)
    assert found["participant"].tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(found.filter(regex="p_cluster_|p_new").sum(axis=1), 1)
    assert found["p_new"][2] > found["p_new"][0] and found["cluster"][2] == 0
    assert found["predicted_response"][0] == "yes"
    added = doxa.predict(model, rows=given, all_questions=True)[3:]
    assert added["concept"].tolist() == ["fish"] * 2 + ["bird"] * 11


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (rows(("a", "brid", "q0", "yes")), "Did you mean 'bird'"),
        (rows(("a", "fish", "q7", "yes")), "not a question about 'fish'"),
        (rows(("a", "bird", "q0", "maybe")), "'maybe' is not an answer to 'q0'"),
        (rows(("a", "bird", "q0", "yes")).drop(columns="concept"), "needs a column 'concept'"),
    ],
)
def test_what_the_model_does_not_know_is_refused(model, given, message):
    with pytest.raises(InputError, match=message):
        doxa.predict(model, rows=given)


def test_a_long_fit_is_sent_to_the_job(table):
    with pytest.raises(LimitError, match="'clustering' job"):
        doxa.fit("clustering", responses=table, iterations=5_000_000)


def test_a_fit_that_outruns_its_guess_is_sent_to_the_job(responses, monkeypatch):
    """Each concept is within the limit, but not all of them together."""
    monkeypatch.setattr(fitting, "seconds_left", lambda study, run: 0)
    monkeypatch.setattr(fitting, "_FIT_SECONDS", 0.1)
    answers = np.random.default_rng(0).integers(2, size=(12, 10))
    tables = [responses(answers, f"concept {number}") for number in range(20)]
    assert doxa.fit("clustering", responses=tables[0], iterations=500, seed=1).state["concepts"]
    with pytest.raises(LimitError, match="'clustering' job"):
        doxa.fit("clustering", responses=pd.concat(tables), iterations=500, seed=1)


def newcomers(*answers):
    cells = [(i, f"q{q}", a) for i, own in enumerate(answers) for q, a in enumerate(own)]
    return pd.DataFrame(cells, columns=["participant", "question", "response"])


def test_a_new_persons_version_and_answers_follow_from_bayes_rule(run_on):
    answers = keyed(np.random.default_rng(0), [40, 25], 10, differ=6, error=0.2, options=3)
    result = run_on(answers, list("abc"), classes=2)
    model = decode(encode(result.models["clustering"]))
    fitted = model.state["concepts"]["all"]["versions"]
    chances = (1 - LAPSES[:, None, None]) * fitted["theta"].reshape(-1, 1, 10, 3)
    chances = chances + LAPSES[:, None, None] / 3
    prior, known = np.outer(fitted["shares"], fitted["lapse_shares"]), answers[50, :6]

    def posterior(without):
        joint = prior * np.prod(
            [chances[..., q, a] for q, a in enumerate(known) if q != without], 0
        )
        return joint / joint.sum()

    given = newcomers(["abc"[a] for a in known])
    found = doxa.predict(model, rows=given, all_questions=True, all_answers=True)
    expected = [np.tensordot(posterior(q), chances[:, :, q]) for q in range(10)]
    np.testing.assert_allclose(found["p_answer"], np.ravel(expected), atol=1e-5)
    versions = np.bincount(fitted["version_of"], posterior(None).sum(axis=1))
    np.testing.assert_allclose(found.filter(like="p_version_").iloc[0], versions, atol=1e-5)
    again = doxa.predict(model, rows=newcomers(*np.take(list("abc"), answers))).iloc[::10]
    for column in ("version", "careless", "class"):
        assert again[column].tolist() == result.tables["assignments"][column].tolist()


def test_a_rating_that_nobody_gave_counts_by_its_side_of_the_scale(run_on):
    rng = np.random.default_rng(0)
    keys = keyed(rng, [30, 20], 12, differ=6, error=0)
    model = run_on(with_extremity(rng, keys, 0.5) * 20 - 10).models["clustering"]
    found = doxa.predict(model, rows=newcomers(45 + 10 * keys[0], 45 + 10 * keys[-1]))
    assert found["version"].tolist() == [1] * 12 + [2] * 12
    assert (found["predicted_response"].astype(int) > 50).tolist() == [*keys[0], *keys[-1]]
    with pytest.raises(InputError, match="'900' is not an answer"):
        doxa.predict(model, rows=newcomers([900]))
