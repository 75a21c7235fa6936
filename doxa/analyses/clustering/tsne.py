"""A t-SNE map of people (van der Maaten & Hinton, 2008).

The exact gradient is compiled here because scikit-learn's import alone outlasts a whole study's
sampling. Past `MOST_MAPPED` people, a random set is mapped and the rest join their nearest ones.
"""

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.numerics.contrasts import totals_by
from doxa.numerics.kernel import kernel

MOST_MAPPED, PERPLEXITY = 800, 30
_STEPS, _EXAGGERATED_STEPS, _EXAGGERATION = 400, 100, 12
_NEIGHBOURS, _LEAST_SPREAD, _BLOCK = 5, 1e-4, 100


def embed(data: Indicators, rng: np.random.Generator) -> np.ndarray:
    """Positions: (people, 2)."""
    order = rng.permutation(len(data.matrix))
    mapped, rest = order[:MOST_MAPPED], order[MOST_MAPPED:]
    joint = affinities(disagreement(data, mapped, mapped))
    x, y = rng.normal(0, 1e-4, (2, len(mapped))).astype(np.float32)
    size = len(mapped)
    _descend(joint, x, y, np.zeros((2, size), np.float32), np.zeros((2, size)), np.ones((2, size)))
    positions = np.empty((len(order), 2))
    positions[mapped] = np.column_stack([x, y])
    for start in range(0, len(rest), 2000):
        people = rest[start : start + 2000]
        distances = disagreement(data, people, mapped)
        distances += rng.random(distances.shape, np.float32) * 1e-5  # or ties pile on one spot
        nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        around = positions[mapped[nearest]]
        # Weights fall with distance from the median, so that nobody lands between two groups.
        apart = ((around - np.median(around, axis=1, keepdims=True)) ** 2).sum(axis=2)
        weights = (rng.exponential(size=apart.shape) / (1 + apart))[..., None]
        positions[people] = (weights * around).sum(axis=1) / weights.sum(axis=1)
    # People who answered identically repel one another into a ring, unless they are given one spot.
    pattern = data.patterns()
    positions = (totals_by(pattern, positions) / np.bincount(pattern)[:, None])[pattern]
    return positions - positions.mean(axis=0)


def seconds_for(answers: np.ndarray) -> float:
    """Roughly how long `embed` takes."""
    mapped = min(len(answers), MOST_MAPPED)
    return 5e-4 + 1e-9 * mapped * (200 * mapped + answers.size / 10)


def disagreement(data: Indicators, some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of their common questions on which two people differ.

    Each pair counts one more question at the overall rate, which stands in where they share none.
    """
    given = [(data.chosen[people] != MISSING).astype(np.float32) for people in (some, others)]
    common = given[0] @ given[1].T
    differing = common - data.matrix[some] @ data.matrix[others].T
    return (differing + differing.sum() / max(common.sum(), 1)) / (common + 1)


def affinities(distances: np.ndarray) -> np.ndarray:
    """Joint neighbour probabilities, with each person's width found by bisection."""
    people = len(distances)
    entropy = np.log(min(PERPLEXITY, max((people - 1) / 3, 1)))
    gaps = distances + np.diag(np.full(people, np.inf, np.float32))
    gaps -= gaps.min(axis=1, keepdims=True)
    np.fill_diagonal(gaps, 0)
    # A block of rows stays in the processor's cache through all of its steps.
    blocks = range(0, people, _BLOCK)
    weights = np.concatenate([_neighbours(gaps[at : at + _BLOCK], at, entropy) for at in blocks])
    return (weights + weights.T) / np.float32(2 * people)


def _neighbours(gaps: np.ndarray, first: int, entropy: float) -> np.ndarray:
    """Some people's neighbour probabilities, the first of them being person `first`."""
    log_precision = np.full(len(gaps), 4, np.float32)
    logs, weights = np.empty_like(gaps), np.empty_like(gaps)
    for step in 4 * 0.5 ** np.arange(11, dtype=np.float32):
        np.multiply(gaps, -np.exp(log_precision)[:, None], out=logs)
        np.exp(logs.clip(-40, 0, out=logs), out=weights)  # denormal numbers are slow
        np.fill_diagonal(weights[:, first:], 0)
        total = np.einsum("ij->i", weights)
        found = np.log(total) - np.einsum("ij,ij->i", weights, logs) / total
        log_precision += np.where(found > entropy, step, -step)
    return weights / total[:, None]


@kernel(reorder_sums=True)
def _descend(
    joint: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    forces: np.ndarray,
    velocity: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Gradient descent with momentum and gains, in place. Single precision doubles the SIMD.

    The similarities are normalised by the last step's total, so that one pass over pairs is enough.
    """
    people, zero, one = len(x), np.float32(0), np.float32(1)
    (force_x, force_y), total = (forces[0], forces[1]), people * (people - 1.0)
    for step in range(_STEPS):
        exaggeration, momentum = (_EXAGGERATION, 0.5) if step < _EXAGGERATED_STEPS else (1, 0.8)
        pull, push, total = np.float32(exaggeration), np.float32(1 / total), 1e-12
        for i in range(people):
            own_x = own_y = closeness = zero
            at_x, at_y = x[i], y[i]
            for j in range(i):
                dx, dy = at_x - x[j], at_y - y[j]
                near = one / (one + dx * dx + dy * dy)
                force = (pull * joint[i, j] - push * near) * near
                own_x, own_y, closeness = own_x + force * dx, own_y + force * dy, closeness + near
                force_x[j] -= force * dx
                force_y[j] -= force * dy
            force_x[i], force_y[i], total = own_x, own_y, total + 2 * float(closeness)
        for i in range(people):
            for axis in range(2):
                onward = forces[axis, i] * velocity[axis, i] < 0
                gains[axis, i] = gains[axis, i] + 0.2 if onward else max(gains[axis, i] * 0.8, 0.01)
                change = people / exaggeration * gains[axis, i] * forces[axis, i]
                velocity[axis, i] = momentum * velocity[axis, i] - change / 2
            x[i] += velocity[0, i]
            y[i] += velocity[1, i]
        # Exaggeration shrinks a small map without end, until single precision makes it a point.
        mean_x, mean_y, spread = 0.0, 0.0, 1e-30
        for i in range(people):
            mean_x, mean_y = mean_x + x[i] / people, mean_y + y[i] / people
        for i in range(people):
            spread = max(spread, abs(x[i] - mean_x), abs(y[i] - mean_y))
        scale = max(_LEAST_SPREAD / spread, 1.0)
        for i in range(people):
            x[i], y[i] = scale * (x[i] - mean_x), scale * (y[i] - mean_y)
