"""Each measure against a slow, plain twin."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import brier_score_loss, roc_auc_score

import doxa
from doxa.analyses.metacognition.model.detection import detect
from doxa.analyses.metacognition.model.meta_d import fit_meta_d
from doxa.analyses.metacognition.model.pooling import pool
from validity.metacognition import Design, forecasts


def plain_log_likelihood(counts, meta_d, gaps, relative_criterion):
    """On the axis of the evidence, as Maniscalco and Lau draw it."""
    criterion, total = relative_criterion * meta_d, 0
    for stimulus, response in itertools.product((0, 1), (0, 1)):
        side = 2 * response - 1
        edges = criterion + side * np.r_[0, np.cumsum(gaps[response]), np.inf]
        areas = np.abs(np.diff(stats.norm.cdf(edges, (stimulus - 0.5) * meta_d)))
        total += counts[stimulus, response] @ np.log(areas / areas.sum())
    return total


@pytest.mark.parametrize(("ratings", "m_ratio"), [(2, 1.2), (3, -0.5), (5, 0.7)])
def test_meta_d_is_the_maximum_that_a_general_optimiser_finds(ratings, m_ratio):
    design = Design(m_ratio, people=1, trials=150, ratings=ratings, criterion=0.4)
    trials = design.simulate(np.random.default_rng(ratings)).astype(int)
    counts = np.full((2, 2, ratings), 1 / (2 * ratings))
    np.add.at(counts, (trials["stimulus"], trials["response"], trials["confidence"] - 1), 1)
    fit = fit_meta_d(counts[None])

    def cost(x):
        gaps = np.exp(x[1:]).reshape(2, -1)
        return -plain_log_likelihood(counts, x[0], gaps, fit.criterion[0] / fit.d_prime[0])

    bounds = [(-3, 3), *[(-4, 0.3)] * (2 * ratings - 2)]
    best = optimize.minimize(cost, np.r_[1, np.full(2 * ratings - 2, -1)], bounds=bounds, tol=1e-12)
    assert fit.meta_d[0] == pytest.approx(best.x[0], abs=1e-3)
    assert fit.log_likelihood[0] == pytest.approx(-best.fun, abs=1e-6)
    assert np.sign(fit.meta_d[0]) == np.sign(m_ratio)


def test_wild_counts_converge_and_one_failure_spoils_no_other_fit():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(60, rng.dirichlet(np.full(16, 0.3), 200)).reshape(-1, 2, 2, 4) + 1 / 8
    counts[0] = 1  # d′ is 0.
    fit = fit_meta_d(counts)
    assert np.isnan(fit.meta_d[0])
    assert np.isfinite(fit.meta_d[fit.d_prime > 0.2]).all()


@pytest.mark.parametrize(
    ("counts", "reason", "in_group"),
    [
        ([[[9, 20], [6, 2]], [[7, 1], [8, 22]]], "", True),
        ([[[9, 20], [0, 0]], [[0, 0], [8, 22]]], "no errors", True),
        ([[[9, 9], [8, 9]], [[9, 8], [9, 10]]], "d′ under 0.2", True),
        ([[[0, 20], [0, 5]], [[0, 4], [0, 22]]], "one rating", False),
        ([[[9, 20], [0, 0]], [[7, 1], [0, 0]]], "one response", False),
        ([[[9, 20], [6, 2]], [[0, 0], [0, 0]]], "one stimulus", False),
    ],
)
def test_meta_d_is_withheld_with_its_reason(counts, reason, in_group):
    measures, reasons = detect(np.array([counts]), np.zeros(1, int))
    assert reasons == [reason]
    assert np.isnan(measures["meta_d"][0]) == bool(reason)
    assert np.isfinite(measures["group_meta_d"][0]) == in_group


@pytest.mark.parametrize(("sd", "criterion"), [(1, 0.5), (1.25, -0.4), (1.25, 0.4), (0.6, 0)])
def test_the_variance_bias_is_all_that_parts_an_ideal_observer_from_1(sd, criterion):
    edges = criterion + np.array([-np.inf, -1.1, -0.4, 0, 0.6, 0.9, np.inf])
    areas = 1e7 * np.diff([stats.norm.cdf(edges, -0.7), stats.norm.cdf(edges, 0.7, sd)])
    counts = np.stack([areas[:, 2::-1], areas[:, 3:]], axis=1)[None]
    measures, _ = detect(counts, np.zeros(1, int))
    assert measures["m_ratio"] + measures["variance_bias"] == pytest.approx(1, abs=1e-4)
    assert (abs(measures["variance_bias"]) > 0.05) == (sd != 1)


def test_auroc2_gamma_and_the_brier_parts_are_those_of_the_trials():
    rng = np.random.default_rng(0)
    trials = forecasts(rng, people=4)
    trials["confidence"] += rng.choice([-0.05, 0, 0.03], len(trials))
    people = doxa.run("metacognition", trials=trials).tables["participants"]
    for (_, own), (_, row) in zip(trials.groupby("participant"), people.iterrows(), strict=True):
        p, right = own["confidence"].round(2), own["correct"]
        signs = np.sign(np.subtract.outer(p[right].to_numpy(), p[~right].to_numpy()))
        bins = own.groupby((p * 100).round() // 10)[["confidence", "correct"]].transform("mean")
        expected = {
            "auroc2": roc_auc_score(right, p),
            "gamma": signs.sum() / np.abs(signs).sum(),
            "overconfidence": p.mean() - right.mean(),
            "brier": brier_score_loss(right, p),
            "reliability": ((bins["confidence"] - bins["correct"]) ** 2).mean(),
            "resolution": bins["correct"].var(ddof=0),
            "uncertainty": right.var(ddof=0),
            "uncertainty_corrected": right.var(ddof=1),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected)
        for end in ("", "_corrected"):
            parts = row[f"reliability{end}"] - row[f"resolution{end}"] + row[f"uncertainty{end}"]
            assert parts + row["remainder"] == pytest.approx(row["brier"])


def test_a_slider_is_cut_at_each_persons_quartiles():
    trials = Design(people=5, ratings=0).simulate(np.random.default_rng(0))
    ranks = trials.groupby("participant")["confidence"].rank()
    cut = trials.assign(confidence=4 * (ranks - 0.5) // 100)
    slider, quartiles = (doxa.run("metacognition", trials=t).tables for t in (trials, cut))
    pd.testing.assert_series_equal(*(t["participants"]["meta_d"] for t in (slider, quartiles)))
    assert len(slider["calibration"]) == 10


def test_the_curves_are_those_of_the_trials(trials):
    tables = doxa.run("metacognition", trials=trials).tables
    trials["right"] = trials["stimulus"] == trials["response"]
    top = trials[trials["confidence"] == 4]
    residuals = (top["right"] - top["right"].mean()).groupby(top["participant"]).sum()
    se = residuals.std() * np.sqrt(len(residuals)) / len(top)
    row = tables["calibration"].iloc[-1]
    assert [*row[["n", "accuracy", "se"]]] == pytest.approx([len(top), top["right"].mean(), se])
    rates = (trials["confidence"] >= 3).groupby([trials["right"], trials["participant"]]).mean()
    row = tables["roc"].set_index("confidence").loc[3]
    assert row["hit_rate"] == pytest.approx(rates[True].mean())
    assert row["false_alarm_rate"] == pytest.approx(rates[False].mean())


def test_the_variance_between_studies_solves_paule_and_mandels_equation():
    estimates, se = np.array([0.5, 0.9, 0.7, 1.2, 0.75]), np.array([0.05, 0.1, 0.02, 0.2, 0.08])

    def mean(tau2):
        return np.average(estimates, weights=1 / (se**2 + tau2))

    tau2 = optimize.brentq(lambda t: ((estimates - mean(t)) ** 2 / (se**2 + t)).sum() - 4, 0, 1)
    pooled, weights = pool(estimates, se, np.full(5, np.inf))
    interval = stats.t.interval(0.95, 4, mean(tau2), (1 / (se**2 + tau2)).sum() ** -0.5)
    assert (pooled.tau**2, pooled.low, pooled.high) == pytest.approx((tau2, *interval))
    prediction = stats.t.interval(0.95, 3, mean(tau2), np.sqrt(pooled.se**2 + tau2))
    assert (pooled.prediction_low, pooled.prediction_high) == pytest.approx(prediction)
    assert weights @ estimates == pytest.approx(pooled.estimate)
    assert pool(np.array([0.7, 0.71]), np.array([0.1, 0.1]), np.full(2, 9))[0].tau == 0


def test_the_mean_of_small_studies_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    for values in rng.normal(size=(1000, 12, 5)):
        pooled, _ = pool(values.mean(axis=1), stats.sem(values, axis=1), np.full(12, 5))
        covered.append(pooled.low < 0 < pooled.high)
    assert 0.93 < np.mean(covered) < 0.98
