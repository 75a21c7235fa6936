"""What the examples so far say about each object.

An example multiplies the likelihood of the tables that agree with it by (1 + α)/(1 − α), relative
to the rest. So a history comes down to one number for each object: its `balance` of positive over
negative labels, each weighted by its memory. Times ln((1 + α)/(1 − α)), that is the log odds of the
likelihood, called the evidence.

State 0 has seen nothing, and state t + 1 has seen trial t and those before it in its sequence.
"""

import numpy as np

from doxa.analyses.certainty.sequences import Sequences
from doxa.numerics.kernel import kernel

# Past this length a Fourier transform beats summing over all pairs of trials.
_LONG = 3000


def log_likelihood_ratio(alpha: float) -> float:
    """Of one example, between a rule that gives its label and one that does not."""
    return float(np.log((1 + alpha) / (1 - alpha)))


def ages(sequences: Sequences) -> np.ndarray:
    """n + 1, for each n trials back that an example can be. Its weight is this to the −β."""
    return np.arange(1.0, sequences.lengths.max() + 1)


def balances(sequences: Sequences, memory: np.ndarray) -> np.ndarray:
    """(objects, states). `memory` goes by age."""
    balance = np.zeros((2**sequences.features, len(sequences) + 1))
    _add_short(balance, sequences.bounds, sequences.objects, sequences.labels, memory, _LONG)
    for long in np.flatnonzero(sequences.lengths > _LONG):
        rows, length = slice(*sequences.bounds[long : long + 2]), sequences.lengths[long]
        labels = sequences.labels[rows] * (sequences.objects[rows] == np.c_[: len(balance)])
        size = 1 << int(2 * length - 1).bit_length()
        spectrum = np.fft.rfft(labels, size) * np.fft.rfft(memory[:length], size)
        balance[:, 1:][:, rows] = np.fft.irfft(spectrum, size)[:, :length]
    return balance


def responding_states(sequences: Sequences, simultaneous: bool) -> np.ndarray:
    """The state behind each response: after the earlier trials, or after all if shown together."""
    if simultaneous:
        return sequences.spread(sequences.bounds[1:])
    return np.arange(len(sequences)) * (sequences.position > 0)


@kernel(reorder_sums=True)
def _add_short(
    balance: np.ndarray,
    bounds: np.ndarray,
    objects: np.ndarray,
    labels: np.ndarray,
    memory: np.ndarray,
    longest: int,
) -> None:
    for s in range(len(bounds) - 1):
        if bounds[s + 1] - bounds[s] <= longest:
            for i in range(bounds[s], bounds[s + 1]):
                later, label = balance[objects[i], i + 1 : bounds[s + 1] + 1], labels[i]
                for age in range(len(later)):
                    later[age] += label * memory[age]
