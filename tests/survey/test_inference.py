"""The shortcuts against plain twins, and the intervals and tests against simulated truth."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from doxa.analyses.prevalence import halves as splitting
from doxa.analyses.prevalence import scores, slope, style
from doxa.analyses.prevalence.beliefs import Beliefs, comparable
from doxa.analyses.prevalence.halves import random_halves, split_halves, split_scores
from doxa.analyses.prevalence.repeats import average_repeats
from doxa.analyses.survey import volunteers
from doxa.analyses.survey.calibration import Problem, calibrate
from doxa.analyses.survey.design import Design
from doxa.analyses.survey.means import estimate_columns, weighted_means
from doxa.analyses.survey.sampling import Sampling
from doxa.numerics.contrasts import design_variance


def beliefs_in(grid, factual=None):
    """From people × statements of 0 (right), ½ or 1 (misinformed), with NaN for no rating."""
    person, statement = np.nonzero(~np.isnan(grid))
    starts, codes = np.searchsorted(person, np.arange(len(grid) + 1)), grid[person, statement]
    factual = np.zeros(grid.shape[1], bool) if factual is None else factual
    return Beliefs(starts, statement, 100 * codes, (2 * codes).astype(np.int8), factual)


def design_of(weights, raking=None, clusters=None):
    unraked = Problem(np.empty((0, len(weights))), [], weights)
    return Design(weights, Sampling(clusters=clusters), raking or unraked)


def shares(design, beliefs):
    found = weighted_means(design, beliefs.matrix(beliefs.held), beliefs.matrix())
    return pd.DataFrame(estimate_columns(design, found, True))


def slopes(design, grid):
    return pd.DataFrame(slope.unadjusted_slopes(design, comparable(beliefs_in(grid))))


def random_grid(rng, people, statements, skipping):
    grid = (rng.random((people, statements)) < rng.uniform(0.2, 0.7, statements)).astype(float)
    grid[:, 2:][rng.random((people, statements - 2)) < skipping] = np.nan
    return grid


def test_unanimous_and_unrated_statements():
    grid = np.full((100, 4), np.nan)
    grid[:, 0], grid[:, 1], grid[0, 2] = 0, 1, 1
    found = shares(design_of(np.ones(100)), beliefs_in(grid))
    np.testing.assert_allclose(found.low[:2], [0, 0.962], atol=1e-3)
    np.testing.assert_allclose(found.high[:2], [0.038, 1], atol=1e-3)
    assert np.isnan(found.se[2:]).all() and np.isnan(found.estimate[3])


def test_repeats_are_averaged_as_pandas_would():
    rng = np.random.default_rng(0)
    person, statement = rng.integers(0, 9, (2, 150), np.int32)
    rating, prediction = rng.uniform(0, 100, 150), rng.choice([np.nan, 10, 35], 150)
    found = average_repeats(9 * person + statement, rating, prediction)
    pairs = pd.DataFrame({"rating": rating, "prediction": prediction}).groupby([person, statement])
    assert list(zip(*np.divmod(found.pair, 9), strict=True)) == list(pairs.groups)
    np.testing.assert_allclose(np.c_[found.rating, found.prediction], pairs.mean())
    near = pairs["rating"].max() - pairs["rating"].min() < 20
    np.testing.assert_array_equal(found.repeated, pairs.size() > 1)
    np.testing.assert_array_equal(found.reliable, near & (pairs.size() > 1))


@pytest.mark.parametrize("skipping", [0, 0.5])
def test_each_side_has_the_means_and_quartiles_of_repeated_scores(skipping):
    rng = np.random.default_rng(0)
    grid, copies = random_grid(rng, 60, 7, skipping), rng.integers(1, 4, 60)
    found = slopes(design_of(copies / 7), grid)
    score, inclusive = np.nanmean if skipping else np.sum, np.empty((7, 2))
    for j, held in itertools.product(range(7), (0, 1)):
        side = grid[:, j] == held
        others = score(np.delete(grid[side], j, axis=1), axis=1)
        repeated = others.repeat(copies[side])
        quartiles = np.quantile(repeated, [0.25, 0.5, 0.75], method="inverted_cdf")
        median = np.quantile(others, 0.5, method="inverted_cdf")
        row = found.filter(like="believers_" if held else "others_").iloc[j]
        np.testing.assert_allclose(row, [side.sum(), repeated.mean(), *quartiles, median])
        inclusive[j, held] = np.average(score(grid[side], axis=1), weights=copies[side])
    np.testing.assert_allclose(found["inclusive_difference"], inclusive @ [-1, 1])


@pytest.mark.parametrize("skipping", [0, 0.5])
def test_independence_is_the_sum_over_every_pattern_of_belief(skipping, monkeypatch):
    monkeypatch.setattr(scores, "_RATINGS_AT_ONCE", 10)
    rng = np.random.default_rng(1)
    grid, w = random_grid(rng, 30, 6, skipping), rng.uniform(0.5, 2, 30)
    found = scores.distribution(comparable(beliefs_in(grid)), w)[0]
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
    monkeypatch.setattr(splitting, "_SCORES_AT_ONCE", 100)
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
    found = split_scores(comparable(beliefs_in(grid)), w, halves[0])
    np.testing.assert_allclose(found[["first_half", "second_half"]], expected.index.tolist())
    np.testing.assert_allclose(found.share, expected / expected.sum())


def test_the_poisson_binomial_is_scipys():
    chances = np.random.default_rng(0).random((40, 3))
    chances[:2, 0] = 0, 1
    theirs = stats.poisson_binom.pmf(np.arange(41)[:, None], chances.T)
    np.testing.assert_allclose(scores.poisson_binomial(chances), theirs, atol=1e-14)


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
    found = slopes(design_of(np.ones(600)), grid)
    for j, held in enumerate(grid.T):
        others = grid.sum(axis=1) - held
        welch = stats.ttest_ind(others[held == 1], others[held == 0], equal_var=False)
        assert found.difference[j] == pytest.approx(
            others[held == 1].mean() - others[held == 0].mean()
        )
        assert found.difference[j] / found.se[j] == pytest.approx(welch.statistic, rel=0.04)
    assert np.flatnonzero(found.p_holm < 0.05).tolist() == [0, 1]


@pytest.mark.parametrize("clustered", [False, True])
def test_the_slopes_interval_and_p_follow_from_its_error(clustered):
    rng = np.random.default_rng(0)
    clusters = np.arange(300) % 12 if clustered else None
    grid = random_grid(rng, 300, 6, 0)
    grid[:, :3] = rng.random((300, 3)) < np.linspace(0.1, 0.9, 12)[np.arange(300) % 12, None]
    found = slopes(design_of(np.ones(300), clusters=clusters), grid)
    interval = stats.t.interval(0.95, found["df"], found["difference"], found["se"])
    np.testing.assert_allclose(found[["low", "high"]].T, interval)
    t = found["difference"].abs() / found["se"]
    np.testing.assert_allclose(found["p"], 2 * stats.t.sf(t, found["df"]))
    held, others = grid[:, 0] == 1, grid[:, 1:].sum(axis=1)
    n = np.array([held.sum(), (~held).sum()])
    welch = (1 / n).sum() ** 2 / (1 / n**2 / (n - 1)).sum()
    assert found["df"][0] == pytest.approx(11 if clustered else welch)
    if clustered:
        z = sum(s * (others - others[s].mean()) * k / s.sum() for s, k in [(held, 1), (~held, -1)])
        assert found["se"][0] ** 2 == pytest.approx(design_variance(z, clusters)[0])


@pytest.mark.parametrize("skipping", [0, 0.15])
@pytest.mark.parametrize("size", [10, 7])
def test_the_adjusted_slope_is_its_recipe_statement_by_statement(size, skipping):
    rng, factual = np.random.default_rng(1), np.arange(10) % 2 == 0
    grid = rng.choice([0, 0.5, 1], (400, 10), p=[0.8, 0.05, 0.15])
    grid[:, 2:][rng.random((400, 8)) < skipping] = np.nan
    w, chosen, beliefs = rng.uniform(0.5, 2, 400), np.arange(10) < size, beliefs_in(grid, factual)
    found = style.answering_style(beliefs, w, 0.15)
    columns, _ = style.adjusted_slopes(design_of(w), found, beliefs.about(chosen), chosen)

    rate = (np.nanmean(grid[:, factual], axis=1) + np.nanmean(grid[:, ~factual], axis=1)) / 2
    rate, share = rate.round(9), w / w.sum()
    aside = min(0.15, 3 * share[rate >= 0.5].sum())
    kept = w * np.clip(
        [(share[rate >= r].sum() - aside) / share[rate == r].sum() for r in rate], 0, 1
    )
    assert found.set_aside == pytest.approx(aside) == 1 - kept.sum() / w.sum()
    means = kept @ np.nan_to_num(grid) / (kept @ ~np.isnan(grid))
    excess, terms = pd.DataFrame(grid - means), []
    for j in range(size):
        own, opposite = (
            chosen & (factual == factual[j]) & (np.arange(10) != j),
            factual != factual[j],
        )
        score = sum(
            weight
            * excess.loc[:, part].mean(axis=1)
            / stats.norm.pdf(stats.norm.ppf(means[part].mean()))
            for weight, part in [(1, own), (1.5, opposite)]
        )
        terms.append(pd.DataFrame({"j": j, "y": score, "held": grid[:, j], "w": kept}))
    rows = pd.concat(terms).dropna().query("held != 0.5")
    if skipping:
        rated = (~np.isnan(grid)).sum(axis=1)[rows.index]
        rows["y"] -= np.polyfit(rated, rows["y"], 1, w=np.sqrt(rows["w"]))[0] * rated
    sides = rows.groupby(["held", "j"]).apply(lambda r: np.average(r["y"], weights=r["w"]))
    table = pd.DataFrame(columns).rename(columns=lambda name: name.removeprefix("adjusted_"))
    np.testing.assert_allclose(table["difference"], sides[1.0] - sides[0.0], atol=1e-8)
    interval = stats.t.interval(0.95, table["df"], table["difference"], table["se"])
    np.testing.assert_allclose(table[["low", "high"]].T, interval)
    np.testing.assert_allclose(
        table["p"], stats.t.sf(table["difference"] / table["se"], table["df"])
    )


def test_the_check_for_guessing_is_its_recipe():
    rng, factual = np.random.default_rng(2), np.arange(8) % 2 == 0
    wrongness = (rng.normal(0.4, 0.25, (600, 8)) + rng.normal(0, 0.05, (600, 1))).clip(0, 1)
    held = wrongness > 0.5
    beliefs = replace(
        beliefs_in(1.0 * held, factual), rating=100 * abs(wrongness - factual).ravel()
    )
    found = style.answering_style(beliefs, np.ones(600), 0.15)
    every = np.ones(4800, bool)
    p = style._guessing_p(
        design_of(np.ones(600)), found, beliefs, found.rating_means, every, every[:8]
    )

    excess = wrongness - np.average(wrongness, axis=0, weights=found.kept)
    share = max(0.55 * (1 - 2 * (held.mean(axis=1) >= 0.5).mean()), 0.15)
    cut = np.quantile(2 * excess.mean(axis=1), share, method="inverted_cdf")
    total, influence = 0, np.zeros(600)
    for j in range(8):
        own = excess[:, (factual == factual[j]) & (np.arange(8) != j)].mean(axis=1)
        opposite = excess[:, factual != factual[j]].mean(axis=1)
        y, best = own + 1.1 * opposite, own + opposite <= cut
        a, b = best & held[:, j], best & ~held[:, j]
        z = a * (y - y[a].mean()) / a.sum() - b * (y - y[b].mean()) / b.sum()
        within = (a.sum() * y[a].var() + b.sum() * y[b].var()) / best.sum()
        variance = max(design_variance(z)[0], within * (1 / a.sum() + 1 / b.sum()))
        total += (y[a].mean() - y[b].mean()) / variance
        influence += z / variance
    t = total / np.sqrt(design_variance(influence)[0])
    assert p < 1 and p == pytest.approx(2 * stats.t.sf(t, 599), rel=0.01)


@pytest.mark.parametrize(
    ("on_false", "on_true", "expected"), [(0.12, 0.04, [3, 1]), (0.05, 0.1, [1, 2]), (0, 0, [1, 1])]
)
def test_uneven_agreeing_is_measured(on_false, on_true, expected):
    rng, factual = np.random.default_rng(0), np.arange(12) % 2 == 0
    rating = np.where(factual, 0.6, 0.4) + rng.normal(0, 0.1, (5000, 12))
    rating += rng.normal(size=(5000, 1)) * np.where(factual, on_true, on_false)
    beliefs = beliefs_in(1.0 * (abs(rating - factual) > 0.5), factual)
    found = style.answering_style(replace(beliefs, rating=100 * rating.ravel()), np.ones(5000), 0)
    np.testing.assert_allclose(found.unevenness, expected, rtol=0.1)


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
        design = design_of(calibrate(problem).weights, problem)
        b = beliefs_in((rng.random((people, count)) < chances[classes]).astype(float))
        found = shares(design, b)
        covered.append((found.low <= truth) & (truth <= found.high))
        grid = (rng.random((people, count)) < truth).astype(float)
        fair.append(slopes(design, grid))
        paper.append(fair[-1].inclusive_p < 0.05)
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.03 <= np.mean([test.p < 0.05 for test in fair]) <= 0.065
    assert np.mean([(test.p_holm < 0.05).any() for test in fair]) <= 0.1
    assert np.mean(paper) > 0.8
