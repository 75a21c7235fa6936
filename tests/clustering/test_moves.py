import numpy as np
import pytest

from doxa.clustering.chains import SAMPLING_MOVES
from doxa.clustering.landmarks import Partitions
from doxa.clustering.moves import iterate, state_of
from doxa.clustering.posterior import Priors, tabulate
from doxa.clustering.state import CLUSTERS, FINGERPRINT, LOG_WEIGHT, P_SAME, Landmarks, Moves

ANSWERS = np.array(
    [[1, 1, 0, -1], [1, 1, 0, -1], [1, 0, -1, 1], [0, 0, 1, -1], [0, -1, 1, 0], [0, 1, 1, -1]],
    np.int8,
)
PRIORS = [Priors("crp", 1.7, 0.3), Priors("uniform", 1, 0.16)]
STILL = Moves(jumping=0.0, splits=0, reallocating=0.0, effort=1.0, sweep=False)


def run(answers, priors, start, moves, steps, power=1.0, landmarks=None, keep=()):
    posterior = tabulate(answers, priors)
    state = state_of(posterior, np.asarray(start))
    landmarks = landmarks or Landmarks.of(np.empty((0, len(answers))), np.empty((0, 4)))
    rng, best, keep = np.random.default_rng(1), state.labels.copy(), np.array(keep, np.int64)
    return iterate(posterior, state, rng, np.full(steps, power), moves, landmarks, best, 0.0, keep)


def traces_of(labels, priors):
    return np.vstack([run(ANSWERS, priors, row, STILL, 1)[0] for row in labels])


def distance(trace, known, chances):
    """Total variation over whole partitions."""
    visits = np.array([(trace[:, FINGERPRINT] == row[FINGERPRINT]).mean() for row in known])
    assert visits.sum() == pytest.approx(1)
    return np.abs(visits - chances / chances.sum()).sum() / 2


@pytest.mark.parametrize("priors", PRIORS, ids=lambda priors: priors.partition)
@pytest.mark.parametrize("power", [1.0, 0.5])
@pytest.mark.parametrize(
    "moves",
    [
        STILL._replace(sweep=True),
        STILL._replace(splits=4),
        STILL._replace(splits=10, effort=0.2),
        SAMPLING_MOVES,
    ],
    ids=["sweeps", "split-merge", "split-merge with less effort", "all"],
)
def test_moves_alone_sample_the_enumerated_posterior(enumerated, priors, power, moves):
    exact = enumerated(ANSWERS, priors)
    trace, _ = run(ANSWERS, priors, [0] * 6, moves, 200_000, power)
    assert distance(trace, traces_of(exact.labels, priors), exact.chances**power) < 0.02


@pytest.mark.parametrize("priors", PRIORS, ids=lambda priors: priors.partition)
def test_reallocations_alone_sample_the_partitions_with_as_many_clusters(enumerated, priors):
    exact = enumerated(ANSWERS, priors)
    trace, _ = run(ANSWERS, priors, [0, 1, 2] * 2, STILL._replace(reallocating=1.0), 400_000)
    chances = exact.chances * (exact.labels.max(axis=1) == 2)
    assert distance(trace, traces_of(exact.labels, priors), chances) < 0.02


@pytest.mark.parametrize("sweep", [False, True])
def test_jumps_sample_the_landmarks_and_leave_the_posterior_alone(enumerated, sweep):
    exact = enumerated(ANSWERS, PRIORS[0])
    known, marked = traces_of(exact.labels, PRIORS[0]), np.arange(len(exact.labels)) % 3 == 0
    chosen = Partitions(exact.labels[marked], known[marked]).heaviest(1000)
    landmarks, moves = Landmarks.of(chosen.labels, chosen.trace), STILL._replace(jumping=1.0)
    trace, _ = run(
        ANSWERS, PRIORS[0], [0] * 6, moves._replace(sweep=sweep), 200_000, 1.0, landmarks
    )
    assert distance(trace, known, exact.chances * (marked | sweep)) < 0.02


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


def test_the_priors_are_normalised(enumerated, log_weight):
    unasked = np.full((6, 1), -1, np.int8)
    for priors in PRIORS:
        labels = enumerated(unasked, priors).labels
        total = sum(np.exp(log_weight(unasked, row, priors)) for row in labels)
        assert priors.log_normaliser(6) == pytest.approx(np.log(total))
