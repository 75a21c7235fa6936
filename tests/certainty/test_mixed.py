import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from doxa.analyses.certainty import minimise
from doxa.analyses.certainty.mixed import groups, linear, tallies
from doxa.analyses.certainty.mixed.groups import group_rows
from doxa.analyses.certainty.mixed.individuals import individual_aics
from doxa.analyses.certainty.mixed.regression import Regression
from tests.certainty.designs import DESIGNS, LME4_VALUES, design, draw

FACTORS = ("participant", "condition")
both_kinds = pytest.mark.parametrize("binary", [False, True], ids=["linear", "logistic"])


def regression(table, binary):
    grouped = group_rows({name: table[name].to_numpy() for name in FACTORS})
    return Regression(
        table["certainty"].to_numpy(), grouped, binary, table["participant"].to_numpy()
    )


@both_kinds
@pytest.mark.parametrize("name", DESIGNS)
def test_agrees_with_lme4(name, binary):
    table = design(name, binary).sample(frac=1, random_state=0)
    values = pd.read_csv(LME4_VALUES).query("design == @name and binary == @binary")
    assert len(values) == 3
    for expected in values.itertuples():
        terms = [table[expected.predictor].to_numpy()] if expected.predictor in table else []
        fit = regression(table, binary).fit(terms)
        assert fit.flag == ("singular" if expected.singular else "")
        assert fit.aic == pytest.approx(expected.aic, abs=1e-3)
        if terms:
            assert fit.coefficients[1] == pytest.approx(expected.beta, abs=1e-3)
            assert fit.model_errors[1] == pytest.approx(expected.se, rel=2e-3)
        for factor in FACTORS:
            sd = getattr(expected, f"sd_{factor}")
            assert fit.sd.get(factor, np.nan) == pytest.approx(sd, abs=1e-2, nan_ok=True)


@pytest.mark.kernels
@both_kinds
def test_several_predictors_agree_with_dense_matrices(binary):
    table = design("more_conditions_than_people", binary)
    columns = [table[name].to_numpy() for name in ("within", "between")]
    fit = regression(table, binary).fit(columns)
    x = np.column_stack([np.ones(len(table)), *((c - c.mean()) / c.std(ddof=1) for c in columns)])
    z = np.hstack([fit.sd[f] * pd.get_dummies(table[f]).to_numpy(float) for f in FACTORS])
    y, identity = table["certainty"].to_numpy(), np.eye(z.shape[1])
    if binary:
        u = np.zeros(z.shape[1])
        for _ in range(20):
            p = expit(x @ fit.coefficients + z @ u)
            hessian = identity + z.T * (p * (1 - p)) @ z
            u += np.linalg.solve(hessian, z.T @ (y - p) - u)
        deviance = -2 * np.log(np.where(y, p, 1 - p)).sum() + u @ u + np.linalg.slogdet(hessian)[1]
    else:
        # At the maximum, the variance is the mean product of conditional and marginal residuals.
        marginal = y - x @ fit.coefficients
        own = marginal - sum(
            fit.intercepts[f][pd.factorize(table[f], sort=True)[0]] for f in FACTORS
        )
        covariance = z @ z.T + np.mean(own * marginal) * np.eye(len(y))
        weighted = np.linalg.solve(covariance, y - x @ fit.coefficients)
        deviance = (
            np.linalg.slogdet(2 * np.pi * covariance)[1] + (y - x @ fit.coefficients) @ weighted
        )
        u = z.T @ weighted
        np.testing.assert_allclose(x.T @ weighted, 0, atol=1e-9)
    assert fit.log_likelihood == pytest.approx(-deviance / 2, abs=1e-6)
    scaled = np.concatenate([fit.intercepts[f] / fit.sd[f] for f in FACTORS])
    np.testing.assert_allclose(scaled, u, atol=1e-6)


@pytest.mark.parametrize("name", DESIGNS)
def test_scoring_and_the_general_search_reach_one_peak(name, monkeypatch):
    table = design(name, False)
    scored = regression(table, False).fit([table["between"].to_numpy()])
    monkeypatch.setattr(linear, "_SCORING_STEPS", 0)
    searched = regression(table, False).fit([table["between"].to_numpy()])
    assert scored.aic == pytest.approx(searched.aic, abs=1e-5)
    assert scored.flag == searched.flag


@both_kinds
def test_full_and_sparse_matrices_agree(binary, monkeypatch):
    table, fits = design("partly_crossed_unequal", binary), []
    monkeypatch.setattr(groups, "_SMALL", 0)
    for least_share in (0.01, 1):
        monkeypatch.setattr(groups, "_DENSE", least_share)
        fit = regression(table, binary).fit([table["within"].to_numpy()])
        fits.append([fit.aic, *fit.coefficients, *fit.errors, *fit.sd.values()])
    np.testing.assert_allclose(*fits, rtol=1e-6)


def test_tallies_and_single_rows_agree(monkeypatch):
    table = design("crossed", True)
    columns = [table["within"].to_numpy().round(), np.arange(len(table)) % 2.0]
    counted = regression(table, True).fit(columns)
    sizes = []

    def one_each(bounds, x, y):
        sizes.append(len(tallies.tally(bounds, x, y).counts))
        return tallies.Tallies(bounds, x, np.ones(len(y)), y)

    monkeypatch.setattr("doxa.analyses.certainty.mixed.regression.tally", one_each)
    single = regression(table, True).fit(columns)
    assert sizes[0] < 0.8 * len(table)
    np.testing.assert_allclose(
        *([fit.aic, *fit.coefficients, *fit.errors] for fit in (counted, single)), rtol=1e-6
    )


def test_with_no_factor_left_it_is_least_squares():
    table = design("nested", False).assign(participant=0, condition=0)
    x = table["within"].to_numpy()
    fit = regression(table, False).fit([x])
    assert fit.coefficients[1] == pytest.approx(
        np.polyfit(x, table["certainty"], 1)[0] * x.std(ddof=1)
    )
    assert (fit.flag, fit.sd) == ("", {})


def test_factors_that_group_alike_count_once():
    grouped = group_rows(
        {"participant": np.array([0, 0, 1, 1]), "condition": np.array([5, 5, 2, 2])}
    )
    assert grouped.factors == ("participant",)
    assert "exactly as participant" in grouped.dropped["condition"]


def test_the_higher_of_two_peaks_is_found():
    table = draw((8, 3, 1, (24, 24), 0.0, 4.0), False, seed=167)
    between = table["between"].to_numpy()
    full = regression(table, False).fit([between])
    for factor in FACTORS:
        alone = regression(table.assign(**{factor: 0}), False).fit([between])
        assert full.log_likelihood >= alone.log_likelihood - 1e-6


@pytest.mark.parametrize("overlap", [0, 1], ids=["complete", "quasi"])
def test_separation_has_an_aic_and_no_slope(overlap):
    table = design("nested", True)
    x = table["certainty"].to_numpy() * (np.arange(len(table)) % 2 + 1 - overlap)
    fit = regression(table, True).fit([x])
    assert fit.flag == "separation"
    assert np.isnan([*fit.coefficients, *fit.errors]).all()
    # In the limit the separated rows cost nothing, and the others have an intercept of their own.
    rest = regression(table[x == 0], True).fit([]).log_likelihood if overlap else 0
    assert fit.log_likelihood == pytest.approx(rest, abs=0.01)


def test_people_who_never_change_their_answer_are_flagged():
    table = design("nested", True)
    table["certainty"] = (table["participant"] % 5 < 2).astype(float)
    assert regression(table, True).fit([table["within"].to_numpy()]).flag == "group_separation"


@pytest.mark.parametrize("column", ["within", "participant"])
def test_a_perfect_fit_is_flagged(column):
    table = design("nested", False)
    table["certainty"] = 2.0 * table[column]
    fit = regression(table, False).fit([table["within"].to_numpy()])
    assert fit.flag == "perfect_fit"
    assert np.isfinite(fit.aic)


@both_kinds
def test_a_constant_predictor_is_flagged(binary):
    table = design("nested", binary)
    fit = regression(table, binary).fit([np.full(len(table), 0.1)])
    assert fit.flag == "constant"
    assert np.isnan(fit.aic)


@both_kinds
def test_a_search_cut_short_reports_nothing(binary, monkeypatch):
    monkeypatch.setattr(minimise, "_TOLERANCE", 1e3)
    monkeypatch.setattr(linear, "_SCORING_STEPS", 0)
    table = design("nested", binary)
    fit = regression(table, binary).fit([table["within"].to_numpy()])
    assert fit.flag == "not_converged"
    assert np.isnan([fit.aic, *fit.coefficients]).all()


@pytest.mark.kernels
@both_kinds
def test_each_persons_aic_agrees_with_a_plain_fit(binary):
    rng = np.random.default_rng(0)
    people = [(rng.normal(size=n), rng.permutation(np.arange(n) % 2)) for n in (7, 30, 400)]
    people += [
        ([1, 1, 1, 1], [0, 1, 1, 1]),
        ([0, 1, 1, 1, 2], [0, 0, 1, 1, 1]),
        ([3, 2, 1], [0, 1, 1]),
    ]
    expected = []
    for x, y in ((np.array(x, float), np.array(y, float)) for x, y in people):
        terms = np.vander(x, 1 + (np.ptp(x) > 0))
        if binary:
            signed = terms * (1 - 2 * y)[:, None]
            found = minimize(
                lambda b, s=signed: np.logaddexp(0, s @ b).sum(), 0 * terms[0], tol=1e-9
            )
            expected.append(2 * found.fun + 2 * terms.shape[1])
        else:
            variance = np.linalg.lstsq(terms, y)[1][0] / len(y)
            expected.append(len(y) * (1 + np.log(2 * np.pi * variance)) + 2 * terms.shape[1] + 2)
    x, y = (np.concatenate(column).astype(float) for column in zip(*people, strict=True))
    bounds = np.cumsum([0, *(len(x) for x, _ in people)]).astype(np.uint32)
    np.testing.assert_allclose(individual_aics(bounds, x, y, binary), expected, atol=1e-5)
