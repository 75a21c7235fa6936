"""Partitions that a chain knows of, and can jump between."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from doxa.clustering.moves import iterate, state_of
from doxa.clustering.posterior import Posterior
from doxa.clustering.state import FINGERPRINT, LOG_WEIGHT, Landmarks, Moves, State

_STILL = Moves(splits=0, reallocating=0.0, effort=0.0, jumping=0.0, sweep=False)


@dataclass(frozen=True)
class Partitions:
    """Rows of labels, and each one's row of the trace."""

    labels: np.ndarray
    trace: np.ndarray

    @classmethod
    def none(cls, people: int) -> "Partitions":
        return cls(np.empty((0, people), np.uint8), np.empty((0, 4)))

    def extended(self, more: "Partitions") -> "Partitions":
        compact = more.labels.astype(np.min_scalar_type(more.labels.max(initial=0)))
        return Partitions(np.vstack([self.labels, compact]), np.vstack([self.trace, more.trace]))

    def heaviest(self, most: int) -> "Partitions":
        """Up to `most` distinct ones, in order of fingerprint."""
        distinct = np.unique(self.trace[:, FINGERPRINT], return_index=True)[1]
        heavy = np.argsort(-self.trace[distinct, LOG_WEIGHT], kind="stable")[:most]
        rows = distinct[np.sort(heavy)]
        return Partitions(self.labels[rows], self.trace[rows])


def extremes(posterior: Posterior, rng: np.random.Generator) -> Partitions:
    """Everyone together, and everyone apart unless that is far less probable.

    Where answers have no structure both are modes, and no other move leads from one to the other.
    """
    people = len(posterior.keys)
    found = Partitions.none(people)
    none, first = Landmarks.of(found.labels, found.trace), np.arange(1)
    for labels in (np.zeros(people), np.arange(people)):
        state = state_of(posterior, labels)
        trace, kept = iterate(
            posterior, state, rng, np.ones(1), _STILL, none, state.labels, 0.0, first
        )
        found = found.extended(Partitions(kept, trace))
        if posterior.log_alone.sum() < trace[0, LOG_WEIGHT] - 40:
            break
    return found.heaviest(2)


def rescued(posterior: Posterior, state: State, landmarks: Partitions) -> State:
    """The heaviest landmark if it outweighs the state's whole mode, and else the state.

    A chain in a broad mode is never at a landmark, and so never jumps. The mode's weight is taken,
    generously, as if all partitions with these cluster sizes were as good. For burn-in only.
    """
    sizes = state.sizes[state.sizes > 0]
    alike = gammaln(sizes.sum() + 1) - gammaln(np.r_[sizes, np.bincount(sizes)] + 1).sum()
    top = landmarks.heaviest(1)
    if top.trace[0, LOG_WEIGHT] > state.totals["log_weight"][0] + alike:
        return state_of(posterior, top.labels[0])
    return state
