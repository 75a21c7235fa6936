import numpy as np
import pytest

from doxa.analyses.clustering.sampler.chains import SAMPLING_MOVES
from doxa.analyses.clustering.sampler.modes import traced
from doxa.analyses.clustering.sampler.moves import Moves, iterate
from doxa.analyses.clustering.sampler.partitions import (
    CLUSTERS,
    FINGERPRINT,
    LOG_WEIGHT,
    P_SAME,
    Partitions,
)
from doxa.analyses.clustering.sampler.posterior import Priors, tabulate

ANSWERS = np.array(
    [[1, 1, 0, -1], [1, 1, 0, -1], [1, 0, -1, 1], [0, 0, 1, -1], [0, -1, 1, 0], [0, 1, 1, -1]],
    np.int8,
)
PRIORS = [Priors("crp", 1.7, 0.3), Priors("uniform", 1, 0.16)]
STILL = Moves(jumping=0.0, splits=0, reallocating=0.0, effort=1.0, sweep=False)
SWEEP = STILL._replace(sweep=True)


def run(answers, priors, start, moves, steps, power=1.0, modes=None, keep=()):
    posterior, modes = tabulate(answers, priors), modes or Partitions.none(len(answers))
    powers, keep = np.full(steps, power), np.array(keep, np.int64)
    walk = iterate(
        posterior, np.asarray(start), np.random.default_rng(1), powers, moves, modes, keep
    )
    return walk.trace, walk.kept.labels


@pytest.fixture(scope="module")
def posteriors(enumerated):
    """For each prior: every partition of `ANSWERS` with its chance, and their rows of a trace."""
    found = {}
    for priors in PRIORS:
        exact, posterior = enumerated(ANSWERS, priors), tabulate(ANSWERS, priors)
        found[priors] = exact, np.vstack([traced(posterior, row).trace for row in exact.labels])
    return found


def distance(trace, known, chances):
    """Total variation over whole partitions."""
    seen = dict(zip(*np.unique(trace[:, FINGERPRINT], return_counts=True), strict=True))
    visits = np.array([seen.get(row[FINGERPRINT], 0) for row in known]) / len(trace)
    assert visits.sum() == pytest.approx(1)
    return np.abs(visits - chances / chances.sum()).sum() / 2


@pytest.mark.parametrize("priors", PRIORS, ids=lambda priors: priors.partition)
@pytest.mark.parametrize("power", [1.0, 0.5])
@pytest.mark.parametrize(
    "moves",
    [
        SWEEP,
        STILL._replace(splits=4),
        STILL._replace(splits=10, effort=0.2),
        SAMPLING_MOVES,
    ],
    ids=["sweeps", "split-merge", "split-merge with less effort", "all"],
)
def test_moves_alone_sample_the_enumerated_posterior(posteriors, priors, power, moves):
    exact, known = posteriors[priors]
    trace, _ = run(ANSWERS, priors, [0] * 6, moves, 200_000, power)
    assert distance(trace, known, exact.chances**power) < 0.02


@pytest.mark.parametrize("priors", PRIORS, ids=lambda priors: priors.partition)
def test_reallocations_alone_sample_the_partitions_with_as_many_clusters(posteriors, priors):
    exact, known = posteriors[priors]
    trace, _ = run(ANSWERS, priors, [0, 1, 2] * 2, STILL._replace(reallocating=1.0), 400_000)
    chances = exact.chances * (exact.labels.max(axis=1) == 2)
    assert distance(trace, known, chances) < 0.02


@pytest.mark.parametrize("sweep", [False, True])
def test_jumps_sample_the_modes_and_leave_the_posterior_alone(posteriors, sweep):
    exact, known = posteriors[PRIORS[0]]
    marked = np.arange(len(exact.labels)) % 3 == 0
    modes = Partitions(exact.labels[marked].astype(np.uint16), known[marked]).heaviest(1000)
    moves = STILL._replace(jumping=1.0)
    trace, _ = run(ANSWERS, PRIORS[0], [0] * 6, moves._replace(sweep=sweep), 200_000, 1.0, modes)
    assert distance(trace, known, exact.chances * (marked | sweep)) < 0.02


@pytest.mark.kernels
@pytest.mark.parametrize("priors", PRIORS, ids=lambda priors: priors.partition)
def test_the_trace_describes_the_partition_however_many_clusters(log_weight, priors):
    rng = np.random.default_rng(0)
    answers = rng.integers(-1, 2, (70, 9)).astype(np.int8)
    keep = range(0, 600, 20)
    trace, kept = run(answers, priors, np.arange(70), SAMPLING_MOVES, 600, 0.3, keep=keep)
    assert trace[:, CLUSTERS].max() > 16
    for row, labels in zip(trace[keep], kept, strict=True):
        assert row[LOG_WEIGHT] == pytest.approx(log_weight(answers, labels, priors), abs=1e-5)
        assert row[CLUSTERS] == len(set(labels))
        assert row[P_SAME] == pytest.approx((labels[:, None] == labels).mean())
        relabelled = rng.permutation(labels.max() + 1)[labels]
        assert (run(answers, priors, relabelled, STILL, 1)[0][0] == row).all()


@pytest.mark.parametrize("splits", [0, 4])
def test_clear_and_close_calls_sample_the_enumerated_posterior(enumerated, splits):
    """Two groups and a go-between, with questions that all answered, so that tables go stale."""
    answers = np.array([[1] * 5] * 5 + [[0, 0, 0, 1, 1]] * 2 + [[0, 0, 1, 1, 1]], np.int8)
    exact = enumerated(answers, priors := Priors("crp", 1, 0.16))
    moves = STILL._replace(splits=splits, reallocating=splits / 4, sweep=not splits)
    _, kept = run(answers, priors, [0] * 8, moves, 200_000, keep=range(0, 200_000, 2))
    together = [labels[:, :, None] == labels[:, None] for labels in (kept, exact.labels)]
    expected = np.average(together[1], axis=0, weights=exact.chances)
    np.testing.assert_allclose(together[0].mean(axis=0), expected, atol=0.01)


def test_a_sweep_tells_weights_apart_that_are_beyond_a_floats_range():
    """Both other clusters suit the first person over e¹⁰⁰⁰ times better than their own does."""
    answers = np.zeros((10, 1000), np.int8)
    answers[4:7, :50], answers[7:] = 1, 1
    _, kept = run(answers, PRIORS[0], [0, 1, 1, 1, 2, 2, 2, 0, 0, 0], SWEEP, 1, keep=[0])
    assert kept[0].tolist() == [1, 1, 1, 1, 2, 2, 2, 0, 0, 0]


def test_the_priors_are_normalised(enumerated, log_weight):
    unasked = np.full((6, 1), -1, np.int8)
    for priors in PRIORS:
        labels = enumerated(unasked, priors).labels
        total = sum(np.exp(log_weight(unasked, row, priors)) for row in labels)
        assert priors.log_normaliser(6) == pytest.approx(np.log(total))
