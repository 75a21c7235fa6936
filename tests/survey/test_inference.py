"""The shortcuts against plain twins, and the intervals and tests against simulated truth."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from doxa.analyses.prevalence import scores, slope
from doxa.analyses.prevalence.beliefs import beliefs_of, comparable
from doxa.analyses.prevalence.halves import random_halves, split_halves
from doxa.analyses.prevalence.linearisation import Design, shares
from doxa.analyses.prevalence.repeats import average_repeats
from doxa.analyses.survey import volunteers
from doxa.analyses.survey.calibration import Problem, calibrate


def beliefs_in(grid):
    """From people × statements, with NaN for no rating."""
    person, statement = np.nonzero(~np.isnan(grid))
    side = 2 * statement + grid[person, statement]
    return beliefs_of(person.astype(np.int32), side.astype(np.int32), grid.shape[1])


def random_grid(rng, people, statements, skipping):
    grid = (rng.random((people, statements)) < rng.uniform(0.2, 0.7, statements)).astype(float)
    grid[:, 2:][rng.random((people, statements - 2)) < skipping] = np.nan
    return grid


@pytest.mark.parametrize("skipping", [0, 0.2])
def test_standard_errors_are_those_of_a_dense_regression(skipping, monkeypatch):
    monkeypatch.setattr("doxa.analyses.prevalence.linearisation._MOST_CELLS", 40)
    rng, people = np.random.default_rng(0), 200
    codes = np.array([rng.integers(0, size, people) for size in (2, 6)], np.int16)
    codes[0, rng.random(people) < skipping] = -1
    # The third variable repeats what the second says.
    codes = np.vstack([codes, codes[1] // 3])
    targets = [np.array([0.3, 0.7]), np.full(6, 1 / 6), np.full(2, 0.5)]
    base = rng.lognormal(0, 0.5, people)
    problem = Problem(codes, targets, base / base.mean())
    w, grid = calibrate(problem).weights, random_grid(rng, people, 4, 0.3)
    found = shares(Design(w, problem), beliefs_in(grid))

    pairs = zip(codes, targets, strict=True)
    centred = [(c == k) - t[k] * (c >= 0) for c, t in pairs for k in range(len(t))]
    x, root = np.column_stack([np.ones(people), *centred]), np.sqrt(base)
    for j, held in enumerate(grid.T):
        rated = ~np.isnan(held)
        share = np.average(held[rated], weights=w[rated])
        z = np.where(rated, held - share, 0) / w[rated].sum()
        residual = z - x @ np.linalg.lstsq(x * root[:, None], z * root)[0]
        assert found.prevalence[j] == pytest.approx(share)
        assert found.se[j] == pytest.approx(np.sqrt(people * np.var(w * residual, ddof=1)))


def test_unanimous_and_unrated_statements():
    grid = np.full((100, 4), np.nan)
    grid[:, 0], grid[:, 1], grid[0, 2] = 0, 1, 1
    found = shares(Design(np.ones(100)), beliefs_in(grid))
    np.testing.assert_allclose(found.low[:2], [0, 0.962], atol=1e-3)
    np.testing.assert_allclose(found.high[:2], [0.038, 1], atol=1e-3)
    assert np.isnan(found.se[2:]).all() and np.isnan(found.prevalence[3])


def test_repeats_are_averaged_as_pandas_would():
    rng = np.random.default_rng(0)
    person, statement = rng.integers(0, 9, (2, 150), np.int32)
    rating, prediction = rng.uniform(0, 100, 150), rng.choice([np.nan, 10, 35], 150)
    found = average_repeats(person, statement, rating, prediction)
    pairs = pd.DataFrame({"rating": rating, "prediction": prediction}).groupby([person, statement])
    assert list(zip(found.person, found.statement, strict=True)) == list(pairs.groups)
    np.testing.assert_allclose(np.c_[found.rating, found.prediction], pairs.mean())
    near = pairs["rating"].max() - pairs["rating"].min() < 20
    np.testing.assert_array_equal(found.repeated, pairs.size() > 1)
    np.testing.assert_array_equal(found.reliable, near & (pairs.size() > 1))


@pytest.mark.parametrize("skipping", [0, 0.5])
def test_each_side_has_the_means_and_quartiles_of_repeated_scores(skipping):
    rng = np.random.default_rng(0)
    grid, copies = random_grid(rng, 60, 7, skipping), rng.integers(1, 4, 60)
    found = slope.slopes(Design(copies / 7), comparable(beliefs_in(grid)))
    score = np.nanmean if skipping else np.sum
    for j, held in itertools.product(range(7), (0, 1)):
        side = grid[:, j] == held
        others = score(np.delete(grid[side], j, axis=1), axis=1)
        repeated = others.repeat(copies[side])
        quartiles = np.quantile(repeated, [0.25, 0.5, 0.75], method="inverted_cdf")
        median = np.quantile(others, 0.5, method="inverted_cdf")
        np.testing.assert_allclose(found.boxes[j, held], [*quartiles, median])
        assert found.fair.mean[j, held] == pytest.approx(repeated.mean())
        inclusive = np.average(score(grid[side], axis=1), weights=copies[side])
        assert found.inclusive.mean[j, held] == pytest.approx(inclusive)


@pytest.mark.parametrize("skipping", [0, 0.5])
def test_independence_is_the_sum_over_every_pattern_of_belief(skipping, monkeypatch):
    monkeypatch.setattr(scores, "_PAIRS_AT_ONCE", 50)
    rng = np.random.default_rng(1)
    grid, w = random_grid(rng, 30, 6, skipping), rng.uniform(0.5, 2, 30)
    found = scores.distribution(comparable(beliefs_in(grid)), w)
    chances, top = w @ np.nan_to_num(grid) / (w @ ~np.isnan(grid)), 20 if skipping else 6
    expected, observed = np.zeros(top + 1), np.zeros(top + 1)
    for row, weight in zip(grid, w / w.sum(), strict=True):
        p = chances[~np.isnan(row)]
        observed[round(top * np.nanmean(row))] += weight
        for pattern in itertools.product([0, 1], repeat=len(p)):
            expected[round(top * np.mean(pattern))] += weight * np.where(pattern, p, 1 - p).prod()
    np.testing.assert_allclose(found.expected, expected, atol=1e-14)
    np.testing.assert_allclose(found.observed, observed, atol=1e-14)


@pytest.mark.parametrize("skipping", [0, 0.6])
def test_split_halves_are_weighted_correlations(skipping, monkeypatch):
    monkeypatch.setattr("doxa.analyses.prevalence.halves._RATINGS_BY_SPLITS_AT_ONCE", 500)
    rng = np.random.default_rng(2)
    grid, w = random_grid(rng, 80, 7, skipping), rng.uniform(0.5, 2, 80)
    halves = random_halves(rng, 5, 7)[[0, 1, 0, 2, 3, 3, 4]]
    found = split_halves(comparable(beliefs_in(grid)), w, halves)
    excess = pd.DataFrame(grid - w @ np.nan_to_num(grid) / (w @ ~np.isnan(grid)))
    for half, r, n in zip(halves, found.r, found.n, strict=True):
        pair = pd.concat(
            [excess.loc[:, side].mean(axis=1) for side in (half, ~half)], axis=1
        ).dropna()
        covariance = np.cov(pair.T, aweights=w[pair.index])
        assert r == pytest.approx(covariance[0, 1] / np.sqrt(np.diag(covariance).prod()))
        assert n == len(pair)
    first = [pd.DataFrame(grid).loc[:, side] for side in (halves[0], ~halves[0])]
    pairs = [
        np.rint(20 * half.mean(axis=1)) / 20 if skipping else half.sum(axis=1) for half in first
    ]
    expected = pd.Series(w).groupby(pairs).sum()
    np.testing.assert_allclose(found.scores.T, expected.index.tolist())
    np.testing.assert_allclose(found.share, expected / expected.sum())


def test_sets_of_statements_that_differ_in_difficulty_make_no_split_half_correlation():
    rng, grid = np.random.default_rng(3), np.full((900, 60), np.nan)
    for block, chance in enumerate([0.1, 0.5, 0.9]):
        grid[block::3, block::3] = rng.random((300, 20)) < chance
    halves = random_halves(rng, 20, 60)
    found = split_halves(comparable(beliefs_in(grid)), np.ones(900), halves)
    assert abs(found.r.mean()) < 0.08


def test_the_unweighted_slope_is_close_to_welchs_test():
    grid = random_grid(np.random.default_rng(4), 600, 6, 0)
    grid[:200, 1] = grid[:200, 0]
    found = slope.slopes(Design(np.ones(600)), comparable(beliefs_in(grid))).fair
    for j, held in enumerate(grid.T):
        others = grid.sum(axis=1) - held
        welch = stats.ttest_ind(others[held == 1], others[held == 0], equal_var=False)
        assert found.difference[j] == pytest.approx(
            others[held == 1].mean() - others[held == 0].mean()
        )
        assert found.difference[j] / found.se[j] == pytest.approx(welch.statistic, rel=0.04)
    assert np.flatnonzero(found.p_holm < 0.05).tolist() == [0, 1]


def test_holm():
    adjusted = slope.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


def test_intervals_cover_the_truth_and_independent_beliefs_show_no_slope():
    rng, people, count = np.random.default_rng(5), volunteers.PEOPLE, 30
    world = volunteers.population(rng)
    targets = [part.mean(axis=0) for part in world.shares.values()]
    chances = expit(np.linspace(-3, 0.5, count) + rng.normal(0, 0.6, (4, count)))
    truth, covered, fair, paper = chances.mean(axis=0), [], [], []
    for _ in range(80):
        sample, classes = world.volunteers(rng, people)
        codes = [pd.Index(c).get_indexer(sample[name]) for name, c in world.categories.items()]
        problem = Problem(np.array(codes, np.int16), targets, np.ones(people))
        design = Design(calibrate(problem).weights, problem)
        b = beliefs_in((rng.random((people, count)) < chances[classes]).astype(float))
        found = shares(design, b)
        covered.append((found.low <= truth) & (truth <= found.high))
        grid = (rng.random((people, count)) < truth).astype(float)
        independent = slope.slopes(design, comparable(beliefs_in(grid)))
        fair.append(independent.fair)
        paper.append(independent.inclusive.p < 0.05)
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.03 <= np.mean([test.p < 0.05 for test in fair]) <= 0.065
    assert np.mean([(test.p_holm < 0.05).any() for test in fair]) <= 0.1
    assert np.mean(paper) > 0.8
