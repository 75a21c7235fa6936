"""The solver against iterative proportional fitting and linear programming."""

import numpy as np
import pytest
from scipy.optimize import linprog

from doxa.analyses.survey.calibration import Problem, calibrate
from doxa.analyses.survey.indicators import Indicators


def fit_proportionally(problem, sweeps):
    weights = problem.base.copy()
    for _ in range(sweeps):
        for codes, shares in zip(problem.codes, problem.shares, strict=True):
            weights *= (len(weights) * shares / np.bincount(codes, weights))[codes]
    return weights


def constraints(problem):
    """Rows whose product with the weights is 0 when the targets hold among those who answered."""
    pairs = zip(problem.codes, problem.shares, strict=True)
    return np.array([(c == k) - t[k] * (c >= 0) for c, t in pairs for k in range(len(t))])


def is_feasible(problem):
    people, rows = len(problem.base), constraints(problem)
    solved = linprog(
        np.zeros(people),
        A_eq=np.vstack([rows, np.ones(people)]),
        b_eq=np.r_[np.zeros(len(rows)), people],
        bounds=(max(problem.low, 1e-5), problem.high),
    )
    return solved.status == 0


def random_problem(seed, people, noise, concentration, skipping=0.0, bounds=(0.0, np.inf)):
    rng = np.random.default_rng(seed)
    trait, codes, shares = rng.normal(size=people), [], []
    for _ in range(rng.integers(1, 6)):
        cuts = np.sort(rng.normal(size=rng.integers(1, 7)))
        answers = np.digitize(trait + noise * rng.normal(size=people), cuts)
        answered = rng.random(people) >= skipping
        answers[answered] = np.unique(answers[answered], return_inverse=True)[1]
        counts = np.bincount(answers[answered])
        codes.append(np.where(answered, answers, -1))
        shares.append(rng.dirichlet(concentration * counts / counts.sum() + 0.5))
    base = rng.lognormal(0, rng.choice([0, 1]), people)
    return Problem(np.array(codes, np.int16), shares, base / base.mean(), *bounds)


@pytest.mark.parametrize("people", [300, 20_000])
@pytest.mark.parametrize("seed", range(4))
def test_weights_are_those_of_proportional_fitting(seed, people):
    problem = random_problem(seed, people, noise=2, concentration=100)
    expected = fit_proportionally(problem, 100)
    np.testing.assert_allclose(calibrate(problem).weights, expected, rtol=1e-5)


def test_weights_are_found_exactly_when_some_exist():
    states = []
    for seed in range(240):
        bounds = [(0.0, np.inf), (0.0, 5.0), (0.3, 3.0), (0.7, 1.5), (0.2, np.inf)][seed % 5]
        shape = [15, 40, 200][seed % 3], [0.05, 0.3, 2, 2][seed % 4], [2, 1000][seed % 7 > 1]
        problem = random_problem(seed, *shape, skipping=0.1 * (seed % 11 < 4), bounds=bounds)
        solution = calibrate(problem)
        states.append(solution.state)
        assert solution.state == ("met" if is_feasible(problem) else "conflict"), seed
        weights = solution.weights
        if solution.state == "met":
            assert np.abs(constraints(problem) @ weights).max() <= 1e-9 * len(weights)
            assert weights.mean() == pytest.approx(1, abs=1e-11)
            assert bounds[0] <= weights.min() and weights.max() <= bounds[1]
        else:
            assert weights.size == 0
    assert 60 < states.count("met") < 180


def test_skipped_answers_change_the_weights_as_little_as_can_be():
    problem = random_problem(3, 300, noise=2, concentration=100, skipping=0.2)
    logs = np.log(calibrate(problem).weights / problem.base)
    span = np.column_stack([constraints(problem).T, np.ones(300)])
    np.testing.assert_allclose(span @ np.linalg.lstsq(span, logs)[0], logs, atol=1e-10)


@pytest.mark.parametrize("sizes", [[2, 3], [2, 3, 5], [4, 3, 5, 6]], ids=["1", "2", "4 blocks"])
def test_products_with_the_indicators_are_those_of_a_dense_matrix(sizes):
    rng = np.random.default_rng(0)
    codes = np.array([rng.integers(-1, size, 200) for size in sizes], np.int16)
    dummies = [row == k for row, size in zip(codes, sizes, strict=True) for k in range(size)]
    dense, z = np.column_stack([*dummies, np.ones(200)]), Indicators(codes, sizes)
    weights, theta = rng.random(200), rng.normal(size=dense.shape[1])
    np.testing.assert_allclose(z.times(theta), dense @ theta)
    product = z.gram_product(weights, z.by_cell(weights))(theta)
    np.testing.assert_allclose(product, dense.T @ (weights * (dense @ theta)))


def test_near_twins_take_a_few_steps_where_proportional_fitting_crawls():
    codes = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [4999, 1, 1, 4999], axis=1).astype(np.int16)
    shares = [np.array([0.5, 0.5]), np.array([0.4997, 0.5003])]
    problem = Problem(codes, shares, np.ones(10_000))
    solution = calibrate(problem)
    assert solution.state == "met" and solution.iterations <= 12
    assert np.abs(constraints(problem) @ fit_proportionally(problem, 1000)).max() > 1e-5 * 10_000


def test_thousands_of_nested_categories():
    rng = np.random.default_rng(0)
    county = np.r_[np.arange(5000), rng.integers(0, 5000, 45_000)]
    codes = np.array([county, county // 100, rng.integers(0, 2, len(county))], np.int16)
    counties = rng.dirichlet(np.full(5000, 2.0))
    shares = [counties, counties.reshape(50, 100).sum(axis=1), np.array([0.4, 0.6])]
    weights = calibrate(Problem(codes, shares, np.ones(len(county)))).weights
    for answers, wanted in zip(codes, shares, strict=True):
        np.testing.assert_allclose(np.bincount(answers, weights) / 50_000, wanted, atol=1e-9)


def test_a_conflict_is_not_escaped_by_weighting_only_those_who_skipped():
    answers = [0] * 5 + [1] * 5 + [-1]
    shares = [np.array([0.5, 0.5]), np.array([0.3, 0.7])]
    problem = Problem(np.array([answers, answers], np.int16), shares, np.ones(11))
    assert calibrate(problem).state == "conflict"
