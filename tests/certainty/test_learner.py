import random

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import chdtrc

from doxa.analyses.certainty.learner import evidence, fitting
from doxa.analyses.certainty.learner.enumeration import best_formulas
from doxa.analyses.certainty.learner.evidence import ages, balances
from doxa.analyses.certainty.learner.fitting import ResponseLikelihood, fit_learner
from doxa.analyses.certainty.learner.grammar import prior
from doxa.analyses.certainty.learner.learner import Learner, learner_predictors
from doxa.analyses.certainty.learner.rules import describe
from doxa.framework.tasks import unwatched
from tests.certainty import plain


def predictors(learner, sequences, feedback="last"):
    return learner_predictors(learner, sequences, feedback)


@pytest.mark.parametrize("grammar", ["dnf", "simple"])
def test_priors_agree_with_the_expected_ones(data, grammar):
    expected = pd.read_csv(data / "learning/expected/grammar-prior.csv")
    for name, values in vars(prior(grammar, 3)).items():
        np.testing.assert_allclose(values, expected[f"{grammar}_{name}"], rtol=1e-8)


@pytest.mark.parametrize("features", [1, 2, 3, 4])
def test_the_dnf_prior_has_its_closed_form_entropy(features):
    # Two conjunctions of two literals on average, each with a fair choice of whether to go on.
    found = prior("dnf", features)
    assert found.surprise.sum() == pytest.approx(2 * np.log(2) + 4 * np.log(8 * features))
    assert found.mass.sum() == pytest.approx(1, abs=1e-12)
    assert found.top.max() == pytest.approx(1 / (16 * features))
    assert found.mass.min() > 0


@pytest.mark.parametrize("features", [2, 3])
def test_the_simple_prior_has_its_closed_form_entropy(features):
    rules, found = 2 * features + 3, prior("simple", features)
    mean_size = 1 / (1 - 5 / rules)
    assert found.surprise.sum() == pytest.approx(np.log(3) + mean_size * np.log(rules) / 3)
    assert found.mass.sum() == pytest.approx(1, abs=1e-12)


def test_four_features_agree_with_formulas_drawn_from_the_grammar():
    source, count, found = random.Random(1), 100_000, prior("dnf", 4)
    tables, log_priors = map(
        np.array, zip(*(plain.draw_dnf(source, 4) for _ in range(count)), strict=True)
    )
    common = found.mass * count >= 10
    seen, expected = np.bincount(tables, minlength=65536), found.mass * count
    seen, expected = (np.append(x[common], x[~common].sum()) for x in (seen, expected))
    assert common.sum() > 400
    assert chdtrc(common.sum(), ((seen - expected) ** 2 / expected).sum()) > 0.01
    for table in np.argsort(-found.mass)[:40]:
        own = log_priors[tables == table]
        error = own.std() / np.sqrt(len(own))
        assert -own.mean() == pytest.approx(
            found.surprise[table] / found.mass[table], abs=4 * error
        )
        assert own.max() == pytest.approx(np.log(found.top[table]))


def test_the_smallest_masses_keep_their_precision():
    # A parity is an `or` of its eight objects, so swapping a feature's values cannot change it.
    mass = prior("dnf", 4).mass
    assert 0 < mass[0x6996] < 1e-22
    assert mass[0x6996] == pytest.approx(mass[0x9669], rel=1e-12, abs=0)


@pytest.mark.parametrize("feedback", ["last", "first", "simultaneous"])
@pytest.mark.parametrize(
    ("grammar", "features"), [("dnf", 1), ("simple", 2), ("dnf", 3), ("simple", 3), ("dnf", 4)]
)
def test_predictors_agree_with_direct_sums(grammar, features, feedback):
    sequences = plain.random_sequences([5, 1, 3] if features == 4 else [9, 1, 14], features)
    found = predictors(Learner(grammar, 0.7, 0.4), sequences, feedback)
    for s, start in enumerate(sequences.bounds[:-1]):
        one = sequences.chosen([s])
        expected = pd.DataFrame(
            plain.predictors(prior(grammar, features), one, t, 0.7, 0.4, feedback)
            for t in range(len(one))
        )
        if feedback == "simultaneous":
            expected["response_probability"] = expected["response_probability"].mean()
        for name, values in expected.items():
            assert found[name][start : start + len(one)] == pytest.approx(values.to_numpy())


@pytest.mark.parametrize(
    ("grammar", "features", "write", "size", "top"),
    [
        ("dnf", 3, plain.write_dnf, 4, 1000),
        ("dnf", 3, plain.write_dnf, 4, 7),
        ("dnf", 4, plain.write_dnf, 4, 1000),
        ("simple", 3, plain.write_simple, 8, 1000),
    ],
)
def test_top_agrees_with_a_plain_enumeration(grammar, features, write, size, top):
    tables, priors = write(features, size)
    sequence = plain.random_sequences([9], features, seed=2, concept=0b1110_1010_1110_1010)
    found = predictors(Learner(grammar, 0.64, 0.3, top), sequence)
    every, compared = np.arange(2**2**features), 0
    longer = priors.min() / 9 if grammar == "simple" else 0.5 / (8 * features) ** (size + 1)
    for t in range(len(sequence)):
        weights = plain.likelihood(every, sequence.objects[:t], sequence.labels[:t], 0.64, 0.3)
        scores = priors * weights[tables]
        kept = np.partition(scores, -top)[-top:]
        # Only where no formula too long to be written out could be among the best.
        if kept.min() >= longer:
            cut, tied = kept.min(), np.isclose(scores, kept.min(), rtol=1e-9, atol=0)
            above = (scores > cut) & ~tied
            shares = scores * (above + tied * (top - above.sum()) / tied.sum()) / kept.sum()
            by_table, kept = np.bincount(tables, shares), kept / kept.sum()
            by_table = by_table[by_table > 0]
            agrees = shares @ ((tables >> sequence.objects[t] & 1) == (sequence.labels[t] > 0))
            assert found["entropy"][t] == pytest.approx(-kept @ np.log(kept))
            assert found["domain_entropy"][t] == pytest.approx(-by_table @ np.log(by_table))
            assert found["map"][t] == pytest.approx(kept.max())
            assert found["model_accuracy"][t] == pytest.approx(0.64 * agrees + 0.18)
            compared += 1
    assert compared >= 7
    assert (found["cross_entropy"] >= found["entropy"] - 1e-12).all()


@pytest.mark.parametrize(("grammar", "features"), [("dnf", 3), ("simple", 3), ("dnf", 4)])
def test_every_table_has_enough_formulas_and_its_best(grammar, features):
    formulas, found = best_formulas(grammar, features, 1000), prior(grammar, features)
    firsts = np.flatnonzero(np.diff(formulas.table, prepend=-1))
    assert np.bincount(formulas.table, formulas.count).min() >= 1000
    np.testing.assert_allclose(np.maximum.reduceat(formulas.log_prior, firsts), np.log(found.top))


def test_long_sequences_are_weighted_like_short_ones(monkeypatch):
    monkeypatch.setattr(evidence, "_LONG", 400)
    sequences = plain.random_sequences([3, 900, 400, 401])
    memory = ages(sequences) ** -0.6
    balance = balances(sequences, memory)[:, 1:]
    for t in (2, 3, 500, 902, 903, 1302, 1303, 1703):
        back = np.arange(t, t - sequences.position[t] - 1, -1)
        weights = sequences.labels[back] * np.arange(1, len(back) + 1) ** -0.6
        expected = np.bincount(sequences.objects[back], weights, 8)
        np.testing.assert_allclose(balance[:, t], expected, atol=1e-10)


@pytest.mark.parametrize("top", [None, 100])
def test_overwhelming_evidence_for_the_least_likely_rule_stays_finite(top):
    found = predictors(Learner("dnf", 0.99, 0, top), plain.random_sequences([5000], concept=0x96))
    assert all(np.isfinite(values).all() for values in found.values())
    assert found["model_accuracy"][-1] == pytest.approx(0.995)
    assert found["domain_entropy"][-1] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("feedback", ["last", "simultaneous"])
@pytest.mark.parametrize("features", [1, 3, 4])
def test_the_fitted_likelihood_is_that_of_the_responses(features, feedback):
    sequences = plain.random_sequences([12, 1, 30], features)
    likelihood = ResponseLikelihood(sequences, prior("dnf", features), feedback == "simultaneous")

    def direct(point):
        right = predictors(Learner("dnf", *point), sequences, feedback)["model_accuracy"]
        chances = np.where(sequences.responses == sequences.labels, right, 1 - right)
        return np.log(chances[sequences.responses != 0]).sum()

    value, slopes = likelihood.with_gradients(0.6, 0.5)
    assert value == pytest.approx(direct((0.6, 0.5)))
    np.testing.assert_allclose(slopes.sum(axis=1), approx_fprime([0.6, 0.5], direct), rtol=1e-4)


@pytest.mark.parametrize("sample", [300, 10_000])
def test_the_fit_finds_scipys_maximum_whatever_it_climbs_on_first(sample, monkeypatch):
    monkeypatch.setattr(fitting, "_SAMPLE", sample)
    sequences = plain.random_sequences([20, 7, 33] * 30, concept=0b1110_1010)
    likelihood = ResponseLikelihood(sequences, prior("dnf", 3), simultaneous=False)
    expected = minimize(
        lambda point: -likelihood.with_gradients(*point)[0],
        [0.5, 0.5],
        bounds=[fitting.ALPHA_RANGE, fitting.BETA_RANGE],
        tol=1e-12,
    )
    found = fit_learner(sequences, "dnf", False, (None, None), unwatched)
    assert found.converged
    assert [found.alpha, found.beta] == pytest.approx(expected.x, abs=1e-4)


def test_every_rule_in_words_means_its_truth_table():
    features = dict.fromkeys("abc", ("0", "1"))
    for table in range(1, 255):
        rule = describe(table, features).replace("=", "==")
        members = [eval(rule, {n: o >> f & 1 for f, n in enumerate("abc")}) for o in range(8)]
        assert members == [bool(table >> o & 1) for o in range(8)]
    assert describe(0b1110_1010, features) == "a = 1 or (b = 1 and c = 1)"
    assert (describe(0, features), describe(255, features)) == ("nothing", "everything")
