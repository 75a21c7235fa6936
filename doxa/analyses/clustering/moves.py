"""Iterations of the sampler: a jump between landmarks, split-merge proposals and a Gibbs sweep."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from doxa.analyses.clustering.gibbs import sweep
from doxa.analyses.clustering.partitions import (
    CLUSTERS,
    FINGERPRINT,
    LABEL,
    LOG_WEIGHT,
    P_SAME,
    Partitions,
)
from doxa.analyses.clustering.posterior import Posterior
from doxa.analyses.clustering.primitives import inlined, kernel, uniform
from doxa.analyses.clustering.split_merge import regroup
from doxa.analyses.clustering.state import State, load, unloaded_state

_PARTS = ("gibbs", "partitions", "posterior", "primitives", "split_merge", "state")


class Moves(NamedTuple):
    """What an iteration does, in this order.

    A jump and a reallocation are made with the chances `jumping` and `reallocating`, with `splits`
    split-merge proposals between them. A proposal that involves more than the share `effort` of all
    people is made less often, in proportion. Last comes a Gibbs sweep.
    """

    jumping: float
    splits: int
    reallocating: float
    effort: float
    sweep: bool = True


@dataclass(frozen=True)
class Walk:
    """Some iterations' trace, the partitions kept, the best one, and where they ended.

    `seconds` are reckoned from the operations done, so they depend on the seed alone.
    """

    trace: np.ndarray
    kept: Partitions
    best: np.ndarray
    labels: np.ndarray
    random: np.ndarray
    seconds: float


def iterate(
    posterior: Posterior,
    labels: np.ndarray,
    random: np.ndarray,
    powers: np.ndarray,
    moves: Moves,
    landmarks: Partitions,
    keep: np.ndarray,
) -> Walk:
    """One iteration for each of `powers`, sampling the posterior raised to that power.

    `labels` uses every number up to its largest, `random` is the state of an SFC64, and `landmarks`
    are in order of fingerprint. The iterations in `keep` have their partitions kept.
    """
    state = unloaded_state(posterior, labels, random)
    trace, kept = np.empty((len(powers), 4)), np.empty((len(keep) + 1, len(labels)), LABEL)
    weights = landmarks.trace[:, LOG_WEIGHT]
    cumulative = np.exp(weights - weights.max(initial=-np.inf)).cumsum()
    known = landmarks.labels, landmarks.trace[:, FINGERPRINT].copy(), cumulative
    _iterate(posterior, state, powers, moves, *known, keep, trace, kept)
    seconds = float(state.totals["nanoseconds"][0]) / 1e9
    partitions = Partitions(kept[:-1], trace[keep])
    return Walk(trace, partitions, kept[-1].copy(), state.labels, state.random, seconds)


def _compiled(checksum: int) -> Any:
    """Numba's cache misses a change in another file, but notices one in an enclosed value."""

    @kernel
    def iterations(
        p: Posterior,
        s: State,
        powers: np.ndarray,
        moves: Moves,
        landmarks: np.ndarray,
        fingerprints: np.ndarray,
        cumulative: np.ndarray,
        keep: np.ndarray,
        trace: np.ndarray,
        partitions: np.ndarray,
    ) -> int:
        """The last row of `partitions` gets the best one."""
        totals, people, best, kept = s.totals[0], len(s.labels), -np.inf, 0
        load(p, s)
        totals.nanoseconds = 0  # so that pauses do not count
        for t in range(len(powers)):
            if uniform(s.random) < moves.jumping:
                here = _fingerprint(s.keys, totals.clusters)
                to = _jump(here, fingerprints, cumulative, s.random)
                if to >= 0:
                    _copy(landmarks[to], s.labels)
                    load(p, s)
            for proposal in range(moves.splits + (uniform(s.random) < moves.reallocating)):
                regroup(p, s, powers[t], proposal == moves.splits, moves.effort)
            if moves.sweep:
                sweep(p, s, powers[t])
            same = 0
            for k in range(totals.clusters):
                same += np.int64(s.sizes[k]) * s.sizes[k]
            trace[t, LOG_WEIGHT], trace[t, CLUSTERS] = totals.log_weight, totals.clusters
            trace[t, P_SAME] = same / (people * people)
            trace[t, FINGERPRINT] = _fingerprint(s.keys, totals.clusters)
            totals.nanoseconds += 60
            if totals.log_weight > best:
                best = totals.log_weight
                _copy(s.labels, partitions[len(keep)])
            if kept < len(keep) and keep[kept] == t:
                _copy(s.labels, partitions[kept])
                kept += 1
        return checksum

    return iterations


@inlined
def _jump(here: float, fingerprints: np.ndarray, cumulative: np.ndarray, random: np.ndarray) -> int:
    """At a landmark, draw afresh among the landmarks by their exact weights: a Gibbs step.

    With many questions, modes can be too far apart for the other moves to cross often. Returns the
    landmark to go to, or −1 to stay.
    """
    at, to = 0, 0
    while at < len(fingerprints) and fingerprints[at] < here:
        at += 1
    if at == len(fingerprints) or fingerprints[at] != here:
        return -1
    draw = uniform(random) * cumulative[-1]
    while cumulative[to] < draw:
        to += 1
    return to if to != at else -1


@inlined
def _fingerprint(keys: np.ndarray, clusters: int) -> float:
    total = uint64(0)
    for k in range(clusters):
        total += (keys[k] ^ (keys[k] >> uint64(31))) * keys[k]
    return float(total >> uint64(11))


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


_iterate = _compiled(
    zlib.crc32(b"".join(Path(__file__).with_stem(part).read_bytes() for part in _PARTS))
)
