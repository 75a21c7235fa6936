"""Trials as arrays: sequences of any lengths, laid end to end."""

import functools
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sequences:
    """Sequence s holds the trials from `bounds[s]` to `bounds[s + 1]`.

    `correct` is 0 where there was no response. Where the learner applies, `objects` holds each
    trial's `features` as bits, `labels` is 1 or −1, and `responses` is 1, −1, or 0 for none.
    Elsewhere `features` is 0, and those three arrays hold zeros.
    """

    bounds: np.ndarray
    correct: np.ndarray
    features: int
    objects: np.ndarray
    labels: np.ndarray
    responses: np.ndarray

    def __len__(self) -> int:
        return len(self.correct)

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    @functools.cached_property
    def position(self) -> np.ndarray:
        """Each trial's index in its sequence, from 0."""
        return np.arange(len(self)) - self.spread(self.bounds[:-1])

    @functools.cached_property
    def correct_before(self) -> np.ndarray:
        """How many of the earlier trials in each one's sequence were correct."""
        earlier = np.cumsum(self.correct) - self.correct
        return earlier - self.spread(earlier[self.bounds[:-1]])

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each sequence's value, on the last axis, for each of its trials."""
        return np.repeat(values, self.lengths, axis=-1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.bounds[:-1])

    def chosen(self, which: np.ndarray | slice) -> "Sequences":
        """Some of the sequences, in order."""
        lengths = self.lengths[which]
        bounds = np.append(0, lengths.cumsum())
        rows = np.arange(bounds[-1]) + np.repeat(self.bounds[:-1][which] - bounds[:-1], lengths)
        arrays = self.objects[rows], self.labels[rows], self.responses[rows]
        return Sequences(bounds, self.correct[rows], self.features, *arrays)

    def split(self, parts: int) -> list[tuple[int, int]]:
        """At most this many ranges of whole sequences, with about equal numbers of trials."""
        cuts = np.unique(np.searchsorted(self.bounds, np.linspace(0, len(self), parts + 1)))
        return list(zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True))
