"""What the examples so far say about each object.

An example multiplies the likelihood of the tables that agree with it by (1 + α)/(1 − α), relative
to the rest. So a history comes down to one number for each object: its `balance` of positive over
negative labels, each weighted by its memory. Times ln((1 + α)/(1 − α)), that is the log odds of the
likelihood, called the evidence.
"""

import numpy as np
from numba import njit

from doxa.certainty.sequences import Sequences

# Past this length a Fourier transform beats summing over all pairs of trials.
_LONG = 400


def strength(alpha: float) -> float:
    return float(np.log((1 + alpha) / (1 - alpha)))


def ages(sequences: Sequences) -> np.ndarray:
    """n + 1, for each n trials back that an example can be. Its weight is this to the −β."""
    return np.arange(1.0, sequences.lengths.max() + 1)


def balance_after(sequences: Sequences, memory: np.ndarray) -> np.ndarray:
    """[objects, trials]: the balance once each trial's label is known. `memory` goes by age."""
    balance = np.zeros((2**sequences.features, len(sequences)))
    _add_short(balance, sequences.bounds, sequences.objects, sequences.labels, memory)
    for long in np.flatnonzero(sequences.lengths > _LONG):
        rows, length = slice(*sequences.bounds[long : long + 2]), int(sequences.lengths[long])
        labels = sequences.labels[rows] * (sequences.objects[rows] == np.c_[: len(balance)])
        size = 1 << (2 * length - 1).bit_length()
        spectrum = np.fft.rfft(labels, size) * np.fft.rfft(memory[:length], size)
        balance[:, rows] = np.fft.irfft(spectrum, size)[:, :length]
    return balance


def when_responding(sequences: Sequences, after: np.ndarray, simultaneous: bool) -> np.ndarray:
    """The balance behind each response: of the earlier trials, or of all if shown together."""
    if simultaneous:
        return sequences.spread(after[:, sequences.bounds[1:] - 1])
    before = np.roll(after, 1, axis=1)
    before[:, sequences.bounds[:-1]] = 0
    return before


@njit(cache=True, nogil=True)
def _add_short(
    balance: np.ndarray,
    bounds: np.ndarray,
    objects: np.ndarray,
    labels: np.ndarray,
    memory: np.ndarray,
) -> None:
    for s in range(len(bounds) - 1):
        if bounds[s + 1] - bounds[s] <= _LONG:
            for i in range(bounds[s], bounds[s + 1]):
                later, label = balance[objects[i], i : bounds[s + 1]], labels[i]
                for age in range(len(later)):
                    later[age] += label * memory[age]
