"""The latent class mathematics against slow, plain twins."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, gammaln, softmax

from doxa.analyses.clustering.latent import gaps, lapse, plain, trait
from doxa.analyses.clustering.latent.differences import difference, two_heaps
from doxa.analyses.clustering.latent.indicators import Indicators
from doxa.analyses.clustering.latent.shares import group_shares
from validity.answers import keyed, traits, with_missing


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    answers = with_missing(rng, keyed(rng, [20, 12], 8, differ=4, error=0.2, options=3), 0.1)
    data = Indicators.of(answers, np.full(8, 3))
    return answers, data, lapse.search(data, rng, lambda share: None)[1]


def test_products_without_the_reference_options_are_the_whole_products():
    rng, widths = np.random.default_rng(0), np.array([2, 1, 4, 3, 2])
    answers = rng.integers(widths, size=(30, 5))
    answers[::4, 3:] = -1
    data = Indicators.of(answers, widths).in_double_precision()
    values, posterior = rng.normal(size=(3, 12)), rng.random((2, 3, 30))
    assert data.design.shape == (30, 10)
    np.testing.assert_allclose(data.sums_by_person(values), values @ data.matrix.T)
    np.testing.assert_allclose(data.expected_counts(posterior), posterior @ data.matrix)


def likelihoods(person, theta):
    """At each lapse, of one person's answers. `theta`: (questions, 3)."""
    given = np.array([theta[q, answer] for q, answer in enumerate(person) if answer >= 0])
    return np.array([np.prod((1 - rate) * given + rate / 3) for rate in lapse.LAPSES.tolist()])


def unlapsed_counts(answers, classes):
    """Each person's likelihood, posterior, and expected answers that were no lapse."""
    theta, prior = classes.theta.reshape(-1, 8, 3), np.outer(classes.shares, classes.lapse_shares)
    joint = np.array([prior * [likelihoods(person, own) for own in theta] for person in answers])
    each = joint.sum(axis=(1, 2))
    posterior, counts = joint / each[:, None, None], np.zeros((len(answers), *theta.shape))
    for (i, q), k in itertools.product(np.argwhere(answers >= 0), range(len(theta))):
        meant = (1 - lapse.LAPSES) * theta[k, q, answers[i, q]]
        counts[i, k, q, answers[i, q]] = posterior[i, k] @ (meant / (meant + lapse.LAPSES / 3))
    return each, posterior, counts


def log_beta(values):
    return gammaln(values).sum(axis=-1) - gammaln(values.sum(axis=-1))


def test_the_fit_is_a_fixed_point_and_its_score_is_cheeseman_and_stutzs(study):
    answers, _, fit = study
    each, posterior, counts = unlapsed_counts(answers, fit.classes)
    counts, sizes, theta = counts.sum(axis=0), posterior.sum(axis=(0, 2)), fit.classes.theta
    pooled = counts.sum(axis=0) + 0.5
    prior = 2 * pooled / pooled.sum(axis=1, keepdims=True)
    updated = (counts + prior) / (counts + prior).sum(axis=2, keepdims=True)
    np.testing.assert_allclose(theta, updated.reshape(2, -1), atol=0.005)
    score = np.log(each).sum() + (log_beta(counts + prior) - log_beta(prior)).sum()
    score += log_beta(sizes + 1) - log_beta(np.ones(2)) - sizes @ np.log(fit.classes.shares)
    assert fit.score == pytest.approx(score - counts.ravel() @ np.log(theta).ravel(), abs=0.01)


def test_the_gap_leaves_each_persons_own_answers_out(study, monkeypatch):
    answers, data, fit = study
    classes, losses = fit.classes, []
    for person, own in zip(answers, unlapsed_counts(answers, classes)[2], strict=True):
        first, second = fit.counts.reshape(2, 8, 3) - own

        def at(t, person=person, first=first, second=second):
            theta = first ** (1 - t) * second**t
            return likelihoods(person, theta / theta.sum(axis=1)[:, None]) @ classes.lapse_shares

        apart, moved = classes.shares @ [at(0), at(1)], classes.shares @ [at(0.4), at(0.6)]
        losses.append(max(np.log(apart / (2 / 3 * apart + moved / 3)), -2))
    monkeypatch.setattr(gaps, "_DOUBTFUL", (0, 0))
    found = gaps.gap(data, fit, classes.posterior(data)[0], [0, 1])
    assert found == pytest.approx(np.mean(losses), abs=1e-4)


def test_two_heaps_is_the_ratio_of_two_maximised_likelihoods():
    rng = np.random.default_rng(0)
    scores = rng.binomial(6, np.where(rng.random(200) < 0.6, 0.85, 0.15))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)

    def best(mixture, start):
        def loss(x):
            chances, shares = mixture(x)
            return -np.log(stats.binom.pmf(scores[:, None], 6, chances) @ shares).sum()

        return -optimize.minimize(loss, start).fun

    two = best(lambda x: (expit(x[:2]), softmax([x[2], 0])), [1, -1, 0])
    one = best(lambda x: (expit(x[0] + x[1] * nodes), weights / weights.sum()), [0, 2])
    found = two_heaps(np.column_stack([scores, 6 - scores]), np.ones(200))
    assert found == pytest.approx(two - one, abs=0.5) and found > 5


def test_the_evidence_for_two_is_the_ratio_of_two_maximised_posteriors(monkeypatch):
    """Without lapses, and with so many people that the prior hardly counts."""
    rng, levels = np.random.default_rng(0), np.linspace(-2.25, 2.25, 10)
    answers = keyed(rng, [300, 300], 5, differ=4, error=0.12)
    patterns, seen = np.unique(answers, axis=0, return_counts=True)

    def best(levels, shares):
        def loss(x):
            chances = expit(x[:5] + np.outer(levels, x[5:]))
            each = np.where(patterns[:, None], chances, 1 - chances).prod(axis=2) @ shares
            return -seen @ np.log(each) - (shares @ np.log(chances * (1 - chances))).sum()

        return -optimize.minimize(loss, np.linspace(-1, 1, 10)).fun

    expected = best([1, -1], np.full(2, 0.5)) - best(levels, softmax(-(levels**2) / 2))
    monkeypatch.setattr(lapse, "LAPSES", np.zeros(6, np.float32))
    monkeypatch.setattr(trait, "_STEPS", 200)
    data = Indicators.of(answers, np.full(5, 2))
    found = trait.evidence_for_two(data, np.eye(2).repeat(300, axis=1))
    assert found == pytest.approx(expected, abs=0.5) and found > 3


def test_slices_of_a_trait_differ_by_degree_and_keys_do_not():
    rng = np.random.default_rng(0)
    graded, two = traits(rng, 400, 20), keyed(rng, [200, 200], 20, differ=5, error=0.1)
    halves = np.eye(2).repeat(200, axis=1)
    slices, keys = (
        difference(Indicators.of(answers, np.full(20, 2)), halves, np.ones(400))
        for answers in (graded[graded.sum(axis=1).argsort()], two)
    )
    assert slices.by_degree > 0.1 > 0.02 > abs(keys.by_degree)
    assert keys.error_rate == pytest.approx(0.1, abs=0.02)


def fitted(answers, classes, weights=None):
    data = Indicators.of(answers, np.full(answers.shape[1], answers.max() + 1))
    weights = np.ones(len(answers)) if weights is None else weights / weights.mean()
    model = plain.PlainModel(data, weights, np.random.default_rng(0), lambda: None)
    return data, weights, model.fit(model.random_starts(classes, 20))


def test_a_weight_counts_as_so_many_people(study):
    answers, times = study[0], np.arange(32) % 3 + 1
    weighted, copied = fitted(answers, 2, times)[2], fitted(answers.repeat(times, axis=0), 2)[2]
    np.testing.assert_allclose(weighted.theta, copied.theta, atol=1e-3)
    expected = copied.statistics["log_likelihood"] / times.mean()
    assert weighted.statistics["log_likelihood"] == pytest.approx(expected, abs=1e-3)


def test_fewer_classes_than_there_are_keys_are_the_best_merger_of_them():
    answers = keyed(np.random.default_rng(3), [40] * 9, 60, error=0.05)
    data, keys = Indicators.of(answers, np.full(60, 2)), answers.reshape(9, 40, 60)

    def log_likelihood(side):
        counts = 40 * side.sum() * np.log(side.mean())
        return counts - 40 * side.sum() * stats.bernoulli.entropy(keys[side].mean((0, 1))).sum()

    sides = np.array(list(itertools.product([True, False], repeat=9)))[1:256]
    best = max(log_likelihood(side) + log_likelihood(~side) for side in sides)
    model = plain.PlainModel(data, np.ones(360), np.random.default_rng(0), lambda: None)
    assert plain.each_count(model, 1, 10)[1].statistics["log_likelihood"] > best - 0.01


def test_the_fit_statistics_and_standard_errors_follow_their_definitions():
    answers = keyed(np.random.default_rng(0), [180, 120], 5, differ=4, error=0.2)
    data, weights, fit = fitted(answers, 2)

    def joint(x, rows=answers):
        chances = np.where(rows[:, None], x[:10].reshape(2, 5), 1 - x[:10].reshape(2, 5))
        return chances.prod(axis=2) * [x[10], 1 - x[10]]

    x = np.append(fit.theta[:, 1::2], fit.shares[0])
    scores = optimize.approx_fprime(x, lambda x: np.log(joint(x).sum(axis=1)), 1e-7)
    theta_se, share_se = plain.standard_errors(data, weights, fit)
    expected = np.sqrt(np.diag(np.linalg.inv(scores.T @ scores)))
    np.testing.assert_allclose(np.append(theta_se[:, 1::2], share_se[0]), expected, rtol=1e-3)
    patterns, seen = np.unique(answers, axis=0, return_counts=True)
    g_squared = 2 * seen @ np.log(seen / (300 * joint(x, patterns).sum(axis=1)))
    assert fit.statistics["g_squared"] == pytest.approx(g_squared)
    doubt = stats.entropy(joint(x), axis=1).mean()
    assert fit.statistics["entropy"] == pytest.approx(1 - doubt / np.log(2))
    assert fit.statistics["aic"] == pytest.approx(22 - 2 * np.log(joint(x).sum(axis=1)).sum())


def test_a_groups_shares_are_its_likeliest_and_influence_is_their_derivative():
    rng = np.random.default_rng(0)
    each, weights = rng.gamma(0.5, size=(60, 3)), rng.uniform(0.5, 2, 60)
    shares, influence = group_shares(each, weights)
    best = optimize.minimize(lambda x: -weights @ np.log(each @ softmax(x)), np.zeros(3)).x
    np.testing.assert_allclose(shares, softmax(best), atol=1e-4)
    for person in range(3):
        nudged = group_shares(each, weights * (1 + 0.01 * (np.arange(60) == person)))[0]
        np.testing.assert_allclose((nudged - shares) / 0.01, influence[person], atol=3e-4)
