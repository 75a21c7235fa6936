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
        """Each trial's place in its sequence, from 0."""
        return np.arange(len(self)) - self.spread(self.bounds[:-1])

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each sequence's value, on the last axis, for each of its trials."""
        return np.repeat(values, self.lengths, axis=-1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.bounds[:-1])

    def part(self, first: int, stop: int) -> "Sequences":
        """The sequences from `first` up to `stop`."""
        bounds = self.bounds[first : stop + 1]
        rows = slice(bounds[0], bounds[-1])
        return Sequences(
            bounds - bounds[0],
            self.correct[rows],
            self.features,
            self.objects[rows],
            self.labels[rows],
            self.responses[rows],
        )

    def split(self, parts: int) -> list[tuple[int, int]]:
        """At most this many ranges of whole sequences, with about equal numbers of trials."""
        cuts = np.unique(np.searchsorted(self.bounds, np.linspace(0, len(self), parts + 1)))
        return list(zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True))
