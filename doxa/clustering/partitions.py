"""What can be said of partitions without reference to their labels."""

import numpy as np
from numba import njit
from scipy.special import logsumexp

_LEAST_RETURNS = 100


def by_size(labels: np.ndarray) -> np.ndarray:
    """The same partition with clusters numbered from the largest, ties by their first member."""
    _, first, which, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.lexsort((first, -sizes)).argsort()[which]


def in_place(partitions: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Partitions × people: whether the person is in the counterpart of their cluster in `best`.

    Two clusters are counterparts if each overlaps the other most, by Jaccard's index. Ties go to
    the cluster whose member comes first.
    """
    return _in_place(
        partitions.astype(np.uint32), np.argsort(best, kind="stable"), np.bincount(best)
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _in_place(partitions: np.ndarray, order: np.ndarray, best_sizes: np.ndarray) -> np.ndarray:
    people = len(order)
    placed = np.zeros(partitions.shape, np.bool_)
    sizes, shared, closest = np.zeros(people), np.zeros(people), np.zeros(people)
    suitor, choice = np.zeros(people), np.zeros(people)
    for draw in range(len(partitions)):
        labels = partitions[draw]
        sizes[:] = closest[:] = 0
        for label in labels:
            sizes[label] += 1
        start = 0
        for cluster in range(len(best_sizes)):
            members, most = order[start : start + best_sizes[cluster]], 0.0
            start += len(members)
            for i in members:
                shared[labels[i]] += 1
            for i in members:
                k = labels[i]
                overlap = shared[k] / (sizes[k] + len(members) - shared[k])
                shared[k] = 0
                if overlap > most:
                    most, choice[cluster] = overlap, k
                if overlap > closest[k]:
                    closest[k], suitor[k] = overlap, cluster
        start = 0
        for cluster in range(len(best_sizes)):
            for i in order[start : start + best_sizes[cluster]]:
                placed[draw, i] = labels[i] == choice[cluster] and suitor[labels[i]] == cluster
            start += best_sizes[cluster]
    return placed


def log_total_weight(fingerprints: np.ndarray, log_weights: np.ndarray) -> float | None:
    """The log of all partitions' summed weight, or None if too few were visited twice to tell.

    Both arrays are chains × draws. The partitions that half of the chains visited have a known
    weight, and the other chains' share of draws among them is their posterior probability.
    """
    known, returns = [], 0.0
    for half in (0, 1):
        visited, first = np.unique(fingerprints[half::2], return_index=True)
        known.append(logsumexp(log_weights[half::2].ravel()[first]))
        returns += np.isin(fingerprints[1 - half :: 2], visited).mean()
    if returns * fingerprints.size / 2 < _LEAST_RETURNS:
        return None
    return float(np.logaddexp(*known) - np.log(returns))


def chao(sizes: np.ndarray) -> tuple[float, float]:
    """Chao1 and iChao1, lower bounds on a population's clusters from the sizes of a sample's."""
    n, (f1, f2, f3, f4) = int(sizes.sum()), np.bincount(sizes, minlength=5)[1:5].tolist()
    chao1 = len(sizes) + (n - 1) / n * (f1**2 / (2 * f2) if f2 else f1 * (f1 - 1) / 2)
    if f4 == 0:
        return chao1, chao1
    unseen = max(f1 - (n - 3) / (n - 1) * f2 * f3 / (2 * f4), 0)
    return chao1, chao1 + (n - 3) / n * f3 / (4 * f4) * unseen
