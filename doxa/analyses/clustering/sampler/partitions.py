"""Sets of partitions, and what can be said of them without reference to their labels."""

from dataclasses import dataclass

import numpy as np

from doxa.numerics.kernel import kernel

# The columns of a trace. A fingerprint tells partitions apart, whatever their labels.
LOG_WEIGHT, CLUSTERS, P_SAME, FINGERPRINT = range(4)
LABEL = np.uint16  # enough for the most people that a concept may have
_LEAST_RETURNS = 100


@dataclass(frozen=True)
class Partitions:
    """Rows of labels, and each one's row of the trace."""

    labels: np.ndarray
    trace: np.ndarray

    @classmethod
    def none(cls, people: int) -> "Partitions":
        return cls(np.empty((0, people), LABEL), np.empty((0, 4)))

    def extended(self, more: "Partitions") -> "Partitions":
        labels = np.concatenate([self.labels, more.labels])
        return Partitions(labels, np.concatenate([self.trace, more.trace]))

    def best(self) -> tuple[np.ndarray, float]:
        """The heaviest one's labels and log weight."""
        row = self.trace[:, LOG_WEIGHT].argmax()
        return self.labels[row], float(self.trace[row, LOG_WEIGHT])

    def heaviest(self, most: int) -> "Partitions":
        """Up to `most` distinct ones, in order of fingerprint."""
        rows = np.unique(self.trace[:, FINGERPRINT], return_index=True)[1]
        if len(rows) > most:
            rows = rows[np.sort(np.argsort(-self.trace[rows, LOG_WEIGHT], kind="stable")[:most])]
        return Partitions(self.labels[rows], self.trace[rows])


def by_size(labels: np.ndarray) -> np.ndarray:
    """The same partition with clusters numbered from the largest, ties by their first member."""
    _, first, which, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.lexsort((first, -sizes)).argsort()[which]


def in_counterpart(partitions: np.ndarray, best: np.ndarray) -> np.ndarray:
    """(partitions, people): whether the person is in the counterpart of their cluster in `best`.

    Two clusters are counterparts if each overlaps the other most, by Jaccard's index. Ties go to
    the cluster whose member comes first.
    """
    matched, scratch = np.empty(partitions.shape, bool), np.zeros((5, len(best)))
    order, ends = np.argsort(best, kind="stable"), np.append(0, np.bincount(best).cumsum())
    _in_counterpart(partitions.astype(LABEL, copy=False), order, ends, matched, *scratch)
    return matched


@kernel
def _in_counterpart(
    partitions: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    matched: np.ndarray,
    sizes: np.ndarray,
    shared: np.ndarray,
    closest: np.ndarray,
    best_match: np.ndarray,
    choice: np.ndarray,
) -> None:
    """Cluster c of the best partition is `order[ends[c]:ends[c + 1]]`. Scratch comes last."""
    for draw in range(len(partitions)):
        labels = partitions[draw]
        for i in range(len(labels)):
            sizes[labels[i]] += 1
        for cluster in range(len(ends) - 1):
            first, last, most = ends[cluster], ends[cluster + 1], 0.0
            for at in range(first, last):
                shared[labels[order[at]]] += 1
            for at in range(first, last):
                k = labels[order[at]]
                if shared[k]:
                    overlap, shared[k] = shared[k] / (sizes[k] + last - first - shared[k]), 0
                    if overlap > most:
                        most, choice[cluster] = overlap, k
                    if overlap > closest[k]:
                        closest[k], best_match[k] = overlap, cluster
        for cluster in range(len(ends) - 1):
            for at in range(ends[cluster], ends[cluster + 1]):
                k = labels[order[at]]
                matched[draw, order[at]] = k == choice[cluster] and best_match[k] == cluster
                sizes[k] = closest[k] = 0


def log_weights_found(trace: np.ndarray) -> tuple[float, float | None]:
    """The log of the visited partitions' summed weight, and of all partitions' if that can be told.

    `trace`: (chains, draws, columns). The partitions that half of the chains visited have a known
    weight, and the other chains' share of draws among them is their posterior probability.
    """
    distinct, which = np.unique(trace[..., FINGERPRINT], return_inverse=True)
    weights, top = np.empty(len(distinct)), trace[..., LOG_WEIGHT].max()
    weights[which] = np.exp(trace[..., LOG_WEIGHT] - top)
    visits = np.array([np.bincount(which[h::2].ravel(), minlength=len(distinct)) for h in (0, 1)])
    returns = (visits[::-1] * (visits > 0)).sum(axis=1) @ (1 / visits[::-1].sum(axis=1))
    visited = float(top + np.log(weights.sum()))
    if returns * which.size / 2 < _LEAST_RETURNS:
        return visited, None
    return visited, float(top + np.log((weights * (visits > 0)).sum() / returns))


def chao(sizes: np.ndarray) -> tuple[float, float]:
    """Chao1 and iChao1, lower bounds on a population's clusters from the sizes of a sample's."""
    n, (f1, f2, f3, f4) = int(sizes.sum()), np.bincount(sizes, minlength=5)[1:5].tolist()
    chao1 = len(sizes) + (n - 1) / n * (f1**2 / (2 * f2) if f2 else f1 * (f1 - 1) / 2)
    if f4 == 0:
        return chao1, chao1
    unseen = max(f1 - (n - 3) / (n - 1) * f2 * f3 / (2 * f4), 0)
    return chao1, chao1 + (n - 3) / n * f3 / (4 * f4) * unseen
