from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from doxa.analyses.clustering.sampler import chains as chain_module
from doxa.analyses.clustering.sampler import inference
from doxa.analyses.clustering.sampler.chains import advance, dispersed, restage
from doxa.analyses.clustering.sampler.diagnostics import ess, rhat
from doxa.analyses.clustering.sampler.inference import Estimate, Stopping, review, summarise
from doxa.analyses.clustering.sampler.moves import Moves
from doxa.analyses.clustering.sampler.partitions import Partitions, by_size, chao, in_counterpart
from doxa.analyses.clustering.sampler.posterior import Priors, tabulate
from doxa.codec import decode, encode

PRIORS = Priors("crp", 1, 0.16)


def finish(answers, chains, budget=10**6):
    posterior, done = tabulate(answers, PRIORS), []
    for chain in chains:
        while chain.remaining:
            chain = decode(encode(advance(posterior, chain, budget, lambda sweeps: None)))
        done.append(chain)
    return done


@pytest.fixture
def sweeps_only(monkeypatch):
    """The paper's sampler, which sticks."""
    monkeypatch.setattr(chain_module, "_MOVES", [Moves(0.0, 0, 0.0, 1.0)] * 5)
    monkeypatch.setattr(chain_module, "_ANNEALING", np.ones((1, 2)))
    monkeypatch.setattr(chain_module, "_CLIMBING", np.ones(1))
    monkeypatch.setattr(chain_module, "rescued", lambda labels, weight, modes: labels)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_ess_of_an_autoregression(memory):
    draws = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, 20_000)))
    assert rhat(draws) < 1.01
    assert ess(draws) == pytest.approx(draws.size * (1 - memory) / (1 + memory), rel=0.2)


def test_rhat_notices_a_shift_a_spread_and_a_drift():
    noise, one = np.random.default_rng(0).normal(size=(4, 1000)), np.eye(4)[:, :1]
    for draws in (noise + one, noise * (1 + 2 * one), noise + np.linspace(0, 1, 1000)):
        assert rhat(draws) > 1.02


def test_constant_draws_earn_no_sample_size():
    assert np.isnan([rhat(np.ones((4, 100))), ess(np.ones((4, 100)))]).all()
    apart = np.arange(4.0)[:, None].repeat(100, axis=1)
    assert rhat(apart) == np.inf and ess(apart) < 10
    assert rhat(np.tile([0.0, 1.0], (4, 50))) < 1.01


@pytest.mark.kernels
def test_where_a_chain_pauses_does_not_change_where_it_goes():
    answers = np.random.default_rng(0).integers(-1, 2, (20, 8)).astype(np.int8)
    estimates = []
    for budget in (10**6, 97):
        first = finish(answers, dispersed(tabulate(answers, PRIORS), 2, 150, 300, seed=1), budget)
        second = finish(answers, [restage(chain, 3000) for chain in first], budget)
        estimates.append(vars(summarise(answers, PRIORS, second)))
    assert estimates[0].pop("p_same") == pytest.approx(estimates[1].pop("p_same"))
    np.testing.assert_equal(*estimates)


def test_stuck_chains_do_not_converge(sweeps_only, planted):
    answers, _ = planted(100, 105, 9)
    stopping = Stopping(max_iterations=8000)
    state = dispersed(tabulate(answers, PRIORS), 4, *stopping.first_stage(answers.size), seed=0)
    lengths = []
    while not isinstance(state, Estimate):
        lengths.append(state[0].length)
        state = review(answers, PRIORS, stopping, finish(answers, state))
    assert lengths == [1500, 8000]
    assert not state.converged and state.p_single_is_bound


@pytest.mark.parametrize(
    ("shape", "rhat", "ess", "max_iterations", "length"),
    [
        ((400, 12), 1.02, 400, None, 1500 + 3750),
        ((1000, 12), 1.02, 100, None, 13_392),  # All that is left.
        ((1000, 12), 1.05, 20, None, None),  # Too slow for that to be enough.
        ((1000, 12), 3.0, 4, None, 13_392),  # Stuck, so its rate says nothing.
        ((3000, 100), 1.02, 900, None, None),
        ((3000, 100), 1.05, 20, 10_000, 10_000),
    ],
)
def test_what_follows_a_failed_stage(monkeypatch, shape, rhat, ess, max_iterations, length):
    answers = np.zeros(shape, np.int8)
    failed = SimpleNamespace(converged=False, clusters_mean=4, iterations=1000, rhat=rhat, ess=ess)
    monkeypatch.setattr(inference, "summarise", lambda *_: failed)
    chains = dispersed(tabulate(answers, PRIORS), 2, 500, 1000, seed=0)
    chains = [replace(chain, time=chain.remaining) for chain in chains]
    state = review(answers, PRIORS, Stopping(max_iterations=max_iterations), chains)
    assert (None if state is failed else state[0].length) == length


def test_chains_stuck_in_mirror_image_modes_do_not_converge(sweeps_only):
    """Both traces are the same constant in every chain, so only the partitions can tell."""
    kinds = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.int8).repeat(50, axis=0)
    answers, modes = kinds.repeat(60, axis=1), kinds.T.astype(np.uint32, order="C")
    # At this α nobody can afford to start a cluster alone.
    posterior = tabulate(answers, priors := Priors("crp", 1e-6, 5))
    chains = [
        replace(chain, labels=modes[chain.number % 2], best=modes[chain.number % 2])
        for chain in dispersed(posterior, 4, 0, 500, seed=0)
    ]
    chains = [advance(posterior, chain, 10**6, lambda sweeps: None) for chain in chains]
    estimate = summarise(answers, priors, chains)
    assert np.isnan(estimate.rhat) and not estimate.converged


def test_chains_that_agree_but_miss_a_better_partition_do_not_converge(planted):
    answers, _ = planted(60, 105, 3)
    chains = finish(answers, dispersed(tabulate(answers, PRIORS), 4, 200, 500, seed=0))
    assert summarise(answers, PRIORS, chains).converged
    chains[0] = replace(chains[0], best_weight=chains[0].best_weight + 1)
    assert not summarise(answers, PRIORS, chains).converged


def test_modes_are_the_heaviest_distinct_partitions():
    trace = np.array([[-3, 0, 0, 7], [-1, 0, 0, 9], [-1, 0, 0, 9], [-2, 0, 0, 2]], float)
    assert Partitions(np.arange(4)[:, None], trace).heaviest(2).labels.ravel().tolist() == [3, 1]


def test_being_in_counterpart_ignores_labels():
    best = by_size(np.array([5, 2, 2, 2, 7, 7]))
    assert best.tolist() == [2, 0, 0, 0, 1, 1]
    draws = np.array([[0, 1, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1], [0, 1, 1, 3, 2, 2]])
    expected = [[1, 1, 1, 1, 1, 1], [0, 1, 1, 1, 1, 1], [1, 1, 1, 0, 1, 1]]
    for labels in (draws, 3 - draws):
        assert in_counterpart(labels, best).tolist() == expected


@pytest.mark.parametrize(
    ("sizes", "chao1", "ichao1"),
    [
        ([10], 1, 1),
        ([1, 1, 1, 7], 4 + 0.9 * 3, 4 + 0.9 * 3),
        ([1, 1, 2, 3, 3], 5 + 0.9 * 2, 5 + 0.9 * 2),
        ([1, 1, 1, 2, 3, 4], 6 + 11 / 12 * 4.5, 6 + 11 / 12 * 4.5 + 9 / 48 * (3 - 9 / 22)),
    ],
)
def test_chao_estimators(sizes, chao1, ichao1):
    assert chao(np.array(sizes)) == pytest.approx((chao1, ichao1))
